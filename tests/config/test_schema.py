"""Schemathesis against a real server. For a longer run: SCHEMATHESIS_OPTIONS="--max-examples=200" pytest …"""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from drf_spectacular.generators import SchemaGenerator

from benchmarks.harness import run_desk_server
from governance import actions

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


def iter_parameter_overrides(team_records, schema):
    """Yield TOML that points each operation in `schema` at an existing record, since generated ids only return 404."""
    for path in schema["paths"]:
        if parameters := re.findall(r"([\w-]+)/\{(\w+)\}", path):
            values = ", ".join(
                f'"path.{name}" = {json.dumps(str(team_records.value(path, segment)))}' for segment, name in parameters
            )
            yield f'[[operations]]\ninclude-path = "{path}"\nparameters = {{ {values} }}\n'


@pytest.mark.django_db(transaction=True)
@pytest.mark.fuzz
@pytest.mark.subprocess
def test_no_request_gets_a_500_or_a_response_outside_the_schema(team_records, operator, database_environment, tmp_path):
    schema = SchemaGenerator().get_schema(public=True)
    (tmp_path / "schemathesis.toml").write_text("\n".join(iter_parameter_overrides(team_records, schema)))
    token = actions.issue_token(actor=operator, user=team_records.owner)
    with run_desk_server("--workers=1", "--no-queue", **database_environment) as url:
        options = f"""
            run {url}/api/schema --header 'Authorization: Bearer {token}' --checks {CHECKS} --seed 1 --no-shrink
            --phases fuzzing --max-examples 5 --suppress-health-check all
            {os.environ.get("SCHEMATHESIS_OPTIONS", "")}
        """
        command = [sys.executable, "-m", "schemathesis.cli", *shlex.split(options)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-40000:] + result.stderr
    assert re.search(r"Tested: \d\d", result.stdout)

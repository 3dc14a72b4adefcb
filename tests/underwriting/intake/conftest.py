import json
from decimal import Decimal

import pytest

from tests.underwriting.book.factories import PolicyFactory
from underwriting.book.models.imports import POLICY_IMPORT_KINDS
from underwriting.intake.actions import import_file


@pytest.fixture
def policy(operator):
    return PolicyFactory(policy__policyNo="P-1", history=None, team="north")


@pytest.fixture
def import_content(operator, policy):
    """Return a function that imports text or bytes as a file and returns the result.

    Example: `import_content("locations", content, currency="GBP")`.
    """

    def run_import(kind, content, **choices):
        data = content.encode() if isinstance(content, str) else content
        target_policy = policy if kind in POLICY_IMPORT_KINDS else None
        return import_file(actor=operator, kind=kind, name="file", data=data, policy=target_policy, choices=choices)

    return run_import


@pytest.fixture
def run_json_command(command):
    return lambda *arguments: json.loads(command(*arguments, "--json"), parse_float=Decimal)


def summarize_import(result):
    """Return the row count, totals and gap marker of the import `result`, for example "2 USD 300000 GAP"."""
    totals = [f"{currency} {total}" for currency, total in result["totals"].items()]
    return " ".join([str(result["rows"]), *totals, *["GAP"] * any(issue["gap"] for issue in result["issues"])])


def list_finding_cells(result, code):
    return [finding["cell"] for finding in (*result["issues"], *result["skipped"]) if finding["code"] == code]

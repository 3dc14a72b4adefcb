import os
import subprocess
import sys

import pytest
from django.conf import settings

from tests.underwriting.evaluations.helpers import publish_guideline


@pytest.mark.subprocess
def test_the_documented_script_takes_a_submission_to_binding(live_server, command, underwriter):
    publish_guideline()
    result = subprocess.run(
        [sys.executable, settings.BASE_DIR / "docs/examples/walkthrough.py", live_server.url],
        env=os.environ | {"TOKEN": command("token", "underwriter").strip()},
        capture_output=True,
        text=True,
    )
    assert result.stderr == ""
    assert "Recommended MANUAL_REVIEW" in result.stdout
    assert "Now BOUND with a deductible of 75000" in result.stdout

import re

import pytest
from django.core.management import CommandError

from governance.models import AuditEvent, User
from reviews.models import Review
from tests.underwriting.book.factories import PolicyFactory
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

EXPECTED_RESULTS = {
    "P-1001": ["MANUAL_REVIEW", "HIGH", 70],
    "P-2001": ["APPROVE", "LOW", 10],
    "P-3001": ["MANUAL_REVIEW", "MEDIUM", 40],
    "P-4001": ["REJECT", "HIGH", 60],
}


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_demo_gives_its_four_results_with_working_logins_and_is_safe_to_repeat(command, api, settings, language):
    settings.LANGUAGE_CODE = language
    output = command("demo", "--no-serve")
    user = User.objects.get(username="demo-underwriter")
    assert user.check_password(re.search(r"demo-underwriter +(\S+)", output)[1])

    client = api(user)
    for scenario in client.get("/api/v1/demo/scenarios").json():
        result = client.get(f"/api/v1/underwriting/evaluations/{scenario['evaluationId']}").json()
        actual = {name: result[name] for name in scenario["expected"]}
        assert list(actual.values()) == list(scenario["expected"].values()) == EXPECTED_RESULTS[scenario["policyNo"]]
        assert result["floors"] == []
    assert all(f"{policy_no}  {decision}" in output for policy_no, (decision, *_) in EXPECTED_RESULTS.items())
    assert Evaluation.objects.get(policy__policy_no="P-5001").degraded
    assert Review.objects.values("outcome").distinct().count() >= 4
    assert sum(review.needs_countersignature for review in Review.objects.all()) == 1
    assert Policy.objects.filter(status="BOUND").count() >= 10

    audit_event_count = AuditEvent.objects.count()
    assert command("demo", "--no-serve") == output
    assert AuditEvent.objects.count() == audit_event_count


def test_the_demo_refuses_a_desk_that_is_in_use(command, api, underwriter):
    PolicyFactory(policy__policyNo="P-1001")
    with pytest.raises(CommandError, match="DESK_HOME"):
        command("demo", "--no-serve")
    assert api(underwriter).get("/api/v1/demo/scenarios").json() == []

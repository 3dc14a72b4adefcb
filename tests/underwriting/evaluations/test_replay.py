import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from knowledge.actions.publishing import retire_version
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import GUIDELINE, evaluate_policy, publish_guideline, publish_rules
from underwriting.book.actions import save_rates
from underwriting.evaluations.queries import find_latest_evaluation

URL = "/api/v1/underwriting/evaluations"


@pytest.fixture
def replay(api, underwriter):
    return lambda evaluation: api(underwriter).post(f"{URL}/{evaluation.id}/replays").json()


@pytest.fixture
def advance_date(monkeypatch):
    def advance_days(day_count):
        today = timezone.localdate() + timedelta(days=day_count)
        monkeypatch.setattr(timezone, "localdate", lambda: today)

    return advance_days


def test_a_replay_on_another_day_is_stable_linked_and_supersedes_nothing(api, auditor, guideline, replay, advance_date):
    baseline = evaluate_policy(PolicyFactory(), question="Are the sprinklers enough?")
    advance_date(3)
    result = replay(baseline)
    assert (result["drift"]["status"], result["drift"]["decisionChange"]) == ("STABLE", "UNCHANGED")
    assert result["replay"]["replayedFromEvaluationId"] == str(baseline.id)
    assert result["replay"]["sessionId"] != result["baseline"]["sessionId"]
    assert find_latest_evaluation(baseline.policy) == baseline
    assert api(auditor).get(f"{URL}/{result['replay']['id']}/drift").json()["drift"] == result["drift"]


def test_drift_names_new_sources_and_a_changed_decision(guideline, replay):
    baseline = evaluate_policy(PolicyFactory(policy__policyNo="P-1"))
    publish_guideline(content=GUIDELINE + "\nReviewed yearly.")
    publish_rules(baseScore=12)
    drift = replay(baseline)["drift"]
    assert (drift["status"], drift["changed"]) == ("SOURCE_DRIFT", ["score", "evidence", "ruleSet"])

    PolicyFactory(policy__policyNo="P-1", disaster__rainstorm="RED")
    drift = replay(baseline)["drift"]
    assert (drift["status"], drift["decisionChange"]) == ("DECISION_DRIFT", "STRENGTHENED")
    assert {"fact": "disaster.rainstorm", "before": "LOW", "after": "RED"} in drift["changes"]["facts"]
    assert "Now hit: RED_RAINSTORM." in drift["explanation"]


def test_frozen_replay_matches_after_facts_rates_rules_guidelines_and_date_change(
    operator, command, guideline, advance_date
):
    def set_rate(rate):
        row = {"from_currency": "GBP", "to_currency": "USD", "rate": rate, "rate_date": timezone.localdate()}
        save_rates(actor=operator, rows=[row])

    set_rate("1.25")
    old_building_rule = {
        "code": "OLD",
        "scope": "location",
        "when": "location.yearBuilt < 1950",
        "decision": "REJECT",
        "reason": "Old.",
    }
    publish_rules(rules=[old_building_rule])
    evaluation = evaluate_policy(
        PolicyFactory(
            policy__policyNo="P-1", quotation__currency="GBP", locations=[{"totalValue": 9, "yearBuilt": 1990}]
        )
    )
    assert (evaluation.decision, evaluation.amount) == ("APPROVE", 6_250_000)

    PolicyFactory(policy__policyNo="P-1", survey=None, locations=[{"totalValue": 9, "yearBuilt": 1900}])
    set_rate("3")
    publish_rules(baseScore=90)
    retire_version(guideline, actor=operator)
    advance_date(900)
    result = json.loads(command("replay", evaluation.id, "--frozen", "--json"))
    assert (result["reproduced"], result["decision"]) == (True, "APPROVE")
    assert "DECISION_DRIFT 1" in command("replay", "--all")


@pytest.mark.parametrize(
    "change", ["decision = 'APPROVE'", "inputs = jsonb_set(inputs, '{facts,quotation,deductible}', '1')"]
)
def test_frozen_replay_fails_where_a_record_was_altered(command, guideline, change):
    evaluate_policy(PolicyFactory(disaster__rainstorm="RED"))
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL session_replication_role = replica; UPDATE evaluations_evaluation SET {change}")
    with pytest.raises(CommandError, match="NOT_REPRODUCED 1"):
        command("replay", "--all", "--frozen")

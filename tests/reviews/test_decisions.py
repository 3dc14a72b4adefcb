import pytest
from django.db import DatabaseError, connection, transaction

from governance.models import AuditEvent
from reviews.models import Review
from tests.reviews.helpers import (
    CRITICAL_FIRE_RISK,
    ROOT,
    build_case_url,
    create_case,
    edit_policy,
    move_clock,
    parse_error,
    post_review,
    record_decision,
)
from tests.underwriting.book.factories import get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.evaluations.actions import replay_evaluation
from underwriting.evaluations.review_backend import get_review_backend

REFERRED = {"disaster__rainstorm": "RED"}


@pytest.mark.parametrize(
    ("risk", "outcome", "relationship"),
    [
        ({}, "APPROVED", "CONFIRMED"),
        ({}, "REJECTED", "OVERRIDDEN"),
        (CRITICAL_FIRE_RISK, "REJECTED", "CONFIRMED"),
        (CRITICAL_FIRE_RISK, "APPROVED_WITH_CHANGES", "OVERRIDDEN"),
        (REFERRED, "APPROVED", "RESOLVED_MANUAL_REVIEW"),
        (REFERRED, "REJECTED", "RESOLVED_MANUAL_REVIEW"),
        (REFERRED, "MORE_INFORMATION_REQUIRED", "CONTINUED_MANUAL_REVIEW"),
        ({}, "ESCALATED", "CONTINUED_MANUAL_REVIEW"),
    ],
)
def test_a_review_is_recorded_without_changing_the_evaluation(api, underwriter, risk, outcome, relationship):
    client, evaluation = api(underwriter), create_case(**risk)
    before = client.get(f"{ROOT}/evaluations/{evaluation.pk}").json()

    response = post_review(client, evaluation, outcome, reviewerId="somebody-else")

    assert response.status_code == 201
    recorded = response.json()
    assert (recorded["reviewerId"], recorded["relationship"]) == ("underwriter", relationship)
    assert client.get(build_case_url(evaluation, "review")).json() == recorded
    assert client.get(f"{ROOT}/reviews").json() == [recorded]
    assert client.get(f"{ROOT}/evaluations/{evaluation.pk}").json() == before
    assert AuditEvent.objects.filter(action="review.recorded", actor="underwriter", target_id=recorded["id"]).exists()


def test_open_outcomes_keep_the_case_open_until_one_final_decision(api, underwriter):
    client, evaluation = api(underwriter), create_case(**REFERRED)
    assert parse_error(client.get(build_case_url(evaluation, "review"))) == (404, "HUMAN_REVIEW_NOT_FOUND")
    for outcome in ("MORE_INFORMATION_REQUIRED", "ESCALATED", "APPROVED"):
        assert post_review(client, evaluation, outcome).status_code == 201
    for outcome in ("REJECTED", "ESCALATED"):
        assert parse_error(post_review(client, evaluation, outcome)) == (409, "HUMAN_REVIEW_ALREADY_EXISTS")
    assert client.get(build_case_url(evaluation, "review")).json()["outcome"] == "APPROVED"


@pytest.mark.parametrize("outcome", ["APPROVED", "REJECTED", "ESCALATED"])
def test_a_decision_on_changed_facts_or_an_older_evaluation_is_refused(api, underwriter, outcome):
    client, evaluation = api(underwriter), create_case()
    edit_policy(evaluation.policy, disaster={"flood": "MEDIUM"})
    assert parse_error(post_review(client, evaluation, outcome)) == (409, "EVALUATION_STALE")
    newer = evaluate_policy(evaluation.policy)
    assert parse_error(post_review(client, evaluation, outcome)) == (409, "EVALUATION_SUPERSEDED")
    assert post_review(client, newer, outcome).status_code == 201


def test_rates_the_date_other_business_and_an_undone_edit_make_nothing_stale(api, underwriter):
    set_rate("GBP/USD", "1.25", days_ago=1)
    evaluation, other = create_case(quotation__currency="GBP"), create_case()
    record_decision(underwriter, other)
    assert api(underwriter).post(build_case_url(other, "bind")).status_code == 201
    set_rate("GBP/USD", "1.30")
    edit_policy(evaluation.policy, disaster={"flood": "MEDIUM"})
    edit_policy(evaluation.policy, disaster={"flood": "LOW"})
    with move_clock(2):
        assert record_decision(underwriter, evaluation).amount == 6_500_000


def test_a_replay_takes_no_review_and_supersedes_nothing(api, underwriter):
    client, evaluation = api(underwriter), create_case()
    replayed = replay_evaluation(actor=underwriter, evaluation=evaluation)
    assert parse_error(post_review(client, replayed)) == (409, "EVALUATION_NOT_REVIEWABLE")
    assert [entry["evaluationId"] for entry in client.get(f"{ROOT}/queue").json()] == [str(evaluation.pk)]
    assert post_review(client, evaluation).status_code == 201


@pytest.mark.parametrize("role", ["integration", "auditor", "curator", "admin"])
def test_only_underwriters_decide_countersign_and_bind(api, make_user, role):
    client, evaluation = api(make_user(role)), create_case()
    assert post_review(client, evaluation).status_code == 403
    for route in ("countersign", "bind", "reconfirm", "claim"):
        assert client.post(build_case_url(evaluation, route), {"comment": "Mine."}).status_code == 403


def test_another_teams_case_is_not_found(api, make_user, underwriter):
    outsider, evaluation = api(make_user(teams=["south"])), create_case(team="north")
    approval = post_review(api(underwriter), evaluation, conditions=["Fit alarms."]).json()
    for route in ("review", "report", "export", "bind", "letters/quote"):
        assert parse_error(outsider.get(build_case_url(evaluation, route))) == (404, "EVALUATION_NOT_FOUND")
    for route in ("review", "bind", "claim", "reconfirm"):
        assert parse_error(outsider.post(build_case_url(evaluation, route))) == (404, "EVALUATION_NOT_FOUND")
    response = outsider.post(f"{ROOT}/conditions/{approval['conditions'][0]['id']}/clear", {"note": "Done."})
    assert parse_error(response) == (404, "CONDITION_NOT_FOUND")
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201
    for listing in ("reviews", "conditions", "bindings", "queue?state=BOUND"):
        assert outsider.get(f"{ROOT}/{listing}").json() == []
        assert len(api(underwriter).get(f"{ROOT}/{listing}").json()) == 1


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"comment": " "}, "comment"),
        ({"comment": "x" * 10_001}, "comment"),
        ({"outcome": "MAYBE"}, "outcome"),
        ({"conditions": [7]}, "conditions[0]"),
        ({"conditions": [""]}, "conditions[0].text"),
        ({"conditions": [{"text": "Alarms.", "beforeBind": True}]}, "conditions[0]"),
        ({"conditions": [{"text": "Alarms.", "owner": "nobody"}]}, "conditions[0].owner"),
        ({"terms": {"premum": 7000}}, "terms"),
        ({"terms": {"limit": 1, "sumInsured": 2}}, "terms"),
        ({"terms": {"premium": -1}}, "terms.premium"),
        ({"terms": {"premium": 0}}, "terms.premium"),
        ({"terms": {"premium": 10**30}}, "terms.premium"),
        ({"terms": {"deductible": 5_000_000}}, "terms.deductible"),
        ({"terms": {"premium": 7000, "currency": "JPY"}}, "terms.currency"),
        ({"outcome": "APPROVED", "terms": {"premium": 7000}}, "terms.premium"),
        ({"outcome": "REJECTED", "terms": {"premium": 7000}}, "terms"),
        ({"validUntil": "2000-01-01"}, "validUntil"),
    ],
)
def test_a_malformed_decision_is_refused_by_field(api, underwriter, body, field):
    response = post_review(api(underwriter), create_case(), **{"outcome": "APPROVED_WITH_CHANGES"} | body)
    assert parse_error(response) == (400, "VALIDATION_FAILED")
    assert [violation["field"] for violation in response.json()["violations"]] == [field]
    assert not Review.objects.exists()


def test_a_repeat_with_the_same_key_gets_the_same_review(api, underwriter):
    client, evaluation = api(underwriter), create_case()
    body = {"outcome": "APPROVED", "comment": "Clean."}
    first, repeat = (
        client.post(build_case_url(evaluation, "review"), body, headers={"Idempotency-Key": "k1"}) for _ in "12"
    )
    assert (first.status_code, repeat.status_code, repeat.json()) == (201, 200, first.json())


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE reviews_review SET comment = 'better'",
        "DELETE FROM reviews_countersignature",
        "UPDATE reviews_binding SET document = '{}'",
        "UPDATE reviews_condition SET before_binding = true",
        "DELETE FROM reviews_condition",
    ],
)
def test_the_database_refuses_to_rewrite_what_was_signed(api, underwriter, senior, statement):
    evaluation = create_case(**CRITICAL_FIRE_RISK)
    post_review(api(underwriter), evaluation, conditions=["Fit sprinklers."])
    api(senior).post(build_case_url(evaluation, "countersign"), {"comment": "Agreed."})
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201
    with pytest.raises(DatabaseError, match=r"Cannot|reworded"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


def test_reconfirming_carries_terms_and_conditions_to_the_new_facts(api, underwriter, senior):
    evaluation = create_case(**REFERRED)
    condition = {"text": "Raise the stock.", "beforeBinding": True, "dueDate": get_relative_date(5)}
    first = post_review(
        api(underwriter), evaluation, "APPROVED_WITH_CHANGES", terms={"premium": 9000}, conditions=[condition]
    ).json()
    edit_policy(evaluation.policy, survey={"conclusion": "Repainted."})

    reconfirmed = api(senior).post(build_case_url(evaluation, "reconfirm")).json()

    assert reconfirmed["evaluationId"] != first["evaluationId"]
    assert (reconfirmed["reviewerId"], reconfirmed["reconfirmsReviewId"]) == ("senior", first["id"])
    assert all(reconfirmed[name] == first[name] for name in ("outcome", "terms", "conditions"))


@pytest.mark.parametrize("change", [{"disaster": {"flood": "RED"}}, {"disaster": {"flood": "UNKNOWN"}}])
def test_a_worse_result_cannot_be_reconfirmed(api, underwriter, change):
    evaluation = create_case(**REFERRED)
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, **change)
    response = api(underwriter).post(build_case_url(evaluation, "reconfirm"))
    assert parse_error(response) == (409, "RESULT_WORSENED")
    assert "SEVERE_FLOOD" in response.json()["detail"]
    assert api(underwriter).get(f"{ROOT}/queue").json()[0]["evaluationId"] == response.json()["evaluationId"]


def test_a_decision_that_was_refused_as_stale_is_reconfirmed_in_one_call(api, underwriter):
    evaluation = create_case()
    edit_policy(evaluation.policy, disaster={"flood": "MEDIUM"})
    review_body = {"outcome": "APPROVED", "comment": "Clean.", "conditions": ["Fit alarms."]}
    recorded = api(underwriter).post(build_case_url(evaluation, "reconfirm"), {"review": review_body}).json()
    assert recorded["evaluationId"] == str(evaluation.policy.evaluations.first().pk) != str(evaluation.pk)
    assert [condition["text"] for condition in recorded["conditions"]] == ["Fit alarms."]


def test_an_approval_superseded_by_a_rejection_cannot_be_reconfirmed(api, underwriter, senior):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    record_decision(senior, evaluate_policy(evaluation.policy), "REJECTED")
    assert parse_error(api(underwriter).post(build_case_url(evaluation, "reconfirm"))) == (409, "NOTHING_TO_RECONFIRM")


def test_similar_risks_that_people_decided_otherwise_are_precedents_within_scope(api, make_user, underwriter):
    rejected, accepted = create_case(team="north"), create_case(team="north")
    record_decision(underwriter, rejected, "REJECTED")
    record_decision(underwriter, accepted)
    record_decision(underwriter, create_case(policy__occupancy="SHOP"), "REJECTED")
    evaluation = create_case(team="south")

    precedents = api(underwriter).get(build_case_url(evaluation, "export")).json()["precedents"]

    assert [(item["policyNo"], item["outcome"]) for item in precedents] == [(rejected.policy.policy_no, "REJECTED")]
    assert api(make_user(teams=["south"])).get(build_case_url(evaluation, "export")).json()["precedents"] == []


def test_back_tests_read_each_policys_last_final_outcome(underwriter):
    decided_twice, undecided = create_case(), create_case()
    record_decision(underwriter, decided_twice, "REJECTED")
    record_decision(underwriter, evaluate_policy(decided_twice.policy))
    record_decision(underwriter, undecided, "ESCALATED")
    assert get_review_backend().get_human_decisions([decided_twice.policy_id, undecided.policy_id]) == {
        decided_twice.policy_id: "APPROVED"
    }

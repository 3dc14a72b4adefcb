from reviews import queries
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
from tests.underwriting.book.factories import get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book import actions as book
from underwriting.evaluations.review_backend import get_review_backend


def list_queued_ids(client, query=""):
    return [entry["evaluationId"] for entry in client.get(f"{ROOT}/queue?{query}").json()]


def list_ids(*evaluations):
    return [str(evaluation.pk) for evaluation in evaluations]


def test_the_queue_holds_each_policys_latest_undecided_evaluation_by_age_inception_or_worst_case(api, underwriter):
    oldest, soon = create_case(), create_case(policy__startDate=get_relative_date(1), disaster__rainstorm="RED")
    unknown = create_case(survey=None, disaster=None, policy__startDate=get_relative_date(5))
    record_decision(underwriter, create_case())
    book.set_status(actor=underwriter, policy=create_case().policy, status="NOT_TAKEN_UP")
    oldest = evaluate_policy(oldest.policy)

    assert list_queued_ids(api(underwriter)) == list_ids(oldest, soon, unknown)
    assert list_queued_ids(api(underwriter), "order=inception") == list_ids(soon, unknown, oldest)
    assert list_queued_ids(api(underwriter), "order=risk") == list_ids(unknown, soon, oldest)


def test_a_rejected_case_returns_to_the_queue_when_it_is_evaluated_again(api, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation, "REJECTED")
    assert list_queued_ids(api(underwriter)) == []
    reevaluation = evaluate_policy(evaluation.policy)
    assert list_queued_ids(api(underwriter)) == list_ids(reevaluation)


def test_anyone_claims_or_releases_but_only_a_senior_assigns(api, make_user, underwriter, junior, senior):
    evaluation = create_case(team="north")

    def assign_case(actor, username):
        return api(actor).post(build_case_url(evaluation, "assign"), {"assignee": username})

    assert api(underwriter).post(build_case_url(evaluation, "claim")).json()["assignee"] == "underwriter"
    assert parse_error(api(junior).post(build_case_url(evaluation, "claim"))) == (409, "CASE_ALREADY_ASSIGNED")
    assert assign_case(junior, None).status_code == assign_case(underwriter, "junior").status_code == 403
    assert assign_case(underwriter, None).json()["assignee"] is None
    assert assign_case(senior, make_user(teams=["south"]).username).status_code == 400
    assert assign_case(senior, make_user("auditor").username).status_code == 400
    assert assign_case(senior, "junior").status_code == 200
    reevaluation = evaluate_policy(evaluation.policy)
    assert list_queued_ids(api(junior), "assignee=junior") == list_ids(reevaluation)


def test_a_case_waits_for_information_until_the_last_request_is_cleared(api, underwriter):
    client, evaluation = api(underwriter), create_case()
    information_request = post_review(
        client, evaluation, "MORE_INFORMATION_REQUIRED", conditions=["A survey.", "A loss run."]
    ).json()
    for condition in information_request["conditions"]:
        assert list_queued_ids(client, "state=AWAITING_INFORMATION") == list_ids(evaluation)
        client.post(f"{ROOT}/conditions/{condition['id']}/clear", {"note": "Received."})
    assert list_queued_ids(client, "state=TO_DECIDE") == list_ids(evaluation)


def test_a_referral_goes_to_a_senior_and_stays_there_when_evaluated_again(api, underwriter, senior):
    evaluation = create_case()
    get_review_backend().refer_case(actor=underwriter, evaluation=evaluation, comment="Please look.")
    reevaluation = evaluate_policy(evaluation.policy)
    assert list_queued_ids(api(senior), "state=ESCALATED&assignee=senior") == list_ids(reevaluation)


def test_cases_and_conditions_fall_overdue(api, underwriter):
    waiting = create_case()
    post_review(api(underwriter), create_case(), conditions=[{"text": "Fit alarms.", "dueDate": get_relative_date(3)}])
    with move_clock(3):
        assert not queries.list_cases(underwriter).overdue() and not queries.list_conditions(underwriter).overdue()
    with move_clock(4):
        assert [entry.evaluation for entry in queries.list_cases(underwriter).overdue()] == [waiting]
        assert queries.list_conditions(underwriter).overdue().count() == 1


def test_bulk_signing_approves_only_what_is_clean(api, underwriter):
    once_rejected, stale, escalated = create_case(**CRITICAL_FIRE_RISK), create_case(), create_case()
    edit_policy(once_rejected.policy, survey={"fireProtectionStatus": "GOOD"}, disaster={"fire": "LOW"})
    edit_policy(stale.policy, disaster={"flood": "RED"})
    record_decision(underwriter, escalated, "ESCALATED")
    selected = [
        create_case(),
        create_case(disaster__flood="RED"),
        evaluate_policy(once_rejected.policy),
        escalated,
        stale,
        create_case(),
    ]

    results = (
        api(underwriter)
        .post(f"{ROOT}/reviews/bulk", {"evaluationIds": list_ids(*selected), "comment": "Clean."})
        .json()
    )

    assert [result.get("errorCode") for result in results] == [None, *["NOT_CLEAN"] * 3, "EVALUATION_STALE", None]
    assert len(api(underwriter).get(f"{ROOT}/reviews?outcome=approved").json()) == 2

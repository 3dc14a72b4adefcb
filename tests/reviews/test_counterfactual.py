"""A signer's own changes need a countersignature if the result would be worse without them."""

import pytest

from tests.reviews.helpers import (
    CRITICAL_FIRE_RISK,
    build_case_url,
    create_case,
    edit_policy,
    list_bind_failures,
    move_clock,
    post_review,
    record_decision,
)
from tests.underwriting.book.factories import PolicyFactory, get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book import actions as book
from underwriting.book.models import HazardRating

SCHEDULE = [{"number": "1", "totalValue": 5_000_000}, {"number": "2", "totalValue": 4_000_000}]


@pytest.fixture
def junior(make_user):
    return make_user("underwriter", username="junior", authority_limit=6_000_000)


def get_reasons(signer, policy):
    return record_decision(signer, evaluate_policy(policy)).countersign_reasons


def save_rating(actor, rating, age_days=1):
    row = {
        "kind": "ZONE",
        "code": "HARBOUR",
        "peril": "earthquake",
        "rating": rating,
        "data_date": get_relative_date(-age_days),
    }
    book.save_hazards(actor=actor, rows=[row])


@pytest.mark.parametrize(
    "statuses", [["GOOD"], [None, "GOOD"], ["POOR", "ADEQUATE", "GOOD"]], ids=["direct", "via blank", "in steps"]
)
def test_editing_the_feeds_defect_before_evaluating_needs_a_countersignature(api, junior, statuses):
    policy = PolicyFactory(**CRITICAL_FIRE_RISK)
    for status in statuses:
        api(junior).patch(f"/api/v1/policies/{policy}", {"survey": {"fireProtectionStatus": status}})
    evaluation = evaluate_policy(policy)
    assert post_review(api(junior), evaluation).json()["countersignReasons"] == ["OWN_EDIT"]
    assert list_bind_failures(api(junior), evaluation) == ["COUNTERSIGNATURE_REQUIRED"]


@pytest.mark.parametrize(
    ("document", "change", "reason"),
    [
        ({"locations": SCHEDULE}, {"locations": []}, "OWN_SCHEDULE"),
        (
            {"quotation__sumInsured": 9_000_000, "quotation__rate": None},
            {"quotation": {"sumInsured": 5_000_000}},
            "OWN_SCHEDULE",
        ),
        ({"disaster__earthquake": "EXTREME"}, {"disaster": {"earthquake": None}}, "OWN_EDIT"),
        ({"history__priorDecisions": ["Declined for arson."]}, {"history": {"priorDecisions": []}}, "OWN_EDIT"),
        ({"survey__surveyDate": "1995-06-01"}, {"survey": {"surveyDate": get_relative_date(-1)}}, "OWN_EDIT"),
        (
            {"policy__startDate": get_relative_date(-144), "policy__endDate": get_relative_date(220)},
            {"policy": {"startDate": get_relative_date(0)}},
            "OWN_EDIT",
        ),
        (
            {"history": None, "losses": [{"lossDate": get_relative_date(-90), "paid": 3_000_000, "status": "CLOSED"}]},
            {"losses": []},
            "OWN_EDIT",
        ),
    ],
)
def test_any_supplied_fact_counts(api, junior, senior, document, change, reason):
    policy = PolicyFactory(**document)
    assert api(junior).patch(f"/api/v1/policies/{policy}", change).status_code == 200
    assert get_reasons(junior, policy) == [reason]
    assert get_reasons(senior, policy) == []


def test_a_colleagues_unrelated_row_edit_does_not_hide_a_removed_location(junior, senior):
    policy = PolicyFactory(locations=SCHEDULE)
    book.remove_item(actor=junior, item=policy.locations.get(number="2"))
    location = policy.locations.get()
    location.name = "Head office"
    book.save_item(actor=senior, item=location)
    assert get_reasons(junior, policy) == ["OWN_SCHEDULE"]


def test_a_file_that_the_signer_imported_is_another_source(junior):
    rows = [{"number": "1", "total_value": 5_000_000}, {"number": "2", "total_value": 4_000_000}]
    corrected, reimported = PolicyFactory(actor=junior), PolicyFactory(actor=junior)
    for policy in (corrected, reimported):
        book.replace_locations(actor=junior, policy=policy, rows=rows)
    book.remove_item(actor=junior, item=corrected.locations.get(number="2"))
    book.replace_locations(actor=junior, policy=reimported, rows=rows[:1])
    assert (get_reasons(junior, corrected), get_reasons(junior, reimported)) == (["OWN_SCHEDULE"], [])


def test_filling_in_a_currency_that_shrinks_the_amount_counts(junior):
    set_rate("JPY/USD", "0.007")
    policy = PolicyFactory(quotation={"sumInsured": 9_000_000, "premium": 10_800, "deductible": 50_000})
    edit_policy(policy, junior, quotation={"currency": "JPY"})
    assert get_reasons(junior, policy) == ["OWN_SCHEDULE"]


def test_correcting_ones_own_typing_counts_only_once_it_was_evaluated(junior):
    unevaluated, evaluated = (PolicyFactory(actor=junior, disaster__rainstorm="RED") for _ in range(2))
    evaluate_policy(evaluated)
    for policy in (unevaluated, evaluated):
        edit_policy(policy, junior, disaster={"rainstorm": "LOW"})
    assert (get_reasons(junior, unevaluated), get_reasons(junior, evaluated)) == ([], ["OWN_EDIT"])


def test_completing_a_submission_needs_no_countersignature(api, junior):
    PolicyFactory(status="BOUND", quotation__sumInsured=499_000_000, disaster__riskZone="ELSEWHERE")
    policy = create_case(survey=None, history=None, disaster=None).policy
    complete = PolicyFactory.stub()
    parts = {name: vars(getattr(complete, name)) for name in ("survey", "history", "disaster")}
    edit_policy(policy, junior, **parts, locations=[{"zone": "HARBOUR", "totalValue": 5_000_000}])
    evaluation = evaluate_policy(policy)
    assert (evaluation.decision, record_decision(junior, evaluation).countersign_reasons) == ("APPROVE", [])
    assert api(junior).post(build_case_url(evaluation, "bind")).status_code == 201


def test_removing_last_years_defect_from_a_renewal_needs_a_countersignature(junior):
    renewal = book.renew_policy(
        actor=junior, policy=PolicyFactory(**CRITICAL_FIRE_RISK, status="BOUND"), policy_no="NEXT"
    )
    edit_policy(renewal, junior, survey={"fireProtectionStatus": "GOOD"})
    assert get_reasons(junior, renewal) == ["OWN_EDIT"]


def test_the_counterfactual_stores_nothing(api, junior):
    policy = PolicyFactory(**CRITICAL_FIRE_RISK, locations=SCHEDULE)
    edit_policy(policy, junior, survey={"fireProtectionStatus": "GOOD"}, locations=SCHEDULE[:1])
    routes = [f"/api/v1/policies/{policy}{suffix}" for suffix in ("", "/changes")]
    before = [api(junior).get(route).json() for route in routes]
    assert get_reasons(junior, policy) == ["OWN_EDIT"]
    assert [api(junior).get(route).json() for route in routes] == before


@pytest.mark.parametrize("method", ["overwrite", "supersede", "remove"])
def test_the_signers_change_to_a_hazard_table_counts_before_any_evaluation(operator, senior, underwriter, method):
    save_rating(operator, "EXTREME", age_days=5)
    if method == "remove":
        book.remove_reference(actor=senior, row=HazardRating.objects.get())
    else:
        save_rating(senior, "LOW", age_days=5 if method == "overwrite" else 1)
    policy = PolicyFactory()
    assert (get_reasons(senior, policy), get_reasons(underwriter, policy)) == (["OWN_EDIT"], [])


def test_keeping_the_tables_current_needs_no_countersignature(senior):
    set_rate("GBP/USD", "1.25", days_ago=1)
    set_rate("GBP/USD", "1.26", actor=senior)
    save_rating(senior, "LOW")
    assert get_reasons(senior, PolicyFactory(quotation__currency="GBP")) == []


def test_lowering_a_rating_that_rose_after_ones_approval_does_not_allow_binding(api, operator, senior):
    evaluation = create_case()
    record_decision(senior, evaluation)
    save_rating(operator, "EXTREME")
    save_rating(senior, "LOW")
    assert list_bind_failures(api(senior), evaluation) == ["COUNTERSIGNATURE_REQUIRED_SINCE"]
    assert api(senior).post(build_case_url(evaluation, "reconfirm")).json()["countersignReasons"] == ["OWN_EDIT"]


@pytest.mark.parametrize(
    ("start_offset", "loss_offset", "reasons"),
    [(-144, None, ["BACKDATED"]), (-10, None, []), (-10, -3, ["KNOWN_LOSS"]), (-10, -11, [])],
)
def test_cover_for_the_past_needs_a_countersignature(junior, start_offset, loss_offset, reasons):
    losses = [{"lossDate": get_relative_date(loss_offset), "paid": 900, "status": "CLOSED"}] if loss_offset else []
    period = {
        "policy__startDate": get_relative_date(start_offset),
        "policy__endDate": get_relative_date(start_offset + 364),
    }
    assert get_reasons(junior, PolicyFactory(**period, history=None, losses=losses)) == reasons


def test_an_approval_that_is_bound_long_after_inception_needs_a_countersignature(api, junior):
    client, evaluation = api(junior), create_case()
    assert not post_review(client, evaluation, validUntil=get_relative_date(300)).json()["needsCountersignature"]
    with move_clock(158):
        assert list_bind_failures(client, evaluation) == ["COUNTERSIGNATURE_REQUIRED_SINCE"]
        assert client.post(build_case_url(evaluation, "reconfirm")).json()["countersignReasons"] == ["BACKDATED"]

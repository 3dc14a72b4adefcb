from decimal import Decimal

import pytest
from django.db import connection

from common.errors import Conflict
from reviews import actions
from reviews.models import Binding
from tests.reviews.helpers import (
    CRITICAL_FIRE_RISK,
    ROOT,
    add_rule,
    build_case_url,
    create_case,
    edit_policy,
    list_bind_failures,
    move_clock,
    parse_error,
    post_review,
    record_decision,
    update_user,
)
from tests.underwriting.book.factories import get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_rules


def test_binding_writes_the_approved_terms_to_the_policy_and_closes_the_case(api, underwriter):
    client, evaluation = api(underwriter), create_case()
    record_decision(underwriter, evaluation, "APPROVED_WITH_CHANGES", terms={"premium": 7500, "deductible": 80_000})
    policy_url = f"/api/v1/policies/{evaluation.policy.policy_no}"
    assert client.get(policy_url).json()["quotation"]["premium"] == 6000

    response = client.post(build_case_url(evaluation, "bind"))

    terms = {"sumInsured": 5_000_000, "premium": 7500, "deductible": 80_000, "currency": "USD"}
    assert (response.status_code, response.json()["terms"], response.json()["deliveryStatus"]) == (
        201,
        terms,
        "NOT_CONFIGURED",
    )
    assert client.get(build_case_url(evaluation, "bind")).json() == response.json()
    document = client.get(policy_url).json()
    assert (document["status"], document["quotation"]) == ("BOUND", terms | {"rate": 0.0015})
    assert list_bind_failures(client, evaluation) == ["ALREADY_BOUND"]
    assert parse_error(post_review(client, evaluate_policy(evaluation.policy))) == (409, "POLICY_NOT_OPEN")
    assert parse_error(client.post(build_case_url(evaluation, "reconfirm"))) == (409, "POLICY_NOT_OPEN")
    assert client.get(f"{ROOT}/queue").json() == []


@pytest.mark.parametrize("outcome", [None, "REJECTED", "ESCALATED", "MORE_INFORMATION_REQUIRED"])
def test_only_a_persons_approval_can_be_bound(api, underwriter, outcome):
    evaluation = create_case()
    if outcome:
        record_decision(underwriter, evaluation, outcome)
    assert list_bind_failures(api(underwriter), evaluation) == ["NOT_APPROVED"]


def test_a_stale_or_superseded_approval_cannot_be_bound(api, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, quotation={"deductible": 0})
    assert list_bind_failures(api(underwriter), evaluation) == ["EVALUATION_STALE"]
    evaluate_policy(evaluation.policy)
    assert list_bind_failures(api(underwriter), evaluation) == ["EVALUATION_SUPERSEDED"]


def test_an_approval_lasts_thirty_days_and_can_then_be_reconfirmed(underwriter):
    in_time, late = create_case(), create_case()
    for evaluation in (in_time, late):
        record_decision(underwriter, evaluation)
    with move_clock(30):
        actions.bind_policy(actor=underwriter, evaluation=in_time)
    with move_clock(31):
        with pytest.raises(Conflict, match="valid until"):
            actions.bind_policy(actor=underwriter, evaluation=late)
        actions.bind_policy(
            actor=underwriter, evaluation=actions.reconfirm_decision(actor=underwriter, evaluation=late).evaluation
        )
    assert Binding.objects.count() == 2


def test_an_approval_lapses_with_the_period_even_where_no_rule_looks_at_dates(api, underwriter):
    publish_rules(rules=[])
    client, evaluation = (
        api(underwriter),
        create_case(policy__startDate=get_relative_date(-10), policy__endDate=get_relative_date(5)),
    )
    record_decision(underwriter, evaluation)
    assert f"open until {get_relative_date(5)}" in client.get(build_case_url(evaluation, "letters/quote")).text
    with move_clock(6):
        assert list_bind_failures(client, evaluation) == ["PERIOD_ENDED"]
        assert parse_error(client.get(build_case_url(evaluation, "letters/quote"))) == (409, "LETTER_NOT_AVAILABLE")
    with move_clock(5):
        assert client.post(build_case_url(evaluation, "bind")).status_code == 201


@pytest.mark.parametrize(
    ("user_fixture", "change", "code"),
    [
        ("underwriter", {"authority_limit": 100}, "AUTHORITY_EXCEEDED"),
        ("underwriter", {"is_active": False}, "AUTHORITY_WITHDRAWN"),
        ("senior", {"authority_limit": 100}, "AUTHORITY_EXCEEDED"),
        ("senior", {"roles": ["underwriter"]}, "AUTHORITY_WITHDRAWN"),
        ("chief", {"authority_limit": 100}, "AUTHORITY_EXCEEDED"),
    ],
)
def test_signer_countersigner_and_binder_must_all_have_authority_now(
    request, api, underwriter, senior, chief, user_fixture, change, code
):
    evaluation = create_case(**CRITICAL_FIRE_RISK)
    record_decision(underwriter, evaluation)
    actions.countersign_approval(actor=senior, evaluation=evaluation, comment="Agreed.")
    update_user(request.getfixturevalue(user_fixture), **change)
    assert list_bind_failures(api(chief), evaluation) == [code]


def test_a_rate_that_raises_the_amount_above_the_limit_stops_binding(api, junior):
    set_rate("GBP/USD", "1.2", days_ago=1)
    evaluation = create_case(quotation__currency="GBP", quotation__sumInsured=800_000)
    record_decision(junior, evaluation)
    set_rate("GBP/USD", "1.3")
    assert list_bind_failures(api(junior), evaluation) == ["AUTHORITY_EXCEEDED"]


def test_terms_altered_directly_in_the_database_are_not_bound(api, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute("UPDATE reviews_review SET terms = jsonb_set(terms, '{premium}', '1')")
    assert list_bind_failures(api(underwriter), evaluation) == ["TERMS_ALTERED"]


def test_binding_needs_a_premium_a_deductible_and_a_period(api, underwriter):
    evaluation = create_case(quotation={"sumInsured": 5_000_000}, policy__endDate=None)
    record_decision(underwriter, evaluation)
    assert list_bind_failures(api(underwriter), evaluation) == [
        "PREMIUM_MISSING",
        "DEDUCTIBLE_MISSING",
        "PERIOD_MISSING",
    ]


@pytest.mark.parametrize("outcome", ["APPROVED", "APPROVED_WITH_CHANGES"])
def test_a_first_price_is_entered_with_the_approval(api, underwriter, outcome):
    evaluation = create_case(quotation=None, locations=[{"number": "1", "totalValue": 3_000_000}])
    post_review(api(underwriter), evaluation, outcome, terms={"premium": Decimal("4200.50"), "deductible": 0})
    binding = api(underwriter).post(build_case_url(evaluation, "bind")).json()
    assert binding["terms"] == {"sumInsured": None, "premium": 4200.5, "deductible": 0, "currency": "USD"}


def test_a_first_price_may_be_in_the_schedules_currency(api, underwriter):
    set_rate("GBP/USD", "1.25")
    evaluation = create_case(quotation=None, locations=[{"number": "1", "totalValue": 3_000_000, "currency": "GBP"}])
    terms = {"sumInsured": 3_200_000, "premium": 4000, "deductible": 5000, "currency": "GBP"}
    assert post_review(api(underwriter), evaluation, terms=terms).json()["amount"] == 4_000_000
    assert api(underwriter).post(build_case_url(evaluation, "bind")).json()["terms"] == terms


def test_a_condition_before_binding_outlives_a_new_evaluation_until_it_is_cleared(api, underwriter, senior):
    client, first = api(underwriter), create_case()
    conditions = ["Send photographs.", {"text": "Send the valuation.", "beforeBinding": True, "owner": "senior"}]
    non_blocking, blocking = post_review(client, first, "MORE_INFORMATION_REQUIRED", conditions=conditions).json()[
        "conditions"
    ]
    assert (non_blocking["owner"], non_blocking["dueDate"], blocking["owner"]) == (
        "underwriter",
        get_relative_date(14),
        "senior",
    )
    evaluation = evaluate_policy(first.policy)
    record_decision(underwriter, evaluation)
    assert list_bind_failures(client, evaluation) == ["CONDITION_OPEN"]

    condition_url = f"{ROOT}/conditions/{blocking['id']}"
    assert client.patch(condition_url, {"beforeBinding": False}).status_code == 400
    assert client.patch(condition_url, {"dueDate": get_relative_date(3)}).json()["dueDate"] == get_relative_date(3)
    assert client.post(f"{condition_url}/clear", {"note": "Received."}).json()["clearedBy"] == "underwriter"
    assert parse_error(client.post(f"{condition_url}/clear", {"note": "Again."})) == (409, "CONDITION_ALREADY_CLEARED")
    assert [item["id"] for item in client.get(f"{ROOT}/conditions?open=true").json()] == [non_blocking["id"]]
    assert client.post(build_case_url(evaluation, "bind")).status_code == 201


def test_binding_reruns_todays_rules_and_refuses_only_a_worse_result(api, underwriter):
    office, shop = create_case(disaster__rainstorm="RED"), create_case(policy__occupancy="SHOP")
    for evaluation in (office, shop):
        record_decision(underwriter, evaluation)
    add_rule("NO_SHOPS", "policy.occupancy == 'SHOP'")
    assert list_bind_failures(api(underwriter), shop) == ["RESULT_WORSENED"]
    assert api(underwriter).post(build_case_url(office, "bind")).status_code == 201


def test_a_rule_hit_caused_by_the_signers_own_terms_does_not_stop_binding(api, underwriter):
    evaluation = create_case()
    approval = record_decision(underwriter, evaluation, "APPROVED_WITH_CHANGES", terms={"sumInsured": 12_000_000})
    assert approval.overridden_rules == ["HIGH_SUM_INSURED"]
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201


@pytest.mark.parametrize("terms", [{}, {"premium": 7000}])
def test_accumulation_that_the_signer_never_saw_stops_binding(api, underwriter, terms):
    add_rule("ZONE_FULL", "accumulation.total > 8000000")
    first, second = create_case(), create_case()
    record_decision(underwriter, first)
    actions.bind_policy(actor=underwriter, evaluation=first)
    record_decision(underwriter, second, "APPROVED_WITH_CHANGES", terms=terms)
    assert list_bind_failures(api(underwriter), second) == ["RESULT_WORSENED"]

    reevaluation = evaluate_policy(second.policy)
    record_decision(underwriter, reevaluation)
    assert api(underwriter).post(build_case_url(reevaluation, "bind")).status_code == 201


def test_a_rule_changed_from_referral_to_rejection_stops_binding(api, underwriter):
    add_rule("NO_OFFICES", "policy.occupancy == 'OFFICE'")
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    add_rule("NO_OFFICES", "policy.occupancy == 'OFFICE'", "REJECT")
    assert list_bind_failures(api(underwriter), evaluation) == ["RESULT_WORSENED"]
    publish_rules()
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201

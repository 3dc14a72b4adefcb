from decimal import Decimal

import pytest

from governance.admin.base import build_admin_url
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
)
from tests.underwriting.book.factories import PolicyFactory, get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book import actions as book
from underwriting.book.models import ExchangeRate

FIRE_RISK_RESOLVED = {"survey": {"fireProtectionStatus": "GOOD"}, "disaster": {"fire": "LOW"}}


def test_approving_a_referral_needs_no_second_person(api, underwriter):
    evaluation = create_case(disaster__rainstorm="RED", survey=None)
    approval = post_review(api(underwriter), evaluation).json()
    assert (approval["needsCountersignature"], approval["overriddenRules"]) == (False, ["RED_RAINSTORM"])
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201


def test_approving_a_rejected_risk_needs_another_senior_with_authority(api, make_user, underwriter, senior, chief):
    evaluation = create_case(**CRITICAL_FIRE_RISK)

    def post_countersignature(user):
        return api(user).post(build_case_url(evaluation, "countersign"), {"comment": "Agreed."})

    assert parse_error(post_countersignature(chief)) == (409, "NOTHING_TO_COUNTERSIGN")
    assert post_review(api(senior), evaluation).json()["countersignReasons"] == ["REJECTED_BY_RULE"]
    assert api(chief).get(f"{ROOT}/queue?assignee=chief").json()[0]["state"] == "TO_COUNTERSIGN"
    assert list_bind_failures(api(senior), evaluation) == ["COUNTERSIGNATURE_REQUIRED"]
    assert (
        parse_error(post_countersignature(senior))
        == parse_error(post_countersignature(underwriter))
        == (403, "FOUR_EYES_REQUIRED")
    )
    assert parse_error(post_countersignature(make_user("senior", authority_limit=1_000_000))) == (
        403,
        "AUTHORITY_EXCEEDED",
    )
    assert post_countersignature(chief).status_code == 201
    assert parse_error(post_countersignature(chief)) == (409, "ALREADY_COUNTERSIGNED")
    assert api(senior).post(build_case_url(evaluation, "bind")).json()["countersignedBy"] == "chief"


def test_changed_facts_cannot_be_countersigned(api, underwriter, senior):
    evaluation = create_case(**CRITICAL_FIRE_RISK)
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, quotation={"premium": 1})
    assert parse_error(api(senior).post(build_case_url(evaluation, "countersign"), {"comment": "Agreed."})) == (
        409,
        "EVALUATION_STALE",
    )


def test_a_rules_rejection_persists_after_anyone_corrects_the_facts_or_moves_the_dates(underwriter):
    policy = create_case(**CRITICAL_FIRE_RISK).policy
    edit_policy(
        policy,
        **FIRE_RISK_RESOLVED,
        policy_part={"startDate": get_relative_date(400), "endDate": get_relative_date(764)},
    )
    evaluation = evaluate_policy(policy)
    assert evaluation.decision == "APPROVE"
    assert record_decision(underwriter, evaluation).countersign_reasons == ["REJECTED_BY_RULE"]


def test_a_persons_rejection_persists_but_does_not_apply_to_the_renewal(api, underwriter, senior):
    first = create_case()
    record_decision(senior, first, "REJECTED")
    policy_url = f"/api/v1/policies/{first.policy.policy_no}"
    assert api(senior).get(policy_url).json()["status"] == "DECLINED"
    assert record_decision(underwriter, evaluate_policy(first.policy)).countersign_reasons == ["REJECTED_BY_PERSON"]
    assert api(senior).get(policy_url).json()["status"] == "OPEN"
    renewal = book.renew_policy(actor=underwriter, policy=first.policy, policy_no="NEXT")
    assert not record_decision(underwriter, evaluate_policy(renewal)).needs_countersignature


MILL = {"policy__insuredName": "Mill Co., Ltd", "policy__address": "1 Mill Street", "policy__policyNo": "FIRST"}


@pytest.mark.parametrize(
    ("resubmission", "reasons"),
    [
        ({"policy__insuredName": "MILL"}, ["RESUBMITTED"]),
        ({"policy__address": "1 mill st."}, ["RESUBMITTED"]),
        ({"locations": [{"address": "1 Mill St", "totalValue": 5_000_000}]}, ["RESUBMITTED"]),
        ({"renewalOf": "FIRST"}, ["RESUBMITTED"]),
        ({"policy__insuredName": "Mill", "policy__startDate": None, "policy__endDate": None}, ["RESUBMITTED"]),
        (
            {
                "policy__insuredName": "Mill",
                "policy__startDate": get_relative_date(378),
                "policy__endDate": get_relative_date(743),
            },
            [],
        ),
        ({}, []),
    ],
)
@pytest.mark.parametrize("rejected_by", ["rule", "person"])
def test_a_rejection_follows_the_risk_to_a_new_policy_number(
    api, underwriter, senior, rejected_by, resubmission, reasons
):
    if rejected_by == "rule":
        create_case(**MILL, **CRITICAL_FIRE_RISK)
    else:
        record_decision(senior, create_case(**MILL), "REJECTED")
    assert post_review(api(underwriter), create_case(**resubmission)).json()["countersignReasons"] == reasons


def test_the_case_reports_an_earlier_rejection_and_names_it_only_to_its_team(api, web, make_user, underwriter):
    create_case(**MILL, **CRITICAL_FIRE_RISK, team="north")
    PolicyFactory(policy__insuredName="Mill", policy__policyNo="LAPSED", status="NOT_TAKEN_UP")
    resubmission = create_case(policy__insuredName="Mill", team="south")
    for reader, is_named in ((make_user(teams=["south"]), False), (make_user(all_teams=True), True)):
        for page in (
            web(reader).get(build_admin_url(resubmission)).text,
            api(reader).get(build_case_url(resubmission, "report")).text,
        ):
            assert "under another policy number" in page
            assert ("FIRST" in page, "LAPSED" in page) == (is_named, False)


def test_reopening_a_policy_that_was_declined_after_its_approval_does_not_allow_binding(api, underwriter, senior):
    client, evaluation = api(underwriter), create_case()
    record_decision(underwriter, evaluation)
    book.set_status(actor=senior, policy=evaluation.policy, status="DECLINED")
    client.patch(f"/api/v1/policies/{evaluation.policy.policy_no}", {"status": "OPEN"})
    assert list_bind_failures(client, evaluation) == ["DECLINED_SINCE"]
    assert parse_error(client.get(build_case_url(evaluation, "letters/quote"))) == (409, "LETTER_NOT_AVAILABLE")
    assert client.post(build_case_url(evaluation, "reconfirm")).json()["countersignReasons"] == ["REJECTED_BY_PERSON"]


def test_declining_by_status_is_a_rejection_too(underwriter, senior):
    evaluation = create_case()
    for status in ("DECLINED", "OPEN"):
        book.set_status(actor=senior, policy=evaluation.policy, status=status)
    assert record_decision(underwriter, evaluation).countersign_reasons == ["REJECTED_BY_PERSON"]


def test_terms_that_a_rule_rejects_need_a_countersignature(underwriter):
    add_rule("TOO_CHEAP", "quotation.premium < 1000", "REJECT")
    approval = record_decision(underwriter, create_case(), "APPROVED_WITH_CHANGES", terms={"premium": 500})
    assert (approval.countersign_reasons, approval.overridden_rules) == (["REJECTED_BY_RULE"], ["TOO_CHEAP"])


@pytest.mark.parametrize(
    "change",
    [
        {"disaster": {"rainstorm": "LOW"}},
        {"disaster": {"rainstorm": "UNKNOWN"}},
        {"policy_part": {"productCode": "NO_RULES"}},
    ],
)
def test_the_signers_own_edit_that_clears_a_hit_needs_a_countersignature(underwriter, senior, change):
    policy = create_case(disaster__rainstorm="RED").policy
    edit_policy(policy, underwriter, **change)
    evaluate_policy(policy)
    assert record_decision(underwriter, evaluate_policy(policy)).countersign_reasons == ["OWN_EDIT"]
    assert record_decision(senior, evaluate_policy(policy)).countersign_reasons == []


def test_the_signers_own_schedule_that_clears_a_hit_needs_a_countersignature(underwriter):
    policy = create_case(locations=[{"number": "1", "totalValue": 12_000_000}]).policy
    book.replace_locations(actor=underwriter, policy=policy, rows=[{"number": "1", "total_value": 5_000_000}])
    assert record_decision(underwriter, evaluate_policy(policy)).countersign_reasons == ["OWN_EDIT"]


@pytest.mark.parametrize(
    ("scheduled_value", "new_locations", "reasons"),
    [
        (Decimal("5000000.50"), [], ["OWN_SCHEDULE"]),
        (5_000_000, [{"totalValue": 9}], ["OWN_SCHEDULE"]),
        (950_000, [], []),
    ],
)
def test_reducing_the_schedule_does_not_bypass_the_signers_limit(api, junior, scheduled_value, new_locations, reasons):
    policy = create_case(quotation__sumInsured=900_000, locations=[{"totalValue": scheduled_value}]).policy
    api(junior).patch(f"/api/v1/policies/{policy.policy_no}", {"locations": new_locations})
    assert post_review(api(junior), evaluate_policy(policy)).json()["countersignReasons"] == reasons


def test_the_signers_own_hazard_table_that_clears_a_hit_needs_a_countersignature(operator, senior):
    def save_rating(actor, rating):
        row = {"kind": "ZONE", "code": "DELTA", "peril": "flood", "rating": rating, "data_date": get_relative_date(-1)}
        book.save_hazards(actor=actor, rows=[row])

    save_rating(operator, "RED")
    first = create_case(locations=[{"number": "1", "zone": "DELTA", "totalValue": 5_000_000}])
    assert first.decision == "MANUAL_REVIEW"
    save_rating(senior, "LOW")
    assert record_decision(senior, evaluate_policy(first.policy)).countersign_reasons == ["OWN_EDIT"]


def test_the_signers_own_exchange_rate_that_clears_a_hit_needs_a_countersignature(senior):
    set_rate("GBP/USD", "1.25", days_ago=1)
    foreign, domestic = (
        create_case(quotation__currency="GBP", quotation__sumInsured=9_000_000),
        create_case(quotation__sumInsured=10**7),
    )
    set_rate("GBP/USD", "0.5", actor=senior)
    edit_policy(domestic.policy, quotation={"sumInsured": 5_000_000})
    assert record_decision(senior, evaluate_policy(foreign.policy)).countersign_reasons == ["OWN_EDIT", "OWN_RATE"]
    assert record_decision(senior, evaluate_policy(domestic.policy)).countersign_reasons == []


def test_nobody_approves_alone_at_an_exchange_rate_that_they_saved(senior, underwriter):
    def get_reasons(signer):
        return record_decision(signer, create_case(quotation__currency="GBP")).countersign_reasons

    set_rate("GBP/USD", "0.01", actor=senior)
    assert (get_reasons(senior), get_reasons(underwriter)) == (["OWN_RATE"], [])
    set_rate("GBP/USD", "1.25")
    assert get_reasons(senior) == []


def test_removing_a_later_rate_counts_as_setting_the_earlier_one(senior):
    set_rate("GBP/USD", "1.1", days_ago=1)
    set_rate("USD/GBP", "0.5")
    book.remove_reference(actor=senior, row=ExchangeRate.objects.get(from_currency="USD"))
    assert record_decision(senior, create_case(quotation__currency="GBP")).countersign_reasons == [
        "OWN_EDIT",
        "OWN_RATE",
    ]
    set_rate("GBP/USD", "1.2", days_ago=-1)
    with move_clock(1):
        assert record_decision(senior, create_case(quotation__currency="GBP")).countersign_reasons == []


def test_the_rate_into_the_currency_of_the_signers_limit_counts_too(senior):
    senior.authority_currency = "CHF"
    senior.save()
    set_rate("GBP/USD", "1.25")
    set_rate("USD/CHF", "0.01", actor=senior)
    for currency in ("USD", "GBP"):
        assert record_decision(senior, create_case(quotation__currency=currency)).countersign_reasons == ["OWN_RATE"]


def test_the_signers_own_typed_rating_that_clears_a_locations_hit_needs_a_countersignature(underwriter):
    add_rule("WET_SITE", "location.hazard.flood == 'HIGH'", scope="location")
    policy = create_case(disaster__flood="HIGH", locations=[{"number": "1", "totalValue": 5_000_000}]).policy
    edit_policy(policy, underwriter, disaster={"flood": "LOW"})
    assert record_decision(underwriter, evaluate_policy(policy)).countersign_reasons == ["OWN_EDIT"]


def test_edits_that_cleared_nothing_need_no_countersignature(underwriter, senior):
    policy = create_case(
        disaster__rainstorm="RED", history__claimCountThreeYears=3, survey__fireProtectionStatus=None
    ).policy
    edit_policy(policy, senior, disaster={"rainstorm": "LOW"})
    edit_policy(policy, underwriter, history={"claimCountThreeYears": 2}, survey={"fireProtectionStatus": "GOOD"})
    edit_policy(policy, underwriter, disaster={"fire": "MEDIUM"})
    evaluate_policy(policy)
    edit_policy(policy, underwriter, disaster={"rainstorm": "MEDIUM"})
    assert record_decision(underwriter, evaluate_policy(policy)).countersign_reasons == []

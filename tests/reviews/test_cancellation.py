import csv
from datetime import date
from decimal import Decimal

import pytest

from governance.admin.base import build_admin_url
from reviews import actions
from tests.reviews.helpers import ROOT, create_case, parse_error, record_decision
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from underwriting.book import actions as book
from underwriting.book.models import Policy

LARGE_BOUND_POLICY = {"quotation__sumInsured": 499_000_000, "status": "BOUND"}


def cancel_policy(client, policy, effective_date, reason="The insured has sold the site."):
    return client.post(f"/api/v1/policies/{policy}/cancellation", {"effectiveDate": effective_date, "reason": reason})


@pytest.mark.parametrize("change", [{"status": "CANCELLED"}, {"team": "south"}, None])
def test_cancelling_or_moving_bound_business_needs_authority(api, make_user, junior, senior, change):
    policy = PolicyFactory(**LARGE_BOUND_POLICY, team="north")
    make_user(teams=["south"])

    def send_change(user):
        return (
            api(user).patch(f"/api/v1/policies/{policy}", change)
            if change
            else cancel_policy(api(user), policy, get_relative_date(0))
        )

    assert parse_error(send_change(junior)) == (403, "AUTHORITY_EXCEEDED")
    assert Policy.objects.values_list("status", "team").get() == ("BOUND", "north")
    assert send_change(senior).status_code == (200 if change else 201)


def test_an_open_submission_above_ones_limit_cannot_be_cancelled_either(api, junior):
    policy = create_case(quotation__sumInsured=499_000_000).policy
    response = api(junior).patch(f"/api/v1/policies/{policy}", {"status": "CANCELLED"})
    assert parse_error(response) == (403, "AUTHORITY_EXCEEDED")


@pytest.mark.parametrize(
    ("end_date", "effective_date", "expected"),
    [
        ("2030-12-31", "2030-10-20", 1200),
        ("2031-01-01", "2030-10-20", 1200),
        ("2030-12-31", "2030-12-31", 16.44),
        ("2030-12-31", "2029-06-01", 6000),
    ],
)
def test_the_return_premium_is_pro_rata(api, senior, end_date, effective_date, expected):
    policy = PolicyFactory(status="BOUND", policy__startDate="2030-01-01", policy__endDate=end_date)
    response = cancel_policy(api(senior), policy, effective_date)
    assert (response.status_code, response.json()["returnPremium"]) == (201, expected)
    assert api(senior).get(response["Location"]).json() == response.json()


def test_a_cancellation_needs_a_bound_policy_a_reason_and_a_date_in_the_period(api, senior):
    client, policy = api(senior), PolicyFactory(status="BOUND")
    assert parse_error(cancel_policy(client, PolicyFactory(), get_relative_date(20))) == (
        409,
        "INVALID_POLICY_TRANSITION",
    )
    assert parse_error(cancel_policy(client, policy, get_relative_date(20), " ")) == (400, "VALIDATION_FAILED")
    assert parse_error(cancel_policy(client, policy, get_relative_date(400))) == (400, "VALIDATION_FAILED")
    assert cancel_policy(client, policy, get_relative_date(20)).status_code == 201
    assert parse_error(cancel_policy(client, policy, get_relative_date(20))) == (409, "INVALID_POLICY_TRANSITION")


def test_accumulation_ends_on_the_effective_date_even_after_the_zones_change(api, operator, senior):
    policy = PolicyFactory(**LARGE_BOUND_POLICY, locations=[{"zone": "HARBOUR", "totalValue": 499_000_000}])
    cancel_policy(api(senior), policy, get_relative_date(100))
    same_zone_policies = [PolicyFactory(policy__startDate=get_relative_date(offset)) for offset in (99, 100)]
    for _attempt in range(2):
        assert [gather_facts(other).facts["accumulation"]["bound"] for other in same_zone_policies] == [499_000_000, 0]
        book.save_postcode_zones(actor=operator, rows=[{"postcode": "70112", "zone": "DELTA"}])


def test_setting_the_status_cancels_from_today_and_reverses_the_bordereau(api, senior):
    evaluation = create_case(policy__startDate=get_relative_date(-10), policy__endDate=get_relative_date(354))
    record_decision(senior, evaluation)
    actions.bind_policy(actor=senior, evaluation=evaluation)
    api(senior).patch(f"/api/v1/policies/{evaluation.policy}", {"status": "CANCELLED"})
    text = api(senior).get(f"{ROOT}/bordereau?month={get_relative_date(0)[:7]}").getvalue().decode("utf-8-sig")
    rows = [
        (row["Transaction"], row["Effective date"], Decimal(row["Sum insured"]), Decimal(row["Premium"]))
        for row in csv.DictReader(text.splitlines())
    ]
    assert rows == [
        ("BINDING", get_relative_date(-10), 5_000_000, 6000),
        ("CANCELLATION", get_relative_date(0), -5_000_000, Decimal("-5835.62")),
    ]


def test_admin_cancels_with_a_date_and_shows_the_return_premium(web, junior, senior):
    policy = PolicyFactory(status="BOUND")
    form = {"effective_date": get_relative_date(14), "reason": "Sold."}
    assert "above the limit" in web(junior).post(build_admin_url(policy, "cancel"), form).text
    assert (
        "USD 6,000"
        in web(senior).post(build_admin_url(policy, "cancel"), form, follow=True).context["overview"]["cancellation"]
    )
    assert Policy.objects.get().cancellation.effective_date == date.fromisoformat(get_relative_date(14))

"""A cancellation's effective date is bounded, and a retroactive one needs a senior."""

import csv

import pytest

from governance.admin.base import build_admin_url
from reviews import actions
from tests.reviews.helpers import ROOT, create_case, edit_policy, parse_error, record_decision
from tests.reviews.test_cancellation import cancel_policy
from tests.reviews.test_signature_scope import submit_form
from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from underwriting.book.models import Cancellation


@pytest.fixture
def junior(make_user):
    return make_user("underwriter", username="junior", authority_limit=6_000_000)


def create_bound_policy(*loss_offsets):
    losses = [
        {"lossDate": None if offset is None else get_relative_date(offset), "paid": 3_000_000}
        for offset in loss_offsets
    ]
    return PolicyFactory(
        status="BOUND", policy__startDate=get_relative_date(-100), policy__endDate=get_relative_date(264), losses=losses
    )


@pytest.mark.parametrize("effective_date", ["0001-01-01", get_relative_date(-101), "9999-12-31"])
def test_a_date_outside_the_period_is_invalid(api, senior, effective_date):
    assert parse_error(cancel_policy(api(senior), create_bound_policy(), effective_date)) == (400, "VALIDATION_FAILED")


@pytest.mark.parametrize(("offset", "loss_offsets"), [(-31, []), (-5, [-5]), (-5, [-2]), (-5, [None])])
def test_a_retroactive_cancellation_needs_a_senior(api, junior, senior, offset, loss_offsets):
    policy = create_bound_policy(*loss_offsets)
    assert parse_error(cancel_policy(api(junior), policy, get_relative_date(offset))) == (403, "AUTHORITY_EXCEEDED")
    assert cancel_policy(api(senior), policy, get_relative_date(offset)).status_code == 201


@pytest.mark.parametrize(("offset", "loss_offsets"), [(-30, []), (-5, [-6]), (0, [None])])
def test_a_junior_can_cancel_recently_and_after_the_last_loss(api, junior, offset, loss_offsets):
    assert cancel_policy(api(junior), create_bound_policy(*loss_offsets), get_relative_date(offset)).status_code == 201


def test_removing_the_claim_first_does_not_avoid_the_senior(api, junior):
    policy = create_bound_policy(-2)
    edit_policy(policy, junior, losses=None)
    assert parse_error(cancel_policy(api(junior), policy, get_relative_date(-5))) == (403, "AUTHORITY_EXCEEDED")


def test_setting_the_status_on_the_day_of_a_loss_needs_a_senior(api, junior):
    response = api(junior).patch(f"/api/v1/policies/{create_bound_policy(0)}", {"status": "CANCELLED"})
    assert parse_error(response) == (403, "AUTHORITY_EXCEEDED")


def test_the_reversing_row_negates_the_scheduled_value(api, senior):
    evaluation = create_case(locations=[{"zone": "HARBOUR", "totalValue": 5_000_000}])
    record_decision(senior, evaluation)
    actions.bind_policy(actor=senior, evaluation=evaluation)
    cancel_policy(api(senior), evaluation.policy, get_relative_date(20))
    text = api(senior).get(f"{ROOT}/bordereau?month={get_relative_date(0)[:7]}").getvalue().decode("utf-8-sig")
    assert [row["Scheduled value"] for row in csv.DictReader(text.splitlines())] == ["USD 5,000,000", "USD -5,000,000"]


def test_the_page_calculates_the_return_premium_before_cancelling(web, senior):
    client, policy = web(senior), create_bound_policy()
    opened = client.get(build_admin_url(policy, "cancel"))
    assert policy.insured_name in opened.text
    assert "returns USD 4,356.16, at USD 16.44" in opened.text
    calculated = submit_form(client, opened, effective_date=get_relative_date(192), preview="1")
    assert "returns USD 1,200," in calculated.text
    assert not Cancellation.objects.exists()
    submit_form(client, calculated, reason="Sold.")
    assert Cancellation.objects.get().return_premium == 1200

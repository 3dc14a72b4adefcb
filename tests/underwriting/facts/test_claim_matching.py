"""A claim in the loss runs of a renewal and of its expiring policy counts once, and never for less."""

from datetime import date

import pytest

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from tests.underwriting.facts.test_loss_history import EXPIRING
from underwriting.book import actions
from underwriting.book.models import LossRun

pytestmark = pytest.mark.usefixtures("operator")


def build_claim(number="C-1", age=30, paid=500, **changes):
    return {"claimNumber": number, "lossDate": get_relative_date(-age), "paid": paid, "status": "CLOSED"} | changes


def create_renewal(expiring_claims, claims):
    expiring = PolicyFactory(**EXPIRING, losses=expiring_claims)
    return PolicyFactory(policy__insuredName="Acme", renewalOf=expiring.policy_no, history=None, losses=claims)


def get_figures(policy):
    history = gather_facts(policy).facts["history"]
    return history.get("claimCountThreeYears"), history.get("incurredThreeYears")


UNRESERVED = build_claim(paid=0, status="OPEN")


@pytest.mark.parametrize("claim", [UNRESERVED, build_claim(age=31)])
def test_a_settled_or_redated_claim_is_approved(desk_client, claim):
    assert desk_client.get_decision(create_renewal([claim], [build_claim()]).policy_no) == "APPROVE"


@pytest.mark.parametrize(
    ("expiring_claims", "claims", "expected"),
    [
        ([UNRESERVED], [build_claim("c 1", age=90)], (1, 500)),
        ([UNRESERVED], [build_claim(None, age=31)], (1, 500)),
        ([build_claim(None)], [build_claim(None, age=29)], (1, 500)),
        ([build_claim()], [build_claim("BROKER-7")], (1, 500)),
        ([build_claim()], [UNRESERVED], (1, None)),
        ([UNRESERVED], [], (1, None)),
        ([UNRESERVED], [build_claim("C-2")], (2, None)),
        ([build_claim(paid=9000, status="OPEN")], [build_claim()], (1, 9000)),
        ([build_claim(status="OPEN", reserve=9000)], [build_claim()], (1, 9500)),
        ([build_claim()], [build_claim(age=2000)], (1, 500)),
        ([build_claim()], [build_claim("C-2", paid=70)], (2, 570)),
        ([build_claim()], [build_claim("C-2", age=31)], (2, 1000)),
        ([build_claim(None)], [build_claim(None, age=31, paid=70)], (2, 570)),
        ([build_claim("1")], [build_claim("1", age=400)], (2, 1000)),
        ([build_claim(None), build_claim(None)], [build_claim(None)], (2, 1000)),
    ],
)
def test_claims_are_matched_by_number_or_by_date(expiring_claims, claims, expected):
    assert get_figures(create_renewal(expiring_claims, claims)) == expected


def test_the_run_with_the_later_valuation_date_is_the_newer(operator):
    renewal = create_renewal([], [])
    for policy, claim, age in ((renewal.renewal_of, UNRESERVED, 1), (renewal, build_claim(), 20)):
        actions.replace_losses(
            actor=operator, policy=policy, rows=[claim], valued_on=date.fromisoformat(get_relative_date(-age))
        )
    assert get_figures(renewal) == (1, None)


@pytest.mark.parametrize(
    ("expiring_claims", "claims", "expected"),
    [
        ([UNRESERVED], [build_claim(age=31)], (1, 500)),
        ([UNRESERVED, build_claim("C-2")], [build_claim(), build_claim("C-2")], (2, 1000)),
        ([UNRESERVED, build_claim("C-2")], [build_claim("C-2")], (2, None)),
        ([build_claim(), build_claim("C-2")], [build_claim(paid=1)], (2, 1000)),
    ],
)
def test_a_released_summary_without_claim_numbers_is_merged(expiring_claims, claims, expected):
    renewal = create_renewal(expiring_claims, claims)
    loss_run = LossRun.objects.get(policy=renewal.renewal_of)
    loss_run.summary["days"] = [day[:6] for day in loss_run.summary["days"]]
    loss_run.save()
    assert get_figures(renewal) == expected

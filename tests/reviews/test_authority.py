from decimal import Decimal

import pytest

from reviews.models import Review
from tests.reviews.helpers import ROOT, create_case, parse_error, post_review
from tests.underwriting.book.factories import set_rate

EXCEEDED = (403, "AUTHORITY_EXCEEDED")


def test_the_limit_itself_may_be_approved_and_not_a_cent_more(api, junior):
    assert post_review(api(junior), create_case(quotation__sumInsured=1_000_000)).status_code == 201
    assert parse_error(post_review(api(junior), create_case(quotation__sumInsured=Decimal("1000000.01")))) == EXCEEDED


def test_a_case_beyond_authority_goes_to_the_teams_smallest_sufficient_limit(api, make_user, junior, senior, chief):
    make_user(teams=["south"], authority_limit=6_000_000)
    make_user(authority_limit=6_000_000, is_active=False)
    evaluation = create_case(team="north")

    response = post_review(api(junior), evaluation)

    assert (parse_error(response), response.json()["assignedTo"]) == (EXCEEDED, "senior")
    [entry] = api(senior).get(f"{ROOT}/queue?assignee=senior").json()
    assert entry["state"] == "ESCALATED"
    assert not Review.objects.exists()
    assert post_review(api(senior), evaluation).status_code == 201


def test_anyone_may_reject_ask_or_escalate_whatever_the_amount(api, junior):
    evaluation = create_case(quotation=None)
    for outcome in ("MORE_INFORMATION_REQUIRED", "ESCALATED", "REJECTED"):
        assert post_review(api(junior), evaluation, outcome).status_code == 201


@pytest.mark.parametrize(
    "risk", [{"quotation": None}, {"quotation__currency": "JPY"}, {"locations": [{"number": "1"}]}]
)
def test_nobody_approves_an_unknown_amount(api, chief, risk):
    assert parse_error(post_review(api(chief), create_case(**risk))) == EXCEEDED


def test_a_limit_in_another_currency_needs_a_rate(api, make_user):
    client, evaluation = api(make_user(authority_limit=4_100_000, authority_currency="GBP")), create_case()
    assert parse_error(post_review(client, evaluation)) == EXCEEDED
    set_rate("GBP/USD", "1.25")
    assert post_review(client, evaluation).json()["amount"] == 4_000_000


def test_inconsistent_inverse_rates_do_not_raise_a_limit(api, make_user):
    set_rate("GBP/USD", "1.25")
    set_rate("USD/GBP", "0.75")
    client = api(make_user(authority_limit=4_900_000, authority_currency="GBP"))
    assert parse_error(post_review(client, create_case(quotation__currency="GBP"))) == EXCEEDED


def test_authority_is_checked_on_the_changed_terms(api, junior):
    def approve_with_limit(limit, **risk):
        return post_review(api(junior), create_case(**risk), "APPROVED_WITH_CHANGES", terms={"limit": limit})

    assert parse_error(approve_with_limit(2_000_000, quotation__sumInsured=900_000)) == EXCEEDED
    assert parse_error(approve_with_limit(900_000, locations=[{"number": "1", "totalValue": 5_000_000}])) == EXCEEDED
    lowered = approve_with_limit(900_000).json()
    assert (lowered["termsBefore"]["sumInsured"], lowered["terms"]["sumInsured"]) == (5_000_000, 900_000)

"""Recorded losses never produce a loss-free history, however they were recorded."""

from datetime import date

import pytest

from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from underwriting.book.models import Loss, Policy

YEAR = date.today().year
HEADER = "Claim number,Date of loss,Paid,Reserve\n"
EXPIRING = {
    "status": "BOUND",
    "policy__insuredName": "Acme",
    "policy__address": "1 Mill Lane",
    "policy__startDate": get_relative_date(-351),
    "policy__endDate": get_relative_date(13),
}
CLAIMS = [{"lossDate": get_relative_date(-age), "paid": 1_500_000, "status": "CLOSED"} for age in (10, 20, 30)]


@pytest.fixture
def import_losses(command, tmp_path):
    def run_import(policy_no, text, *options):
        (path := tmp_path / "losses.csv").write_text(text, encoding="utf-8")
        command("import_losses", path, "--policy", policy_no, *options)

    return run_import


@pytest.mark.parametrize(
    "title",
    [
        f"Loss period: {YEAR - 7}-01-01 to {YEAR - 4}-12-31",
        f"Loss period: {YEAR - 7}-01-01 to {YEAR - 4}-12-31\nValued as of {get_relative_date(-3)}",
        f"Policy period 1 Jan {YEAR - 7} - 31 Dec {YEAR - 4}",
        f"Loss run for {YEAR - 7} to {YEAR - 4}",
        f"出险记录 {YEAR - 7}年至{YEAR - 4}年",
        f"Loss period: {YEAR - 7}-01-01 to {get_relative_date(-300)}",
    ],
)
def test_a_window_that_the_run_does_not_cover_is_unknown(desk_client, import_losses, title):
    policy_no = desk_client.create()
    import_losses(policy_no, f"{title}\n\n{HEADER}C-1,{YEAR - 6}-03-15,1000,0\n")
    result = desk_client.evaluate(policy_no)
    assert (result["decision"], "history.claimCountThreeYears" in result["missingFacts"]) == ("MANUAL_REVIEW", True)


def test_adding_the_following_years_covers_the_window(desk_client, import_losses):
    policy_no = desk_client.create()
    import_losses(
        policy_no, f"Loss period: {YEAR - 7}-01-01 to {YEAR - 5}-12-31\n\n{HEADER}C-1,{YEAR - 6}-03-15,10,0\n"
    )
    later_loss_run = f"Loss period: {YEAR - 4}-01-01 to {get_relative_date(-5)}\n\n{HEADER}C-2,{YEAR - 4}-01-02,20,0\n"
    import_losses(policy_no, later_loss_run, "--add")
    assert desk_client.get_decision(policy_no) == "APPROVE"


@pytest.mark.parametrize("own_losses", [{}, {"losses": []}, {"losses": CLAIMS[:2]}])
@pytest.mark.parametrize("link", [{"renewalOf": "OLD"}, {"policy__address": "1 mill ln"}])
def test_a_renewal_counts_the_claims_of_the_expiring_policy_once(desk_client, own_losses, link):
    desk_client.create(**EXPIRING, policy__policyNo="OLD")
    policy_no = desk_client.create(policy__insuredName="Acme", **link, **own_losses)
    assert desk_client.get_decision(policy_no) == "APPROVE" or own_losses["losses"]
    desk_client.client.patch("/api/v1/policies/OLD", {"losses": CLAIMS})
    history = gather_facts(Policy.objects.get(policy_no=policy_no)).facts["history"]
    assert (history["claimCountThreeYears"], history["paidLossThreeYears"]) == (3, 4_500_000)
    assert desk_client.get_decision(policy_no) == "MANUAL_REVIEW"


def test_an_imported_renewal_counts_the_claims_of_every_earlier_policy(desk_client, command, tmp_path):
    desk_client.create(**EXPIRING, policy__policyNo="FIRST", losses=CLAIMS)
    desk_client.create(**EXPIRING, policy__policyNo="SECOND", renewalOf="FIRST")
    (path := tmp_path / "book.csv").write_text("policyNo,sumInsured,claimCountThreeYears,renewalOf\nNEW,500,0,SECOND\n")
    command("import_book", path)
    assert gather_facts(Policy.objects.get(policy_no="NEW")).facts["history"]["claimCountThreeYears"] == 3


def test_another_teams_claims_are_not_disclosed_to_an_unlinked_submission(operator):
    PolicyFactory(**EXPIRING, team="north", losses=CLAIMS)
    policy = PolicyFactory(policy__insuredName="Acme", policy__address="1 Mill Lane", team="south")
    assert gather_facts(policy).facts["history"]["paidLossThreeYears"] == 0


@pytest.mark.parametrize(
    "amounts",
    [
        {"paid": -4_000_000},
        {"paid": -4_000_000, "incurred": 0},
        {"incurred": -4_000_000},
        {"paid": 4_000_000, "incurred": 0},
        {"paid": 4_000_000, "reserve": -4_000_000},
        {"paid": 0, "reserve": 4_000_000, "incurred": 0},
    ],
)
def test_inconsistent_amounts_do_not_hide_a_loss(desk_client, amounts):
    loss = {"lossDate": get_relative_date(-30), "status": "CLOSED", **amounts}
    assert desk_client.get_decision(history=None, losses=[loss]) == "MANUAL_REVIEW"


def test_an_imported_negative_payment_does_not_hide_a_loss(desk_client, import_losses):
    policy_no = desk_client.create()
    import_losses(policy_no, f"{HEADER}C-1,{get_relative_date(-30)},-4000000,0\n")
    assert desk_client.list_blocking(policy_no) == {"LOSSES_UNKNOWN"}


def test_a_corrected_payment_raises_the_incurred_amount(web, underwriter):
    policy = PolicyFactory(losses=[{"lossDate": get_relative_date(-30), "paid": 100, "incurred": 100}])
    form = {"loss_date": get_relative_date(-30), "paid": "4,000,000", "incurred": "100"}
    assert web(underwriter).post(build_admin_url(Loss.objects.get()), form).status_code == 302
    assert gather_facts(policy).facts["history"]["largestLoss"] == 4_000_000


@pytest.mark.parametrize(
    "entered_history", [{"history__claimCountThreeYears": 5}, {"history__paidLossThreeYears": 4_000_000}]
)
def test_entered_claims_that_the_loss_run_lacks_refer(desk_client, entered_history):
    assert desk_client.list_blocking(losses=[], **entered_history) == {"LOSSES_NOT_LISTED"}

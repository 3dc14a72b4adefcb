"""Claims on business that is already bound."""

import pytest

from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from underwriting.book import actions
from underwriting.book.models import Loss

TWO_ENTERED_CLAIMS = {"history__claimCountThreeYears": 2, "history__paidLossThreeYears": 500}


def build_claim(paid, days_ago=1):
    return {"claimNumber": f"C-{paid}", "lossDate": get_relative_date(-days_ago), "paid": paid, "status": "CLOSED"}


def create_bound_policy(**document):
    return PolicyFactory(
        status="BOUND", policy__startDate=get_relative_date(-300), policy__endDate=get_relative_date(64), **document
    )


def get_three_year_history(policy):
    history = gather_facts(policy).facts["history"]
    return history.get("claimCountThreeYears"), history.get("paidLossThreeYears")


@pytest.fixture
def record_claims(api, make_user):
    client = api(make_user(all_teams=True))

    def send_claims(policy, *claims):
        assert client.patch(f"/api/v1/policies/{policy.policy_no}", {"losses": claims}).status_code == 200

    return send_claims


def test_a_claim_on_bound_business_updates_its_loss_ratio_but_not_its_terms(record_claims):
    policy = create_bound_policy()
    record_claims(policy, build_claim(9000))
    facts = gather_facts(policy).facts
    assert (facts["history"]["lossRatioThreeYears"], facts["quotation"]["premium"]) == (0.5, 6000)
    assert "claimCountFiveYears" not in facts["history"]
    assert list(policy.changes.values_list("path", flat=True)) == ["losses"]


@pytest.mark.parametrize(
    ("initial_fields", "claims", "expected"),
    [
        (TWO_ENTERED_CLAIMS, [build_claim(70)], (3, 570)),
        ({"history": None}, [build_claim(70)], (None, None)),
        (TWO_ENTERED_CLAIMS, [build_claim(70), build_claim(400, days_ago=500)], (2, 470)),
        (TWO_ENTERED_CLAIMS | {"losses": []}, [build_claim(70)], (1, 70)),
    ],
)
def test_claims_since_binding_add_to_an_entered_history_and_a_full_loss_run_overrides_it(
    record_claims, operator, initial_fields, claims, expected
):
    policy = create_bound_policy(**initial_fields)
    record_claims(policy, *claims)
    renewal = actions.renew_policy(actor=operator, policy=policy, policy_no="NEXT")
    assert get_three_year_history(policy) == get_three_year_history(renewal) == expected


def test_an_open_renewal_counts_later_claims_even_with_a_loss_run_of_its_own(record_claims, operator):
    policy = create_bound_policy(**TWO_ENTERED_CLAIMS)
    renewal = actions.renew_policy(actor=operator, policy=policy, policy_no="NEXT")
    record_claims(policy, build_claim(70))
    record_claims(policy, build_claim(70), build_claim(5))
    assert get_three_year_history(renewal) == (4, 575)
    actions.replace_losses(actor=operator, policy=renewal, rows=[build_claim(1, days_ago=9)])
    record_claims(policy, build_claim(70), build_claim(5), build_claim(8))
    assert get_three_year_history(renewal) == (4, 84)


def test_a_loss_run_is_imported_to_a_bound_policy(command, tmp_path):
    policy, file = create_bound_policy(), tmp_path / "claims.csv"
    file.write_text(f"Claim number,Date of loss,Paid,Reserve\nC-1,{get_relative_date(-9)},1200,300\n")
    command("import_losses", file, "--policy", policy.policy_no)
    assert gather_facts(policy).facts["history"]["incurredThreeYears"] == 1500


def test_a_claim_on_bound_business_is_typed_in_and_corrected_in_admin(web, underwriter):
    policy, client = create_bound_policy(**TWO_ENTERED_CLAIMS), web(underwriter)
    page = client.get(build_admin_url(policy)).text
    assert ("Import loss run" in page, "Import schedule" in page) == (True, False)
    form_data = {"policy": policy.pk, "loss_date": get_relative_date(-1), "status": "CLOSED", "paid": "70"}
    assert client.post(build_admin_url(Loss, "add"), form_data).status_code == 302
    assert get_three_year_history(policy) == (3, 570)
    assert client.post(build_admin_url(policy.losses.get()), form_data | {"paid": "90"}).status_code == 302
    assert get_three_year_history(policy) == (3, 590)

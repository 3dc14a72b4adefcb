"""Implausible facts cause a referral, and impossible values fail validation."""

import json
import threading

import pytest
from django.core.management import CommandError
from django.db import connection

from common.errors import Conflict, Invalid
from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyDocumentFactory, PolicyFactory, get_relative_date, set_rate
from underwriting.book import actions
from underwriting.book.models import Location, Loss, Policy, Quotation, Survey


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"survey__surveyDate": "1995-06-01"}, "SURVEY_OUT_OF_DATE"),
        ({"policy__endDate": "2200-01-01"}, "PERIOD_IMPLAUSIBLE"),
        ({"policy__endDate": get_relative_date(14 + 730)}, "PREMIUM_DISAGREES_WITH_RATE"),
        ({"policy__endDate": get_relative_date(14 + 730), "quotation__rate": None}, "PERIOD_IMPLAUSIBLE"),
        ({"policy__startDate": "2190-01-01", "policy__endDate": "2190-12-31"}, "PERIOD_IMPLAUSIBLE"),
        ({"quotation__premium": 1, "quotation__rate": None}, "PREMIUM_IMPLAUSIBLE"),
        ({"quotation__premium": 1, "quotation__rate": 0.0000002}, "PREMIUM_IMPLAUSIBLE"),
        ({"quotation__premium": 4_000_000, "quotation__rate": None}, "PREMIUM_IMPLAUSIBLE"),
        ({"policy__insuredName": None}, "INSURED_UNKNOWN"),
        ({"policy__insuredName": "N/A"}, "INSURED_UNKNOWN"),
    ],
)
def test_an_implausible_fact_refers(desk_client, changes, code):
    assert code in desk_client.list_blocking(**changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"survey__surveyDate": get_relative_date(-700)},
        {"policy__endDate": get_relative_date(14 + 730), "quotation__premium": 12_000},
    ],
)
def test_an_unusual_but_plausible_risk_is_approved(desk_client, changes):
    assert desk_client.get_decision(**changes) == "APPROVE"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"quotation__currency": "ABC"}, "quotation.currency"),
        ({"history__currency": "XXX"}, "history.currency"),
        ({"locations": [{"totalValue": 1, "currency": "ZZZ"}]}, "locations[0].currency"),
        ({"survey__surveyDate": get_relative_date(30)}, "survey.surveyDate"),
        ({"losses": [{"paid": 1}, {"lossDate": get_relative_date(30)}]}, "losses[1].lossDate"),
        ({"losses": [{}]}, "losses[0]"),
        ({"locations": [{"name": " ", "currency": "USD"}]}, "locations[0]"),
    ],
)
def test_an_impossible_value_is_refused_by_rest_and_by_import(desk_client, command, tmp_path, changes, field):
    document = PolicyDocumentFactory(**changes)
    response = desk_client.put(document)
    assert (response.status_code, [violation["field"] for violation in response.json()["violations"]]) == (400, [field])
    (path := tmp_path / "book.json").write_text(json.dumps(document, default=str))
    with pytest.raises(CommandError, match=document["policy"]["policyNo"]):
        command("import_book", path)
    assert not Policy.objects.exists()


@pytest.mark.parametrize(
    ("model", "form", "message"),
    [
        (Loss, {}, "This row is blank"),
        (Location, {}, "This row is blank"),
        (Loss, {"loss_date": get_relative_date(30)}, "in the future"),
        (Location, {"total_value": 1, "currency": "ABC"}, "ISO 4217"),
    ],
)
def test_an_impossible_row_is_refused_in_admin(web, underwriter, model, form, message):
    response = web(underwriter).post(build_admin_url(model, "add"), {"policy": PolicyFactory().pk, **form})
    assert (message in response.text, model.objects.count()) == (True, 0)


def test_a_loss_run_with_a_future_loss_is_refused_with_its_cell(operator, command, tmp_path):
    (path := tmp_path / "losses.csv").write_text(f"Claim number,Date of loss,Paid\nC-1,{get_relative_date(30)},5\n")
    with pytest.raises(CommandError, match=r"B2.*in the future"):
        command("import_losses", path, "--policy", PolicyFactory().policy_no)


def test_an_exchange_rate_needs_iso_currencies(operator):
    with pytest.raises(Invalid, match="ISO 4217"):
        set_rate("ABC/USD", 2)


def test_values_that_were_stored_under_laxer_rules_survive_unrelated_edits_and_renewal(desk_client):
    url = f"/api/v1/policies/{desk_client.create(locations=[{'totalValue': 1}])}"
    Quotation.objects.update(currency="ABC")
    Survey.objects.update(survey_date=get_relative_date(30))
    Location.objects.update(total_value=None, currency="ABC")
    document = desk_client.client.get(url).json()
    document["policy"]["occupancy"] = "RETAIL"
    assert desk_client.put(document).status_code == 200
    assert desk_client.client.post(f"{url}/renewals", {"policyNo": "NEXT"}).status_code == 201
    assert desk_client.client.patch(url, {"quotation": {"currency": "ABD"}}).status_code == 400


def test_a_new_policy_number_may_not_differ_only_in_case(desk_client):
    desk_client.create(policy__policyNo="P-1")
    put_response = desk_client.put(PolicyDocumentFactory(policy__policyNo="p-1"))
    renewal_response = desk_client.client.post("/api/v1/policies/P-1/renewals", {"policyNo": "p-1"})
    for response in (put_response, renewal_response):
        assert (response.status_code, response.json()["errorCode"]) == (409, "POLICY_EXISTS")
        assert "p-1 is taken, in another letter case" in response.text


@pytest.mark.django_db(transaction=True)
def test_racing_policy_numbers_that_differ_in_case_create_one_policy(operator):
    barrier, error_codes = threading.Barrier(2), []

    def create_policy(policy_no):
        barrier.wait()
        try:
            actions.save_policies(actor=operator, documents=[PolicyDocumentFactory(policy__policyNo=policy_no)])
        except Conflict as error:
            error_codes.append(error.code)
        finally:
            connection.close()

    threads = [threading.Thread(target=create_policy, args=[policy_no]) for policy_no in ("P-1", "p-1")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (Policy.objects.count(), error_codes) == (1, ["POLICY_EXISTS"])

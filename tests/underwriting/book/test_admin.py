from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory, capture_sql, gather_facts, get_relative_date
from underwriting.book import actions
from underwriting.book.models import ExchangeRate, FactChange, HazardRating, Location, Loss, Policy


def get_form_data(client, url):
    """Return the data that a browser would submit for the unchanged form at `url`."""
    form = client.get(url).context["adminform"].form
    field_values = {field.html_name: field.value() for field in form}
    return {
        name: value
        for name, value in field_values.items()
        if value is not None and (value is not False or "-none" not in name)
    }


@pytest.fixture
def client(web, underwriter):
    return web(underwriter)


def test_a_policy_is_typed_in_on_one_page(client):
    form_data = {
        "policy_no": "P-1",
        "product_code": "PROPERTY",
        "quotation-sum_insured": "900",
        "disaster-flood": "RED",
        "survey-open_issues": "Roof\r\nWiring",
        "other_peril": "storm surge",
        "other_rating": "HIGH",
    }
    response = client.post(build_admin_url(Policy, "add"), form_data)
    policy = Policy.objects.get()
    facts = gather_facts(policy).facts
    assert response.url == build_admin_url(policy)
    assert (facts["exposure"]["amount"], facts["history"]) == (900, {})
    assert facts["disaster"] == {"flood": "RED", "stormSurge": "HIGH"}
    assert facts["survey"] == {"openIssues": ["Roof", "Wiring"], "openIssueCount": 2}


def test_an_edit_changes_only_the_fields_that_were_touched(client):
    policy = PolicyFactory(disaster__hail="HIGH", history__priorDecisions=["Two\nlines"], survey__conclusion="A\nB")
    form = get_form_data(client, build_admin_url(policy)) | {"quotation-premium": "6500", "survey-conclusion": "A\r\nB"}
    del form["survey-open_issues-none"]
    assert client.post(build_admin_url(policy), form).status_code == 302
    changes = {(change.actor.username, change.path, change.after) for change in policy.changes.all()}
    assert changes == {("underwriter", "quotation.premium", 6500), ("underwriter", "survey.openIssues", None)}
    assert "6,500" in client.get(build_admin_url(policy)).text


def test_a_stale_form_does_not_undo_a_colleagues_edit(client, senior):
    policy = PolicyFactory()
    form = get_form_data(client, build_admin_url(policy))
    identity = {"policyNo": policy.policy_no, "productCode": "PROPERTY"}
    actions.save_policy(actor=senior, document={"policy": identity, "disaster": {"flood": "RED"}}, merge=True)
    assert "Someone else has changed" in client.post(build_admin_url(policy), form).text
    assert gather_facts(policy).facts["disaster"]["flood"] == "RED"


def test_a_bound_policy_is_shown_and_not_edited(client):
    policy = PolicyFactory(status="BOUND", locations=[{"totalValue": 1}])
    assert "5,000,000" in client.get(build_admin_url(policy)).text
    for url in (
        build_admin_url(policy),
        build_admin_url(policy.locations.get()),
        build_admin_url(policy.locations.get(), "delete"),
    ):
        assert client.post(url, {"post": "yes"}).status_code == 403
    assert "frozen" in client.post(build_admin_url(Location, "add"), {"policy": policy.pk}).text


def test_the_status_page_never_binds(client):
    policy = PolicyFactory()
    for status, expected in (("BOUND", "OPEN"), ("NOT_TAKEN_UP", "NOT_TAKEN_UP")):
        client.post(build_admin_url(policy, "status"), {"status": status, "reason": "Went elsewhere"})
        assert Policy.objects.get().status == expected


def test_locations_and_losses_are_edited_a_row_at_a_time(client):
    policy = PolicyFactory(locations=[{"number": "1", "buildingValue": 10}])
    client.post(build_admin_url(Location, "add"), {"policy": policy.pk, "number": "2", "contents_value": "5"})
    first_location = policy.locations.get(number="1")
    client.post(
        build_admin_url(first_location),
        get_form_data(client, build_admin_url(first_location)) | {"building_value": "20"},
    )
    assert gather_facts(policy).facts["locations"]["totalValue"] == 25
    client.post(build_admin_url(first_location, "delete"), {"post": "yes"})
    client.post(
        build_admin_url(Loss, "add"),
        {"policy": policy.pk, "claim_number": "C", "loss_date": get_relative_date(-1), "paid": "3"},
    )

    snapshot = gather_facts(policy)
    assert (snapshot.facts["locations"]["totalValue"], snapshot.facts["history"]["paidLossThreeYears"]) == (5, 3)
    paths = list(policy.changes.order_by("pk").values_list("path", flat=True))
    assert (paths, snapshot.revision) == (
        ["locations[2]", "locations[1].buildingValue", "locations[1]", "losses[C]"],
        5,
    )
    assert "Location 1: building value" in client.get(build_admin_url(FactChange, "changelist")).text


def test_renewing_and_attaching_redirect_to_a_policy(client):
    policy = PolicyFactory(status="BOUND")
    renewal = client.post(build_admin_url(policy, "renew"), {"policy_no": "R-1"}, follow=True)
    assert "Changes from the expiring policy" in renewal.text
    attachment_data = {"file": SimpleUploadedFile("survey.pdf", b"%PDF"), "kind": "SURVEY_REPORT"}
    assert "survey.pdf" in client.post(build_admin_url(policy, "attach"), attachment_data, follow=True).text
    assert client.get(build_admin_url(policy.attachments.get(), "download")).getvalue() == b"%PDF"


def test_an_auditor_neither_sees_nor_finds_addresses(web, auditor, operator):
    policy = PolicyFactory(policy__address="1 Secret Lane", locations=[{"address": "2 Secret Lane"}])
    location = policy.locations.get()
    location.address = "3 Secret Lane"
    actions.save_item(actor=operator, item=location)
    client = web(auditor)
    for target in (policy, location, policy.changes.get()):
        for url in (build_admin_url(target), build_admin_url(type(target), "changelist")):
            page = client.get(url)
            assert page.status_code == 200
            assert "Secret" not in page.text
    assert client.get(build_admin_url(Policy, "changelist"), {"q": "Secret"}).context["cl"].result_count == 0
    assert client.get(build_admin_url(Policy, "changelist"), {"address__startswith": "1"}).status_code == 400


def test_another_team_cannot_open_or_add_to_a_policy(web, make_user):
    client = web(make_user(teams=["south"]))
    policy = PolicyFactory(locations=[{"totalValue": 1}])
    for url in (build_admin_url(policy), build_admin_url(policy, "renew"), build_admin_url(policy.locations.get())):
        assert client.get(url).status_code == 404
    client.post(build_admin_url(Location, "add"), {"policy": policy.pk})
    assert policy.locations.count() == 1


def test_the_policy_page_never_reads_the_locations(client):
    policy = PolicyFactory(locations=[{"totalValue": 1000}] * 200)
    with capture_sql() as statements:
        assert "USD 200,000" in client.get(build_admin_url(policy)).text
    assert not any("book_location" in sql for sql in statements)


def test_a_senior_edits_rates_and_hazards_and_an_underwriter_reads_them(client, web, senior):
    rate = {"from_currency": "gbp", "to_currency": "USD", "rate": "1.25", "rate_date": get_relative_date(0)}
    assert client.post(build_admin_url(ExchangeRate, "add"), rate).status_code == 403
    senior_client = web(senior)
    senior_client.post(build_admin_url(ExchangeRate, "add"), rate)
    senior_client.post(build_admin_url(ExchangeRate.objects.get()), rate | {"rate": "2"})
    hazard = {"kind": "ZONE", "code": "harbour", "peril": "Hail", "rating": "RED", "data_date": get_relative_date(0)}
    senior_client.post(build_admin_url(HazardRating, "add"), hazard)
    facts = gather_facts(PolicyFactory(quotation__currency="GBP")).facts
    assert (facts["exposure"]["amount"], facts["disaster"]["hail"]) == (10_000_000, "RED")
    assert "GBP" in client.get(build_admin_url(ExchangeRate, "changelist")).text


@pytest.mark.parametrize(
    ("entered_amount", "expected_amount"),
    [("1,200,000.50", "1200000.5"), ("1.2345M", "1234500"), ("５００万", "5000000"), ("0", "0")],
)
def test_amounts_and_rates_are_accepted_in_common_notations(client, entered_amount, expected_amount):
    policy = PolicyFactory()
    form = get_form_data(client, build_admin_url(policy))
    assert form["quotation-sum_insured"] == "5,000,000"
    response = client.post(
        build_admin_url(policy), form | {"quotation-premium": entered_amount, "quotation-rate": "1.5‰", "_evaluate": ""}
    )
    assert "/evaluate/?policy=" in response.url
    changed_values = dict(policy.changes.values_list("path", "after"))
    assert changed_values == {"quotation.premium": Decimal(expected_amount), "quotation.rate": Decimal("0.0015")}


@pytest.mark.parametrize(
    "invalid_fields",
    [
        {"quotation-premium": "EUR 500"},
        {"quotation-premium": "6,50"},
        {"quotation-currency": "$"},
        {"end_date": get_relative_date(1)},
    ],
)
def test_a_validation_error_is_reported_on_its_field(client, invalid_fields):
    policy = PolicyFactory()
    response = client.post(build_admin_url(policy), get_form_data(client, build_admin_url(policy)) | invalid_fields)
    assert response.context["adminform"].form.errors.keys() == invalid_fields.keys()

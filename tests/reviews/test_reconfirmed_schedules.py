"""Reconfirming shows a changed schedule, loss run and terms before they are signed."""

from lxml import html

from governance.admin.base import build_admin_url
from reviews.fact_changes import list_fact_changes
from reviews.models import Review
from tests.reviews.helpers import ROOT, build_case_url, create_case, edit_policy, parse_error, record_decision
from tests.reviews.test_signature_scope import submit_form
from tests.underwriting.book.factories import gather_facts, get_relative_date

OFFICE = {
    "number": "1",
    "address": "1 Quay Street",
    "occupancy": "Office",
    "sprinklered": True,
    "totalValue": 5_000_000,
}
FACTORY = OFFICE | {"address": "9 Powder Lane", "occupancy": "Fireworks factory", "sprinklered": False}


def list_rows(response, table_class):
    rows = html.fromstring(response.text).xpath(f"//table[contains(@class, '{table_class}')]/tbody/tr")
    return [[cell.text_content().strip() for cell in row] for row in rows]


def list_changes(actor, evaluation):
    current = gather_facts(evaluation.policy)
    return list_fact_changes(actor, evaluation, current.facts, current.schedule_sha256)


def test_rest_refuses_a_replaced_location_until_it_is_shown(api, underwriter):
    evaluation = create_case(locations=[OFFICE])
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, locations=[FACTORY])
    response = api(underwriter).post(build_case_url(evaluation, "reconfirm"))
    assert parse_error(response) == (409, "FACTS_CHANGED")
    assert {"fact": "locations[1].sprinklered", "before": True, "after": False} in response.json()["changes"]
    assert api(underwriter).post(f"{ROOT}/evaluations/{response.json()['evaluationId']}/reconfirm").status_code == 201


def test_the_page_lists_added_and_removed_locations_and_the_loss_run(web, underwriter):
    claim = {"lossDate": get_relative_date(-200), "paid": 900, "status": "CLOSED", "cause": "Leak"}
    evaluation = create_case(locations=[OFFICE], history=None, losses=[claim])
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, locations=[FACTORY | {"number": "2"}], losses=[claim | {"cause": "Arson"}])
    page = web(underwriter).get(build_admin_url(evaluation, "reconfirm"))
    rows = {label: values for label, *values in list_rows(page, "case-changes")}
    assert rows["Schedule"][1] == "Locations: 1 added, 1 removed, 0 changed."
    assert rows["Location 1"][1] == "Not in the schedule"
    assert "Fireworks factory" in rows["Location 2"][1]
    assert rows["Loss run"][1].startswith("Changed")
    submit_form(web(underwriter), page)
    assert Review.objects.count() == 2


def test_reordering_locations_is_no_contract_change(api, underwriter):
    locations = [OFFICE | {"number": number, "totalValue": 2_500_000} for number in "12"]
    evaluation = create_case(locations=locations)
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, locations=locations[::-1])
    assert api(underwriter).post(build_case_url(evaluation, "reconfirm")).status_code == 201


def test_location_changes_are_bounded_and_masked(make_user):
    evaluation = create_case(locations=[OFFICE | {"number": str(index)} for index in range(40)])
    edit_policy(evaluation.policy, locations=[FACTORY | {"number": str(index)} for index in range(40)])
    changes = list_changes(make_user("auditor"), evaluation)
    assert sum(change.fact.endswith("].address") for change in changes) == 25
    assert "40 changed. The first 25 are listed." in repr(changes)
    assert "Powder Lane" not in repr(changes)


def test_the_reconfirm_page_shows_the_terms_to_be_signed(web, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation, "APPROVED_WITH_CHANGES", terms={"premium": 6500})
    edit_policy(evaluation.policy, quotation={"deductible": 60_000})
    rows = list_rows(web(underwriter).get(build_admin_url(evaluation, "reconfirm")), "case-terms")
    assert ["Deductible", "USD 60,000", "USD 60,000"] in rows
    assert ["Premium", "USD 6,000", "USD 6,500"] in rows


def test_the_decision_form_keeps_the_terms_and_the_authority_after_a_colleagues_edit(web, underwriter):
    client, evaluation = web(underwriter), create_case()
    opened = client.get(build_admin_url(evaluation, "decide"), {"outcome": "APPROVED"})
    edit_policy(evaluation.policy, quotation={"sumInsured": 5_500_000})
    text = html.fromstring(submit_form(client, opened, comment="Clean.").text).text_content()
    assert "As quoted USD 5,500,000" in text
    assert "USD 5,500,000 is within your authority" in text

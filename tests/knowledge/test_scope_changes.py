"""A new version that changes a document's product, type or team."""

import pytest
from django.core.management.base import CommandError

from governance.admin.base import build_admin_url
from governance.models import Team
from knowledge import actions
from knowledge.models import DocumentVersion, GoldenQuestion
from tests.html_forms import read_form
from tests.knowledge.factories import FIRE, FLOOD, ingest_document
from tests.workbench.helpers import get_page_text

VERSIONS_URL = "/api/v1/knowledge/documents/FIRE/versions"
BODY = {"title": "Fire", "type": "RISK_GUIDE", "content": FLOOD}
QUERY = "Do factories need sprinklers?"


def get_draft_product():
    return DocumentVersion.objects.get(status="DRAFT").product_code


@pytest.fixture
def question(operator):
    Team.objects.bulk_create([Team(code="north"), Team(code="south")])
    fields = {"product_code": "PROPERTY", "document_type": "RISK_GUIDE"}
    return actions.save_question(GoldenQuestion(query=QUERY, expected_document_ids=["FIRE"], **fields), actor=operator)


@pytest.mark.parametrize(
    ("old_scope", "new_scope"),
    [
        ({}, {"product_code": "MARINE"}),
        ({"product_code": ""}, {"product_code": "MARINE"}),
        ({}, {"type": "HISTORICAL_CASE"}),
        ({}, {"team_id": "north"}),
        ({"team_id": "north"}, {"team_id": "south"}),
    ],
)
def test_moving_a_document_out_of_its_golden_questions_scope_is_refused(
    question, api, web, publisher, old_scope, new_scope
):
    ingest_document("FIRE", FIRE, **old_scope)
    draft = ingest_document("FIRE", FIRE, publish=False, **new_scope)
    text = get_page_text(web(publisher).get(build_admin_url(draft, "publish")))
    assert "changes where the document applies" in text
    assert "cannot be published" in text
    response = api(publisher).post(f"{VERSIONS_URL}/2/publish")
    assert response.status_code == 409
    assert [broken_question["query"] for broken_question in response.json()["brokenQuestions"]] == [QUERY]


def test_sharing_a_document_with_every_team_breaks_nothing(question):
    ingest_document("FIRE", FIRE, team_id="north")
    assert ingest_document("FIRE", FIRE, team_id=None).status == "PUBLISHED"


@pytest.mark.parametrize(
    "fields", [{"productCode": ""}, {"productCode": " "}, {"productCode": "A", "allProducts": True}]
)
def test_rest_refuses_an_unconfirmed_or_contradictory_product(api, curator, fields):
    ingest_document("FIRE", FIRE)
    assert api(curator).post(VERSIONS_URL, BODY | fields).json()["violations"][0]["field"] == "productCode"


@pytest.mark.parametrize(
    ("previous_product", "fields", "expected"),
    [("PROPERTY", {}, "PROPERTY"), ("PROPERTY", {"allProducts": True}, ""), ("", {"productCode": ""}, "")],
)
def test_rest_keeps_the_product_unless_every_product_is_confirmed(api, curator, previous_product, fields, expected):
    ingest_document("FIRE", FIRE, product_code=previous_product)
    assert api(curator).post(VERSIONS_URL, BODY | fields).json()["document"]["productCode"] == expected


def test_admin_keeps_the_product_unless_every_product_is_ticked(web, curator):
    ingest_document("FIRE", FIRE)
    client = web(curator)
    url = client.post(build_admin_url(DocumentVersion, "add"), BODY | {"key": "FIRE", "product_code": ""}).url
    assert get_draft_product() == "PROPERTY"
    error_response = client.post(url, read_form(client.get(url), product_code=""))
    assert "FIRE applies to PROPERTY only" in get_page_text(error_response)
    assert get_draft_product() == "PROPERTY"
    client.post(url, read_form(error_response, all_products="on"))
    assert get_draft_product() == ""
    assert client.post(url, read_form(client.get(url), title="Renamed")).status_code == 302


def test_ingest_needs_all_products_to_widen_a_document(command, tmp_path):
    ingest_document("FIRE", FIRE)
    (tmp_path / "FIRE.md").write_text(FLOOD)
    with pytest.raises(CommandError, match="--all-products"):
        command("ingest", tmp_path, "--product", "", "--type", "RISK_GUIDE")
    command("ingest", tmp_path, "--all-products", "--type", "RISK_GUIDE")
    assert get_draft_product() == ""

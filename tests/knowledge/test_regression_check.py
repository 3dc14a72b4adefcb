import pytest

from common.errors import Conflict
from governance import audit
from knowledge import actions
from knowledge.actions.ingestion import IngestItem, IngestStatus
from knowledge.models import GoldenQuestion
from knowledge.search import search_passages
from tests.knowledge.factories import FIRE, FLOOD, MENU, ingest_document

SPRINKLERS_QUERY = "Do factories need sprinklers?"


@pytest.fixture
def add_golden_question(operator):
    ingest_document("FIRE", FIRE, title="Fire")
    ingest_document("FLOOD", FLOOD)

    def add_question(query, expected_document_id, product_code="PROPERTY"):
        question = GoldenQuestion(query=query, expected_document_ids=[expected_document_id], product_code=product_code)
        actions.save_question(question, actor=operator)

    add_question(SPRINKLERS_QUERY, "FIRE")
    return add_question


def test_a_draft_that_takes_the_set_below_its_threshold_is_refused_and_the_old_version_stays(
    add_golden_question, api, publisher
):
    ingest_document("FIRE", MENU, title="Menu", publish=False)
    response = api(publisher).post("/api/v1/knowledge/documents/FIRE/versions/2/publish")
    assert (response.status_code, response.json()["errorCode"]) == (409, "KNOWLEDGE_QUALITY_GATE_FAILED")
    assert response.json()["brokenQuestions"] == [{"query": SPRINKLERS_QUERY, "rankBefore": 1, "rankAfter": None}]
    assert search_passages(actor=publisher, query=SPRINKLERS_QUERY)[0].content == FIRE


def test_a_draft_that_breaks_a_question_within_the_threshold_is_published_and_reports_it(add_golden_question, operator):
    for query in ("stock beside a river", "red rainstorm zone", "drainage works", "stock above the floor"):
        add_golden_question(query, "FLOOD")
    draft = ingest_document("FIRE", MENU, title="Menu", publish=False)
    assert [question.query for question in actions.publish_versions(draft, actor=operator).regressions] == [
        SPRINKLERS_QUERY
    ]
    assert audit.list_events(draft).filter(action="knowledge.broke_questions").exists()


def test_a_set_that_fails_already_blocks_only_drafts_that_make_it_worse(add_golden_question):
    add_golden_question("earthquake", "NOT-WRITTEN-YET")
    assert ingest_document("MENU", MENU).status == "PUBLISHED"
    with pytest.raises(Conflict):
        ingest_document("FIRE", MENU, title="Menu")


def test_another_products_questions_do_not_apply_to_a_draft(add_golden_question):
    assert ingest_document("OTHER", SPRINKLERS_QUERY, product_code="MARINE").status == "PUBLISHED"
    with pytest.raises(Conflict):
        ingest_document("SAME", SPRINKLERS_QUERY)


def test_a_simulated_publication_changes_nothing(add_golden_question, curator):
    assert actions.simulate_publish(
        ingest_document("FIRE", MENU, title="Menu", publish=False), actor=curator
    ).blocks_publication
    assert search_passages(actor=curator, query=SPRINKLERS_QUERY)[0].content == FIRE


def test_in_a_batch_only_the_draft_that_causes_a_regression_fails(add_golden_question, operator):
    fields = {"type": "RISK_GUIDE", "product_code": "PROPERTY", "title": "Note"}
    items = [IngestItem(name, MENU, fields=fields) for name in ("A", "FIRE", "Z")]
    results = [outcome.result for outcome in actions.ingest_documents(actor=operator, items=items, publish=True)]
    assert results == [IngestStatus.PUBLISHED, IngestStatus.FAILED, IngestStatus.PUBLISHED]


def test_the_golden_questions_are_scored_over_rest(add_golden_question, api, curator):
    report = api(curator).post("/api/v1/knowledge/evaluations", {}).json()
    assert (report["totalCases"], report["recallAtK"], report["passed"]) == (1, 1, True)

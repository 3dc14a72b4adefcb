import csv

import pytest
from django.conf import settings

from knowledge import actions
from knowledge.search import EvidenceQuery, find_evidence
from tests.knowledge.factories import FIRE, FLOOD, MENU, MOTOR, ingest_document

RISK_QUERY = EvidenceQuery(
    "Commercial property insurance underwriting for an office: fire protection, flood, claims", general=True
)
RISK_QUERY_ZH = EvidenceQuery("办公楼的企业财产保险核保：消防、洪水、历史赔案", general=True)

pytestmark = pytest.mark.usefixtures("operator")


def list_cited_document_ids(query, **scope):
    evidence = find_evidence([query], **{"product_code": "PROPERTY", "team_id": None} | scope)
    return [hit.document_id for hit in evidence.hits[0]]


def test_an_empty_desk_has_no_evidence():
    evidence = find_evidence([RISK_QUERY, EvidenceQuery("flood", "FLOOD")], product_code="PROPERTY", team_id=None)
    assert (evidence.hits, evidence.published) == ([[], []], set())


def test_a_single_guideline_is_evidence_only_if_it_is_about_property_insurance(operator):
    with (settings.BASE_DIR / "benchmarks/data/guidelines.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    misclassified_texts = []
    for row in rows:
        ingest_document("GUIDELINE", row["text"], title=row["text"][:20])
        if {bool(list_cited_document_ids(RISK_QUERY)), bool(list_cited_document_ids(RISK_QUERY_ZH))} != {
            row["relevant"] == "yes"
        }:
            misclassified_texts.append(row["text"])
    assert len(rows) >= 50
    assert misclassified_texts == []


def test_the_flood_form_is_evidence_in_both_languages(shared_data):
    ingest_document("NFIP", (shared_data / "guidelines/nfip-sfip-general-property.txt").read_text(encoding="utf-8"))
    assert list_cited_document_ids(RISK_QUERY) == list_cited_document_ids(RISK_QUERY_ZH) == ["NFIP", "NFIP"]


def test_a_question_about_the_canteen_does_not_make_the_menu_evidence():
    ingest_document("MENU", MENU)
    ingest_document("MOTOR", MOTOR)
    ingest_document("FIRE", FIRE)
    assert list_cited_document_ids(EvidenceQuery("When does the staff restaurant open?")) == []
    assert list_cited_document_ids(EvidenceQuery("Do factories need sprinklers?")) == ["FIRE"]


def test_a_named_guideline_is_always_cited_until_it_is_retired(operator):
    version = ingest_document("FLOOD", FLOOD, product_code="OTHER")
    queries = [
        EvidenceQuery("red rainstorm", "FLOOD", top_k=1),
        EvidenceQuery("lunch", "FLOOD", top_k=1),
        EvidenceQuery("flood", "MISSING"),
    ]
    evidence = find_evidence(queries, product_code="PROPERTY", team_id=None)
    assert "drainage" in evidence.hits[0][0].content
    assert [len(hits) for hits in evidence.hits] == [1, 1, 0]
    assert evidence.published == {"FLOOD"}
    actions.retire_version(version, actor=operator)
    assert find_evidence(queries, product_code="PROPERTY", team_id=None).published == set()


def test_evidence_stays_within_the_product_and_the_team(make_user):
    make_user(teams=["north", "south"])
    ingest_document("NORTH", FIRE, team_id="north")
    ingest_document("MARINE", FIRE, product_code="MARINE")
    assert (
        list_cited_document_ids(RISK_QUERY)
        == list_cited_document_ids(RISK_QUERY, team_id="south")
        == list_cited_document_ids(EvidenceQuery("fire", "NORTH"), team_id="south")
        == []
    )
    assert list_cited_document_ids(RISK_QUERY, team_id="north") == ["NORTH"]


def test_a_repeated_search_costs_one_sql_query_and_reflects_a_new_publication(django_assert_num_queries):
    ingest_document("FIRE", FIRE)
    assert list_cited_document_ids(RISK_QUERY) == ["FIRE"]
    with django_assert_num_queries(1):
        list_cited_document_ids(RISK_QUERY)
    ingest_document("FIRE", MENU, title="Menu")
    assert list_cited_document_ids(RISK_QUERY) == []

import math
import threading
from itertools import product

import numpy as np
import pytest
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge import actions
from knowledge.actions.ingestion import IngestItem
from knowledge.index import postings, snapshot, vectors
from knowledge.index.partitions import Scope
from knowledge.models import Entry, Posting
from knowledge.search import search_passages
from tests.knowledge.factories import FIRE, FLOOD, MENU, MOTOR, ingest_document


@pytest.fixture
def run_search(operator):
    return lambda query, **options: search_passages(actor=operator, query=query, **options)


def test_a_question_finds_a_passage_in_the_other_language(run_search):
    for name, text in {
        "FIRE": FIRE,
        "MOTOR": MOTOR,
        "MENU": MENU,
        "RAIN": "暴雨红色区域的仓库须完成排水整改。",
    }.items():
        ingest_document(name, text)
    top_hit = run_search("工厂需要安装自动喷淋吗？")[0]
    assert (top_hit.document_id, top_hit.mode, top_hit.relevant) == ("FIRE", "VECTOR_ONLY", True)
    assert run_search("Does a warehouse need drainage for heavy rain?")[0].document_id == "RAIN"
    assert {"排水", "整改"} <= set(run_search("排水整改")[0].matched_terms)


def test_question_words_match_nothing(run_search):
    ingest_document("FAQ", "请问如何停车？哪些车位可用？")
    ingest_document("RAIN", "暴雨红色区域的仓库须完成排水整改。")
    hits = run_search("请问如何排水？")
    assert [(hit.document_id, hit.mode) for hit in hits] == [
        ("RAIN", "HYBRID"),
        ("FAQ", "VECTOR_ONLY"),
    ]


def test_a_narrow_filter_changes_no_passages_lexical_score(run_search):
    ingest_document("CROWD", "\n\n".join(f"# Site {number}\n\nA river runs by shed {number}." for number in range(30)))
    ingest_document("FLOOD", FLOOD, product_code="MARINE")
    filtered_scores, unfiltered_scores = (
        {
            hit.chunk_id: (hit.lexical_score, hit.matched_terms)
            for hit in run_search("stock by a river", top_k=20, **scope)
        }
        for scope in ({"product_code": "MARINE"}, {})
    )
    assert filtered_scores["FLOOD:v1:0"] == unfiltered_scores["FLOOD:v1:0"]
    assert filtered_scores["FLOOD:v1:0"][1] == ("stock", "river")
    assert max(unfiltered_scores[chunk_id][0] for chunk_id in unfiltered_scores.keys() - filtered_scores) > 0


def test_an_off_subject_question_finds_nothing_relevant(run_search):
    ingest_document("FLOOD", FLOOD)
    assert [hit.relevant for hit in run_search("Who won the World Cup?")] == [False, False]


@pytest.mark.parametrize(
    ("query", "expected_prefix"),
    [("第十二条", "第十二条"), ("第12条说了什么", "第十二条"), ("第二十一条 火灾", "第二十一条")],
)
def test_a_clause_number_finds_its_clause_before_those_that_refer_to_it(run_search, query, expected_prefix):
    ingest_document(
        "LAW",
        "第十一条 依照第十二条、第二十一条处理火灾。\n\n第十二条 投保人应当如实告知。\n\n第二十一条 保险费按年交纳。",
    )
    assert run_search(query)[0].content.startswith(expected_prefix)


def test_an_english_clause_number_is_found_in_a_real_form(run_search, shared_data):
    ingest_document("NFIP", (shared_data / "guidelines/nfip-sfip-general-property.txt").read_text(encoding="utf-8"))
    assert "another location for a period of 45 days" in run_search("What does III.A.2 say?")[0].content


@pytest.mark.parametrize("query", ["RULE-RAIN-002", "rule-rain-002", "请看ＲＵＬＥ-RAIN-002的规定"])
def test_a_document_id_matches_exactly(run_search, query):
    ingest_document("RULE-RAIN-001", "This rain rule replaces RULE-RAIN-002. See RULE-RAIN-002.")
    ingest_document("RULE-RAIN-002", FIRE)
    assert run_search(query)[0].document_id == "RULE-RAIN-002"


def test_the_lexical_score_is_bm25_over_published_text_only(run_search, operator, monkeypatch):
    monkeypatch.setattr(postings, "BLOCK_SIZE", 2)
    retired_version = ingest_document("W", "roof roof roof hail")
    for name, text in {"X": "wall", "Y": "roof", "Z": "gate"}.items():
        ingest_document(name, text, title="Note")
    actions.retire_version(retired_version, actor=operator)
    assert run_search("roof")[0].lexical_score == pytest.approx(math.log(1 + 2.5 / 1.5), abs=1e-3)
    assert not Posting.objects.filter(term="hail").exists()
    assert Entry.objects.count() == 3


def test_a_selective_filter_still_returns_top_k_hits(run_search, operator):
    common_fields = {"type": "RISK_GUIDE", "product_code": "PROPERTY"}
    large_document = "\n\n".join(f"# Site {number}\n\nFlood water at warehouse {number}." for number in range(400))
    items = [IngestItem("CROWD", large_document, fields=common_fields)]
    items += [
        IngestItem(f"C{n}", f"Lunch menu {n}", fields=common_fields | {"type": "HISTORICAL_CASE"}) for n in range(4)
    ]
    items += [
        IngestItem(f"M{n}", f"Lunch menu {n}", fields=common_fields | {"product_code": "MARINE"}) for n in range(4)
    ]
    list(actions.ingest_documents(actor=operator, items=items, publish=True))
    assert {hit.document_id for hit in run_search("flood", document_type="HISTORICAL_CASE")} == {"C0", "C1", "C2", "C3"}
    assert {hit.document_id for hit in run_search("flood", product_code="marine")} == {"M0", "M1", "M2", "M3"}
    assert len(run_search("flood", top_k=20)) == 20


def test_the_approximate_candidates_include_the_exact_nearest_passages(operator, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_COMPONENTS_PER_READ", 5000)
    monkeypatch.setattr(vectors, "NEAREST_COUNT", 10)
    for number, (kind, subject) in enumerate(product(("RISK_GUIDE", "HISTORICAL_CASE"), ("Flood", "Fire", "暴雨"))):
        ingest_document(
            f"D{number}", "\n\n".join(f"# Site {n}\n\n{subject} at shed {n}." for n in range(20)), type=kind
        )
        index_snapshot = snapshot.read_snapshot(lambda index_snapshot: index_snapshot, empty=None)
    for question in ("Is water a danger?", "火灾", "shed 7"):
        vector = snapshot.embed_query(index_snapshot.index.embedder, question)
        for scope in (Scope(), Scope(document_type="HISTORICAL_CASE")):
            scope_partition = index_snapshot.select_passages(scope)
            slots = np.sort(scope_partition.slots)
            exact_nearest_slots = slots[
                vectors.compute_similarities(index_snapshot.index, vector, slots).argsort()[-5:]
            ]
            assert (
                set(exact_nearest_slots)
                < set(index_snapshot.quantized_vectors.find_nearest(vector, scope_partition))
                < set(slots)
            )


def test_text_that_was_rolled_back_leaves_no_vector_behind(run_search, monkeypatch):
    monkeypatch.setattr(vectors, "NEAREST_COUNT", 1)
    ingest_document("MOTOR", MOTOR)
    with transaction.atomic():
        ingest_document("MENU", MENU)
        assert run_search("午餐吃什么")[0].document_id == "MENU"
        transaction.set_rollback(True)
    ingest_document("FIRE", FIRE)
    assert [hit.document_id for hit in run_search("工厂需要安装自动喷淋吗？")] == ["FIRE"]


def test_a_search_with_nothing_to_find_is_empty_until_there_is(run_search, operator):
    version = ingest_document("FIRE", FIRE)
    assert run_search("fire", product_code="MARINE") == []
    actions.retire_version(version, actor=operator)
    assert run_search("fire") == []
    ingest_document("MENU", MENU)
    assert [hit.document_id for hit in run_search("午餐")] == ["MENU"]


@pytest.mark.fuzz
def test_any_text_is_a_valid_query(run_search):
    ingest_document("FLOOD", FLOOD)

    @settings(max_examples=60)
    @given(st.text(st.characters() | st.sampled_from("\0\ud800%'\\{}\"第条.§@^ "), min_size=1).filter(str.strip))
    def check_query(query):
        scores = [hit.score for hit in run_search(query)]
        assert len(scores) == 2
        assert 1 >= scores[0] >= scores[1] >= 0

    check_query()


@pytest.mark.django_db(transaction=True)
def test_a_reader_sees_one_whole_version_while_others_are_published(run_search):
    def build_content(version_number):
        return "\n\n".join(f"# Part {part}\n\nFlood rule {part} of edition {version_number}." for part in range(6))

    ingest_document("GUIDE", build_content(1))
    observed_versions, stop_event = [], threading.Event()

    def search_until_stopped():
        try:
            while not stop_event.is_set():
                observed_versions.append([hit.version for hit in run_search("flood rule", top_k=20)])
        except Exception as error:
            observed_versions.append([error])
        finally:
            connection.close()

    reader_thread = threading.Thread(target=search_until_stopped)
    reader_thread.start()
    try:
        for number in range(2, 9):
            ingest_document("GUIDE", build_content(number))
    finally:
        stop_event.set()
        reader_thread.join()
    assert len({versions[0] for versions in observed_versions}) > 1
    assert [versions for versions in observed_versions if versions != versions[:1] * 6] == []

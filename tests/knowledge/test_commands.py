import json

import pytest
from django.core.management import CommandError

from knowledge import actions
from knowledge.models import DocumentVersion, Entry, Index
from knowledge.search import search_passages
from tests.knowledge.factories import FIRE, FLOOD, MENU, MOTOR, ingest_document


@pytest.fixture
def ingest(command):
    return lambda *arguments: command("ingest", *arguments, "--product", "PROPERTY", "--type", "RISK_GUIDE")


@pytest.fixture
def collection(tmp_path):
    def format_json_lines(rows):
        return "".join(json.dumps(row) + "\r\n" for row in rows)

    texts = {"fire": FIRE, "flood": FLOOD, 7: MOTOR, "menu": MENU}
    (tmp_path / "corpus.jsonl").write_text(
        format_json_lines({"_id": key, "title": "", "text": texts[key]} for key in texts)
    )
    queries = {"q1": "sprinklers", "q2": "young drivers", "q3": "not judged"}
    (tmp_path / "queries.jsonl").write_text(
        format_json_lines({"_id": key, "text": text} for key, text in queries.items())
    )
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/dev.tsv").write_text(
        "query-id\tcorpus-id\tscore\nq1\tfire\t1\nq1\tmenu\t0\nq2\t7\t1\nq2\tx\t1\n"
    )
    return tmp_path


def list_version_statuses():
    return list(DocumentVersion.objects.order_by("key", "version").values_list("key", "version", "status"))


def test_a_directory_is_loaded_once_and_only_changed_files_get_a_new_version(ingest, tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {"flood.md": FLOOD, "sub/fire.txt": FIRE, "~$lock.docx": "x", "photo.png": "x"}.items():
        (tmp_path / name).write_text(text)
    assert "drafted 2" in ingest(tmp_path)
    assert "Published 2" in ingest(tmp_path, "--publish")
    (tmp_path / "flood.md").write_text(FLOOD + "\n2.2 Check the pumps.")
    assert "Published 1, drafted 0, unchanged 1" in ingest(tmp_path, "--publish")
    assert list_version_statuses() == [("fire", 1, "PUBLISHED"), ("flood", 1, "RETIRED"), ("flood", 2, "PUBLISHED")]


def test_loading_again_does_not_republish_a_retired_document(ingest, tmp_path, operator):
    (tmp_path / "fire.txt").write_text(FIRE)
    ingest(tmp_path, "--publish")
    actions.retire_version(DocumentVersion.objects.get(), actor=operator)
    assert "left retired" in ingest(tmp_path, "--publish")
    assert list_version_statuses() == [("fire", 1, "RETIRED")]


def test_an_unreadable_file_fails_the_command_but_not_the_other_files(ingest, tmp_path, operator):
    ingest_document("broken", FLOOD)
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 cut short")
    (tmp_path / "fire.txt").write_text(FIRE)
    with pytest.raises(CommandError, match="broken"):
        ingest(tmp_path, "--publish")
    assert list_version_statuses() == [("broken", 1, "PUBLISHED"), ("fire", 1, "PUBLISHED")]


def test_files_of_one_name_stay_two_documents(ingest, tmp_path):
    for language in ("en", "zh"):
        (tmp_path / language).mkdir()
        (tmp_path / language / "guide.md").write_text(FIRE)
    ingest(tmp_path)
    assert list_version_statuses() == [("en-guide.md", 1, "DRAFT"), ("zh-guide.md", 1, "DRAFT")]


def test_a_curators_draft_is_never_overwritten(ingest, tmp_path, curator):
    actions.copy_version(ingest_document("fire", FLOOD), actor=curator)
    (tmp_path / "fire.txt").write_text(FIRE)
    with pytest.raises(CommandError, match="already has a draft"):
        ingest(tmp_path, "--publish")


def test_a_citation_of_a_pdf_names_its_page(ingest, shared_data, operator):
    ingest(next(shared_data.glob("guidelines/*.pdf")), "--publish")
    top_hit = search_passages(actor=operator, query="sandbags to protect the building")[0]
    assert "andbags" in top_hit.content
    assert top_hit.page > 1
    assert top_hit.section


def test_a_collection_scores_the_same_ingested_or_not_and_the_desk_is_untouched(command, ingest, collection):
    initial_report = json.loads(command("eval_retrieval", collection, "--json"))
    assert (initial_report["totalCases"], initial_report["recallAtK"], initial_report["meanReciprocalRank"]) == (
        2,
        0.75,
        1,
    )
    assert (list_version_statuses(), Index.objects.count(), Entry.objects.count()) == ([], 0, 0)
    assert json.loads(ingest(collection / "corpus.jsonl", "--publish", "--json"))["published"] == 4
    assert json.loads(command("eval_retrieval", collection, "--split", "dev", "--json")) == initial_report
    assert [key for key, _version, _status in list_version_statuses()] == ["7", "fire", "flood", "menu"]


def test_a_bad_collection_is_refused_with_its_line(command, ingest, collection):
    with pytest.raises(CommandError, match=r"train\.tsv"):
        command("eval_retrieval", collection, "--split", "train")
    with (collection / "corpus.jsonl").open("a") as corpus:
        corpus.write('{"_id": "cut", "te')
    with pytest.raises(CommandError, match="line 5"):
        ingest(collection)
    assert list_version_statuses() == []

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, transaction

from knowledge.models import Chunk, DocumentVersion, Original
from tests.knowledge.factories import FIRE, FLOOD, MENU, MOTOR, ingest_document

DOCUMENTS_URL = "/api/v1/knowledge/documents"
BODY = {"title": "Flood guide", "type": "RISK_GUIDE", "productCode": "PROPERTY", "content": FLOOD}


@pytest.fixture
def author_client(api, curator):
    return api(curator)


@pytest.fixture
def publisher_client(api, publisher):
    return api(publisher)


def search_documents(client, query, **options):
    response = client.post("/api/v1/knowledge/search", {"query": query, **options})
    assert response.status_code == 200, response.content
    return response.json()


def get_status_and_error_code(response):
    return response.status_code, response.json()["errorCode"]


def test_a_document_is_found_only_while_it_is_published(author_client, publisher_client):
    create_response = author_client.post(DOCUMENTS_URL, BODY | {"id": "FLOOD", "metadata": {"owner": "claims"}})
    assert create_response.status_code == 201
    assert create_response.json()["document"] == BODY | {"id": "FLOOD", "team": None, "metadata": {"owner": "claims"}}
    assert (author_client.get(DOCUMENTS_URL).json(), search_documents(author_client, "drainage")) == ([], [])

    publish_response = publisher_client.post(f"{DOCUMENTS_URL}/FLOOD/versions/1/publish")
    assert (publish_response.status_code, publish_response.json()["status"], publish_response.json()["chunkCount"]) == (
        200,
        "PUBLISHED",
        2,
    )
    assert author_client.get(f"{DOCUMENTS_URL}/FLOOD").json()["content"] == FLOOD
    top_hit = search_documents(author_client, "drainage works")[0]
    assert (top_hit["mode"], top_hit["matchedTerms"], top_hit["relevant"]) == ("HYBRID", ["drainage", "works"], True)
    assert top_hit["chunk"]["metadata"] == {"owner": "claims", "knowledgeVersion": "1", "section": "2. Referral › 2.1"}
    assert 0 < top_hit["score"] <= 1
    assert top_hit["lexicalScore"] > 0 < top_hit["vectorScore"]

    assert author_client.post(f"{DOCUMENTS_URL}/FLOOD/versions/1/retire").json()["status"] == "RETIRED"
    assert search_documents(author_client, "drainage works") == []
    assert get_status_and_error_code(author_client.get(f"{DOCUMENTS_URL}/FLOOD")) == (
        404,
        "KNOWLEDGE_DOCUMENT_NOT_FOUND",
    )


def test_a_new_version_replaces_the_old_one_only_when_it_is_published(author_client, publisher_client):
    ingest_document("GUIDE", FLOOD)
    assert author_client.post(f"{DOCUMENTS_URL}/GUIDE/versions", BODY | {"content": FIRE}).json()["version"] == 2
    assert {hit["chunk"]["metadata"]["knowledgeVersion"] for hit in search_documents(author_client, "sprinklers")} == {
        "1"
    }
    publisher_client.post(f"{DOCUMENTS_URL}/GUIDE/versions/2/publish")
    assert [hit["chunk"]["content"] for hit in search_documents(author_client, "drainage")] == [FIRE]
    assert [version["status"] for version in author_client.get(f"{DOCUMENTS_URL}/GUIDE/versions").json()] == [
        "RETIRED",
        "PUBLISHED",
    ]


def test_the_lifecycle_refuses_with_the_documented_codes(author_client, publisher_client, api, underwriter):
    author_client.post(DOCUMENTS_URL, BODY | {"id": "A"})
    assert get_status_and_error_code(author_client.post(DOCUMENTS_URL, BODY | {"id": "A"})) == (
        409,
        "KNOWLEDGE_DOCUMENT_EXISTS",
    )
    assert get_status_and_error_code(author_client.post(f"{DOCUMENTS_URL}/A/versions", BODY)) == (
        409,
        "KNOWLEDGE_DRAFT_EXISTS",
    )
    assert get_status_and_error_code(author_client.post(f"{DOCUMENTS_URL}/A/versions/1/publish")) == (
        403,
        "FOUR_EYES_REQUIRED",
    )
    assert get_status_and_error_code(author_client.post(f"{DOCUMENTS_URL}/A/versions/1/retire")) == (
        409,
        "INVALID_KNOWLEDGE_TRANSITION",
    )
    assert api(underwriter).post(f"{DOCUMENTS_URL}/A/versions/1/publish").status_code == 403
    publisher_client.post(f"{DOCUMENTS_URL}/A/versions/1/publish")
    assert get_status_and_error_code(publisher_client.post(f"{DOCUMENTS_URL}/A/versions/1/publish")) == (
        409,
        "INVALID_KNOWLEDGE_TRANSITION",
    )
    assert get_status_and_error_code(author_client.post(DOCUMENTS_URL, BODY | {"id": "A"})) == (
        409,
        "KNOWLEDGE_DOCUMENT_EXISTS",
    )
    assert author_client.post(f"{DOCUMENTS_URL}/B/versions", BODY).status_code == 404
    assert author_client.get(f"{DOCUMENTS_URL}/A/versions/{10**30}").status_code == 404


@pytest.mark.parametrize(
    "change",
    [
        {"id": "a/b"},
        {"id": ".."},
        {"type": "MENU"},
        {"content": " \n"},
        {"title": ""},
        {"metadata": [1]},
        {"team": "x"},
    ],
)
def test_a_bad_document_is_refused_by_field(author_client, change):
    response = author_client.post(DOCUMENTS_URL, BODY | {"id": "A"} | change)
    assert get_status_and_error_code(response) == (400, "VALIDATION_FAILED")
    assert [violation["field"] for violation in response.json()["violations"]] == list(change)


@pytest.mark.parametrize("body", [{}, {"query": " "}, {"query": "a", "topK": 0}, {"query": "a", "topK": 21}])
def test_a_bad_search_is_refused(author_client, body):
    assert get_status_and_error_code(author_client.post("/api/v1/knowledge/search", body)) == (400, "VALIDATION_FAILED")


def test_an_upload_keeps_its_file_until_the_draft_is_discarded(author_client):
    upload = SimpleUploadedFile("防洪.md", "# 防洪指引\n\n仓库货物应垫高存放。".encode("gb18030"))
    fields = {"id": "防洪", "type": "RISK_GUIDE", "productCode": "PROPERTY", "file": upload}
    create_response = author_client.post(DOCUMENTS_URL, fields, format="multipart")
    assert create_response.json()["document"]["title"] == "防洪指引"
    assert bytes(Original.objects.get().data).decode("gb18030").endswith("垫高存放。")
    assert author_client.delete(create_response["Location"]).status_code == 204
    assert not Original.objects.exists()


def test_a_teams_document_is_hidden_from_other_teams_also_in_later_versions(api, make_user):
    owner_client, other_team_client = (
        api(make_user("curator", teams=["north"])),
        api(make_user("curator", teams=["south"])),
    )
    ingest_document("NORTH", FLOOD, team_id="north")
    assert owner_client.post(f"{DOCUMENTS_URL}/NORTH/versions", BODY).json()["document"]["team"] == "north"
    assert search_documents(owner_client, "NORTH")
    assert search_documents(other_team_client, "NORTH") == other_team_client.get(DOCUMENTS_URL).json() == []
    for path in ("", "/versions", "/versions/1"):
        assert other_team_client.get(f"{DOCUMENTS_URL}/NORTH{path}").status_code == 404
    for path in ("/versions", "/versions/1/retire", "/versions/2/publish"):
        assert other_team_client.post(f"{DOCUMENTS_URL}/NORTH{path}", BODY).status_code == 404


def test_the_database_refuses_to_change_published_text(operator):
    version = ingest_document("FLOOD", FLOOD)
    for change in (
        lambda: DocumentVersion.objects.update(content="x"),
        lambda: Chunk.objects.update(content="x"),
        lambda: Chunk.objects.all().delete(),
        lambda: Chunk.objects.create(document=version, index=version.chunk_count, content="x"),
    ):
        with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
            change()


def test_retrieval_is_scored_by_document(author_client):
    for name, text in {"FLOOD": FLOOD, "FIRE": FIRE, "MOTOR": MOTOR, "MENU": MENU}.items():
        ingest_document(name, text)
    cases = [
        {"name": "both", "query": "stock beside a river, sprinklers", "expectedDocumentIds": ["FLOOD", "FIRE"]},
        {"name": "half", "query": "fire pump", "expectedDocumentIds": ["FIRE", "GONE"]},
        {"name": "none", "query": "fire pump", "expectedDocumentIds": ["FIRE"], "documentType": "PRODUCT_CLAUSE"},
    ]
    request_body = {"cases": cases, "topK": 2, "minimumRecallAtK": 0.5, "minimumMeanReciprocalRank": 0.6}
    report = author_client.post("/api/v1/knowledge/evaluations", request_body).json()
    assert [case["recallAtK"] for case in report["cases"]] == [1, 0.5, 0]
    assert (report["recallAtK"], report["passed"]) == (0.5, True)
    assert report["meanReciprocalRank"] == pytest.approx(2 / 3)
    assert report["ndcgAtK"] == pytest.approx((1 + 0.6131) / 3, abs=1e-4)
    assert not author_client.post("/api/v1/knowledge/evaluations", request_body | {"minimumRecallAtK": 0.6}).json()[
        "passed"
    ]

"""Each route's limit on its body, list lengths, and JSON values that cannot be stored."""

import json
from decimal import Decimal

import pytest
from django.test import RequestFactory
from rest_framework import serializers

from governance.body_limits import MB, get_body_limit
from knowledge.api.serializers import MAX_CASES, RetrievalTest
from knowledge.models import DocumentVersion
from knowledge.search import MAX_QUERY_LENGTH
from tests.reviews.helpers import build_case_url, create_case

DOCUMENTS = "/api/v1/knowledge/documents"
DOCUMENT = {"id": "D-1", "title": "Fire", "type": "RISK_GUIDE", "productCode": "", "content": "Fit sprinklers."}


def send_json(client, path, body, method="POST"):
    """Send `body` as JSON. `json.dumps` escapes Chinese characters, as many clients do."""
    return client.generic(method, path, body if isinstance(body, str) else json.dumps(body), "application/json")


@pytest.fixture
def client(api, make_user):
    return api(make_user("senior", "curator"))


@pytest.mark.parametrize(
    ("path", "size"),
    [
        ("/api/v1/knowledge/search", MB),
        ("/api/v1/underwriting/reviews/bulk", MB),
        ("/api/v1/underwriting/evaluations/1/review", 6 * MB),
        ("/api/v1/policies/P-1/renewals", MB),
        ("/api/v1/imports/book", MB),
        ("/mcp", MB),
        ("/admin/login/", MB),
        ("/admin/reviews/queueentry/sign/", 6 * MB),
    ],
)
def test_a_body_over_the_routes_limit_is_refused(client, path, size):
    response = send_json(client, path, " " * size)
    assert (response.status_code, response.json()["errorCode"]) == (413, "PAYLOAD_TOO_LARGE")


@pytest.mark.parametrize("item", ["1.0,", "[],", '"\\"",'])
@pytest.mark.parametrize("path", [DOCUMENTS, "/api/v1/knowledge/evaluations", "/api/v1/prompts/x/preview"])
def test_a_route_for_long_texts_refuses_many_short_values(client, path, item):
    response = send_json(client, path, f'{{"cases": [{item * 110_000}1]}}')
    assert (response.status_code, "JSON values" in response.json()["detail"]) == (413, True)


def test_punctuation_in_a_string_is_not_counted_as_values(client):
    response = send_json(client, DOCUMENTS, DOCUMENT | {"ignored": '[{\\",' * 30_000})
    assert response.status_code == 201


@pytest.mark.parametrize(
    ("route", "field", "max_length"),
    [
        ("underwriting/reviews/bulk", "evaluationIds", 200),
        ("underwriting/evaluations/{id}/review", "conditions", 100),
        ("knowledge/evaluations", "cases", 1000),
        ("prompts/greeting/versions", "requiredVariables", 200),
    ],
)
def test_a_lists_length_is_checked_before_its_items(client, guideline, route, field, max_length):
    response = send_json(client, "/api/v1/" + route.format(id=create_case().pk), {field: [[]] * (max_length + 1)})
    message = serializers.ListField.default_error_messages["max_length"].format(max_length=max_length)
    assert response.json()["violations"] == [{"field": field, "message": message}]


def test_the_largest_review_and_prompt_fit_in_escaped_chinese(client, guideline):
    conditions = [{"text": chr(0x4E00 + index) * 2000} for index in range(100)]
    review = {"outcome": "MORE_INFORMATION_REQUIRED", "comment": "险" * 10_000, "conditions": conditions}
    assert send_json(client, build_case_url(create_case(), "review"), review).status_code == 201
    assert send_json(client, "/api/v1/prompts/greeting/versions", {"body": "险" * 50_000}).status_code == 201


def test_the_largest_retrieval_test_fits_in_escaped_chinese(client):
    retrieval_case = {"query": "险" * MAX_QUERY_LENGTH, "name": "险" * 500, "expectedDocumentIds": ["条款-1"] * 50}
    assert RetrievalTest(data={"cases": [retrieval_case]}).is_valid()
    response = send_json(client, "/api/v1/knowledge/evaluations", {"cases": [retrieval_case] * MAX_CASES, "topK": 0})
    assert [violation["field"] for violation in response.json()["violations"]] == ["topK"]


@pytest.mark.parametrize(
    ("method", "path", "documented_size"),
    [
        ("put", "/api/v1/policies/2027/1", 64 * MB),
        ("post", "/api/v1/policies/2027/1/imports/locations", 200 * MB),
        ("post", "/api/v1/policies/2027/1/attachments", 50 * MB),
        ("post", f"{DOCUMENTS}/D-1/versions", 60_000_000),
        ("put", "/api/v1/rulesets/PROPERTY/versions/2", 500 * 2 * 1000 * 6),
        ("post", "/admin/book/importbatch/add/", 200 * MB),
        ("post", "/admin/book/policy/1/attach/", 50 * MB),
        ("post", "/admin/knowledge/documentversion/1/change/", 90_000_000),
    ],
)
def test_a_documented_size_is_within_the_routes_limit(method, path, documented_size):
    request = RequestFactory().generic(method, path, "-", "multipart/form-data; boundary=b")
    assert get_body_limit(request).max_bytes >= documented_size


@pytest.mark.parametrize("multipart", [False, True])
@pytest.mark.parametrize(
    "value",
    ["1e5000", "-1E+309", "1e-5000", "0e99999", "1e" + "9" * 30, "9" * 400, "9" * 5000, "0." + "1" * 500, "NaN",
     "[" * 40 + "]" * 40, '"\\u0000"', '{"\\u0000": 1}', '"\\ud800"'],
    ids=lambda value: value[:14],
)  # fmt: skip
def test_metadata_that_cannot_be_stored_is_refused(client, value, multipart):
    metadata = f'{{"a": [{value}]}}'
    if multipart:
        response = client.post(DOCUMENTS, DOCUMENT | {"metadata": metadata}, "multipart")
    else:
        response = send_json(client, DOCUMENTS, f'{json.dumps(DOCUMENT)[:-1]}, "metadata": {metadata}}}')
    assert (response.status_code, response.json()["errorCode"]) == (400, "VALIDATION_FAILED")


def test_metadata_keeps_any_float_and_text_that_resembles_a_number(client):
    metadata = {"largest": 1.7e308, "smallest": 5e-324, "hash": "1e5000", "rate": 0.0012}
    location = client.post(DOCUMENTS, DOCUMENT | {"metadata": json.dumps(metadata)}, "multipart").headers["Location"]
    stored = client.get(location).json()["document"]["metadata"]
    assert stored | {"largest": float(stored["largest"])} == metadata


def test_a_huge_number_that_is_already_stored_is_read_everywhere(client, api, web, publisher, command):
    location = send_json(client, DOCUMENTS, DOCUMENT).headers["Location"]
    metadata = {"a": Decimal("1e5000"), "b": Decimal("7" * 5000), "c": 12}
    DocumentVersion.objects.update(metadata=metadata)

    assert api(publisher).post(f"{location}/publish").status_code == 200
    assert json.loads(client.get(DOCUMENTS).content, parse_float=Decimal)[0]["metadata"] == metadata
    assert client.post("/api/v1/knowledge/search", {"query": "sprinklers"}).json()[0]["chunk"]["metadata"]["c"] == 12
    changelist_url = "/admin/knowledge/documentversion/"
    for page in (changelist_url, f"{changelist_url}{DocumentVersion.objects.get().pk}/change/"):
        assert web(publisher).get(page).status_code == 200
    assert "intact" in command("verify_audit")

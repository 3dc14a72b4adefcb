"""Request parsing that is common to all routes."""

import pytest

SEARCH = "/api/v1/knowledge/search"
CASE = {"query": "rainstorm", "expectedDocumentIds": ["GUIDE-1"]}


@pytest.mark.parametrize("empty_value", [None, ""])
def test_an_empty_optional_field_is_treated_as_omitted(api, curator, guideline, empty_value):
    optional_fields = ("topK", "minimumRecallAtK", "minimumMeanReciprocalRank")
    case = CASE | dict.fromkeys(("name", "documentType", "productCode"), empty_value)
    response = api(curator).post(
        "/api/v1/knowledge/evaluations", {"cases": [case]} | dict.fromkeys(optional_fields, empty_value)
    )
    assert response.status_code == 200
    assert response.json() == api(curator).post("/api/v1/knowledge/evaluations", {"cases": [CASE]}).json()
    assert api(curator).post(SEARCH, {"query": empty_value}).status_code == 400


def test_a_misspelled_field_is_refused_and_any_other_field_is_ignored(api, underwriter):
    problem = api(underwriter).post(SEARCH, {"query": "rain", "product_code": "MARINE"}).json()
    assert problem["violations"] == [
        {"field": "product_code", "message": "There is no such field. Did you mean productCode?"}
    ]
    assert api(underwriter).get("/api/v1/underwriting/evaluations?policyno=P-1").status_code == 400
    assert api(underwriter).post(SEARCH, {"query": "rain", "brokerReference": "B-7"}).status_code == 200


def test_an_enum_value_is_normalized_and_an_invalid_one_lists_the_choices(api, underwriter):
    assert api(underwriter).post(SEARCH, {"query": "rain", "documentType": "Risk guide"}).status_code == 200
    problem = api(underwriter).post(SEARCH, {"query": "rain", "documentType": "GUIDE"}).json()
    assert "'GUIDE' is not one of PRODUCT_CLAUSE, UNDERWRITING_RULE" in problem["detail"]


def test_a_wrong_content_type_or_a_trailing_slash_says_what_to_change(api, underwriter):
    response = api(underwriter).post(SEARCH, '{"query": "rain"}', content_type="application/x-www-form-urlencoded")
    assert (response.status_code, response.json()["detail"]) == (415, "Set Content-Type to one of: application/json.")
    assert "slash" in api(underwriter).get("/api/v1/policies/").json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "publish_action"),
    [
        (
            "knowledge/documents",
            {"id": "条款-1", "title": "Fire", "type": "RISK_GUIDE", "productCode": "", "content": "Sprinklers."},
            "publish",
        ),
        ("prompts/greeting/versions", {"body": "Hello {{name}}"}, "activate"),
        ("rulesets/企财/versions", {"rules": []}, "publish"),
    ],
)
def test_every_kind_of_version_has_a_url_and_records_its_authors_and_publisher(
    api, curator, publisher, route, body, publish_action
):
    version_url = api(curator).post(f"/api/v1/{route}", body).headers["Location"]
    assert api(curator).get(version_url).json()["publishedBy"] is None
    api(publisher).post(f"{version_url}/{publish_action}")
    version = api(curator).get(version_url).json()
    assert (version["authors"], version["publishedBy"]) == ([curator.username], publisher.username)


def test_a_new_prompt_is_previewed_before_any_version_is_active(api, curator):
    api(curator).post("/api/v1/prompts/greeting/versions", {"body": "Hello {{name}}"})
    preview = api(curator).post("/api/v1/prompts/greeting/preview", {"variables": {"name": "Ann"}})
    assert preview.json()["rendered"] == "Hello Ann"


def test_times_are_in_utc_whatever_the_desks_time_zone(api, curator, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    assert api(curator).get("/api/v1/prompts").json()[0]["createdAt"].endswith("Z")


def test_a_browser_that_is_logged_in_gets_the_form_of_a_route_that_only_takes_post(web, client, underwriter):
    page = web(underwriter).get(SEARCH, headers={"Accept": "text/html"})
    assert (page.status_code, 'name="_content"' in page.text) == (405, True)
    assert client.get(SEARCH, headers={"Accept": "text/html"}).json()["errorCode"] == "AUTHENTICATION_REQUIRED"

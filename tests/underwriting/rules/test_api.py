import pytest
from django.db import DatabaseError, transaction

from governance import audit
from tests.underwriting.rules.helpers import build_rule, build_ruleset
from underwriting.rules import files
from underwriting.rules.models import RuleSet
from underwriting.rules.queries import get_published_ruleset

VERSIONS_URL = "/api/v1/rulesets/PROPERTY/versions"
LARGE_RISK_RULE = build_rule("quotation.sumInsured >= 5000000", "LARGE")


def test_a_second_person_publishes_a_draft_which_retires_the_old_version(api, curator, publisher):
    draft_response = api(curator).post(VERSIONS_URL, build_ruleset(LARGE_RISK_RULE))
    assert (draft_response.status_code, draft_response.json()["version"], draft_response.json()["status"]) == (
        201,
        2,
        "DRAFT",
    )
    assert get_published_ruleset("PROPERTY").version == 1
    assert api(curator).post(VERSIONS_URL, build_ruleset(LARGE_RISK_RULE)).json()["errorCode"] == "RULESET_DRAFT_EXISTS"
    assert api(curator).post(f"{VERSIONS_URL}/2/publish").json()["errorCode"] == "FOUR_EYES_REQUIRED"

    assert api(publisher).post(f"{VERSIONS_URL}/2/publish").json()["status"] == "PUBLISHED"

    assert [version["status"] for version in api(curator).get(VERSIONS_URL).json()] == ["RETIRED", "PUBLISHED"]
    published_ruleset = get_published_ruleset("PROPERTY")
    assert ([rule.code for rule in published_ruleset.compiled.rules], published_ruleset.sha256) == (
        ["LARGE"],
        draft_response.json()["sha256"],
    )
    assert {event.action for event in audit.list_events(published_ruleset)} == {"ruleset.drafted", "ruleset.published"}


def test_a_retired_product_has_no_rules(api, curator):
    assert api(curator).post(f"{VERSIONS_URL}/1/retire").json()["status"] == "RETIRED"
    assert get_published_ruleset("PROPERTY") is None


def test_a_version_can_be_sent_back_and_keeps_its_fingerprint_until_it_changes(api, curator):
    client = api(curator)
    first_version = client.get(f"{VERSIONS_URL}/1").json()
    assert client.post(VERSIONS_URL, first_version).json()["sha256"] == first_version["sha256"]
    assert (
        client.put(f"{VERSIONS_URL}/2", first_version | {"baseScore": 11}).json()["sha256"] != first_version["sha256"]
    )
    assert client.delete(f"{VERSIONS_URL}/2").status_code == 204
    assert client.get(f"{VERSIONS_URL}/2").json()["errorCode"] == "RULESET_NOT_FOUND"


def test_published_rules_cannot_be_changed_even_in_the_database(api, curator):
    assert api(curator).put(f"{VERSIONS_URL}/1", build_ruleset(LARGE_RISK_RULE)).status_code == 409
    with pytest.raises(DatabaseError), transaction.atomic():
        RuleSet.objects.update(definition={})


def test_the_product_defaults_to_the_url_and_the_currency_to_the_desk_setting(api, curator):
    version = api(curator).post("/api/v1/rulesets/marine/versions", {"rules": [LARGE_RISK_RULE]}).json()
    assert (version["productCode"], version["currency"], version["version"]) == ("MARINE", "USD", 1)


def test_every_invalid_condition_is_reported_with_its_position(api, curator):
    rules = LARGE_RISK_RULE, build_rule("1 < quotation.premum", "TYPO"), build_rule('disaster.fire == "HOT"', "ENUM")
    problem = api(curator).post(VERSIONS_URL, build_ruleset(*rules)).json()
    assert (problem["status"], problem["errorCode"]) == (400, "VALIDATION_FAILED")
    error_positions = [
        (violation["field"], violation["rule"], violation["position"]) for violation in problem["violations"]
    ]
    assert error_positions == [("rules[1].when", "TYPO", 5), ("rules[2].when", "ENUM", 18)]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (build_ruleset(LARGE_RISK_RULE, LARGE_RISK_RULE), "rules[1].code"),
        (build_ruleset(LARGE_RISK_RULE, productCode="MARINE"), "productCode"),
        (build_ruleset(LARGE_RISK_RULE, currency="dollars"), "currency"),
        (build_ruleset(LARGE_RISK_RULE, baseScore=10**30), "baseScore"),
        (build_ruleset(LARGE_RISK_RULE | {"decision": "MAYBE"}), "rules[0].decision"),
        (build_ruleset(LARGE_RISK_RULE | {"scoreImpact": 1.5}), "rules[0].scoreImpact"),
        (build_ruleset(LARGE_RISK_RULE | {"scoreimpact": 5}), "rules[0].scoreimpact"),
        (build_ruleset(LARGE_RISK_RULE | {"reason": {"fr": "Trop grand"}}), "rules[0].reason"),
        (build_ruleset(LARGE_RISK_RULE | {"reason": {}}), "rules[0].reason"),
        (build_ruleset(LARGE_RISK_RULE | {"when": ["true"]}), "rules[0].when"),
        (build_ruleset(LARGE_RISK_RULE | {"scope": "location"}), "rules[0].when"),
        (build_ruleset(None), "rules[0]"),
        (build_ruleset(*[LARGE_RISK_RULE] * 501), "rules"),
        (build_ruleset(*[build_rule("true || " * 400 + "true")] * 40), "rules"),
        ([], ""),
    ],
)
def test_a_malformed_rule_set_is_refused_and_names_the_field(api, curator, body, field):
    response = api(curator).post(VERSIONS_URL, body)
    assert (response.status_code, response.json()["violations"][0]["field"]) == (400, field)
    assert RuleSet.objects.filter(key="PROPERTY").count() == 1


def test_only_curators_change_rules(api, underwriter, auditor):
    for reader in (underwriter, auditor):
        assert api(reader).get(VERSIONS_URL).status_code == 200
        assert api(reader).post(VERSIONS_URL, build_ruleset(LARGE_RISK_RULE)).status_code == 403
        assert api(reader).post(f"{VERSIONS_URL}/1/retire").status_code == 403


@pytest.mark.parametrize("media_type", ["application/yaml", "application/x-yaml", "text/yaml; charset=utf-8"])
def test_a_rule_set_can_be_sent_as_yaml(api, curator, media_type):
    client = api(curator)
    yaml_response = client.post(VERSIONS_URL, files.dump_yaml(build_ruleset(LARGE_RISK_RULE)), content_type=media_type)
    assert (
        yaml_response.json()["sha256"]
        == client.put(f"{VERSIONS_URL}/2", build_ruleset(LARGE_RISK_RULE)).json()["sha256"]
    )
    error_response = client.put(f"{VERSIONS_URL}/2", "rules: [", content_type=media_type)
    assert (error_response.status_code, error_response.json()["detail"][:7]) == (400, "Line 1,")

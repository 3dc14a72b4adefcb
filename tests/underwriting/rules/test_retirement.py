"""Retiring a guideline or a rule set reports what depends on it."""

import pytest

from governance.admin.base import build_admin_url
from knowledge import actions as knowledge_actions
from knowledge.models import GoldenQuestion
from reviews import actions as review_actions
from tests.knowledge.factories import MENU, ingest_document
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_rules
from tests.underwriting.rules.helpers import build_rule
from tests.workbench.helpers import get_page_text

RETIRE_GUIDELINE_URL = "/api/v1/knowledge/documents/GUIDE-1/versions/1/retire"


@pytest.fixture
def ruleset(guideline, operator, senior):
    ruleset = publish_rules(
        guideline="GUIDE-1", rules=[build_rule("quotation.premium < 1", "FREE", guideline="GUIDE-1")]
    )
    knowledge_actions.save_question(GoldenQuestion(query="Offices?", expected_document_ids=["GUIDE-1"]), actor=operator)
    evaluate_policy(PolicyFactory(policy__policyNo="P-OPEN", team="north"))
    approved_evaluation = evaluate_policy(PolicyFactory(policy__policyNo="P-APPROVED", team="south"))
    review_actions.submit_decision(
        actor=senior, evaluation=approved_evaluation, proposal=review_actions.Proposal("APPROVED", "Clean")
    )
    return ruleset


def get_dependents(response):
    return {item["kind"]: (item["count"], item["names"]) for item in response.json()["dependents"]}


def test_rest_lists_the_dependents_of_a_guideline_and_names_only_readable_cases(ruleset, api, make_user):
    dependents = get_dependents(api(make_user("curator", "underwriter", teams=["north"])).post(RETIRE_GUIDELINE_URL))
    assert dependents == {
        "GOLDEN_QUESTIONS": (1, ["Offices?"]),
        "RULE_SETS": (1, ["PROPERTY v2"]),
        "RULES": (1, ["PROPERTY v2 FREE"]),
        "PRODUCTS": (1, ["PROPERTY"]),
        "OPEN_CASES": (1, ["P-OPEN"]),
        "APPROVALS": (1, []),
    }


def test_rest_lists_the_dependents_of_a_rule_set(ruleset, api, curator):
    response = api(curator).post("/api/v1/rulesets/PROPERTY/versions/2/retire")
    assert response.json()["status"] == "RETIRED"
    assert get_dependents(response) == {"PRODUCTS": (1, ["PROPERTY"]), "OPEN_CASES": (1, []), "APPROVALS": (1, [])}


def test_the_confirmation_pages_say_that_cases_will_be_referred(ruleset, guideline, web, curator):
    client = web(curator)
    text = get_page_text(client.get(build_admin_url(guideline, "retire")))
    assert "All their cases will be referred. PROPERTY v2" in text
    assert "Unbound approvals that rely on it: 1." in text
    assert "P-APPROVED" not in text
    assert "PROPERTY will have no rule set" in get_page_text(client.get(build_admin_url(ruleset, "retire")))
    assert "No rule set, golden question" in get_page_text(
        client.get(build_admin_url(ingest_document("MENU", MENU), "retire"))
    )

"""The demo's guidelines, the golden questions on them, and the rule set that cites them."""

from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from governance.models import User
from knowledge.actions import ingest_text
from knowledge.actions.golden import save_question
from knowledge.models import GoldenQuestion
from underwriting.rules import actions as rule_actions
from underwriting.rules import starters

PRODUCT_CODE = "PROPERTY"
GOVERNING_GUIDELINE_ID = "CLAUSE-PROPERTY-001"
DOCUMENT_TYPES = {
    "CLAUSE": "PRODUCT_CLAUSE",
    "RULE": "UNDERWRITING_RULE",
    "GUIDE": "RISK_GUIDE",
    "CASE": "HISTORICAL_CASE",
}
RULE_CODES_BY_GUIDELINE = {
    "RULE-RAIN-001": ["RED_RAINSTORM", "SEVERE_FLOOD", "OPEN_REMEDIATION"],
    "RULE-FIRE-001": ["CRITICAL_FIRE_DEFECT", "WEAK_FIRE_PROTECTION", "SEVERE_FIRE_HAZARD", "OPEN_SURVEY_ISSUES"],
    "RULE-REFERRAL-001": ["HIGH_SUM_INSURED", "REPEATED_CLAIMS", "LARGE_LOSS"],
}


def publish_library(operator: User) -> None:
    for path in sorted(Path(__file__).with_name("guidelines").glob(f"*.{settings.LANGUAGE_CODE}.md")):
        document_id, content = path.name.partition(".")[0], path.read_text(encoding="utf-8")
        ingest_text(
            actor=operator,
            id=document_id,
            title=content.partition("\n")[0].removeprefix("# "),
            type=DOCUMENT_TYPES[document_id.partition("-")[0]],
            product_code=PRODUCT_CODE,
            content=content,
            publish=True,
        )
    for query, expected in [
        (_("Can we bind before the drainage works are finished?"), "RULE-RAIN-001"),
        (_("When must we decline for fire protection?"), "RULE-FIRE-001"),
        (_("Is earthquake covered?"), GOVERNING_GUIDELINE_ID),
    ]:
        save_question(
            GoldenQuestion(query=query, expected_document_ids=[expected], product_code=PRODUCT_CODE), actor=operator
        )

    definition = starters.load_definition(PRODUCT_CODE)
    definition["guideline"] = GOVERNING_GUIDELINE_ID
    guidelines = {code: guideline for guideline, codes in RULE_CODES_BY_GUIDELINE.items() for code in codes}
    for rule in definition["rules"]:
        if rule["code"] in guidelines:
            rule["guideline"] = guidelines[rule["code"]]
    draft = rule_actions.draft_ruleset(actor=operator, definition=definition)
    rule_actions.publish_ruleset(actor=operator, ruleset=draft)

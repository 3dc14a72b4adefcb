"""The initial rule sets of a new desk. They specify no currency, so the desk's currency applies."""

from pathlib import Path

from governance.models import User
from underwriting.rules import actions, files
from underwriting.rules.definition import clean_definition
from underwriting.rules.types import Definition

PRODUCTS = ("PROPERTY", "SMALL_COMMERCIAL")


def load_definition(product_code: str) -> Definition:
    return clean_definition(
        files.parse_rules_file(Path(__file__).with_name(f"{product_code.lower()}.yaml").read_bytes())
    )


def publish_rulesets(*, actor: User) -> None:
    for product_code in PRODUCTS:
        draft = actions.draft_ruleset(actor=actor, definition=load_definition(product_code))
        actions.publish_ruleset(actor=actor, ruleset=draft)

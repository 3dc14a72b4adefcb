"""Actions that draft, edit and publish a product's rule set."""

from governance import lifecycle
from governance.models import User
from governance.roles import Perm
from underwriting.rules.definition import clean_definition
from underwriting.rules.models import RuleSet


def draft_ruleset(*, actor: User, definition: object, product_code: str | None = None) -> RuleSet:
    actor.require(Perm.CURATE)
    cleaned = clean_definition(definition, product_code)
    return lifecycle.create_draft(RuleSet, actor=actor, key=cleaned["productCode"], definition=cleaned)


def edit_ruleset(*, actor: User, ruleset: RuleSet, definition: object) -> RuleSet:
    actor.require(Perm.CURATE)
    return lifecycle.edit_draft(ruleset, actor=actor, definition=clean_definition(definition, ruleset.key))


def publish_ruleset(*, actor: User, ruleset: RuleSet) -> RuleSet:
    return lifecycle.publish_version(ruleset, actor=actor)

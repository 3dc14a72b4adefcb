"""The dependents of a published version across all apps. `settings.DEPENDENTS_FINDER` names this module's function."""

from collections.abc import Iterator

from governance.dependents import Dependent
from governance.models import User, Versioned
from knowledge import dependents as knowledge_dependents
from reviews import dependents as review_dependents
from underwriting.rules import dependents as rule_dependents


def find_all_dependents(actor: User, version: Versioned) -> Iterator[Dependent]:
    """Yield the golden questions, the rule sets and the cases that depend on `version`, in that order."""
    yield from knowledge_dependents.find_dependents(actor, version)
    yield from rule_dependents.find_dependents(actor, version)
    yield from review_dependents.find_dependents(actor, version)

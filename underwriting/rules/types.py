"""The stored form of a rule set.

These are typed dictionaries, not structs: the value is stored in a JSON column, hashed and exported exactly as it is.
"""

from typing import NotRequired, TypedDict


class RuleDefinition(TypedDict):
    code: str
    when: str
    decision: str
    scoreImpact: int
    severity: str
    priority: int
    # One text for all languages, or texts by language code.
    reason: str | dict[str, str]
    guideline: NotRequired[str]
    # Absent for a rule of policy scope.
    scope: NotRequired[str]


class EngineDefinition(TypedDict):
    """The keys that the rule engine reads."""

    baseScore: int
    guideline: NotRequired[str]
    rules: list[RuleDefinition]


class Definition(EngineDefinition):
    productCode: str
    currency: str

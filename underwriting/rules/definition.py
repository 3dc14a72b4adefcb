"""Validation of a rule set, and its normalization to the stored form."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict, cast

from django.utils.translation import gettext
from rest_framework import serializers

from common.errors import Invalid
from governance import desk
from underwriting.rules.decisions import Decision, Scope, Severity
from underwriting.rules.language.compiler import compile_condition
from underwriting.rules.language.program import Program
from underwriting.rules.language.syntax import MAX_LENGTH, ExpressionError
from underwriting.rules.serializers import CodeField, RuleSerializer, RuleSetSerializer
from underwriting.rules.types import Definition, RuleDefinition

MAX_TOTAL_CONDITION_LENGTH = 100_000
DEFAULT_SEVERITIES = {
    Decision.APPROVE: Severity.INFO,
    Decision.MANUAL_REVIEW: Severity.WARNING,
    Decision.REJECT: Severity.CRITICAL,
}
# Ignored on input, so that a version returned by the API can be edited and sent back.
VERSION_FIELDS = {"version", "status", "sha256", "authors", "createdAt", "publishedBy", "publishedAt", "retiredAt"}

RULE_FIELDS = tuple(RuleSerializer().fields)
RULE_SET_FIELDS = tuple(RuleSetSerializer().fields)


class RuleViolation(TypedDict):
    field: str
    message: str
    rule: str
    # The offset of a syntax or type error in the condition.
    position: NotRequired[int]


def clean_definition(data: object, product_code: str | None = None) -> Definition:
    """Validate `data` and return it as a definition with defaults applied.

    Raise `Invalid` (VALIDATION_FAILED) if it is invalid, or is for a product other than `product_code`.
    """
    if not isinstance(data, Mapping):
        raise Invalid.from_field_errors(
            gettext("This is not a rule set, which has fields such as productCode and rules.")
        )
    serializer = RuleSetSerializer(data={name: value for name, value in data.items() if name not in VERSION_FIELDS})
    if not serializer.is_valid():
        raise Invalid.from_field_errors(serializer.errors)
    validated_data = serializer.validated_data
    _check_rules(validated_data["rules"])
    definition = Definition(
        productCode=_resolve_product_code(validated_data.get("productCode"), product_code),
        currency=validated_data.get("currency", "").upper() or desk.get_currency(),
        baseScore=validated_data["baseScore"],
        guideline=validated_data.get("guideline") or "",
        rules=[_apply_defaults(rule) for rule in validated_data["rules"]],
    )
    return normalize_definition(definition)


def normalize_definition(definition: Definition) -> Definition:
    """Return `definition` without empty values and with its keys in declaration order, which jsonb does not keep."""
    rules = [_order_keys(rule, RULE_FIELDS) for rule in definition["rules"]]
    return _order_keys(definition, RULE_SET_FIELDS) | {"rules": rules}


def _order_keys[T: Mapping[str, object]](values: T, keys: tuple[str, ...]) -> T:
    return cast(T, {key: values[key] for key in keys if values.get(key) not in (None, "")})


def _apply_defaults(rule: RuleDefinition) -> RuleDefinition:
    return rule | {
        "when": rule["when"].replace("\r\n", "\n").strip(),
        "severity": rule.get("severity") or DEFAULT_SEVERITIES[Decision(rule["decision"])].value,
        "scope": Scope.LOCATION.value if rule.get("scope") == Scope.LOCATION else "",
    }


def _resolve_product_code(declared_code: str | None, expected_code: str | None) -> str:
    try:
        code: str = CodeField().run_validation(expected_code or declared_code or serializers.empty).upper()
    except serializers.ValidationError as error:
        raise Invalid.from_field_errors({"productCode": error.detail}) from None
    if declared_code and declared_code.upper() != code:
        message = gettext("This rule set is for %(stated)s, not %(wanted)s.") % {
            "stated": declared_code,
            "wanted": code,
        }
        raise Invalid.from_field_errors({"productCode": message})
    return code


def _check_rules(rules: list[RuleDefinition]) -> None:
    # A single condition over MAX_LENGTH is rejected below instead, with its position.
    if sum(min(len(rule["when"]), MAX_LENGTH) for rule in rules) > MAX_TOTAL_CONDITION_LENGTH:
        message = gettext("A rule set's conditions may have at most %(limit)d characters in all.")
        raise Invalid.from_field_errors({"rules": message % {"limit": MAX_TOTAL_CONDITION_LENGTH}})
    violations: list[RuleViolation] = []
    seen_codes = set()
    for index, rule in enumerate(rules):
        if rule["code"].upper() in seen_codes:
            message = gettext("An earlier rule has this code.")
            violations.append({"field": f"rules[{index}].code", "message": message, "rule": rule["code"]})
        seen_codes.add(rule["code"].upper())
        try:
            compile_condition(Program(), rule["when"], rule.get("scope") or Scope.POLICY)
        except ExpressionError as error:
            field = f"rules[{index}].when"
            violations.append({"field": field, "message": str(error), "rule": rule["code"], "position": error.position})
    if violations:
        summary = " ".join(f"{violation['rule']}: {violation['message']}" for violation in violations[:5])
        raise Invalid("VALIDATION_FAILED", summary, violations)

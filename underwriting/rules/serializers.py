"""The input fields of a rule set, with their limits and defaults. Every interface validates with these."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.utils.translation import get_supported_language_variant, gettext, to_language
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from governance.api.serializers import CamelSerializer, NormalizedChoiceField
from underwriting.rules.decisions import MAX_SCORE, Decision, Scope, Severity

MAX_RULES = 500
DEFAULT_PRIORITY = 100


class CodeField(serializers.RegexField):
    def __init__(self, **options: Any) -> None:
        message = _("Use letters, digits, spaces and . & - _ only.")
        super().__init__(r"^\w([\w .&-]*\w)?\Z", max_length=64, error_messages={"invalid": message}, **options)


class GuidelineField(serializers.CharField):
    def __init__(self) -> None:
        help_text = _("The id of a document, whose best passage is cited.")
        super().__init__(max_length=128, required=False, allow_null=True, allow_blank=True, help_text=help_text)


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "object", "additionalProperties": {"type": "string"}}]})
class ReasonField(serializers.Field[Any, Any, Any, Any]):
    """A string, or a mapping of language codes to strings."""

    def to_internal_value(self, data: Any) -> str | dict[str, str]:
        text_field = serializers.CharField(max_length=1000)
        if not isinstance(data, Mapping):
            return str(text_field.run_validation(data))
        reasons = {
            _normalize_language_code(code): text_field.run_validation(reason) for code, reason in data.items() if reason
        }
        if not reasons:
            self.fail("required")
        return dict(sorted(reasons.items()))

    def to_representation(self, value: Any) -> Any:
        return value


class RuleSerializer(CamelSerializer):
    refuses_unknown_fields = True

    code = CodeField()
    when = serializers.CharField(trim_whitespace=False, help_text=_("A condition in CEL."))
    decision = NormalizedChoiceField(Decision.values)
    scoreImpact = serializers.IntegerField(min_value=-MAX_SCORE, max_value=MAX_SCORE, default=0)
    severity = NormalizedChoiceField(Severity.values, required=False)
    priority = serializers.IntegerField(min_value=0, max_value=1_000_000, default=DEFAULT_PRIORITY)
    reason = ReasonField()
    guideline = GuidelineField()
    scope = NormalizedChoiceField(Scope.choices, required=False, allow_null=True)


class RuleSetSerializer(CamelSerializer):
    refuses_unknown_fields = True

    productCode = CodeField(required=False)
    currency = serializers.RegexField(r"^[A-Za-z]{3}\Z", required=False)
    baseScore = serializers.IntegerField(min_value=0, max_value=MAX_SCORE, default=0)
    guideline = GuidelineField()
    rules = RuleSerializer(many=True, max_length=MAX_RULES)  # type: ignore[call-arg]


def _normalize_language_code(code: str) -> str:
    try:
        return get_supported_language_variant(to_language(code))
    except LookupError, ValueError:
        languages = ", ".join(language_code for language_code, _name in settings.LANGUAGES)
        message = gettext("Give reasons in these languages only: %(languages)s.") % {"languages": languages}
        raise serializers.ValidationError(message) from None

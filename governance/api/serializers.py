from collections.abc import Mapping
from datetime import UTC
from typing import Any, ClassVar

from django.utils.translation import gettext as _
from rest_framework import serializers

from common.errors import Invalid
from common.formatting import join_list
from common.jsonio import ExactEncoder, convert_to_camel_case, parse_untrusted_json
from common.suggestions import describe_unknown_field, suggest_field_name

MAX_UNKNOWN_FIELDS = 20


class CamelSerializer(serializers.Serializer[Any]):
    """Fields are declared and validated in snake_case, and appear in JSON and the schema in camelCase.

    In a request, null or "" for an optional field is equivalent to omitting it. A likely typo of a known field's name
    is rejected, since its value would be silently lost; any other unknown field is ignored.
    """

    refuses_unknown_fields: ClassVar[bool] = False

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        fields = super().get_fields()
        for name, field in fields.items():
            if (
                field.source is None
                and convert_to_camel_case(name) != name
                and not isinstance(field, serializers.SerializerMethodField)
            ):
                field.source = name
            elif field.source == convert_to_camel_case(name):
                field.source = None
            if isinstance(field, serializers.SerializerMethodField):
                field.method_name = field.method_name or f"get_{name}"
            elif isinstance(field, serializers.DateTimeField):
                field.timezone = UTC  # As in stored documents, whatever the desk's time zone.
        return {convert_to_camel_case(name): field for name, field in fields.items()}

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown_names := data.keys() - self.fields.keys()):
            self._check_unknown_fields(sorted(name[:64] for name in unknown_names)[:MAX_UNKNOWN_FIELDS])
        if isinstance(data, Mapping):
            self._check_list_lengths(data)
        if type(data) is dict:  # DRF handles the empty values of forms and query strings itself.
            data = {name: value for name, value in data.items() if not self._is_omitted_value(name, value)}
        return super().to_internal_value(data)

    def _check_list_lengths(self, data: Mapping[str, object]) -> None:
        """Reject an oversized list in `data` early: DRF's ListField validates every item before `max_length`."""
        for name, field in self.fields.items():
            if isinstance(field, serializers.ListField) and field.max_length is not None:
                items = field.get_value(data)
                if isinstance(items, list) and len(items) > field.max_length:
                    message = field.error_messages["max_length"].format(max_length=field.max_length)
                    raise serializers.ValidationError({name: [message]})

    def _check_unknown_fields(self, names: list[str]) -> None:
        known_names = tuple(self.fields)
        if rejected_names := [
            name for name in names if self.refuses_unknown_fields or suggest_field_name(name, known_names)
        ]:
            raise serializers.ValidationError(
                {name: [describe_unknown_field(name, known_names)] for name in rejected_names}
            )

    def _is_omitted_value(self, name: str, value: Any) -> bool:
        if value not in (None, "") or name not in self.fields or self.fields[name].required:
            return False
        field = self.fields[name]
        return not (field.allow_null if value is None else getattr(field, "allow_blank", False))


class FreeJSONField(serializers.JSONField):
    """Any JSON value. In a multipart request it is text of at most `max_characters`, checked like a JSON body."""

    def __init__(self, *, max_characters: int, **options: Any) -> None:
        super().__init__(encoder=ExactEncoder, **options)
        self.max_characters = max_characters

    def to_internal_value(self, data: Any) -> Any:
        if not getattr(data, "is_json_string", False):
            return data
        if len(data) > self.max_characters:
            message = serializers.CharField.default_error_messages["max_length"]
            raise serializers.ValidationError(message.format(max_length=self.max_characters))
        try:
            return parse_untrusted_json(data.encode(errors="surrogatepass"))
        except Invalid as error:
            raise serializers.ValidationError(error.message) from None


class NormalizedChoiceField(serializers.ChoiceField):
    """An enum value, accepted in any letter case, and with spaces or hyphens for its underscores."""

    def to_internal_value(self, data: Any) -> str:
        if data == "" and self.allow_blank:
            return ""
        normalized = str(data).strip().upper().replace(" ", "_").replace("-", "_")
        for choice in self.choices:
            if choice.upper() == normalized:
                return str(choice)
        message = _("%(value)s is not one of %(choices)s.")
        raise serializers.ValidationError(message % {"value": repr(str(data)[:64]), "choices": join_list(self.choices)})

"""The query string that filters a back-test's rows, in REST and admin."""

from typing import Any, TypedDict

from rest_framework import serializers

from underwriting.rules.decisions import Decision


class RowFilter(serializers.Serializer[Any]):
    before = serializers.ChoiceField(Decision.values, required=False)
    after = serializers.ChoiceField(Decision.values, required=False)
    changed = serializers.BooleanField(default=False, help_text="Only policies whose decision changes.")
    disagreed = serializers.BooleanField(default=False, help_text="Only those that a person decided the other way.")
    hit = serializers.CharField(required=False, help_text="The code of a rule that hit.")
    undetermined = serializers.CharField(required=False, help_text="The code of a rule that was undetermined.")


class RowCriteria(TypedDict, total=False):
    """The validated data of a `RowFilter`."""

    before: str
    after: str
    changed: bool
    disagreed: bool
    hit: str
    undetermined: str

"""Serializers and the base view shared by the version routes of documents, prompts and rule sets."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.utils.encoding import escape_uri_path
from rest_framework import serializers
from rest_framework.response import Response

from governance.api.serializers import CamelSerializer
from governance.api.views import DeskView
from governance.dependents import collect_dependents
from governance.models import Status, Versioned


class VersionSerializer(CamelSerializer):
    version = serializers.IntegerField()
    status = serializers.ChoiceField(Status.choices)
    authors = serializers.ListField(child=serializers.CharField())
    created_at = serializers.DateTimeField()
    published_by = serializers.CharField(source="published_by.username", allow_null=True)
    published_at = serializers.DateTimeField(allow_null=True)
    retired_at = serializers.DateTimeField(allow_null=True)


class DependentSerializer(CamelSerializer):
    kind = serializers.CharField(help_text="RULE_SETS, RULES, PRODUCTS, GOLDEN_QUESTIONS, OPEN_CASES or APPROVALS.")
    message = serializers.CharField()
    count = serializers.IntegerField()
    names = serializers.ListField(child=serializers.CharField(), help_text="Up to 20 that the caller may read.")


class VersionView(DeskView):
    version_serializer: ClassVar[type[VersionSerializer]]

    def build_version_response(self, version: Versioned) -> Response:
        return Response(self.version_serializer(version).data)

    def retire_version(self, version: Versioned, retire: Callable[..., Versioned]) -> Response:
        """Call `retire` on `version`, and respond with the version and what depended on it."""
        dependents = DependentSerializer(collect_dependents(self.actor, version), many=True).data
        return Response({**self.version_serializer(retire(version, actor=self.actor)).data, "dependents": dependents})

    def paginate_versions(self, versions: QuerySet[Any]) -> Response:
        return self.paginate_rows(versions.select_related("published_by"), self.version_serializer().to_representation)

    def build_draft_response(self, version: Versioned, versions_path: str | None = None) -> Response:
        """Return a 201 response for `version`. `versions_path` is its collection's path, by default the request's."""
        location = f"{versions_path or escape_uri_path(self.request.path)}/{version.version}"
        return Response(self.version_serializer(version).data, status=201, headers={"Location": location})

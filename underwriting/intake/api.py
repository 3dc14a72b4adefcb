"""REST endpoints for multipart uploads and the import history."""

from typing import Any

from django import forms
from django.http import FileResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from common.jsonio import convert_to_camel_case
from governance.api.serializers import CamelSerializer
from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.downloads import build_file_response
from governance.roles import Perm
from parsers.tables.report import UnreadableFile
from underwriting.book.models import ImportBatch
from underwriting.book.models.imports import POLICY_IMPORT_KINDS, ImportKind
from underwriting.book.queries import get_policy
from underwriting.intake import queries
from underwriting.intake.actions import IMPORTERS, import_file
from underwriting.intake.importers.options_form import (
    ImportOptionsForm,
    PairsField,
    replace_option_flags,
    replace_result_flags,
)


class ImportFindingSerializer(CamelSerializer):
    code = serializers.CharField()
    sheet = serializers.CharField()
    cell = serializers.CharField()
    message = serializers.CharField()
    gap = serializers.BooleanField()


class ImportResultSerializer(CamelSerializer):
    id = serializers.IntegerField(allow_null=True)
    rows = serializers.IntegerField()
    totals = serializers.DictField(child=serializers.FloatField())
    skipped = ImportFindingSerializer(many=True)
    issues = ImportFindingSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())


class ImportSerializer(CamelSerializer):
    id = serializers.IntegerField()
    kind = serializers.CharField()
    policy_no = serializers.CharField(source="policy.policy_no", allow_null=True)
    file_name = serializers.CharField()
    sha256 = serializers.CharField()
    imported_by = serializers.CharField(source="created_by.username")
    imported_at = serializers.DateTimeField()


class ImportDetailSerializer(ImportResultSerializer, ImportSerializer):
    pass


def _build_upload_serializer(kind: str) -> type[serializers.Serializer[Any]]:
    """Return a serializer that accepts the options of `kind` as text.

    `ImportOptionsForm` validates them, as it does for admin and the commands.
    """
    fields: dict[str, object] = {
        "file": serializers.FileField(allow_empty_file=True),
        "dryRun": serializers.BooleanField(default=False),
    }
    for name, field in ImportOptionsForm(kind).fields.items():
        if isinstance(field, PairsField):
            fields[convert_to_camel_case(name)] = serializers.ListField(
                child=serializers.CharField(allow_blank=True), required=False, help_text=field.help_text
            )
        elif isinstance(field, forms.BooleanField):
            fields[convert_to_camel_case(name)] = serializers.BooleanField(required=False, help_text=field.help_text)
        else:
            fields[convert_to_camel_case(name)] = serializers.CharField(
                allow_blank=True, required=False, help_text=field.help_text
            )
    return type(f"{kind.title()}UploadSerializer", (serializers.Serializer,), fields)


class UploadView(DeskView):
    kind: str
    serializer_class: type[serializers.Serializer[Any]]
    parser_classes = (MultiPartParser,)

    def post(self, request: Request, policyNo: str | None = None) -> Response:
        policy = get_policy(self.actor, policyNo) if policyNo is not None else None
        body = self.validate_input(self.serializer_class)
        choices = {
            name: value
            for name in ImportOptionsForm(self.kind).fields
            if (value := body.get(convert_to_camel_case(name)))
        }
        try:
            result = import_file(
                actor=self.actor,
                kind=self.kind,
                name=body["file"].name,
                data=body["file"].read(),
                policy=policy,
                choices=choices,
                dry_run=body["dryRun"],
            )
        except UnreadableFile as error:
            error.message = replace_option_flags(error.message, convert_to_camel_case)
            raise
        return Response(replace_result_flags(result, convert_to_camel_case), 200 if body["dryRun"] else 201)


def _build_upload_view(kind: str) -> Any:
    serializer = _build_upload_serializer(kind)
    attributes = {"kind": kind, "serializer_class": serializer, "perms": {"POST": IMPORTERS[kind].perm}}
    schema = extend_schema(
        operation_id=f"import_{kind}",
        request={"multipart/form-data": serializer},
        responses={201: ImportResultSerializer, 200: ImportResultSerializer},
    )
    view: Any = type(f"Import{kind.title()}View", (UploadView,), attributes)
    return extend_schema_view(post=schema)(view).as_view()


def _serialize_batch(batch: ImportBatch) -> dict[str, object]:
    return dict(ImportSerializer(batch).data)


class ImportsView(DeskView):
    perms = {"GET": Perm.READ_LIBRARY}

    @extend_schema(operation_id="imports_list", parameters=PAGINATION_PARAMETERS, responses=ImportSerializer(many=True))
    def get(self, request: Request) -> Response:
        batches = ImportBatch.objects.visible_to(self.actor).exclude(imported_at=None).defer("result")
        return self.paginate_rows(batches.select_related("policy", "created_by").order_by("-pk"), _serialize_batch)


class ImportView(DeskView):
    perms = {"GET": Perm.READ_LIBRARY}

    @extend_schema(responses=ImportDetailSerializer)
    def get(self, request: Request, id: int) -> Response:
        batch = queries.get_import(self.actor, id)
        return Response(
            {
                **_serialize_batch(batch),
                **replace_result_flags(queries.get_visible_result(self.actor, batch), convert_to_camel_case),
            }
        )


class OriginalFileView(DeskView):
    perms = {"GET": Perm.READ_LIBRARY}

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: int) -> FileResponse:
        batch = queries.get_import(self.actor, id)
        return build_file_response(batch.file_name, queries.get_original_file(self.actor, batch))


urlpatterns = [
    *(path(f"policies/<path:policyNo>/imports/{kind}", _build_upload_view(kind)) for kind in POLICY_IMPORT_KINDS),
    *(
        path(f"imports/{kind}", _build_upload_view(kind))
        for kind in ImportKind.values
        if kind not in POLICY_IMPORT_KINDS
    ),
    path("imports", ImportsView.as_view()),
    path("imports/<int:id>", ImportView.as_view()),
    path("imports/<int:id>/file", OriginalFileView.as_view()),
]

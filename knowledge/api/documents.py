from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.fields import BooleanField, CharField
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.formats import JSONParser
from governance.api.versions import DependentSerializer, VersionView
from governance.api.views import PAGINATION_PARAMETERS
from governance.roles import Perm
from knowledge import actions, queries
from knowledge.api import serializers
from knowledge.api.serializers import KnowledgeDocument, KnowledgeVersion
from knowledge.texts import DocumentText


class KnowledgeVersionInput(serializers.KnowledgeVersionInput):
    product_code = CharField(max_length=64, allow_blank=True, required=False, help_text="Default: the last version's.")
    all_products = BooleanField(
        default=False, help_text="Confirms that a document of one product now applies to every product."
    )


class KnowledgeRetirement(KnowledgeVersion):
    dependents = DependentSerializer(many=True)


class LibraryView(VersionView):
    version_serializer = KnowledgeVersion
    perms = {"GET": Perm.READ_LIBRARY, "POST": Perm.CURATE}
    parser_classes = [JSONParser, MultiPartParser]


def _parse_text(upload: UploadedFile[bytes] | None, content: str) -> DocumentText:
    return DocumentText.from_upload(upload) if upload else DocumentText.from_string(content)


class Documents(LibraryView):
    @extend_schema(
        operation_id="knowledge_documents_list",
        parameters=PAGINATION_PARAMETERS,
        responses=KnowledgeDocument(many=True),
    )
    def get(self, request: Request) -> Response:
        """List the published documents."""
        return self.paginate_rows(queries.list_published_versions(self.actor), KnowledgeDocument().to_representation)

    @extend_schema(request=serializers.KnowledgeDocumentInput, responses={201: KnowledgeVersion})
    def post(self, request: Request) -> Response:
        """Create a document, with its first version as a draft."""
        fields = self.validate_input(serializers.KnowledgeDocumentInput)
        text = _parse_text(fields.pop("file", None), fields.pop("content", ""))
        version = actions.create_document(actor=self.actor, text=text, **fields)
        return self.build_draft_response(version, versions_path=reverse("knowledge-versions", args=[version.key]))


class Document(LibraryView):
    @extend_schema(responses=KnowledgeDocument)
    def get(self, request: Request, id: str) -> Response:
        """Return the published version of the document."""
        return Response(KnowledgeDocument(queries.get_published_version(self.actor, id)).data)


class Versions(LibraryView):
    @extend_schema(
        operation_id="knowledge_versions_list", parameters=PAGINATION_PARAMETERS, responses=KnowledgeVersion(many=True)
    )
    def get(self, request: Request, id: str) -> Response:
        """List the document's versions, oldest first."""
        queries.get_latest_version(self.actor, id)
        return self.paginate_versions(queries.list_versions(self.actor).filter(key=id).order_by("version"))

    @extend_schema(request=KnowledgeVersionInput, responses={201: KnowledgeVersion})
    def post(self, request: Request, id: str) -> Response:
        """Add a draft version. The published version remains in use until the draft is published."""
        fields = self.validate_input(KnowledgeVersionInput)
        text = _parse_text(fields.pop("file", None), fields.pop("content", ""))
        return self.build_draft_response(actions.add_version(actor=self.actor, id=id, text=text, **fields))


class Version(LibraryView):
    perms = {"GET": Perm.READ_LIBRARY, "DELETE": Perm.CURATE}

    @extend_schema(responses=KnowledgeVersion)
    def get(self, request: Request, id: str, number: int) -> Response:
        return self.build_version_response(queries.get_version(self.actor, id, number))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str, number: int) -> Response:
        """Discard a draft."""
        actions.discard_draft(queries.get_version(self.actor, id, number), actor=self.actor)
        return Response(status=204)


class Publish(LibraryView):
    @extend_schema(request=None, responses=serializers.KnowledgePublication)
    def post(self, request: Request, id: str, number: int) -> Response:
        """Publish the draft, replacing the published version. Its text is searchable immediately."""
        version = queries.get_version(self.actor, id, number)
        check_result = actions.publish_versions(version, actor=self.actor)
        return Response({**KnowledgeVersion(version).data, "brokenQuestions": check_result.as_json()})


class Retire(LibraryView):
    @extend_schema(request=None, responses=KnowledgeRetirement)
    def post(self, request: Request, id: str, number: int) -> Response:
        """Remove the version from search. Past evaluations still show its passages."""
        return self.retire_version(queries.get_version(self.actor, id, number), actions.retire_version)

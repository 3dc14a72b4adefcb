from typing import IO, Any

from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance import lifecycle
from governance.api.formats import JSONParser
from governance.api.versions import DependentSerializer, VersionSerializer, VersionView
from governance.api.views import PAGINATION_PARAMETERS
from governance.roles import Perm
from underwriting.rules import actions, files, queries
from underwriting.rules.definition import normalize_definition
from underwriting.rules.models import RuleSet
from underwriting.rules.serializers import RuleSetSerializer


class YAMLParser(parsers.BaseParser):
    media_type = "application/yaml"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return files.parse_rules_file(parser_context["request"].body)


class LegacyYAMLParser(YAMLParser):
    media_type = "application/x-yaml"


class TextYAMLParser(YAMLParser):
    media_type = "text/yaml"


REQUEST_BODY = dict.fromkeys([JSONParser.media_type, YAMLParser.media_type], RuleSetSerializer)


class RuleSetVersionSerializer(RuleSetSerializer, VersionSerializer):
    sha256 = serializers.CharField()

    def to_representation(self, ruleset: RuleSet) -> dict[str, object]:
        return {**VersionSerializer(ruleset).data, "sha256": ruleset.sha256, **normalize_definition(ruleset.definition)}


class RuleSetRetirementSerializer(RuleSetVersionSerializer):
    dependents = DependentSerializer(many=True)


class RuleSetView(VersionView):
    version_serializer = RuleSetVersionSerializer
    parser_classes = (JSONParser, YAMLParser, LegacyYAMLParser, TextYAMLParser)


class Versions(RuleSetView):
    perms = {"GET": Perm.READ_LIBRARY, "POST": Perm.CURATE}

    @extend_schema(
        operation_id="list_rulesets", parameters=PAGINATION_PARAMETERS, responses=RuleSetVersionSerializer(many=True)
    )
    def get(self, request: Request, productCode: str) -> Response:
        """List a product's rule set versions, oldest first."""
        return self.paginate_versions(queries.list_versions(productCode))

    @extend_schema(request=REQUEST_BODY, responses={201: RuleSetVersionSerializer})
    def post(self, request: Request, productCode: str) -> Response:
        """Create the next version as a draft."""
        return self.build_draft_response(
            actions.draft_ruleset(actor=self.actor, definition=request.data, product_code=productCode)
        )


class Version(RuleSetView):
    perms = {"GET": Perm.READ_LIBRARY, "PUT": Perm.CURATE, "DELETE": Perm.CURATE}

    @extend_schema(responses=RuleSetVersionSerializer)
    def get(self, request: Request, productCode: str, version: int) -> Response:
        return self.build_version_response(queries.get_version(productCode, version))

    @extend_schema(request=REQUEST_BODY, responses=RuleSetVersionSerializer)
    def put(self, request: Request, productCode: str, version: int) -> Response:
        """Replace a draft's content."""
        draft = queries.get_version(productCode, version)
        return self.build_version_response(
            actions.edit_ruleset(actor=self.actor, ruleset=draft, definition=request.data)
        )

    @extend_schema(responses={204: None})
    def delete(self, request: Request, productCode: str, version: int) -> Response:
        """Discard a draft."""
        lifecycle.discard_draft(queries.get_version(productCode, version), actor=self.actor)
        return Response(status=204)


class Publish(RuleSetView):
    perms = {"POST": Perm.CURATE}

    @extend_schema(request=None, responses=RuleSetVersionSerializer)
    def post(self, request: Request, productCode: str, version: int) -> Response:
        """Publish a draft that another user wrote, and retire the version that it replaces."""
        draft = queries.get_version(productCode, version)
        return self.build_version_response(actions.publish_ruleset(actor=self.actor, ruleset=draft))


class Retire(RuleSetView):
    perms = {"POST": Perm.CURATE}

    @extend_schema(request=None, responses=RuleSetRetirementSerializer)
    def post(self, request: Request, productCode: str, version: int) -> Response:
        """Retire the version. The product then has no rules, so all its policies are referred."""
        return self.retire_version(queries.get_version(productCode, version), lifecycle.retire_version)

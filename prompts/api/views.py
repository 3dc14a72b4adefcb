from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.request import Request
from rest_framework.response import Response

from governance import lifecycle
from governance.api.versions import VersionView
from governance.api.views import PAGINATION_PARAMETERS
from governance.roles import Perm
from prompts import actions, queries
from prompts.api.serializers import (
    PromptDraftSerializer,
    PromptPreviewRequestSerializer,
    PromptPreviewSerializer,
    PromptSerializer,
)
from prompts.templating import render_template


class PromptView(VersionView):
    version_serializer = PromptSerializer


class Prompts(PromptView):
    perms = {"GET": Perm.READ_PROMPTS}

    @extend_schema(operation_id="prompts_list", parameters=PAGINATION_PARAMETERS, responses=PromptSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the active version of each prompt."""
        return self.paginate_versions(queries.list_active_prompts(self.actor))


class ActivePrompt(PromptView):
    perms = {"GET": Perm.READ_PROMPTS}

    @extend_schema(responses=PromptSerializer)
    def get(self, request: Request, code: str) -> Response:
        return self.build_version_response(queries.get_version(self.actor, code))


class PromptVersions(PromptView):
    perms = {"GET": Perm.READ_PROMPTS, "POST": Perm.CURATE}

    @extend_schema(parameters=PAGINATION_PARAMETERS, responses=PromptSerializer(many=True))
    def get(self, request: Request, code: str) -> Response:
        return self.paginate_versions(queries.list_versions(self.actor, code))

    @extend_schema(request=PromptDraftSerializer, responses={201: PromptSerializer})
    def post(self, request: Request, code: str) -> Response:
        """Create a draft. To roll back, send an earlier version's body."""
        return self.build_draft_response(
            actions.draft_prompt(actor=self.actor, code=code, **self.validate_input(PromptDraftSerializer))
        )


class PromptVersionDetail(PromptView):
    perms = {"GET": Perm.READ_PROMPTS, "DELETE": Perm.CURATE}

    @extend_schema(operation_id="prompts_version", responses=PromptSerializer)
    def get(self, request: Request, code: str, number: int) -> Response:
        return self.build_version_response(queries.get_version(self.actor, code, number))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, code: str, number: int) -> Response:
        """Discard a draft."""
        lifecycle.discard_draft(queries.get_version(self.actor, code, number), actor=self.actor)
        return Response(status=204)


class ActivatePrompt(PromptView):
    perms = {"POST": Perm.CURATE}

    @extend_schema(request=None, responses=PromptSerializer)
    def post(self, request: Request, code: str, number: int) -> Response:
        prompt = actions.activate_prompt(actor=self.actor, prompt=queries.get_version(self.actor, code, number))
        return self.build_version_response(prompt)


class PreviewPrompt(PromptView):
    perms = {"POST": Perm.READ_PROMPTS}

    @extend_schema(request=PromptPreviewRequestSerializer, responses=PromptPreviewSerializer)
    def post(self, request: Request, code: str, number: int | None = None) -> Response:
        """Render the prompt with the given variables. No model is called, and nothing is stored."""
        parameters = self.validate_input(PromptPreviewRequestSerializer)
        number = parameters.get("version") if number is None else number
        if number is None and queries.get_active_prompt(code) is None:
            number = queries.list_versions(self.actor, code).latest("version").version
        prompt = queries.get_version(self.actor, code, number)
        return Response(
            {"code": code, "version": prompt.version, "rendered": render_template(prompt.body, parameters["variables"])}
        )


@extend_schema_view(post=extend_schema(operation_id="prompts_version_preview"))
class PreviewPromptVersion(PreviewPrompt):
    """Preview a specific version, which may be a draft."""

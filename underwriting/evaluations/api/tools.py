from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.struct_schema import describe_struct
from governance.api.views import DeskView
from governance.roles import Perm
from underwriting.evaluations import tools
from underwriting.evaluations.api import serializers


class Tools(DeskView):
    perms = {"GET": (Perm.USE_TOOLS, Perm.READ_POLICIES)}

    @extend_schema(responses=describe_struct(tools.ToolResource, many=True))
    def get(self, request: Request) -> Response:
        return Response(tools.list_tools())


class Invocation(DeskView):
    perms = {"POST": Perm.USE_TOOLS}
    serializer_class = serializers.PolicyRequest

    @extend_schema(responses=describe_struct(tools.ToolAnswer))
    def post(self, request: Request, name: str) -> Response:
        """Invoke a tool on a policy. `result` is null if the source has no record of the policy."""
        return Response(
            tools.invoke_tool(actor=self.actor, name=name, **self.validate_input(serializers.PolicyRequest))
        )

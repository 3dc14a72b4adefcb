from uuid import UUID

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import NotFound
from common.structs import Record
from governance.api.struct_schema import describe_struct
from governance.api.views import DeskView
from governance.models import User
from governance.roles import Perm
from reviews import scenarios


class ScenarioResource(Record, frozen=True):
    policy_no: str
    name: str
    description: str
    fictional: bool
    expected: scenarios.ExpectedResult
    evaluation_id: UUID | None


def _list_scenario_resources(actor: User) -> list[ScenarioResource]:
    return [
        ScenarioResource(
            policy_no=scenario.policy.policy_no,
            name=scenario.name,
            description=scenario.description,
            fictional=True,
            expected=scenario.expected,
            evaluation_id=scenario.evaluation.id if scenario.evaluation else None,
        )
        for scenario in scenarios.list_loaded_scenarios(actor)
    ]


class Scenarios(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(operation_id="demo_scenarios_list", responses=describe_struct(ScenarioResource, many=True))
    def get(self, request: Request) -> Response:
        """List the demo scenarios. The list is empty unless the demo is loaded."""
        return Response(_list_scenario_resources(self.actor))


class ScenarioDetail(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=describe_struct(ScenarioResource))
    def get(self, request: Request, policy_no: str) -> Response:
        for scenario in _list_scenario_resources(self.actor):
            if scenario.policy_no == policy_no:
                return Response(scenario)
        raise NotFound("SCENARIO_NOT_FOUND", _("There is no such scenario."))

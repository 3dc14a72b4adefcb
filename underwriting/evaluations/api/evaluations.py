from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from common.structs import Record
from governance.api.struct_schema import describe_struct
from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.models import User
from governance.roles import Perm
from underwriting.evaluations import actions, queries, reproduction
from underwriting.evaluations.api import serializers
from underwriting.evaluations.drift import Drift as DriftReport
from underwriting.evaluations.drift import compute_drift
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import EvaluationResource


class ReplayResource(Record, frozen=True):
    baseline: EvaluationResource
    replay: EvaluationResource
    drift: DriftReport


class Evaluations(DeskView):
    perms = {"GET": Perm.READ_POLICIES, "POST": Perm.EVALUATE}
    serializer_class = serializers.ImmediateEvaluationRequest

    @extend_schema(
        operation_id="underwriting_evaluations_list",
        parameters=[*PAGINATION_PARAMETERS, serializers.EvaluationFilter],
        responses=describe_struct(EvaluationResource, many=True),
    )
    def get(self, request: Request) -> Response:
        """List the evaluations that reached a result, replays included, newest first."""
        filters = self.validate_input(serializers.EvaluationFilter, request.query_params)
        evaluations = queries.list_evaluations(self.actor).filter(failed=False, **filters)
        return self.paginate_rows(
            queries.select_json_text(evaluations), lambda row: queries.serialize_json_row(self.actor, *row)
        )

    @extend_schema(responses={201: describe_struct(EvaluationResource)})
    def post(self, request: Request) -> Response:
        """Evaluate a policy and store the recommendation."""
        evaluation = actions.run_evaluation(
            actor=self.actor, **self.validate_input(serializers.ImmediateEvaluationRequest)
        )
        headers = {"Location": f"{request.path}/{evaluation.id}"}
        return Response(queries.serialize_evaluation(self.actor, evaluation), status=201, headers=headers)


class EvaluationDetail(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=describe_struct(EvaluationResource))
    def get(self, request: Request, id: str) -> Response:
        return Response(queries.serialize_evaluation(self.actor, queries.get_evaluation(self.actor, id)))


class Replays(DeskView):
    perms = {"POST": Perm.REPLAY}

    @extend_schema(request=None, responses={201: describe_struct(ReplayResource)})
    def post(self, request: Request, id: str) -> Response:
        """Evaluate again with the current sources. The replay is not added to the review queue."""
        replay = actions.replay_evaluation(actor=self.actor, evaluation=queries.get_evaluation(self.actor, id))
        return Response(_build_replay_resource(self.actor, replay), status=201)


class Drift(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=describe_struct(ReplayResource))
    def get(self, request: Request, id: str) -> Response:
        """Return the differences between a replay and the evaluation that it replayed."""
        return Response(_build_replay_resource(self.actor, queries.get_evaluation(self.actor, id)))


class Reproduction(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=describe_struct(reproduction.Reproduction))
    def get(self, request: Request, id: str) -> Response:
        """Recompute the decision from its stored inputs alone."""
        return Response(reproduction.reproduce_evaluation(queries.get_evaluation(self.actor, id)))


def _build_replay_resource(actor: User, replay: Evaluation) -> ReplayResource:
    report = compute_drift(actor, replay)
    baseline = queries.get_evaluation(actor, report.baseline_evaluation_id)
    return ReplayResource(
        queries.serialize_evaluation(actor, baseline), queries.serialize_evaluation(actor, replay), report
    )

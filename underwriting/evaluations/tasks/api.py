from django.http import HttpResponse
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import Invalid
from governance.api.delegation import can_delegate_request, delegate_request
from governance.api.serializers import CamelSerializer, NormalizedChoiceField
from governance.api.struct_schema import describe_struct
from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.models import JobStatus
from governance.roles import Perm
from underwriting.evaluations.api.serializers import EvaluationRequest
from underwriting.evaluations.tasks import actions, events, queries


class TaskFilter(CamelSerializer):
    policy_no = s.CharField(source="policy__policy_no", required=False)
    status = NormalizedChoiceField(JobStatus.values, source="job__status", required=False)


class Tasks(DeskView):
    perms = {"GET": Perm.READ_POLICIES, "POST": Perm.EVALUATE}
    serializer_class = EvaluationRequest

    @extend_schema(
        operation_id="underwriting_tasks_list",
        parameters=[*PAGINATION_PARAMETERS, TaskFilter],
        responses=describe_struct(queries.TaskResource, many=True),
    )
    def get(self, request: Request) -> Response:
        """List tasks, newest first."""
        filters = self.validate_input(TaskFilter, request.query_params)
        tasks = queries.list_tasks(self.actor).filter(**filters)
        return self.paginate_rows(tasks.defer("steps"), queries.serialize_task)

    @extend_schema(responses={202: describe_struct(queries.TaskResource)})
    def post(self, request: Request) -> Response:
        """Queue an evaluation."""
        task = actions.submit_task(actor=self.actor, **self.validate_input(EvaluationRequest))
        return Response(queries.serialize_task(task), status=202, headers={"Location": f"{request.path}/{task.pk}"})


class TaskDetail(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=describe_struct(queries.TaskResource))
    def get(self, request: Request, id: str) -> Response:
        return Response(queries.serialize_task(queries.get_task(self.actor, id)))


class TaskEvents(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(
        parameters=[OpenApiParameter("Last-Event-ID", int, OpenApiParameter.HEADER)],
        responses={(200, "text/event-stream"): {"type": "object"}},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """Stream a `step` event for each step, then a `task` event with the outcome, after which the stream ends."""
        task = queries.get_task(self.actor, id)
        try:
            last_event_id = int(request.headers.get("Last-Event-ID") or 0)
        except ValueError:
            raise Invalid.from_field_errors(
                {"Last-Event-ID": _("Send the id of the last event that you received.")}
            ) from None
        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        if task.job.finished or request.method == "HEAD" or not can_delegate_request(request):
            return HttpResponse(events.encode_events_after(task, last_event_id), headers=headers)
        from starlette.responses import StreamingResponse

        return delegate_request(
            request, StreamingResponse(events.stream_events(self.actor, task, last_event_id), headers=headers)
        )


urlpatterns = [
    path("underwriting/tasks", Tasks.as_view()),
    path("underwriting/tasks/<str:id>", TaskDetail.as_view()),
    path("underwriting/tasks/<str:id>/events", TaskEvents.as_view()),
]

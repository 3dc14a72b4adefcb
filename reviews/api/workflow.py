"""REST views for the queue and for conditions."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.struct_schema import describe_struct
from governance.api.views import PAGINATION_PARAMETERS
from governance.roles import Perm
from reviews import actions, queries
from reviews.api import requests
from reviews.api.decisions import CaseView
from reviews.models.queue import QUEUE_ORDERINGS
from reviews.resources import ConditionResource, QueueEntryResource, serialize_condition, serialize_queue_entry
from reviews.vocabulary import ASSIGNABLE_STATES


class Queue(CaseView):
    @extend_schema(
        parameters=[*PAGINATION_PARAMETERS, requests.QueueQuery],
        responses=describe_struct(QueueEntryResource, many=True),
    )
    def get(self, request: Request) -> Response:
        """List each policy's latest evaluation that awaits a decision or a countersignature."""
        filters = self.parse_filters(requests.QueueQuery)
        order, cases = QUEUE_ORDERINGS[filters.pop("order")], queries.list_cases(self.actor)
        if "state" not in filters:
            cases = cases.waiting()
        elif filters["state"] in ASSIGNABLE_STATES:
            cases = cases.live()
        entries = cases.filter(**filters).order_by(order, "pk")
        return self.paginate_rows(entries, lambda row: serialize_queue_entry(self.actor, row))


class Claim(CaseView):
    @extend_schema(request=None, responses=describe_struct(QueueEntryResource))
    def post(self, request: Request, id: str) -> Response:
        """Assign an unassigned case to the caller."""
        return Response(
            serialize_queue_entry(self.actor, actions.claim_case(actor=self.actor, policy=self.evaluation.policy))
        )


class Assignment(CaseView):
    @extend_schema(request=requests.AssignRequest, responses=describe_struct(QueueEntryResource))
    def post(self, request: Request, id: str) -> Response:
        """Assign the case, as a senior. Any assignee may unassign their own case with a null `assignee`."""
        entry = actions.assign_case(
            actor=self.actor, policy=self.evaluation.policy, **self.validate_input(requests.AssignRequest)
        )
        return Response(serialize_queue_entry(self.actor, entry))


class Conditions(CaseView):
    @extend_schema(
        operation_id="underwriting_conditions_list",
        parameters=[*PAGINATION_PARAMETERS, requests.ConditionQuery],
        responses=describe_struct(ConditionResource, many=True),
    )
    def get(self, request: Request) -> Response:
        """List conditions and information requests, by due date."""
        conditions = (
            queries.list_conditions(self.actor)
            .filter(**self.parse_filters(requests.ConditionQuery))
            .order_by("due_date", "pk")
        )
        return self.paginate_rows(conditions, lambda row: serialize_condition(self.actor, row))


class ConditionDetail(CaseView):
    perms = {"GET": Perm.READ_POLICIES, "PATCH": Perm.DECIDE}

    @extend_schema(responses=describe_struct(ConditionResource))
    def get(self, request: Request, id: str) -> Response:
        return Response(serialize_condition(self.actor, queries.get_condition(self.actor, id)))

    @extend_schema(request=requests.HandOverRequest, responses=describe_struct(ConditionResource))
    def patch(self, request: Request, id: str) -> Response:
        """Change the condition's owner or due date."""
        condition = queries.get_condition(self.actor, id)
        actions.reassign_condition(
            actor=self.actor, condition=condition, **self.validate_input(requests.HandOverRequest)
        )
        return Response(serialize_condition(self.actor, condition))


class ClearCondition(CaseView):
    @extend_schema(request=requests.ClearRequest, responses=describe_struct(ConditionResource))
    def post(self, request: Request, id: str) -> Response:
        """Record that the condition has been met, or the information received."""
        condition = queries.get_condition(self.actor, id)
        actions.clear_condition(actor=self.actor, condition=condition, **self.validate_input(requests.ClearRequest))
        return Response(serialize_condition(self.actor, condition))


class WithdrawCondition(CaseView):
    @extend_schema(request=requests.WithdrawRequest, responses=describe_struct(ConditionResource))
    def post(self, request: Request, id: str) -> Response:
        """Withdraw an information request, or a condition of an approval that has been replaced."""
        condition = queries.get_condition(self.actor, id)
        actions.withdraw_condition(
            actor=self.actor, condition=condition, **self.validate_input(requests.WithdrawRequest)
        )
        return Response(serialize_condition(self.actor, condition))

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from msgspec import UNSET, UnsetType
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import DeskError
from common.structs import Record
from governance.api.struct_schema import describe_struct
from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.roles import Perm
from reviews import actions, queries
from reviews.api import requests
from reviews.resources import (
    BindingResource,
    CountersignatureResource,
    ReviewResource,
    serialize_binding,
    serialize_countersignature,
    serialize_review,
)
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import get_evaluation


class CaseView(DeskView):
    perms = {"GET": Perm.READ_POLICIES, "POST": Perm.DECIDE}

    @property
    def evaluation(self) -> Evaluation:
        return get_evaluation(self.actor, self.kwargs["id"])

    def parse_filters(self, serializer_class: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        validated_data = self.validate_input(serializer_class, self.request.query_params)
        return {lookup: value for lookup, value in validated_data.items() if value is not None}


class LatestReview(CaseView):
    @extend_schema(responses=describe_struct(ReviewResource))
    def get(self, request: Request, id: str) -> Response:
        """Return the evaluation's latest review."""
        return Response(serialize_review(self.actor, queries.get_latest_review(self.actor, self.evaluation)))

    @extend_schema(request=requests.ReviewRequest, responses={201: describe_struct(ReviewResource)})
    def post(self, request: Request, id: str) -> Response:
        """Record a decision on the evaluation."""
        evaluation = self.evaluation
        proposal = requests.build_proposal(self.validate_input(requests.ReviewRequest))
        review = actions.submit_decision(actor=self.actor, evaluation=evaluation, proposal=proposal)
        return Response(serialize_review(self.actor, review), status=201, headers={"Location": request.path})


class Reconfirmation(CaseView):
    @extend_schema(request=requests.ReconfirmRequest, responses={201: describe_struct(ReviewResource)})
    def post(self, request: Request, id: str) -> Response:
        """Re-evaluate if necessary, and sign the last approval again unless a result has worsened or the contract has
        changed.
        """
        evaluation = self.evaluation
        refused_review = self.validate_input(requests.ReconfirmRequest).get("review")
        proposal = requests.build_proposal(refused_review) if refused_review else None
        review = actions.reconfirm_decision(actor=self.actor, evaluation=evaluation, proposal=proposal)
        return Response(serialize_review(self.actor, review), status=201)


class Countersign(CaseView):
    @extend_schema(request=requests.CommentRequest, responses={201: describe_struct(CountersignatureResource)})
    def post(self, request: Request, id: str) -> Response:
        """Countersign the approval. The caller must be a senior other than the signer."""
        signature = actions.countersign_approval(
            actor=self.actor, evaluation=self.evaluation, **self.validate_input(requests.CommentRequest)
        )
        return Response(serialize_countersignature(self.actor, signature), status=201)


class Bind(CaseView):
    @extend_schema(responses=describe_struct(BindingResource))
    def get(self, request: Request, id: str) -> Response:
        """Return the binding with its current delivery status."""
        return Response(serialize_binding(self.actor, queries.get_binding(self.actor, self.evaluation)))

    @extend_schema(request=None, responses={201: describe_struct(BindingResource)})
    def post(self, request: Request, id: str) -> Response:
        """Bind the policy on the approved terms. An error response lists its `reasons`."""
        evaluation = self.evaluation
        actions.bind_policy(actor=self.actor, evaluation=evaluation)
        binding = queries.get_binding(self.actor, evaluation)
        return Response(serialize_binding(self.actor, binding), status=201, headers={"Location": request.path})


class Resend(CaseView):
    @extend_schema(request=None, responses={202: describe_struct(BindingResource)})
    def post(self, request: Request, id: str) -> Response:
        """Send the webhook again, with the same id."""
        binding = queries.get_binding(self.actor, self.evaluation)
        actions.resend_binding(actor=self.actor, binding=binding)
        return Response(serialize_binding(self.actor, binding), status=202)


class Bindings(CaseView):
    @extend_schema(
        parameters=[*PAGINATION_PARAMETERS, requests.PolicyQuery], responses=describe_struct(BindingResource, many=True)
    )
    def get(self, request: Request) -> Response:
        """List bindings, newest first."""
        bindings = queries.list_bindings(self.actor).filter(**self.parse_filters(requests.PolicyQuery))
        return self.paginate_rows(bindings, lambda binding: serialize_binding(self.actor, binding))


class Reviews(CaseView):
    @extend_schema(
        parameters=[*PAGINATION_PARAMETERS, requests.ReviewQuery], responses=describe_struct(ReviewResource, many=True)
    )
    def get(self, request: Request) -> Response:
        """List reviews, newest first."""
        reviews = queries.list_reviews(self.actor).filter(**self.parse_filters(requests.ReviewQuery))
        return self.paginate_rows(reviews, lambda row: serialize_review(self.actor, row))


class BulkSignature(Record, frozen=True):
    """The result for one case: `reviewId` if it was approved, otherwise `errorCode` and `message`."""

    evaluation_id: UUID
    review_id: UUID | UnsetType = UNSET
    error_code: str | UnsetType = UNSET
    message: str | UnsetType = UNSET


class BulkApproval(CaseView):
    @extend_schema(request=requests.BulkRequest, responses=describe_struct(BulkSignature, many=True))
    def post(self, request: Request) -> Response:
        """Approve the clean cases among `evaluationIds`, and return an error for each other case."""
        validated_data = self.validate_input(requests.BulkRequest)
        evaluations = [get_evaluation(self.actor, evaluation_id) for evaluation_id in validated_data["evaluation_ids"]]
        results = []
        for evaluation, result in actions.sign_clean_cases(
            actor=self.actor, evaluations=evaluations, comment=validated_data["comment"]
        ):
            if isinstance(result, DeskError):
                results.append(BulkSignature(evaluation.pk, error_code=result.code, message=result.message))
            else:
                results.append(BulkSignature(evaluation.pk, review_id=result.pk))
        return Response(results)

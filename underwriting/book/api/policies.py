from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.downloads import build_file_response
from governance.roles import Perm
from underwriting.book import actions, queries
from underwriting.book.api import serializers
from underwriting.book.api.serializers import PolicyDocumentSerializer
from underwriting.book.documents.serialization import (
    build_policy_document,
    build_policy_documents,
    mask_change,
    mask_for_actor,
)
from underwriting.book.models import Policy


class PolicyList(DeskView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(
        operation_id="policies_list",
        parameters=[serializers.PolicyFilterSerializer, *PAGINATION_PARAMETERS],
        responses=PolicyDocumentSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """List policy documents in order of policy number, without their locations and losses."""
        filters = self.validate_input(serializers.PolicyFilterSerializer, request.query_params)
        queryset = (
            queries.list_policies(self.actor).filter(**filters).select_related("renewal_of").order_by("policy_no")
        )
        response = self.paginate_rows(queryset, lambda policy: policy)
        response.data = mask_for_actor(self.actor, build_policy_documents(response.data))
        return response


class PolicyView(DeskView):
    @property
    def policy(self) -> Policy:
        return queries.get_policy(self.actor, self.kwargs["policyNo"])


class PolicyDetail(PolicyView):
    perms = {"GET": Perm.READ_POLICIES, "PUT": Perm.WRITE_POLICIES, "PATCH": Perm.WRITE_POLICIES}

    @extend_schema(responses=PolicyDocumentSerializer)
    def get(self, request: Request, **path: Any) -> Response:
        return Response(mask_for_actor(self.actor, build_policy_document(self.policy)))

    @extend_schema(request=PolicyDocumentSerializer, responses=PolicyDocumentSerializer)
    def put(self, request: Request, **path: Any) -> Response:
        """Create the policy, or replace its five parts."""
        return self._save_document(request.data, merge=False)

    @extend_schema(request=PolicyDocumentSerializer, responses=PolicyDocumentSerializer)
    def patch(self, request: Request, **path: Any) -> Response:
        """Update the fields in the request. Null makes a field unknown."""
        policy, document = self.policy, request.data
        if isinstance(document, dict) and isinstance(part := document.get("policy", {}), dict):
            identity = {"policyNo": policy.policy_no, "productCode": policy.product_code}
            document = document | {"policy": identity | part}
        return self._save_document(document, merge=True)

    def _save_document(self, document: Any, *, merge: bool) -> Response:
        ignored: set[str] = set()
        policy = actions.save_policy(
            actor=self.actor, document=document, merge=merge, policy_no=self.kwargs["policyNo"], ignored=ignored
        )
        return Response({**build_policy_document(policy), **({"ignored": sorted(ignored)} if ignored else {})})


class Changes(PolicyView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(parameters=PAGINATION_PARAMETERS, responses=serializers.FactChangeSerializer(many=True))
    def get(self, request: Request, **path: Any) -> Response:
        """List the changes to the policy's facts and who made them, newest first."""
        changes = self.policy.changes.select_related("actor").order_by("-pk")
        return self.paginate_rows(
            changes, lambda change: mask_change(self.actor, serializers.FactChangeSerializer(change).data)
        )


class Renewals(PolicyView):
    perms = {"POST": Perm.WRITE_POLICIES}

    @extend_schema(request=serializers.RenewalRequestSerializer, responses={201: PolicyDocumentSerializer})
    def post(self, request: Request, **path: Any) -> Response:
        """Copy the policy for its next period."""
        renewal = actions.renew_policy(
            actor=self.actor, policy=self.policy, **self.validate_input(serializers.RenewalRequestSerializer)
        )
        return Response(build_policy_document(renewal), status=201)


class RenewalChanges(PolicyView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(responses=serializers.DifferenceSerializer(many=True))
    def get(self, request: Request, **path: Any) -> Response:
        """List the differences between a renewal and its expiring policy."""
        return Response(queries.list_renewal_changes(self.actor, self.policy))


class Gaps(PolicyView):
    perms = {"GET": Perm.READ_POLICIES}

    @extend_schema(parameters=PAGINATION_PARAMETERS, responses=serializers.GapSerializer(many=True))
    def get(self, request: Request, **path: Any) -> Response:
        gaps = self.policy.gaps.select_related("accepted_by").order_by("pk")
        return self.paginate_rows(gaps, lambda gap: serializers.GapSerializer(gap).data)


class GapAcceptance(PolicyView):
    perms = {"POST": Perm.SUPERVISE}

    @extend_schema(request=serializers.GapAcceptanceSerializer, responses=serializers.GapSerializer)
    def post(self, request: Request, id: int, **path: Any) -> Response:
        gap = get_object_or_404(self.policy.gaps, pk=id)
        accepted_gap = actions.accept_gap(
            actor=self.actor, gap=gap, **self.validate_input(serializers.GapAcceptanceSerializer)
        )
        return Response(serializers.GapSerializer(accepted_gap).data)


class Attachments(PolicyView):
    perms = {"GET": Perm.READ_POLICIES, "POST": Perm.WRITE_POLICIES}
    parser_classes = [MultiPartParser]

    @extend_schema(
        operation_id="policies_attachments_list",
        parameters=PAGINATION_PARAMETERS,
        responses=serializers.AttachmentSerializer(many=True),
    )
    def get(self, request: Request, **path: Any) -> Response:
        attachments = self.policy.attachments.defer("content").select_related("added_by").order_by("pk")
        return self.paginate_rows(attachments, lambda attachment: serializers.AttachmentSerializer(attachment).data)

    @extend_schema(request=serializers.AttachmentUploadSerializer, responses={201: serializers.AttachmentSerializer})
    def post(self, request: Request, **path: Any) -> Response:
        attachment = actions.attach_file(
            actor=self.actor, policy=self.policy, **self.validate_input(serializers.AttachmentUploadSerializer)
        )
        return Response(serializers.AttachmentSerializer(attachment).data, status=201)


class AttachmentFile(PolicyView):
    perms = {"GET": Perm.SEE_CONTACTS}  # A file cannot be masked.

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: int, **path: Any) -> FileResponse:
        attachment = get_object_or_404(self.policy.attachments, pk=id)
        return build_file_response(attachment.file_name, attachment.content)

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.serializers import CamelSerializer
from governance.api.views import DeskView
from governance.roles import Perm
from underwriting.book import actions, queries
from underwriting.book.models.records import MAX_REASON_LENGTH


class CancellationSerializer(CamelSerializer):
    policy_no = serializers.CharField(source="policy.policy_no", read_only=True)
    effective_date = serializers.DateField(help_text="The first day without cover.")
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)
    return_premium = serializers.DecimalField(
        None, None, read_only=True, allow_null=True, help_text="Pro rata. Null if the premium or period is unknown."
    )
    currency = serializers.CharField(read_only=True)
    cancelled_by = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class PolicyCancellation(DeskView):
    perms = {"GET": Perm.READ_POLICIES, "POST": Perm.WRITE_POLICIES}
    serializer_class = CancellationSerializer

    @extend_schema(responses=CancellationSerializer)
    def get(self, request: Request, policyNo: str) -> Response:
        """Return the policy's cancellation."""
        return Response(CancellationSerializer(queries.get_cancellation(self.actor, policyNo)).data)

    @extend_schema(responses={201: CancellationSerializer})
    def post(self, request: Request, policyNo: str) -> Response:
        """Cancels a bound policy, within the caller's authority. It cannot be undone.

        A backdated `effectiveDate`, or one on or before a recorded loss, needs a senior.
        """
        policy = queries.get_policy(self.actor, policyNo)
        cancellation = actions.cancel_policy(
            actor=self.actor, policy=policy, **self.validate_input(CancellationSerializer)
        )
        return Response(CancellationSerializer(cancellation).data, status=201, headers={"Location": request.path})

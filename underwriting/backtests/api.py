from typing import cast

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.struct_schema import describe_struct
from governance.api.views import PAGINATION_PARAMETERS, DeskView
from governance.roles import Perm
from underwriting.backtests import actions, csv_export, queries, resources
from underwriting.backtests.filters import RowCriteria, RowFilter
from underwriting.evaluations.models import Backtest
from underwriting.rules.api.urls import VERSIONS
from underwriting.rules.queries import get_version


class Backtests(DeskView):
    perms = {"GET": Perm.READ_LIBRARY, "POST": Perm.CURATE}

    @extend_schema(
        operation_id="list_backtests",
        parameters=PAGINATION_PARAMETERS,
        responses=describe_struct(resources.BacktestResource, many=True),
    )
    def get(self, request: Request, productCode: str, version: int) -> Response:
        """List the back-tests of this version's current content, newest first."""
        ruleset = get_version(productCode, version)
        return self.paginate_rows(
            queries.list_backtests(self.actor).filter(sha256=ruleset.sha256), resources.serialize_backtest
        )

    @extend_schema(
        request=None,
        responses={201: describe_struct(resources.BacktestResource), 202: describe_struct(resources.BacktestResource)},
    )
    def post(self, request: Request, productCode: str, version: int) -> Response:
        """Compare this version with the published one. For a large book the status is 202: poll `Location`."""
        backtest = actions.start_backtest(actor=self.actor, ruleset=get_version(productCode, version))
        status = 201 if backtest.finished_at else 202
        return Response(
            resources.serialize_backtest(backtest),
            status,
            headers={"Location": request.build_absolute_uri(f"backtests/{backtest.pk}")},
        )


class BacktestView(DeskView):
    perms = {"GET": Perm.READ_LIBRARY}

    def get_backtest(self) -> Backtest:
        ruleset = get_version(self.kwargs["productCode"], self.kwargs["version"])
        return queries.get_backtest(self.actor, product_code=ruleset.key, pk=self.kwargs["id"])

    def parse_criteria(self) -> RowCriteria:
        return cast(RowCriteria, self.validate_input(RowFilter, self.request.query_params))


class BacktestDetail(BacktestView):
    @extend_schema(responses=describe_struct(resources.BacktestResource))
    def get(self, request: Request, **address: object) -> Response:
        return Response(resources.serialize_backtest(self.get_backtest()))


class Policies(BacktestView):
    @extend_schema(
        parameters=[RowFilter, *PAGINATION_PARAMETERS],
        responses=describe_struct(resources.BacktestRowResource, many=True),
    )
    def get(self, request: Request, **address: object) -> Response:
        """List each policy's result."""
        backtest = self.get_backtest()
        return self.paginate_rows(
            queries.list_rows(self.actor, backtest, self.parse_criteria()),
            resources.build_row_serializer(self.actor, backtest),
        )


class Export(BacktestView):
    @extend_schema(parameters=[RowFilter], responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, **address: object) -> StreamingHttpResponse:
        """Download each policy's result as CSV."""
        return csv_export.export_rows(self.actor, self.get_backtest(), self.parse_criteria())


BACKTESTS_PATH = f"{VERSIONS}/<int:version>/backtests"

urlpatterns = [
    path(BACKTESTS_PATH, Backtests.as_view()),
    path(f"{BACKTESTS_PATH}/<int:id>", BacktestDetail.as_view()),
    path(f"{BACKTESTS_PATH}/<int:id>/policies", Policies.as_view()),
    path(f"{BACKTESTS_PATH}/<int:id>/export", Export.as_view()),
]

from datetime import date

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from reviews import documents, queries
from reviews.api import requests
from reviews.api.decisions import CaseView

_DOCUMENT_RESPONSES = {(200, "text/markdown"): OpenApiTypes.STR, (200, "text/html"): OpenApiTypes.STR}
_CSV_RESPONSES = {(200, "text/csv"): OpenApiTypes.STR}


class Report(CaseView):
    @extend_schema(parameters=[requests.PageQuery], responses=_DOCUMENT_RESPONSES)
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """Download the report, which has the full content of the case page."""
        return documents.render_report(self.actor, self.evaluation, **self.parse_filters(requests.PageQuery))


class Letter(CaseView):
    @extend_schema(
        parameters=[requests.PageQuery, OpenApiParameter("kind", str, "path", enum=list(documents.LETTERS))],
        responses=_DOCUMENT_RESPONSES,
    )
    def get(self, request: Request, id: str, kind: str) -> HttpResponseBase:
        """Download a letter to the broker."""
        return documents.render_letter(self.actor, self.evaluation, kind, **self.parse_filters(requests.PageQuery))


class Export(CaseView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """Download the full case file. For an auditor, it includes the audit trail and the seals."""
        return documents.export_case(self.actor, self.evaluation)


class Bordereau(CaseView):
    @extend_schema(parameters=[requests.BordereauQuery], responses=_CSV_RESPONSES)
    def get(self, request: Request) -> HttpResponseBase:
        """Download the bordereau of the risks bound in `month`."""
        query = self.parse_filters(requests.BordereauQuery)
        return documents.export_bordereau(
            self.actor, date.fromisoformat(f"{query['month']}-01"), language=query["language"]
        )


class ReviewsCsv(CaseView):
    @extend_schema(parameters=[requests.ReviewQuery, requests.LanguageQuery], responses=_CSV_RESPONSES)
    def get(self, request: Request) -> HttpResponseBase:
        """Download reviews as CSV, with personal details masked."""
        reviews = queries.list_reviews(self.actor).filter(**self.parse_filters(requests.ReviewQuery))
        return documents.export_reviews_csv(self.actor, reviews, **self.parse_filters(requests.LanguageQuery))

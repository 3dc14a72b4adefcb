from typing import NotRequired, TypedDict

from django.conf import settings
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import Invalid
from governance.api.views import DeskView
from governance.roles import Perm
from knowledge import metrics, regression_check
from knowledge.api import serializers
from knowledge.models import GoldenQuestion
from knowledge.search import get_team_scope, search_passages


class Search(DeskView):
    perms = {"POST": Perm.SEARCH}

    @extend_schema(request=serializers.KnowledgeSearch, responses=serializers.KnowledgeHit(many=True))
    def post(self, request: Request) -> Response:
        """Return the published passages that best match the query, by combined lexical and vector search."""
        parameters = self.validate_input(serializers.KnowledgeSearch)
        return Response([hit.as_json() for hit in search_passages(actor=self.actor, **parameters)])


class CaseInput(TypedDict):
    query: str
    expected_document_ids: list[str]
    name: NotRequired[str]
    product_code: NotRequired[str | None]
    document_type: NotRequired[str | None]


def _build_case(case_input: CaseInput) -> metrics.Case:
    gains = dict.fromkeys(case_input["expected_document_ids"], 1)
    name = case_input.get("name", case_input["query"])
    return metrics.Case(
        name, case_input["query"], gains, case_input.get("product_code"), case_input.get("document_type")
    )


class Evaluations(DeskView):
    perms = {"POST": Perm.SEARCH}

    @extend_schema(request=serializers.RetrievalTest, responses=serializers.RetrievalReport)
    def post(self, request: Request) -> Response:
        """Score search against queries whose expected documents are known. Nothing is stored."""
        parameters = self.validate_input(serializers.RetrievalTest)
        uses_golden_questions = "cases" not in parameters
        cases = (
            regression_check.build_golden_cases(GoldenQuestion.objects.all())
            if uses_golden_questions
            else list(map(_build_case, parameters["cases"]))
        )
        if not cases:
            raise Invalid.from_field_errors({"cases": _("Send some cases, or add golden questions in admin.")})
        report = metrics.score_cases(
            cases, top_k=parameters["top_k"], teams=get_team_scope(self.actor), relevant_only=uses_golden_questions
        )
        passed = report.meets_thresholds(
            parameters.get("minimum_recall_at_k", settings.GOLDEN_MIN_RECALL),
            parameters.get("minimum_mean_reciprocal_rank", settings.GOLDEN_MIN_MRR),
        )
        return Response({**report.as_json(), "passed": passed, "cases": [case.as_json() for case in report.cases]})

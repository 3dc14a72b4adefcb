"""The lists of decisions and of bindings, with their exports."""

from typing import Any, ClassVar

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor
from governance.roles import Perm
from reviews import actions
from reviews.models import Binding, Review
from reviews.vocabulary import DeliveryStatus
from underwriting.evaluations.models import Evaluation
from workbench.admin import downloads
from workbench.admin.base import CaseAdmin, build_insured_column, run_post_action
from workbench.templatetags import desk

# Include pending deliveries with an error, because the retries take most of a day to end in failure.
UNDELIVERED = Q(delivery__status__in=[DeliveryStatus.PENDING, DeliveryStatus.FAILED]) & ~Q(delivery__error="")


@admin.register(Review)
class ReviewAdmin(CaseAdmin):
    list_filter = ["outcome", "relationship", "reviewed_at"]
    list_select_related = ["policy", "reviewer"]
    search_fields = ["policy__policy_no", "policy__insured_name", "reviewer__username"]
    ordering = ["-reviewed_at"]
    list_before_template = "workbench/lists/reviews.html"
    list_pages: ClassVar = {"export": (Perm.READ_POLICIES, downloads.export_reviews)}

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [
            "policy",
            build_insured_column(request),
            "outcome_badge",
            "decision",
            "relationship",
            "reviewer",
            "reviewed_at",
        ]

    @admin.display(description=_("outcome"), ordering="outcome")
    def outcome_badge(self, review: Review) -> str:
        return desk.badge(review.outcome)


def handle_resend(model_admin: DeskAdmin, request: HttpRequest, binding: Binding) -> HttpResponse:
    def execute_action() -> None:
        actions.resend_binding(actor=get_request_actor(request), binding=binding)
        messages.success(request, gettext("It will be sent again, under the same id."))

    return run_post_action(request, build_admin_url(binding), execute_action)


class DeliveryFilter(admin.SimpleListFilter):
    title = _("delivery")
    parameter_name = "delivery"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("undelivered", _("Failed, or being tried again")), *DeliveryStatus.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Binding]) -> QuerySet[Binding]:
        if self.value() in DeliveryStatus.values:
            return queryset.filter(delivery__status=self.value())
        return queryset.filter(UNDELIVERED) if self.value() else queryset


@admin.register(Binding)
class BindingAdmin(CaseAdmin):
    list_filter = [DeliveryFilter, "bound_at"]
    list_select_related = ["policy", "bound_by", "delivery"]
    search_fields = ["policy__policy_no", "policy__insured_name"]
    ordering = ["-bound_at"]
    list_before_template = "workbench/lists/bindings.html"
    list_pages: ClassVar = {"bordereau": (Perm.READ_POLICIES, downloads.export_bordereau)}
    row_pages: ClassVar = {"resend": (Perm.DECIDE, handle_resend)}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Binding]:
        return super().get_queryset(request).defer("recheck")

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["policy", build_insured_column(request), "premium", "bound_by", "bound_at", "delivery_badge"]

    @admin.display(description=_("premium"))
    def premium(self, binding: Binding) -> str:
        terms = binding.record.terms
        return desk.money(terms.premium, terms.currency)

    @admin.display(description=_("delivery"), ordering="delivery__status")
    def delivery_badge(self, binding: Binding) -> str:
        return desk.badge(binding.delivery.status)

    def get_evaluation(self, row: Binding) -> Evaluation:
        return row.review.evaluation

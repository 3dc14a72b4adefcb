"""The evaluation features of the policy pages: a link, the latest case, a bulk action and the product codes."""

from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from governance import jobs
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor
from governance.models import Status
from reviews.models import QueueEntry
from reviews.queries import find_approved
from underwriting.book.models import Policy
from underwriting.evaluations.llm import is_model_enabled
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.tasks.actions import enqueue_queryset_evaluation
from underwriting.evaluations.tasks.bulk import evaluate_in_bulk, exclude_approved
from underwriting.rules.models import RuleSet

# Maximum number of policies to evaluate within the request. A larger selection runs as a job, as does any selection of
# several policies when an LLM is in use and a worker is running.
MAX_SYNCHRONOUS_EVALUATIONS = 25


def build_evaluate_url(policy: Policy) -> str:
    return f"{build_admin_url(Evaluation, 'evaluate')}?{urlencode({'policy': policy.policy_no})}"


def render_latest_case(policy: Policy) -> SafeString | None:
    entry = QueueEntry.objects.filter(policy=policy).first()
    if entry is None:
        return None
    current_evaluations = policy.evaluations.filter(pk=entry.evaluation_id, policy_revision=policy.revision)
    is_edited = not policy.is_frozen and not current_evaluations.exists()
    return render_to_string(
        "workbench/evaluate/panel.html",
        {"entry": entry, "edited": is_edited, "approved": bool(find_approved([policy.pk]))},
    )


@admin.action(description=_("Evaluate the selected policies"))
def evaluate_selected(model_admin: DeskAdmin, request: HttpRequest, policies: QuerySet[Policy]) -> HttpResponse:
    actor, queue_url = get_request_actor(request), build_admin_url(QueueEntry, "changelist")
    policies, notice = exclude_approved(policies)
    if notice:
        messages.warning(request, notice)
    policy_numbers = list(policies.values_list("policy_no", flat=True)[: MAX_SYNCHRONOUS_EVALUATIONS + 1])
    if len(policy_numbers) > (1 if is_model_enabled() and jobs.count_live_workers() else MAX_SYNCHRONOUS_EVALUATIONS):
        return HttpResponseRedirect(
            build_admin_url(enqueue_queryset_evaluation(actor=actor, policies=policies, link=queue_url))
        )
    evaluations = []
    for result in evaluate_in_bulk(actor=actor, policy_numbers=policy_numbers):
        if isinstance(result, str):
            messages.error(request, result)
        else:
            evaluations.append(result)
    if evaluations:
        message = ngettext("%(count)d policy is evaluated.", "%(count)d policies are evaluated.", len(evaluations))
        messages.success(request, message % {"count": len(evaluations)})
    return HttpResponseRedirect(build_admin_url(evaluations[0]) if len(evaluations) == 1 else queue_url)


def list_product_codes() -> list[str]:
    """Return the codes of the products that have published rules."""
    return list(RuleSet.objects.filter(status=Status.PUBLISHED).values_list("key", flat=True))

"""The home page: the user's pending work, the setup checklist and the dashboard."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from governance.admin.base import get_request_actor
from governance.models import Status, User
from governance.roles import Perm, Role
from knowledge.models import DocumentVersion
from prompts.models import PromptVersion
from reviews import queries, scenarios
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation
from underwriting.rules.models import RuleSet
from workbench import dashboard
from workbench.admin.queue import count_cases_by_tab, list_open_cases
from workbench.admin.records import UNDELIVERED

MAX_DISPLAYED_ROWS = 5


class SetupStep(NamedTuple):
    title: str
    advice: str
    done: bool
    links: list[tuple[str, str]]  # Empty if the user lacks the step's permission.
    role_hint: str


def build_home_context(request: HttpRequest, context: dict[str, object]) -> dict[str, object]:
    actor = get_request_actor(request)
    steps = _list_setup_steps(actor)
    context |= {"title": _("Home"), "steps": [] if steps[-1].done else steps}
    if actor.can(Perm.CURATE):
        context["drafts"] = [
            (draft, model._meta.verbose_name)
            for model in (RuleSet, DocumentVersion, PromptVersion)
            for draft in _get_visible_objects(actor, model)
            .filter(status=Status.DRAFT)
            .only("key", "version")[:MAX_DISPLAYED_ROWS]
        ]
    if actor.can(Perm.READ_POLICIES) and steps[-1].done:
        context |= _build_work_context(actor) | {
            "scenarios": scenarios.list_loaded_scenarios(actor),
            "figures": dashboard.build_dashboard(actor),
        }
    return context


def _get_visible_objects(actor: User, model: Any) -> Any:
    return model.objects.visible_to(actor) if hasattr(model, "team_path") else model.objects.all()


def _build_work_context(actor: User) -> dict[str, object]:
    cases = list_open_cases(actor)
    overdue = queries.list_conditions(actor).overdue()
    own_cases = cases.filter(assignee=actor).order_by("due_date", "opened_at")
    return {
        "counts": count_cases_by_tab(actor, cases),
        "mine": own_cases[:MAX_DISPLAYED_ROWS],
        "overdue_conditions": overdue.order_by("due_date")[:MAX_DISPLAYED_ROWS],
        "overdue_cases": cases.overdue().order_by("opened_at")[:MAX_DISPLAYED_ROWS],
        "failed_deliveries": queries.list_bindings(actor).filter(UNDELIVERED).count(),
    }


def _list_setup_steps(actor: User) -> list[SetupStep]:
    def build_links(perm: Perm, *targets: tuple[str, str]) -> list[tuple[str, str]]:
        return [(label, reverse(f"admin:{name}")) for label, name in targets] if actor.can(perm) else []

    signers = User.objects.filter(is_active=True, authority_limit__gt=0, roles__overlap=[Role.UNDERWRITER, Role.SENIOR])
    return [
        SetupStep(
            _("Add the people"),
            _("An underwriter needs a team and an authority limit. One curator drafts, and a second one publishes."),
            signers.exists(),
            build_links(Perm.MANAGE_USERS, (_("Add a user"), "governance_user_add")),
            _("An administrator does this."),
        ),
        SetupStep(
            _("Publish a guideline"),
            _("Starter rules are in place, but they approve nothing without a guideline to cite."),
            DocumentVersion.objects.filter(status=Status.PUBLISHED).exists(),
            build_links(Perm.CURATE, (_("Upload a guideline"), "knowledge_documentversion_add")),
            _("A curator does this."),
        ),
        SetupStep(
            _("Add or import a policy"),
            _("Enter the submission, then upload the broker's schedule and loss run to it."),
            Policy.objects.exists(),
            build_links(
                Perm.WRITE_POLICIES,
                (_("Add a policy"), "book_policy_add"),
                (_("Import a file"), "book_importbatch_add"),
            ),
            _("An underwriter does this."),
        ),
        SetupStep(
            _("Evaluate it"),
            _("The recommendation comes with its reasons and its evidence, and waits in the queue for your decision."),
            Evaluation.objects.exists(),
            build_links(Perm.EVALUATE, (_("Evaluate a policy"), "evaluations_evaluation_evaluate")),
            _("An underwriter does this."),
        ),
    ]

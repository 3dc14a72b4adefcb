"""The list of prompt trials, and their reports."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance import jobs
from governance.admin.base import DeskAdmin, get_request_actor
from governance.roles import Perm
from underwriting.evaluations.models import PromptTrial
from underwriting.prompt_trials import queries


@admin.register(PromptTrial)
class PromptTrialAdmin(DeskAdmin):
    view_perm = Perm.READ_PROMPTS
    list_display = ["candidate", "baseline", "model", "acceptance_counts", "created_by", "created_at"]
    list_select_related = ["candidate", "baseline", "created_by"]

    @admin.display(description=_("accepted: active, candidate"))
    def acceptance_counts(self, trial: PromptTrial) -> str:
        return ", ".join(f"{totals.accepted}/{len(trial.results)}" for totals in queries.compute_trial_totals(trial))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        trial = self.get_object_or_404(request, object_id)
        return self.render_page(
            request,
            "underwriting/prompt_trials/trial.html",
            gettext("Trial of %(prompt)s") % {"prompt": trial.candidate},
            original=trial,
            trial=trial,
            totals=queries.compute_trial_totals(trial),
            cases=queries.list_trial_cases(get_request_actor(request), trial),
            stalled=trial.job and jobs.is_stalled(trial.job),
        )

"""The preview and trial buttons of the prompt pages."""

import msgspec
from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminTextInputWidget

from common.errors import DeskError
from common.jsonio import dumps
from governance.admin.base import build_admin_url, get_request_actor, record_refusal
from governance.admin.editing import SAVE_FIRST
from governance.roles import Perm
from prompts.admin import PromptAdmin
from prompts.catalog import ANALYSIS
from prompts.models import PromptVersion
from underwriting.evaluations.models import PromptTrial
from underwriting.evaluations.steps import MAX_QUESTION_LENGTH
from underwriting.prompt_trials import actions, queries


class PreviewForm(forms.Form):
    policy_no = forms.CharField(label=_("Policy number"), max_length=64, widget=UnfoldAdminTextInputWidget)
    question = forms.CharField(
        label=_("Question"), max_length=MAX_QUESTION_LENGTH, required=False, widget=UnfoldAdminTextInputWidget
    )


class TrialForm(forms.Form):
    cases = forms.IntegerField(
        label=_("Number of cases"),
        initial=10,
        min_value=1,
        max_value=actions.MAX_TRIAL_CASES,
        widget=UnfoldAdminIntegerFieldWidget,
    )


def render_latest_trial_panel(request: HttpRequest, prompt: PromptVersion) -> str:
    if prompt.key != ANALYSIS:
        return ""
    trial = PromptTrial.objects.filter(candidate=prompt, candidate_body=prompt.body).first()
    context = {"trial": trial, "totals": trial and queries.compute_trial_totals(trial)}
    return render_to_string("underwriting/prompt_trials/totals.html", context)


class PromptWithTrialsAdmin(PromptAdmin):
    """Adds the preview and trial actions here, because the prompts app cannot import policies or evaluations."""

    actions_detail = ["preview", "try_out", *PromptAdmin.actions_detail]
    publish_panels = [render_latest_trial_panel]

    def has_preview_permission(self, request: HttpRequest, object_id: str) -> bool:
        return bool(self.get_object_or_404(request, object_id).key == ANALYSIS)

    def has_try_permission(self, request: HttpRequest, object_id: str) -> bool:
        prompt = self.get_object_or_404(request, object_id)
        return self.can(request, Perm.CURATE) and prompt.key == ANALYSIS and not prompt.is_active

    @action(description=_("Preview"), permissions=["preview"], icon="visibility", attrs=SAVE_FIRST)
    def preview(self, request: HttpRequest, object_id: str) -> HttpResponse:
        prompt = self.get_object_or_404(request, object_id)
        form, panels = PreviewForm(request.POST or None), []
        if form.is_valid():
            try:
                instructions, data = queries.preview_prompt(get_request_actor(request), prompt, **form.cleaned_data)
                context = {"instructions": instructions, "data": data and msgspec.json.format(dumps(data)).decode()}
                panels.append(render_to_string("underwriting/prompt_trials/preview.html", context))
            except DeskError as error:
                form.add_error(None, record_refusal(request, error))
        return self.render_page(
            request,
            "governance/action.html",
            gettext("Preview %(version)s") % {"version": prompt},
            form=form,
            back=build_admin_url(prompt),
            intro=gettext("Shows what a model would be sent for a policy. No model is called, and nothing is stored."),
            submit=gettext("Preview"),
            panels=panels,
        )

    @action(description=_("Trial"), permissions=["try"], icon="science", attrs=SAVE_FIRST)
    def try_out(self, request: HttpRequest, object_id: str) -> HttpResponse:
        prompt = self.get_object_or_404(request, object_id)
        return self.handle_action_form(
            request,
            gettext("Try %(version)s on stored cases") % {"version": prompt},
            lambda data: build_admin_url(
                actions.start_trial(actor=get_request_actor(request), candidate=prompt, **data)
            ),
            back=build_admin_url(prompt),
            form=TrialForm,
            intro=gettext("The model is asked about each case twice: with this version, and with the active one."),
            submit=gettext("Start the trial"),
        )

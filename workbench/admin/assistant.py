"""The assistant's form on the case page."""

from django import forms
from django.http import HttpRequest, HttpResponse

from common.errors import Invalid
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor
from underwriting.assistant import actions as assistant
from underwriting.evaluations.models import Evaluation
from workbench.admin.base import run_post_action


class MessageForm(forms.Form):
    content = forms.CharField(required=False)
    confirm = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)


def handle_assistant_message(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    """Send a question to the assistant, or confirm the referral that it proposed."""
    actor, form = get_request_actor(request), MessageForm(request.POST)

    def execute_action() -> None:
        if not form.is_valid():
            raise Invalid.from_field_errors({name: list(errors) for name, errors in form.errors.items()})
        session = assistant.get_or_create_case_session(actor=actor, evaluation=evaluation)
        if message_id := form.cleaned_data["confirm"]:
            assistant.confirm_referral(actor=actor, session=session, message_id=message_id)
        else:
            content = form.cleaned_data["content"]
            assistant.send_message(actor=actor, session=session, content=content, evaluation_id=evaluation.pk)

    return run_post_action(request, f"{build_admin_url(evaluation)}#assistant", execute_action)

"""The pages that replay an evaluation, with today's sources or from its stored inputs."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from common.errors import DeskError
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, redirect_with_error
from underwriting.evaluations import actions, reproduction
from underwriting.evaluations.models import Evaluation
from workbench.admin.base import run_post_action


def handle_replay(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    return run_post_action(
        request,
        build_admin_url(evaluation),
        lambda: build_admin_url(actions.replay_evaluation(actor=get_request_actor(request), evaluation=evaluation)),
    )


def show_reproduction(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    try:
        result = reproduction.reproduce_evaluation(evaluation)
    except DeskError as error:
        return redirect_with_error(request, error, build_admin_url(evaluation))
    title = _("Frozen replay of %(number)s") % {"number": evaluation.policy}
    return model_admin.render_page(request, "workbench/case/frozen.html", title, evaluation=evaluation, result=result)

"""The back-test button and panel of the rule set pages."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from governance.admin.base import build_admin_url, get_request_actor
from governance.admin.editing import SAVE_FIRST
from underwriting.backtests import actions, queries
from underwriting.backtests.admin.report import get_report_context
from underwriting.evaluations.models import Backtest
from underwriting.rules.admin import RuleSetAdmin
from underwriting.rules.models import RuleSet


def render_publish_panel(request: HttpRequest, ruleset: RuleSet) -> str:
    """Render the latest back-test with the content hash of `ruleset`, preferring a finished one."""
    runs = queries.list_backtests(get_request_actor(request)).filter(sha256=ruleset.sha256)
    backtest = runs.exclude(finished_at=None).first() or runs.first()
    context = (
        get_report_context(backtest)
        if backtest
        else {"hidden": Backtest.objects.filter(sha256=ruleset.sha256).exists()}
    )
    return render_to_string("underwriting/backtests/panel.html", context | {"ruleset": ruleset, "path": request.path})


class BacktestingRuleSetAdmin(RuleSetAdmin):
    """The rule set admin with the back-test button and panel, which the lower `rules` layer cannot import."""

    actions_detail = ["backtest", *RuleSetAdmin.actions_detail]
    publish_panels = [*RuleSetAdmin.publish_panels, render_publish_panel]

    @action(description=_("Back-test"), permissions=["curate"], icon="science", attrs=SAVE_FIRST)
    def backtest(self, request: HttpRequest, object_id: str) -> HttpResponse:
        ruleset = self.get_object_or_404(request, object_id)
        return self.handle_action_form(
            request,
            gettext("Back-test %(version)s") % {"version": ruleset},
            lambda data: build_admin_url(actions.start_backtest(actor=get_request_actor(request), ruleset=ruleset)),
            back=build_admin_url(ruleset),
            intro=gettext(
                "Runs this version, as last saved, beside the published one on every policy of this product in your "
                "teams. No policy or evaluation changes."
            ),
            submit=gettext("Run the back-test"),
            panels=lambda: [render_publish_panel(request, ruleset)],
        )

from django.contrib import admin

from underwriting.backtests.admin import BacktestingRuleSetAdmin
from underwriting.rules.models import RuleSet


@admin.register(RuleSet)
class WorkbenchRuleSetAdmin(BacktestingRuleSetAdmin):
    """The rule editor, with the back-test action and panel."""

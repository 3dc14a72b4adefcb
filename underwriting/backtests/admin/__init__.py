from underwriting.backtests.admin.backtests import BacktestAdmin
from underwriting.backtests.admin.rule_sets import BacktestingRuleSetAdmin

__all__ = ["BacktestAdmin", "BacktestingRuleSetAdmin"]

from underwriting.rules.admin.rulesets import RuleSetAdmin

__all__ = ["RuleSetAdmin"]

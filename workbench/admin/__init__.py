import workbench.admin.conditions
import workbench.admin.evaluations
import workbench.admin.policy.evaluation_actions
import workbench.admin.policy.pages
import workbench.admin.prompts
import workbench.admin.queue
import workbench.admin.records
import workbench.admin.rule_sets  # noqa: F401

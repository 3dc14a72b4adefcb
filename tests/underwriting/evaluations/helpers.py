from governance import desk
from knowledge.actions import ingest_text
from underwriting.evaluations import actions
from underwriting.rules import actions as rule_actions
from underwriting.rules import starters

GUIDELINE = """# Commercial property underwriting guide

## Acceptable risks

We insure offices, warehouses and factories against fire, storm and flood. Buildings must be well kept, with working
sprinklers and alarms, and their contents must be insured for their full replacement value.

## Rainstorm

Where the rainstorm hazard is red or extreme, refer the risk and check that stock is raised and the drains are clear.
"""


def publish_guideline(document_id="GUIDE-1", content=GUIDELINE, title="Property guide", product_code="PROPERTY"):
    return ingest_text(
        actor=desk.get_system_user(),
        id=document_id,
        title=title,
        type="UNDERWRITING_RULE",
        product_code=product_code,
        content=content,
        publish=True,
    )


def publish_rules(**changes):
    """Publish the PROPERTY starter rule set with its top-level keys overridden by `changes`."""
    draft = rule_actions.draft_ruleset(
        actor=desk.get_system_user(), definition=starters.load_definition("PROPERTY") | changes
    )
    return rule_actions.publish_ruleset(actor=desk.get_system_user(), ruleset=draft)


def evaluate_policy(policy, actor=None, **options):
    return actions.run_evaluation(actor=actor or desk.get_system_user(), policy_no=policy.policy_no, **options)

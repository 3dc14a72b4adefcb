"""The records that a new installation starts with."""

from governance.models import User


def load_initial_data(actor: User) -> None:
    """Publish the starter rule sets and prompts as `actor`."""
    # Imported here because every command loads this module, and the rule serializers import DRF.
    from prompts import actions as prompt_actions
    from underwriting.rules import starters

    starters.publish_rulesets(actor=actor)
    prompt_actions.publish_starters(actor=actor)

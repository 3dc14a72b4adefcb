from datetime import datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

from governance import actions as user_actions
from governance import desk
from reviews import actions
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_rules
from underwriting.book import actions as book
from underwriting.rules import starters

ROOT = "/api/v1/underwriting"
CRITICAL_FIRE_RISK = {"survey__fireProtectionStatus": "CRITICAL_DEFECT", "disaster__fire": "EXTREME"}


def create_case(**document):
    """Create a policy and return its evaluation. By default it is a USD 5,000,000 office that triggers no rule."""
    return evaluate_policy(PolicyFactory(**document))


def build_case_url(evaluation, route):
    return f"{ROOT}/evaluations/{evaluation.pk}/{route}"


def post_review(client, evaluation, outcome="APPROVED", **body):
    return client.post(build_case_url(evaluation, "review"), {"outcome": outcome, "comment": "Considered."} | body)


def record_decision(actor, evaluation, outcome="APPROVED", comment="Considered.", **details):
    return actions.submit_decision(
        actor=actor, evaluation=evaluation, proposal=actions.Proposal(outcome, comment, **details)
    )


def parse_error(response):
    return response.status_code, response.json().get("errorCode")


def list_bind_failures(client, evaluation):
    response = client.post(build_case_url(evaluation, "bind"))
    assert parse_error(response) == (409, "NOT_BINDABLE")
    return [reason["code"] for reason in response.json()["reasons"]]


def edit_policy(policy, actor=None, **parts):
    """Merge `parts` into `policy`, changing only the fields that are given."""
    policy_fields = {"policyNo": policy.policy_no, "productCode": policy.product_code} | parts.pop("policy_part", {})
    book.save_policies(
        actor=actor or desk.get_system_user(), documents=[{"policy": policy_fields, **parts}], merge=True
    )


def update_user(user, **fields):
    for name, value in fields.items():
        setattr(user, name, value)
    user_actions.save_user(actor=desk.get_system_user(), user=user, teams=list(user.teams.all()))


def add_rule(code, when, decision="MANUAL_REVIEW", **overrides):
    rule = {"code": code, "when": when, "decision": decision, "scoreImpact": 5, "severity": "HIGH", "priority": 1}
    publish_rules(
        rules=[*starters.load_definition("PROPERTY")["rules"], rule | {"reason": "Outside our appetite."} | overrides]
    )


def move_clock(day_count):
    """Return a patch that moves Django's clock by `day_count` days. The database's clock is unchanged."""
    clock = SimpleNamespace(now=lambda tz: datetime.now(tz) + timedelta(days=day_count))
    return patch("django.utils.timezone.datetime", clock)

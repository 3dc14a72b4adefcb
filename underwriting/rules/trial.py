"""A trial run of a rule set on one policy. Nothing is stored."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils import timezone

from governance.models import User
from governance.roles import Perm
from underwriting import facts
from underwriting.book.documents.serialization import mask_facts
from underwriting.book.queries import get_policy
from underwriting.rules.engine import Rule, compile_ruleset
from underwriting.rules.language.program import Facts
from underwriting.rules.results import Hit, RuleResult, Undetermined
from underwriting.rules.types import Definition


@dataclass(frozen=True)
class RuleTrial:
    rule: Rule
    hit: Hit | None
    undetermined: Undetermined | None
    # The known facts that the rule reads, by path.
    values: dict[str, object]


@dataclass(frozen=True)
class Trial:
    policy_no: str
    result: RuleResult
    rules: list[RuleTrial]
    failed_sources: list[str]
    # False if the actor cannot read policies, such as a curator, who sees the results but not the facts.
    shows_facts: bool


def run_trial(*, actor: User, definition: Definition, policy_no: str) -> Trial:
    actor.require(Perm.CURATE, Perm.USE_TOOLS)
    policy = get_policy(actor, policy_no)
    compiled = compile_ruleset(definition)
    fact_snapshot = facts.gather_facts(policy, currency=definition["currency"], today=timezone.localdate())
    result = compiled.run(fact_snapshot.facts, lambda: facts.load_locations(fact_snapshot.schedule_sha256))
    hits = {hit.code: hit for hit in result.hits}
    undetermined = {rule.code: rule for rule in result.undetermined}
    shows_facts = actor.can(Perm.READ_POLICIES)
    visible_facts = mask_facts(actor, fact_snapshot.facts) if shows_facts else {}
    rules = [
        RuleTrial(rule, hits.get(rule.code), undetermined.get(rule.code), _get_fact_values(visible_facts, rule.reads))
        for rule in compiled.rules
    ]
    rules.sort(key=lambda rule_trial: (not rule_trial.hit, not rule_trial.undetermined))
    failed_sources = [call.tool for call in fact_snapshot.calls if call.status == "FAILED"]
    return Trial(policy.policy_no, result, rules, failed_sources, shows_facts)


def _get_fact_values(known_facts: Facts, paths: tuple[str, ...]) -> dict[str, object]:
    values = {path: _get_fact(known_facts, path) for path in paths}
    return {path: value for path, value in values.items() if value != {}}


def _get_fact(known_facts: Facts, path: str) -> object:
    """Return the value at the dotted `path` of `known_facts`, or an empty dict if it is absent."""
    value: object = known_facts
    for key in path.split("."):
        value = value.get(key, {}) if isinstance(value, Mapping) else {}
    return value

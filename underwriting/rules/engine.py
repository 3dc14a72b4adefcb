"""The rule engine: a pure function from a rule set and facts to hits, undetermined rules and a score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.utils.translation import get_language, gettext

from common.jsonio import dumps, loads
from underwriting.rules.decisions import MAX_SCORE, STRICTNESS, Decision, Scope, Severity
from underwriting.rules.language.compiler import compile_condition
from underwriting.rules.language.program import EMPTY, LOCATION, NO_LOCATION, Facts, Fired, Program
from underwriting.rules.language.runtime import NO_SCHEDULE, Unknown
from underwriting.rules.results import Hit, RuleResult, Undetermined
from underwriting.rules.types import EngineDefinition

MAX_LOCATION_LABELS = 20
DECISIONS = tuple(Decision)
REFERRAL_STRICTNESS = STRICTNESS[Decision.MANUAL_REVIEW]

LoadLocations = Callable[[], Sequence[Facts]]


@dataclass(frozen=True)
class Rule:
    code: str
    when: str
    decision: Decision
    score_impact: int
    severity: Severity
    priority: int
    reasons: str | Mapping[str, str]
    guideline: str | None
    scope: Scope
    reads: tuple[str, ...]

    @property
    def reason(self) -> str:
        """Return the reason in the active language, falling back to English and then to any language."""
        if isinstance(self.reasons, str):
            return self.reasons
        return self.reasons.get(get_language() or "") or self.reasons.get("en") or next(iter(self.reasons.values()))


class CompiledRuleSet:
    """A thread-safe compiled rule set. `rules` is sorted by priority, lowest number first."""

    def __init__(self, definition: EngineDefinition) -> None:
        self.base_score: int = definition["baseScore"]
        self.guideline: str | None = definition.get("guideline")
        self.rules: list[Rule] = []
        programs = {scope: Program() for scope in Scope}
        for index, rule in enumerate(sorted(definition["rules"], key=lambda rule: rule["priority"])):
            scope = Scope(rule.get("scope", Scope.POLICY))
            source, reads = compile_condition(programs[scope], rule["when"], scope)
            programs[scope].add_condition(index, source)
            self.rules.append(
                Rule(
                    code=rule["code"],
                    when=rule["when"],
                    decision=Decision(rule["decision"]),
                    score_impact=rule["scoreImpact"],
                    severity=Severity(rule["severity"]),
                    priority=rule["priority"],
                    reasons=rule["reason"],
                    guideline=rule.get("guideline"),
                    scope=scope,
                    reads=reads,
                )
            )
        self.reads = frozenset(path for rule in self.rules for path in rule.reads)
        self.guidelines = frozenset(filter(None, [self.guideline, *(rule.guideline for rule in self.rules)]))
        self.needs_locations = any(rule.scope is Scope.LOCATION for rule in self.rules)
        self._test_policy = programs[Scope.POLICY].build()
        self._test_location = programs[Scope.LOCATION].build()
        self._weights = [(STRICTNESS[rule.decision], rule.score_impact) for rule in self.rules]

    def run(self, facts: Facts, load_locations: LoadLocations = tuple) -> RuleResult:
        hit_locations: dict[int, list[Facts]] = {}
        fired = self.evaluate_conditions(facts, load_locations, hit_locations)
        hits, undetermined = [], []
        for index in sorted(fired):
            if isinstance(outcome := fired[index], Unknown):
                undetermined.append(_build_undetermined(self.rules[index], outcome))
            else:
                hits.append(_build_hit(self.rules[index], hit_locations.get(index, [])))
        return RuleResult(*self.aggregate_outcomes(fired), tuple(hits), tuple(undetermined))

    def evaluate_conditions(
        self, facts: Facts, load_locations: LoadLocations, hit_locations: dict[int, list[Facts]] | None = None
    ) -> Fired:
        """Return the outcomes by index in `rules`: True for a hit, `Unknown` for an undetermined rule.

        A rule whose condition is false is omitted. If `hit_locations` is given, add the locations that hit each rule to
        it.
        """
        fired = self._test_policy(facts, EMPTY)
        if not self.needs_locations:
            return fired
        for location in load_locations() or [NO_LOCATION]:
            for index, outcome in self._test_location(facts, location).items():
                if location is NO_LOCATION:
                    fired[index] = _report_missing_schedule(outcome) if isinstance(outcome, Unknown) else outcome
                    continue
                fired[index] = fired.get(index, False) | outcome
                if outcome is True and hit_locations is not None:
                    hit_locations.setdefault(index, []).append(location)
        return fired

    def aggregate_outcomes(self, fired: Fired) -> tuple[Decision, int, int]:
        """Return the decision, the score, and the worst-case score if undetermined rules hit, for `fired`."""
        max_strictness, score, undetermined_impact = 0, self.base_score, 0
        for index, outcome in fired.items():
            strictness, impact = self._weights[index]
            if outcome is True:
                score += impact
            else:
                strictness = REFERRAL_STRICTNESS
                undetermined_impact += max(impact, 0)
            if strictness > max_strictness:
                max_strictness = strictness
        return (
            DECISIONS[max_strictness],
            min(max(score, 0), MAX_SCORE),
            min(max(score + undetermined_impact, 0), MAX_SCORE),
        )


def compile_ruleset(definition: EngineDefinition) -> CompiledRuleSet:
    """Compile `definition`, which `clean_definition` has validated. The result is cached per process, by content."""
    return _compile_json(dumps(definition))


@lru_cache(maxsize=128)
def _compile_json(content: bytes) -> CompiledRuleSet:
    return CompiledRuleSet(loads(content))


def _report_missing_schedule(outcome: Unknown) -> Unknown:
    non_location_paths = {path for path in outcome.missing if not path.startswith(f"{LOCATION}.")}
    unknown = Unknown(non_location_paths, outcome.errors)
    return unknown if non_location_paths == outcome.missing else unknown.merge(NO_SCHEDULE)


def _build_hit(rule: Rule, locations: Sequence[Facts]) -> Hit:
    labels = tuple(_format_location_label(location) for location in locations[:MAX_LOCATION_LABELS])
    return Hit(
        rule.code,
        rule.reason,
        rule.severity,
        rule.score_impact,
        rule.decision,
        rule.priority,
        rule.guideline,
        rule.reads,
        labels,
        len(locations),
        locations,
    )


def _format_location_label(location: Facts) -> str:
    parts = (location.get("number"), location.get("name"))
    return " ".join(str(part) for part in parts if part) or gettext("Unnumbered location")


def _build_undetermined(rule: Rule, unknown: Unknown) -> Undetermined:
    error = " ".join(gettext(message) for message in sorted(unknown.errors)) or None
    return Undetermined(rule.code, rule.decision, rule.score_impact, rule.reason, tuple(sorted(unknown.missing)), error)

"""The output of the rule engine, and its JSON form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2s
from typing import TypedDict

from common.jsonio import dumps
from underwriting.rules.decisions import Decision, RiskLevel, Severity, get_risk_level
from underwriting.rules.language.program import Facts


class HitJson(TypedDict):
    code: str
    reason: str
    severity: str
    scoreImpact: int
    decision: str
    priority: int
    guideline: str | None
    reads: list[str]
    locations: list[str]
    locationCount: int


class UndeterminedJson(TypedDict):
    code: str
    decision: str
    scoreImpact: int
    reason: str
    missingFacts: list[str]
    error: str | None


class RuleResultJson(TypedDict):
    decision: str
    riskLevel: str
    riskScore: int
    worstScore: int
    hits: list[HitJson]
    undetermined: list[UndeterminedJson]
    missingFacts: list[str]


@dataclass(frozen=True)
class Hit:
    code: str
    reason: str
    severity: Severity
    score_impact: int
    decision: Decision
    priority: int
    guideline: str | None
    reads: tuple[str, ...]
    # The labels of at most `engine.MAX_LOCATION_LABELS` of the `location_count` locations that hit.
    locations: tuple[str, ...] = ()
    location_count: int = 0
    all_locations: Sequence[Facts] = field(default=(), repr=False, compare=False)

    def list_location_keys(self) -> Iterator[str]:
        """Yield a digest of the identifying fields of each location that hit. Equal digests are numbered."""
        counts: Counter[bytes] = Counter()
        for location in self.all_locations:
            identity = dumps([location.get(name) for name in ("number", "name", "address", "postcode")])
            counts[identity] += 1
            yield f"{blake2s(identity, digest_size=8).hexdigest()}#{counts[identity]}"

    def as_json(self) -> HitJson:
        return {
            "code": self.code,
            "reason": self.reason,
            "severity": self.severity.value,
            "scoreImpact": self.score_impact,
            "decision": self.decision.value,
            "priority": self.priority,
            "guideline": self.guideline,
            "reads": list(self.reads),
            "locations": list(self.locations),
            "locationCount": self.location_count,
        }


@dataclass(frozen=True)
class Undetermined:
    """A rule whose condition is unknown. `decision` and `score_impact` would apply if it hit."""

    code: str
    decision: Decision
    score_impact: int
    reason: str
    missing_facts: tuple[str, ...]
    error: str | None

    def as_json(self) -> UndeterminedJson:
        return {
            "code": self.code,
            "decision": self.decision.value,
            "scoreImpact": self.score_impact,
            "reason": self.reason,
            "missingFacts": list(self.missing_facts),
            "error": self.error,
        }


@dataclass(frozen=True)
class RuleResult:
    decision: Decision
    score: int
    worst_score: int
    hits: tuple[Hit, ...]
    undetermined: tuple[Undetermined, ...]

    @property
    def level(self) -> RiskLevel:
        return get_risk_level(self.score)

    @property
    def missing_facts(self) -> tuple[str, ...]:
        return tuple(sorted({path for rule in self.undetermined for path in rule.missing_facts}))

    def as_json(self) -> RuleResultJson:
        return {
            "decision": self.decision.value,
            "riskLevel": self.level.value,
            "riskScore": self.score,
            "worstScore": self.worst_score,
            "hits": [hit.as_json() for hit in self.hits],
            "undetermined": [rule.as_json() for rule in self.undetermined],
            "missingFacts": list(self.missing_facts),
        }

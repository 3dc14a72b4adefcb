"""A decision reduced to its adverse results, so that two decisions can be compared.

A key is a rule's or floor's code, optionally followed by SEPARATOR and a subject: the location, rating or finding that
it is about. A known code on a new subject is a new result.
"""

from collections.abc import Iterable, Iterator

from django.utils.translation import get_language

from reviews.models import Review
from underwriting.book.vocabulary import Rating
from underwriting.evaluations.case import Case
from underwriting.evaluations.decision import apply_checks
from underwriting.evaluations.fact_formatting import get_hazard_ratings
from underwriting.evaluations.floors import compute_floors
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import EvaluationRecord, Floor, RuleHit, UndeterminedRule
from underwriting.rules.decisions import Decision
from underwriting.rules.results import Hit, Undetermined

UNDETERMINED = "UNDETERMINED"
FLOOR = "FLOOR"
NO_RULE_SET = "(no rule set)"
SEPARATOR = "/"

# Ranks in ascending severity. A hit's result is its decision; APPROVE is a hit that only adds to the score.
_RANKS = {Decision.APPROVE: 0, UNDETERMINED: 1, FLOOR: 1, Decision.MANUAL_REVIEW: 2, Decision.REJECT: 3}
# Accepting EXTREME accepts RED too.
_SEVERE_LEVELS = {Rating.RED.value: [Rating.RED], Rating.EXTREME.value: [Rating.RED, Rating.EXTREME]}

type Results = dict[str, str]


def get_rule_results(hits: Iterable[Hit | RuleHit], undetermined: Iterable[Undetermined | UndeterminedRule]) -> Results:
    """Return the result of each adverse or undetermined rule, by code alone."""
    adverse = [hit for hit in hits if hit.decision != Decision.APPROVE or hit.score_impact > 0]
    return {rule.code: UNDETERMINED for rule in undetermined} | {hit.code: hit.decision.value for hit in adverse}


def get_stored_rule_results(document: EvaluationRecord) -> Results:
    if not document.rule_set:
        return {NO_RULE_SET: UNDETERMINED}
    return get_rule_results(document.rule_hits, document.undetermined_rules)


def get_results(case: Case, floors: Iterable[Floor]) -> Results:
    """Return the adverse results of the rules of `case` and of `floors`, by code and subject."""
    results = get_rule_results(case.rules.hits, case.rules.undetermined)
    for hit in case.rules.hits:
        if hit.code in results:
            results |= {f"{hit.code}{SEPARATOR}{subject}": hit.decision.value for subject in _list_subjects(hit, case)}
    return results | {get_floor_key(floor): FLOOR for floor in floors}


def get_floor_key(floor: Floor) -> str:
    return f"{floor.code}{SEPARATOR}{floor.subject or ''}"


def _list_subjects(hit: Hit, case: Case) -> Iterator[str]:
    yield from hit.list_location_keys()
    for peril, rating in get_hazard_ratings(case.facts).items():
        if {f"disaster.{peril}", f"location.hazard.{peril}"}.intersection(hit.reads):
            yield from (f"{peril}={level}" for level in _SEVERE_LEVELS.get(rating, ()))


def get_displayed_results(evaluation: Evaluation) -> Results:
    """Return the results that `evaluation` showed its reader.

    Subjects are derived again from its sealed facts, because an older release stored none or other ones.
    """
    case = apply_checks(Case.from_evaluation(evaluation, get_language()))
    displayed_codes = {floor.code for floor in evaluation.record.floors}
    floors = compute_floors(case, evaluation.record.model_response.answer)
    return get_results(case, [floor for floor in floors if floor.code in displayed_codes])


def get_accepted_results(review: Review) -> Results:
    """Return what the signer of the approval `review` accepted: its evaluation's results and those of its terms."""
    accepted: Results = review.accepted_results
    return get_displayed_results(review.evaluation) | accepted


def find_worsened(before: Results, after: Results) -> Results:
    return {key: result for key, result in after.items() if key not in before or _RANKS[result] > _RANKS[before[key]]}


def get_code(key: str) -> str:
    return key.partition(SEPARATOR)[0]


def get_strictest_decision(results: Results) -> str:
    worst = max(results.values(), key=_RANKS.__getitem__, default=Decision.APPROVE)
    return Decision.MANUAL_REVIEW if worst in (UNDETERMINED, FLOOR) else worst


def describe_results(results: Results, case: Case, floors: Iterable[Floor]) -> list[str]:
    """Return a sentence for each distinct rule or floor among `results`."""
    messages = {get_floor_key(floor): floor.message for floor in floors}
    rules: list[Hit | Undetermined] = [*case.rules.hits, *case.rules.undetermined]
    reasons = {rule.code: f"{rule.reason} [{rule.code}]" for rule in rules}
    return list(dict.fromkeys(messages.get(key) or reasons.get(get_code(key), key) for key in results))

"""The inner loop of a back-test, which runs the production rule engine over policies and stores a row for each."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from django.db import connection
from django.db.models import QuerySet

from common.jsonio import dumps, loads
from governance.db import format_int_array
from underwriting import facts
from underwriting.book.models import Policy
from underwriting.evaluations.models import Backtest
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.facts.types import PolicyFactGroups
from underwriting.rules.decisions import Decision
from underwriting.rules.engine import CompiledRuleSet, compile_ruleset
from underwriting.rules.language.program import Fired
from underwriting.rules.language.runtime import Unknown
from underwriting.rules.types import Definition

BATCH_SIZE = 2000
PATTERN_CACHE_SIZE = 4096
AMOUNT_PATHS = {"quotation.premium", "history.incurredThreeYears", "history.paidLossThreeYears"}
COPY_SQL = """
    COPY evaluations_backtestrow (
        backtest_id, policy_id, after, score_after, hits, undetermined,
        before, score_before, hits_before, undetermined_before, premium, losses, human
    ) FROM STDIN (NULL 'None')
"""
DECISION_BY_OUTCOME = {
    "APPROVED": Decision.APPROVE,
    "APPROVED_WITH_CHANGES": Decision.APPROVE,
    "REJECTED": Decision.REJECT,
}
# A product without published rules is referred.
NO_RULES_COLUMNS = f"{Decision.MANUAL_REVIEW}\tNone\t{{}}\t{{}}"

# A policy's id, its results as tab-separated columns for COPY, and its facts.
PolicyResult = tuple[int, str, PolicyFactGroups]


def store_rows(backtest: Backtest, policies: QuerySet[Policy]) -> None:
    results = (
        (policy_id, f"{columns}\t{_format_amount_columns(policy_facts)}")
        for policy_id, columns, policy_facts in _compare_rule_sets(backtest, policies)
    )
    prefix = str(backtest.pk)
    while batch := list(islice(results, BATCH_SIZE)):
        human_outcomes = get_review_backend().get_human_decisions([policy_id for policy_id, _columns in batch])
        lines = [
            f"{prefix}\t{policy_id}\t{columns}\t"
            f"{DECISION_BY_OUTCOME[human_outcomes[policy_id]] if policy_id in human_outcomes else ''}\n"
            for policy_id, columns in batch
        ]
        with connection.cursor() as cursor, cursor.copy(COPY_SQL) as copy:
            copy.write("".join(lines))


def _format_amount_columns(policy_facts: PolicyFactGroups) -> str:
    history = policy_facts["history"]
    losses = history.get("incurredThreeYears", history.get("paidLossThreeYears"))
    return f"{policy_facts['quotation'].get('premium')!s}\t{losses!s}"


def _compare_rule_sets(backtest: Backtest, policies: QuerySet[Policy]) -> Iterator[PolicyResult]:
    """Yield each policy's candidate and baseline results.

    Read `policies` once unless the rule sets' currencies differ.
    """
    candidate, baseline = backtest.definition, backtest.baseline
    if baseline and baseline.currency == candidate["currency"]:
        return _evaluate_policies(backtest, [candidate, baseline.definition], policies)
    after = _evaluate_policies(backtest, [candidate], policies)
    if baseline:
        return _join_results(after, _evaluate_policies(backtest, [baseline.definition], policies))
    return ((policy_id, f"{columns}\t{NO_RULES_COLUMNS}", policy_facts) for policy_id, columns, policy_facts in after)


def _evaluate_policies(
    backtest: Backtest, definitions: list[Definition], policies: QuerySet[Policy]
) -> Iterator[PolicyResult]:
    merged_rules, format_columns = _merge_rule_sets(backtest.pk, dumps(definitions))
    paths = merged_rules.reads | AMOUNT_PATHS
    for policy_id, policy_facts, locations in facts.stream_facts(
        policies, currency=definitions[0]["currency"], today=backtest.today, paths=paths
    ):
        pattern = [
            index if outcome is True else ~index
            for index, outcome in merged_rules.evaluate_conditions(policy_facts, locations).items()
        ]
        yield policy_id, format_columns(tuple(pattern)), policy_facts


@lru_cache(maxsize=2)  # Shared by all parts of one back-test.
def _merge_rule_sets(backtest_id: int, rule_sets: bytes) -> tuple[CompiledRuleSet, Callable[[tuple[int, ...]], str]]:
    """Return one rule set with each distinct condition of `rule_sets`, and a function that formats its results.

    A draft shares most conditions with the published rules, so merging tests each of them once.
    """
    definitions = loads(rule_sets)
    rules_by_condition = {rule["when"]: rule for definition in definitions for rule in definition["rules"]}
    merged_rules = compile_ruleset({"baseScore": 0, "rules": list(rules_by_condition.values())})
    indexes_by_condition = {rule.when: index for index, rule in enumerate(merged_rules.rules)}
    indexed_rule_sets = [
        (rules, [indexes_by_condition[rule.when] for rule in rules.rules])
        for rules in map(compile_ruleset, definitions)
    ]

    # Most policies fire one of a few patterns of rules.
    @lru_cache(maxsize=PATTERN_CACHE_SIZE)
    def format_columns(pattern: tuple[int, ...]) -> str:
        fired: Fired = {max(index, ~index): index >= 0 or Unknown() for index in pattern}
        return "\t".join(
            _format_result_columns(
                rules, {rule_index: fired[index] for rule_index, index in enumerate(merged_indexes) if index in fired}
            )
            for rules, merged_indexes in indexed_rule_sets
        )

    return merged_rules, format_columns


def _format_result_columns(rules: CompiledRuleSet, fired: Fired) -> str:
    decision, score, _worst = rules.aggregate_outcomes(fired)
    hits = [rule_index for rule_index, outcome in fired.items() if outcome is True]
    return f"{decision}\t{score}\t{format_int_array(hits)}\t{format_int_array(fired.keys() - hits)}"


def _join_results(after: Iterator[PolicyResult], before: Iterator[PolicyResult]) -> Iterator[PolicyResult]:
    """Merge-join `after` and `before`, both ordered by policy id.

    Skip a policy that is in only one, because its product or team changed between the two reads.
    """
    baseline_result = next(before, None)
    for policy_id, columns, policy_facts in after:
        while baseline_result and baseline_result[0] < policy_id:
            baseline_result = next(before, None)
        if baseline_result and baseline_result[0] == policy_id:
            yield policy_id, f"{columns}\t{baseline_result[1]}", policy_facts

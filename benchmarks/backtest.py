"""Time a back-test of 100,000 policies and 30 rules against GoRules ZEN: python -m benchmarks.backtest [POLICIES]

Both implementations compare a draft with the published rules, and read the same facts from the same Postgres with the
desk's fact reader. ZEN is loaded once and given batches, its fastest documented use, with whichever of its two node
types is faster. The desk's time also includes storing a row per policy and aggregating the rows; ZEN's results stay in
memory.
"""

import gc
import random
import re
import time
import tracemalloc
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

from benchmarks.harness import main

PRODUCT = "BENCHMARK"
ROUNDS = 5  # The implementations alternate, so that a change in machine speed affects both equally.
NODE_TYPES = ("decisionTableNode", "expressionNode")
ZEN_BATCH_SIZE = 1000
RATINGS = ["LOW"] * 12 + ["MEDIUM"] * 5 + ["HIGH", "HIGH", "RED", "EXTREME"]
OCCUPANCIES = ["OFFICE", "OFFICE", "RETAIL", "WAREHOUSE", "FACTORY", "HOTEL"]
FIRE_PROTECTION_STATUSES = ["GOOD"] * 10 + ["ADEQUATE"] * 7 + ["POOR", "CRITICAL_DEFECT", "MISSING"]
# Only `&&` and `||` differ between CEL and ZEN's language in these. The draft scales each threshold marked {n} by 0.8.
CONDITIONS = [
    'survey.fireProtectionStatus in ["CRITICAL_DEFECT", "MISSING"] && disaster.fire == "EXTREME"',
    'disaster.flood == "EXTREME" && history.claimCountThreeYears >= 3',
    'disaster.rainstorm in ["RED", "EXTREME"]',
    'disaster.flood in ["RED", "EXTREME"]',
    'disaster.fire in ["RED", "EXTREME"]',
    "history.claimCountThreeYears >= 3 * {n}",
    "quotation.sumInsured >= 40000000 * {n}",
    "survey.drainageRemediationCompleted == false",
    'survey.fireProtectionStatus == "POOR"',
    "history.paidLossThreeYears / quotation.premium > 4.5 * {n}",
    "history.paidLossThreeYears > 0.25 * {n} * quotation.sumInsured",
    "survey.openIssueCount > 2 * {n}",
    "policy.daysToEnd < 0",
    "policy.periodDays > 550",
    "disaster.ageDays > 730 * {n}",
    "quotation.rate < 0.0005 * {n}",
    "quotation.deductible < 5000 && quotation.sumInsured > 10000000 * {n}",
    "quotation.deductible > 0.2 * quotation.sumInsured",
    'policy.occupancy == "FACTORY" && disaster.fire == "HIGH"',
    'policy.occupancy == "WAREHOUSE" && disaster.flood == "HIGH"',
    'policy.occupancy == "HOTEL" && survey.fireProtectionStatus != "GOOD" && quotation.sumInsured > 20000000 * {n}',
    'policy.occupancy in ["FACTORY", "WAREHOUSE"] && quotation.rate < 0.0008 * {n}',
    'disaster.rainstorm == "HIGH" && disaster.flood == "HIGH"',
    "history.claimCountThreeYears >= 2 && quotation.deductible < 10000 * {n}",
    "quotation.premium < 300 * {n}",
    "quotation.premium > 150000 * {n}",
    "policy.daysToStart > 110 * {n}",
    'disaster.riskZone in ["Z7", "Z13", "Z42"] && quotation.sumInsured > 5000000 * {n}',
    'survey.openIssueCount > 0 && (disaster.fire == "HIGH" || disaster.flood == "HIGH")',
    "history.paidLossThreeYears > 500000 * {n} || history.claimCountThreeYears > 5",
]


def build_definition(threshold_factor: float) -> dict[str, Any]:
    rules = [
        {
            "code": f"RULE_{index}",
            "when": re.sub(
                r"([\d.]+) \* \{n\}", lambda match: f"{Decimal(match[1]) * Decimal(str(threshold_factor)):f}", when
            ),
            "decision": "REJECT" if index < 2 else "MANUAL_REVIEW",
            "scoreImpact": 5 + index % 4 * 5,
            "reason": f"Rule {index} applies.",
        }
        for index, when in enumerate(CONDITIONS)
    ]
    return {"productCode": PRODUCT, "currency": "USD", "baseScore": 10, "rules": rules}


def generate_documents(numbers: range) -> Iterator[dict[str, object]]:
    """Yield a policy document for each of `numbers`.

    Every fact is present, because ZEN treats a missing one as false and the results would then not be comparable.
    """
    for number in numbers:
        rng = random.Random(number)
        start = date.today() + timedelta(days=rng.randint(-380, 120))
        sum_insured, rate = 1000 * round(rng.lognormvariate(8.3, 1.1) + 100), rng.randint(4, 40)
        claim_count = rng.choice([0] * 12 + [1, 1, 1, 2, 3])
        yield {
            "policy": {
                "policyNo": f"BENCH-{number}",
                "productCode": PRODUCT,
                "insuredName": f"Insured {number}",
                "occupancy": rng.choice(OCCUPANCIES),
                "address": f"{number} Long Road",
                "startDate": start.isoformat(),
                "endDate": (start + timedelta(days=365)).isoformat(),
            },
            "quotation": {
                "sumInsured": sum_insured,
                "currency": "USD",
                "rate": f"0.{rate:04}",
                "premium": sum_insured * rate // 10_000,
                "deductible": rng.choice([2500, 10_000, 10_000, 25_000, 50_000]),
            },
            "history": {
                "claimCountThreeYears": claim_count,
                "paidLossThreeYears": claim_count * rng.randint(500, 60_000),
            },
            "survey": {
                "fireProtectionStatus": rng.choice(FIRE_PROTECTION_STATUSES),
                "drainageRemediationCompleted": rng.random() > 0.05,
                "openIssues": ["An exit is blocked."] * rng.choice([0] * 15 + [1, 2, 3]),
            },
            "disaster": {
                "riskZone": f"Z{rng.randrange(100)}",
                "dataDate": (date.today() - timedelta(days=rng.randint(0, 750))).isoformat(),
                **{peril: rng.choice(RATINGS) for peril in ("rainstorm", "flood", "fire")},
            },
        }


def build_zen_graph(rules: list[dict[str, Any]], node_type: str) -> dict[str, object]:
    conditions = {
        str(number): rule["when"].replace("&&", "and").replace("||", "or") for number, rule in enumerate(rules)
    }
    content = {
        "decisionTableNode": {
            "hitPolicy": "collect",
            "inputs": [{"id": "when", "name": "When"}],
            "outputs": [{"id": "rule", "name": "Rule", "field": "rule"}],
            "rules": [{"_id": number, "when": condition, "rule": number} for number, condition in conditions.items()],
        },
        "expressionNode": {
            "expressions": [
                {"id": number, "key": f"r{number}", "value": condition} for number, condition in conditions.items()
            ]
        },
    }[node_type]
    nodes = [{"type": "inputNode"}, {"type": node_type, "content": content}, {"type": "outputNode"}]
    return {
        "nodes": [{"id": str(index), "name": str(index), **node} for index, node in enumerate(nodes)],
        "edges": [{"id": f"e{index}", "sourceId": str(index), "targetId": str(index + 1)} for index in (0, 1)],
    }


def run_zen_backtest(node_type: str, definitions: dict[str, dict[str, Any]]) -> list[tuple[Any, ...]]:
    """Return each policy's id, followed by its decision and score under each of `definitions`."""
    import zen
    from django.utils import timezone

    from common.jsonio import dumps
    from underwriting import facts
    from underwriting.book.models import Policy

    graphs = {side: build_zen_graph(definition["rules"], node_type) for side, definition in definitions.items()}
    engine = zen.ZenEngine({"loader": {"type": "static", "content": graphs}})
    rules = definitions["after"]["rules"]

    def parse_verdict(response: dict[str, Any]) -> tuple[str, int]:
        result = response["data"]["result"]
        if node_type == "expressionNode":
            hits = [rules[int(key[1:])] for key, hit in result.items() if hit]
        else:
            hits = [rules[row["rule"]] for row in result]
        decision = max((rule["decision"] for rule in hits), default="APPROVE")
        return decision, min(100, 10 + sum(rule["scoreImpact"] for rule in hits))

    groups = ["policy", "quotation", "history", "survey", "disaster"]
    policies = Policy.objects.filter(product_code=PRODUCT)
    stream, verdicts = facts.stream_facts(policies, currency="USD", today=timezone.localdate(), paths=groups), []
    while batch := [(policy_id, dumps(policy_facts)) for policy_id, policy_facts, _ in islice(stream, ZEN_BATCH_SIZE)]:
        responses = (
            engine.evaluate_batch([{"key": side, "context": context} for _, context in batch]) for side in definitions
        )
        for (policy_id, _), before, after in zip(batch, *responses, strict=True):
            verdicts.append((policy_id, *parse_verdict(before), *parse_verdict(after)))
    return verdicts


def time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    gc.freeze()  # As in a server process, and for both implementations.
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_peak_megabytes(function: Callable[[], Any]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 2**20, 1)


def run_benchmark(policy_count: int = 100_000) -> dict[str, object]:
    """Return the timings for `policy_count` policies. The desk must be temporary: this adds a product and policies."""
    from django.db import connection

    from governance import desk
    from underwriting.backtests.actions import run_backtest_in_process
    from underwriting.book.actions import save_policies
    from underwriting.rules.actions import draft_ruleset, publish_ruleset

    actor, definitions = desk.get_system_user(), {"before": build_definition(1), "after": build_definition(0.8)}
    publish_ruleset(actor=actor, ruleset=draft_ruleset(actor=actor, definition=definitions["before"]))

    def run_desk_backtest() -> Any:
        return run_backtest_in_process(actor=actor, definition=definitions["after"])

    peaks = {}
    for numbers in (range(policy_count // 10), range(policy_count // 10, policy_count)):
        save_policies(actor=actor, documents=generate_documents(numbers))
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
        peaks[str(numbers.stop)] = measure_peak_megabytes(run_desk_backtest)

    backtest = run_desk_backtest()
    columns = ("policy_id", "before", "score_before", "after", "score_after")
    expected_verdicts = list(backtest.rows.order_by("policy_id").values_list(*columns))
    times: dict[str, list[float]] = {side: [] for side in ("ours", *NODE_TYPES)}
    for _round in range(ROUNDS):
        times["ours"].append(time_call(run_desk_backtest)[0])
        for node_type in NODE_TYPES:
            seconds, verdicts = time_call(partial(run_zen_backtest, node_type, definitions))
            if verdicts != expected_verdicts or len(expected_verdicts) != policy_count:
                raise AssertionError(f"ZEN's {node_type} and the desk do not give the same answers.")
            times[node_type].append(seconds)
    medians = {side: round(median(samples), 3) for side, samples in times.items()}
    return {
        "policies": policy_count,
        "rules": len(CONDITIONS),
        "changed": backtest.summary["changed"],
        "seconds": medians,
        "peakMegabytesByPolicies": peaks,
        "ratio": round(min(medians[node_type] for node_type in NODE_TYPES) / medians["ours"], 2),
    }


if __name__ == "__main__":
    main(run_benchmark)

from copy import deepcopy
from decimal import Decimal

from underwriting.rules.definition import clean_definition
from underwriting.rules.engine import compile_ruleset

FACTS = {
    "policy": {"occupancy": "OFFICE", "insuredName": "Harbour Ltd", "startDate": "2027-01-01", "endDate": "2028-01-01"},
    "quotation": {"sumInsured": Decimal("10000000.00"), "premium": 6000, "deductible": 0, "rate": Decimal("0.0012")},
    "history": {"claimCountThreeYears": 1, "paidLossThreeYears": 4000},
    "survey": {
        "fireProtectionStatus": "GOOD",
        "drainageRemediationCompleted": True,
        "openIssues": ["Roof leaks", "Blocked exit"],
    },
    "disaster": {"flood": "RED", "fire": "LOW", "sinkhole": "HIGH"},
}


def build_rule(when, code="RULE", **fields):
    return {"code": code, "when": when, "decision": "MANUAL_REVIEW", "reason": f"{code} applies.", **fields}


def build_ruleset(*rules, **fields):
    return {"productCode": "PROPERTY", "currency": "USD", "baseScore": 10, "rules": list(rules), **fields}


def run_rules(*rules, facts=FACTS, locations=(), **fields):
    return compile_ruleset(clean_definition(build_ruleset(*rules, **fields))).run(facts, lambda: locations)


def get_rule_outcome(result):
    return "hit" if result.hits else "undetermined" if result.undetermined else "clear"


def drop_facts(facts, *paths):
    facts = deepcopy(facts)
    for path in paths:
        group, name = path.split(".")
        facts[group].pop(name, None)
    return facts

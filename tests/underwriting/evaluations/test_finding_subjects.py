"""A finding's code and subject identify the adverse fact, independently of the language and the evaluation date."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_rules
from tests.underwriting.rules.helpers import build_rule


def list_blocking_findings(policy, **options):
    findings = [
        finding for check in evaluate_policy(policy, **options).document["checks"] for finding in check["findings"]
    ]
    assert all(finding["subject"] for finding in findings)
    return {(finding["code"], finding["subject"]) for finding in findings if finding["blocking"]}


@pytest.fixture(autouse=True)
def permissive_rules(guideline):
    publish_rules(rules=[build_rule("quotation.sumInsured > 900000000")])


@pytest.mark.parametrize(
    ("field", "initial_value", "worse_value"),
    [
        ("disaster__wildfire", "RED", "EXTREME"),
        ("history__priorDecisions", ["Declined on price"], ["Declined on price", "Declined for arson"]),
        ("history__paidLossThreeYears", 3_000_000, 3_000_001),
        ("survey__openIssues", ["Blocked exit"], ["Blocked exit", "No sprinklers"]),
        ("survey__fireProtectionStatus", "POOR", "MISSING"),
        ("survey__surveyDate", get_relative_date(-2000), get_relative_date(-3000)),
        ("quotation__premium", 600, 60),
        ("quotation__deductible", 5_000_000, 6_000_000),
    ],
)
def test_a_subject_changes_with_the_adverse_fact_alone(field, initial_value, worse_value):
    policy = PolicyFactory(**{field: initial_value})
    expected = list_blocking_findings(policy)
    assert expected
    assert list_blocking_findings(PolicyFactory(**{field: initial_value}, policy__occupancy="RETAIL")) == expected
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert list_blocking_findings(policy, question="这笔业务可以承保吗？") == expected
    assert list_blocking_findings(PolicyFactory(**{field: worse_value})) - expected


def test_closing_one_survey_issue_adds_no_finding():
    initial_findings = list_blocking_findings(PolicyFactory(survey__openIssues=["Blocked exit", "No sprinklers"]))
    assert list_blocking_findings(PolicyFactory(survey__openIssues=["No sprinklers"])) < initial_findings

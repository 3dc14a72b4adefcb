import json
import re

import pytest

from common.errors import DeskError
from tests.underwriting.rules.helpers import build_rule, build_ruleset
from underwriting.rules import files
from underwriting.rules.definition import clean_definition

HANDWRITTEN_YAML = """\
# Flood appetite
productCode: property
currency: usd
baseScore: 010
guideline:
rules:
  - code: NO
    when: quotation.sumInsured >= 1e7
    decision: manual_review
    severity: High
    scope: Policy
    reason: {en: no, zh-CN: 保险金额较高，须转人工核保}
"""
EXPECTED_RULESET = build_ruleset(
    build_rule(
        "quotation.sumInsured >= 1e7",
        "NO",
        severity="HIGH",
        reason={"en": "no", "zh-hans": "保险金额较高，须转人工核保"},
    )
)


@pytest.mark.parametrize(
    "data",
    [
        HANDWRITTEN_YAML.encode(),
        HANDWRITTEN_YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        HANDWRITTEN_YAML.encode("utf-16"),
        HANDWRITTEN_YAML.encode("gb18030"),
        json.dumps(EXPECTED_RULESET, indent="\t").encode("utf-8-sig"),
        files.dump_yaml(EXPECTED_RULESET).encode(),
    ],
    ids=["utf-8", "windows", "utf-16", "gb18030", "json", "exported"],
)
def test_a_file_parses_the_same_in_every_format_and_encoding(data):
    assert clean_definition(files.parse_rules_file(data)) == clean_definition(EXPECTED_RULESET)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HANDWRITTEN_YAML + "baseScore: 20\n", "Line 13, column 1: 'baseScore' is given twice."),
        ('{"rules": [], "rules": []}', "'rules' is given twice."),
        ('{"rules": [}', "Line 1, column 12"),
        ("a: &a [x, x]\nb: &b [*a, *a]\n", "Aliases are not accepted"),
        (HANDWRITTEN_YAML.replace("quotation.sumInsured >= 1e7", "!has(survey.conclusion)"), "exclamation mark"),
        (
            HANDWRITTEN_YAML.replace("quotation.sumInsured >= 1e7", "!survey.drainageRemediationCompleted && true"),
            "quotes",
        ),
        (HANDWRITTEN_YAML.replace("quotation.sumInsured >= 1e7", "true ? true : false"), "contains a colon"),
        (HANDWRITTEN_YAML.replace("    decision", "\tdecision"), "Indent with spaces"),
        (HANDWRITTEN_YAML + "---\n" + HANDWRITTEN_YAML, "another document"),
        ("[" * 5000, "more than a rule set can"),
        ("a: [" + "1," * 30_000 + "]", "more than a rule set can"),
        ('{"a":' + "[" * 100_000, "neither YAML nor JSON"),
        ('a: "\\ud800"', "neither YAML nor JSON"),
        ('a: "\\0"', "NUL"),
        ("? [a]\n: b", "unhashable key"),
        ("#" * (files.MAX_BYTES + 1), "at most 1 MB"),
        ("", "not a rule set"),
        (
            HANDWRITTEN_YAML.replace("severity", "severety"),
            "rules[0].severety: There is no such field. Did you mean severity?",
        ),
    ],
    ids=lambda value: value[-20:].encode("unicode_escape").decode(),
)
def test_an_invalid_file_is_refused_with_the_cause(text, message):
    with pytest.raises(DeskError) as exc_info:
        clean_definition(files.parse_rules_file(text.encode()))
    assert message in exc_info.value.message


def test_the_manuals_example_and_conditions_are_valid(settings):
    manual = (settings.BASE_DIR / "docs" / "rules.md").read_text()
    example = files.parse_rules_file(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1].encode())
    table = re.search(r"\| To test.*?\n\n", manual, re.DOTALL)[0]
    conditions = [when.replace("\\|", "|") for when in re.findall(r"`(.*)`", table)]
    example["rules"] += [build_rule(when, f"R{index}") for index, when in enumerate(conditions)]
    assert len(clean_definition(example)["rules"]) == 12

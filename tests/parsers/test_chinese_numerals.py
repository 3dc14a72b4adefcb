import subprocess
import sys
from decimal import Decimal

import cn2an
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parsers.chinese_numerals import get_numeral_resolution, parse_chinese_numeral
from parsers.documents import find_clauses
from parsers.numbers import parse_number
from parsers.tables.report import InvalidCellValue
from underwriting.evaluations.llm.figures import KnownFigures


@pytest.mark.parametrize(
    ("numeral", "expected_value", "expected_resolution"),
    [
        ("一百零三", "103", "1"),
        ("一〇三", "103", "1"),
        ("一百二", "102", "1"),
        ("一百十万", "1100000", "1e5"),
        ("一亿零六百七十万", "106700000", "1e5"),
        ("一亿零一千零一十", "100001010", "10"),
        ("壹佰贰拾万", "1200000", "1e5"),
        ("一点二亿", "120000000", "1e7"),
        ("十二点五七", "12.57", "0.01"),
        ("1億2000.5萬", "120005000", "1e3"),
        ("1万2千亿", "1.2e12", "1e11"),
        ("15百万", "15000000", "1e6"),
        ("1.23456万", "12345.6", "0.1"),
    ],
)
def test_numeral_has_exact_value_and_resolution(numeral, expected_value, expected_resolution):
    assert parse_chinese_numeral(numeral) == Decimal(expected_value)
    assert get_numeral_resolution(numeral) == Decimal(expected_resolution)


@pytest.mark.fuzz
@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.text("00019", min_size=1, max_size=12).map(int), st.sampled_from(["low", "up"]))
def test_formatted_integer_round_trips(value, style):
    assert parse_chinese_numeral(cn2an.an2cn(value, style)) == value


def test_malformed_amount_is_rejected():
    with pytest.raises(InvalidCellValue):
        parse_number("三十五百万元")


@pytest.mark.parametrize("clause", ["第十十条", "第二十三十四条"])
def test_malformed_clause_number_is_kept_verbatim(clause):
    assert find_clauses(clause) == [clause]


def test_malformed_numeral_in_answer_must_occur_in_input():
    known_figures = KnownFigures()
    assert known_figures.find_unsupported("保额三十五百万元") == ["三十五百万"]
    known_figures.add_value("保额三十五百万元")
    assert known_figures.find_unsupported("保额三十五百万元") == []


def test_two_adjacent_digits_are_a_range():
    assert KnownFigures().find_unsupported("有两三处隐患，共二十三处") == ["二十三"]


@pytest.mark.subprocess
def test_importing_parsers_does_not_import_slow_libraries():
    script = "import sys, parsers.documents, parsers.dates; print({'cn2an', 'markdown_it'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

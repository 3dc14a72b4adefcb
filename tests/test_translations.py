"""The Chinese catalog, and the pages and documents in Chinese. `make messages` adds new messages to the catalog."""

import ast
import re

import polib
import pytest
from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import translation
from django.utils.translation.template import templatize
from lxml import html

from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_guideline

CATALOG = polib.pofile(str(settings.BASE_DIR / "locale/zh_Hans/LC_MESSAGES/django.po"))
SOURCE_DIRECTORIES = [
    "common",
    "config",
    "governance",
    "knowledge",
    "parsers",
    "prompts",
    "reviews",
    "templates",
    "underwriting",
    "workbench",
]
GETTEXT_FUNCTION = r"_|n?p?gettext(?:_lazy|_noop)?"
STRING_LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sdr]|\{\w+\}")
LATIN_PUNCTUATION = re.compile(r"[\u4e00-\u9fff][,;:?!.(]|[。，；：？！] +[\u4e00-\u9fff]")
CHINESE_HEADERS = {"Accept-Language": "zh-CN,zh;q=0.9"}


def read_as_python(path):
    """Return the file at `path` as Python source.

    For a template, return only the gettext calls that Django extracts.
    """
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return source
    calls = re.findall(rf"\b(?:{GETTEXT_FUNCTION})\({STRING_LITERAL}(?:, {STRING_LITERAL})*", templatize(source))
    return "\n".join(f"{call})" for call in calls)


def iter_source_messages():
    """Yield each (context, msgid) in the source. The files are parsed here, so that the tests need no GNU gettext."""
    paths = (path for directory in SOURCE_DIRECTORIES for path in (settings.BASE_DIR / directory).rglob("*"))
    for path in (path for path in paths if path.suffix in (".py", ".html", ".txt")):
        for node in ast.walk(ast.parse(read_as_python(path))):
            match node:
                case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if re.fullmatch(GETTEXT_FUNCTION, name):
                    match "pgettext" in name, node.args:
                        case True, [ast.Constant(context), ast.Constant(text), *_]:
                            yield context, text
                        case False, [ast.Constant(text), *_]:
                            yield None, text


def get_translation(entry):
    return entry.msgstr_plural[0] if entry.msgid_plural else entry.msgstr


def find_english_phrases(text):
    """Return each pair of consecutive English words in `text`.

    Codes, ids and names are single words and do not match.
    """
    return re.findall(r"\b[A-Za-z][a-z]+ [a-z]{2,}\b", text)


def get_visible_text(response):
    assert response.status_code == 200
    visible_text_xpath = (
        "//body//text()[not(ancestor::script or ancestor::style)] | //@title | //@placeholder | //@aria-label"
    )
    return "\n".join(text.strip() for text in html.fromstring(response.text).xpath(visible_text_xpath))


@pytest.fixture
def policy(operator):
    publish_guideline(title="财产险核保指引", content="# 暴雨\n\n暴雨风险为红色或极高的标的，须转人工审核。")
    return PolicyFactory(
        policy__insuredName="鹭湾物流",
        policy__address="示例路1号",
        disaster__rainstorm="RED",
        disaster__riskZone="滨江区",
        survey__conclusion="现场情况良好。",
    )


@pytest.fixture
def evaluation(policy):
    return evaluate_policy(policy, question="这个标的可以承保吗？")


def test_the_catalog_contains_exactly_the_messages_in_the_source():
    assert set(iter_source_messages()) == {(entry.msgctxt, entry.msgid) for entry in CATALOG}


def test_every_message_is_translated():
    assert [entry.msgid for entry in CATALOG if not entry.translated()] == []


def test_every_translation_keeps_its_placeholders():
    for entry in CATALOG.translated_entries():
        msgid = entry.msgid_plural or entry.msgid
        assert set(PLACEHOLDER.findall(get_translation(entry))) == set(PLACEHOLDER.findall(msgid)), msgid


def test_translations_use_full_width_punctuation():
    assert [text for text in map(get_translation, CATALOG) if LATIN_PUNCTUATION.search(text)] == []


def test_a_chinese_question_gets_a_chinese_explanation_on_an_english_desk(api, underwriter, policy):
    request = {"policyNo": policy.policy_no, "question": "这个标的可以承保吗？"}
    result = api(underwriter).post("/api/v1/underwriting/evaluations", request).json()
    assert "须转人工审核。风险保额为" in result["summary"]
    assert result["reasons"][0].startswith("暴雨风险为红色或极高。")
    assert find_english_phrases("\n".join([result["summary"], *result["reasons"], *result["recommendedActions"]])) == []


@pytest.mark.parametrize(("path", "heading"), [("/admin/", "今日工作"), ("/admin/book/policy/", "输入关键词搜索")])
def test_home_and_the_lists_are_chinese(web, underwriter, evaluation, path, heading):
    page = get_visible_text(web(underwriter).get(path, headers=CHINESE_HEADERS))
    assert heading in page
    assert find_english_phrases(page) == []


def test_the_case_page_is_chinese(web, underwriter, evaluation):
    page = get_visible_text(web(underwriter).get(build_admin_url(evaluation), headers=CHINESE_HEADERS))
    assert {"转人工审核", "评分构成", "暴雨：红色", "办公楼"} <= set(page.splitlines())
    assert find_english_phrases(page) == []


def test_the_report_is_chinese(api, underwriter, evaluation):
    report = api(underwriter).get(f"/api/v1/underwriting/evaluations/{evaluation.id}/report?language=zh-hans").text
    assert "核保报告" in report
    assert "转人工审核（MANUAL" in report
    assert find_english_phrases(report) == []


def test_large_numbers_are_grouped_in_thousands():
    with translation.override("zh-hans"):
        assert intcomma(20_000_000) == "20,000,000"

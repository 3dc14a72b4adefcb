import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import Invalid, TooLarge
from parsers.documents import find_clauses, parse_document_file, parse_text
from parsers.documents.blocks import MAX_CHARACTERS
from parsers.documents.passages import MAX_PREAMBLE_SIZE, PASSAGE_SIZE, measure_text_size
from tests.parsers.documents.samples import get_passage_containing

SENTENCE = "Sprinklers are inspected every year by a licensed contractor who reports to us. "


def parse_clause_numbers(text):
    return {number for passage in parse_text(text).passages for number in passage.clauses}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## III. Property\n\n## A. Building\n\n1. Walls.\n\n2. Roofs:\n\na. tiled;\n\n(1) clay.", "III.A.2.a.1"),
        ("I. Terms\n\nG. One.\n\nH. Two.\n\nI. Three.\n\nJ. Four.", "I.I"),
        ("4. Flood\n\n(g) one;\n\n(h) two:\n\n(i) deep;\n\n(ii) deeper.", "4.h.ii"),
        ("4. Flood\n\n(g) one;\n\n(h) two;\n\n(i) three.", "4.i"),
        ("# 4 Flood\n\n4.2 Zones\n\n4.2.1 Refer zone A.\n\n(a) Always.", "4.2.1.a"),
        ("SECTION II - LIABILITY\n\nA. We pay.", "II.A"),
        ("**第12条** 保险人不负责赔偿。", "第十二条"),
        ("第一百零三条　保险人不负责赔偿。", "第一百零三条"),
        ("三、承保要求\n（一）查勘。\n（二）拍照。", "三（二）"),
        ("Scope.\n\n4 Flood\n\n4.1 Refer zone A.", "4"),
        ("| Ref | Rule |\n|--|--|\n| 7.3 | Refer mills |", "7.3"),
        ("## VII. Coinsurance\n\nA. It applies.\n\n## Examples\n\nSee below.\n\nB. It ends.", "VII.B"),
        ("４．２ 宽限期为二十日。", "4.2"),
    ],
)
def test_a_clause_has_its_full_number(text, expected):
    assert expected in parse_clause_numbers(text)


@pytest.mark.parametrize(
    "text",
    ["2.5 million is the limit.", "J. Smith signed.", "1.5倍费率。", "第十二条规定的除外。", "1. Scope ...... 3"],
)
def test_figures_names_and_references_are_not_clause_numbers(text):
    assert parse_clause_numbers(text) == set()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("保险法第12条说什么", ["第十二条"]),
        ("第 一一〇 条", ["第一百一十条"]),
        ("what does iii.a.2 say?", ["III.A.2"]),
        ("III.A.8.A(1).", ["III.A.8.a.1"]),
        ("section 4.2 and Section 7", ["4.2", "7"]),
        ("第4.2条", ["4.2"]),
        ("Article 16", ["16", "第十六条"]),
        ("三、（二）", ["三（二）"]),
        ("$2.5 or 1.5% of 3.2 million in the U.S., i.e. schedule a survey 第3天", []),
    ],
)
def test_a_question_names_clauses_as_passages_do(query, expected):
    assert find_clauses(query) == expected


def test_chinese_articles_never_share_a_passage():
    parsed = parse_text(
        "总则\n第一条 本合同有效。\n责任免除\n第二条 下列损失不赔：\n（一）战争；\n（二）地震。\n第三条 免赔额不赔。"
    )
    assert [(passage.headings, passage.clauses) for passage in parsed.passages] == [
        (("总则",), ("第一条",)),
        (("责任免除",), ("第二条",)),
        (("责任免除",), ("第三条",)),
    ]


def test_a_short_line_above_prose_is_a_heading_where_none_is_marked():
    parsed = parse_text(f"Fire\n\n{SENTENCE}\n\nHot work\n\nA permit is needed. {SENTENCE}")
    assert [passage.headings for passage in parsed.passages] == [("Fire",), ("Hot work",)]


def test_a_table_that_only_lays_out_clauses_is_read_as_clauses():
    parsed = parse_text(f"| 1.1 | Sprinklers | {SENTENCE} |\n| 1.2 | Alarms | Alarms are monitored. |")
    assert get_passage_containing(parsed, "monitored").headings == ("1.2 Alarms",)


def test_markdown_loses_its_front_matter_and_comments():
    parsed = parse_text(
        '---\ntitle: "Flood guide"\n---\nZones\n=====\n<!-- old\n\nrule -->\n## Coast\nRefer.\n```\n# code\n```'
    )
    assert parsed.title == "Flood guide"
    assert parsed.text == "# Zones\n\n## Coast\n\nRefer.\n\n```\n# code\n```"
    assert get_passage_containing(parsed, "Refer").headings == ("Zones", "Coast")


def test_every_part_of_a_long_table_has_the_header():
    rows = [f"| Zone {number} | {number},000 |" for number in range(200)]
    passages = parse_text("\n".join(["# Rates", "Zone | Deductible", "--|--", *rows])).passages
    assert len(passages) > 3
    assert all("| Zone | Deductible |\n| --- | --- |\n" in passage.content for passage in passages)
    assert [line for passage in passages for line in passage.content.split("\n") if ",000" in line] == rows


def test_wrapped_text_is_joined_and_its_pages_are_kept_without_headers_and_footers():
    bodies = [
        "FLOOD\n" + textwrap.fill(SENTENCE * 3 + "A mill in zone A of the flood map is", 70),
        "referred.\n\nWIND\nTie roofs.",
        "HAIL\nNo skylights.",
    ]
    parsed = parse_text("\f".join(f"Acme manual\n\n{body}\n\n- {page} -\n" for page, body in enumerate(bodies, 1)))
    assert "Acme" not in parsed.text
    assert "- 2 -" not in parsed.text
    assert SENTENCE * 3 + "A mill in zone A of the flood map is referred." in parsed.text
    assert [(passage.headings, passage.page) for passage in parsed.passages] == [
        (("FLOOD",), 1),
        (("WIND",), 2),
        (("HAIL",), 3),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_the_encoding_and_line_endings_make_no_difference(encoding):
    text = "# 企业财产保险条款\n\n第一条 本保险合同由保险条款、投保单、保险单或其他保险凭证以及批单组成。\n"
    assert parse_document_file(text.replace("\n", "\r\n").encode(encoding), "条款.MD") == parse_text(text)


def test_nul_bytes_are_dropped_and_fixed_spaces_become_plain():
    assert (
        parse_document_file("Refer all\x00 mills in zone\xa0A today.".encode(), "a.txt").text
        == "Refer all mills in zone A today."
    )


@pytest.mark.parametrize(
    ("data", "name", "code"),
    [
        (b"text", "a.xlsx", "UNSUPPORTED_DOCUMENT_FORMAT"),
        (b" \n", "a.md", "DOCUMENT_EMPTY"),
        (b"", "a.html", "DOCUMENT_EMPTY"),
        (b"%PDF-1.4", "a.txt", "DOCUMENT_UNREADABLE"),
        (b"text", "a.pdf", "DOCUMENT_UNREADABLE"),
        (b"text", "a.docx", "DOCUMENT_UNREADABLE"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(data, name, code):
    with pytest.raises(Invalid) as exc_info:
        parse_document_file(data, name)
    assert exc_info.value.code == code


def test_text_over_the_size_limit_is_refused():
    with pytest.raises(TooLarge):
        parse_text("a" * (MAX_CHARACTERS + 1))


PARAGRAPH_PREFIXES = [
    "",
    "",
    "# ",
    "### ",
    "1. ",
    "2. ",
    "(a) ",
    "i. ",
    "II. ",
    "4.2 ",
    "第三条 ",
    "第一章 ",
    "（一）",
    "- ",
    "Part A: ",
]
WORDS = [
    "flood ",
    "ROOF ",
    "Zone",
    ". ",
    ":",
    "洪水",
    "。",
    "；",
    "\n",
    "\x00",
    "𠀀",
    SENTENCE * 6,
    "损失" * 150,
    "x" * 3000,
]
paragraphs = st.tuples(
    st.sampled_from(PARAGRAPH_PREFIXES), st.lists(st.sampled_from(WORDS), max_size=8).map("".join)
).map("".join)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(paragraphs, max_size=25), st.sampled_from(["\n", "\n\n"]))
def test_passages_are_bounded_and_contain_all_of_the_text_in_order(parts, separator):
    source = separator.join([*parts, "End."])
    parsed = parse_text(source)

    def get_visible_text(text):
        return "".join(text.replace("#", "").replace("\x00", "").split())

    assert get_visible_text("".join(passage.content for passage in parsed.passages)) == get_visible_text(source)
    for passage in parsed.passages:
        assert passage.content == parsed.text[passage.start : passage.end]
        assert 0 < measure_text_size(passage.content) <= PASSAGE_SIZE + 2 * MAX_PREAMBLE_SIZE
        assert sum(number.endswith("条") for number in passage.clauses) <= 1


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("#*-|=`<!>.()\t\f\n\r 1iA第条一、²\ud800\x00", max_size=60))
def test_any_text_gives_storable_passages(text):
    parsed = parse_text(f"Start.\n{text}")
    assert b"\x00" not in parsed.text.encode()
    assert all(passage.content.strip() for passage in parsed.passages)
    assert all(find_clauses(text))


def test_a_real_statute_has_one_passage_run_for_each_article(shared_data):
    parsed = parse_document_file((shared_data / "guidelines/zh_insurance_law_2015.md").read_bytes(), "law.md")
    assert len({passage.clauses[0] for passage in parsed.passages if passage.clauses}) == 185
    passage = get_passage_containing(parsed, "第十二条 人身保险的投保人")
    assert passage.headings[1:] == ("第二章 保险合同", "第一节 一般规定")

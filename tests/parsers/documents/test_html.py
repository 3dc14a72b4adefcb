import pytest

from common.errors import TooLarge
from parsers.documents import parse_document_file
from tests.parsers.documents.samples import get_passage_containing


def parse_html(source, encoding="utf-8"):
    return parse_document_file(source.encode(encoding), "page.html")


def test_only_the_visible_main_content_is_kept():
    parsed = parse_html(
        "<title>Intranet</title><script>track()</script><nav>Home</nav><h1>Flood <i>guide</i></h1>"
        "<p>Refer<!-- x --> zone\n A &amp; V.<span hidden>Old.</span> Always.</p><footer>Imprint</footer></html>Last."
    )
    assert parsed.title == "Flood guide"
    assert parsed.text == "# Flood guide\n\nRefer zone A & V. Always.\n\nLast."


def test_lists_get_the_numbers_that_a_browser_shows():
    parsed = parse_html("<h2>4 Flood</h2><ol type=a start=2><li><p>Mills:</p><ol type=i><li>flour;<li>saw.</ol></ol>")
    assert "4.b.ii" in get_passage_containing(parsed, "ii. saw.").clauses


def test_strikethrough_text_is_omitted_and_superscripts_are_preserved():
    assert parse_html("<p>Up to <del>200</del><ins>500</ins> m<sup>2</sup>.").text == "Up to 500 m²."


def test_a_table_of_contents_is_dropped_but_a_list_of_limits_under_contents_cover_is_not():
    entries = "<h2>Contents</h2><p>Fire 2<p>Flood 3<p>Theft 4"
    assert "Flood 3" in parse_html(entries).text
    assert parse_html(f"{entries}<h2>Fire</h2><h2>Flood</h2><h2>Theft</h2>").text == "## Fire\n\n## Flood\n\n## Theft"


def test_merged_cells_keep_each_row_whole():
    parsed = parse_html(
        "<table><tr><th>Zone<th>Floor<th>Action"
        "<tr><td rowspan=2>A<td>Ground<td>Refer<tr><td colspan=2>Any | all</table>"
    )
    assert parsed.text.split("\n")[2:] == ["| A | Ground | Refer |", "| A | Any \\| all |  |"]


def test_text_outside_a_tables_cells_comes_before_it():
    parsed = parse_html("<table><caption>Rates</caption><tr><td>a<td>b</tr>Stray.<tr><td>c<td>d</table>After.")
    assert parsed.text == "Rates\n\nStray.\n\n| a | b |\n| --- | --- |\n| c | d |\n\nAfter."


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_the_declared_charset_is_used_unless_the_file_was_re_encoded(encoding):
    assert parse_html('<meta charset="gb2312"><p>第一条 镕炉。', encoding).text == "第一条 镕炉。"


def test_unclosed_tags_lose_no_text_and_excessive_nesting_is_refused():
    assert parse_html("<font>word " * 600).text.count("word") == 600
    with pytest.raises(TooLarge):
        parse_html("<div>word " * 5000)

import pytest

from parsers.documents.text import read_text


@pytest.mark.parametrize(
    ("source", "expected_blocks"),
    [
        ("## Flood ##\n##总则\n#\u3000附则\n#1 risk.", [("Flood", 2), ("总则", 2), ("附则", 1), ("#1 risk.", 0)]),
        ("Refer mills.\nFlood\n-----", [("Refer mills.", 0), ("Flood", 2)]),
        ("Refer mills.\n-----\nAlways.", [("Refer mills.", 0), ("Always.", 0)]),
        ("````\n```\n#总则\n```\n````\n# Wind", [("````\n```\n#总则\n```\n````", 0), ("Wind", 1)]),
        ("~~~ Note ~~~\n\n# Wind", [("~~~ Note ~~~", 0), ("Wind", 1)]),
        ("    3. Indented.\n\n[a]: b", [("3. Indented.", 0), ("[a]: b", 0)]),
        ("a | b\n--|--\n1 | 2 | 3\nProse.", [("| a | b |  |\n| --- | --- | --- |\n| 1 | 2 | 3 |", 0), ("Prose.", 0)]),
        ("a\tb\tc\n1\t2\t3", [("| a | b | c |\n| --- | --- | --- |\n| 1 | 2 | 3 |", 0)]),
    ],
)
def test_markdown_is_split_into_blocks_without_losing_text(source, expected_blocks):
    assert [(block.text, block.level) for block in read_text(source).blocks] == expected_blocks

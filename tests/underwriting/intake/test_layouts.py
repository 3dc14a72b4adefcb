"""Table layouts that brokers and carriers use.

Each layout in the data files starts with the line "### name | row count, totals and any gap | options".
"""

from pathlib import Path

import pytest

from tests.underwriting.intake.conftest import summarize_import


def iter_layout_params(kind, file_name):
    for entry in Path(__file__).with_name(file_name).read_text(encoding="utf-8").split("### ")[1:]:
        title, _separator, text = entry.partition("\n")
        layout_name, expected, *options = title.split(" | ")
        yield pytest.param(
            kind, text, dict(option.split("=") for option in options), expected, id=f"{kind}: {layout_name}"
        )


@pytest.mark.parametrize(
    ("kind", "text", "choices", "expected"),
    [
        *iter_layout_params("locations", "schedules.txt"),
        *iter_layout_params("losses", "loss_runs.txt"),
        *iter_layout_params("book", "books.txt"),
    ],
)
def test_a_layout_gives_its_total(import_content, kind, text, choices, expected):
    assert summarize_import(import_content(kind, text, **choices)) == expected

"""Detect labels that mark a row as a total or another aggregate."""

import re
from typing import NamedTuple

from parsers.tables.cells import normalize_width
from parsers.tables.headings import Schema, normalize_heading
from parsers.tables.table import Line

_TOTAL_PREFILTER = re.compile(r"tota|sum|tiv|gesamt|ttl|forward|[计計总總]")
_CERTAIN_TOTAL = re.compile(
    r"\b(?:sub ?totals?|grand totals?|totals? (?:for|of|all)|sous total|zwischensumme|gesamtsumme)\b"
    r"|\b(?:carried|brought) forward\b|[合小总共累]计$|^[合小总共]计|^汇总|汇总$"
    r"|^(?:(?:overall|report|policy|account|portfolio|schedule|page|year|period|combined|all|\d+) )*"
    r"(?:totals?|sum|summe|gesamt|totale|totaal|totaux|ttl|tiv|总(?:保|保险金|金)?额(?:[大小]写)?)"
    r"(?: (?:insured|insurable|values?|tiv|sums?|amounts?|locations?|sites|claims|losses|incurred|paid|general|all"
    r"|\d+))*$"
)
_POSSIBLE_TOTAL = re.compile(r"\b(?:totals?|summe|gesamt|totale|totaal)\b|[合小总]计")
WHOLE_TABLE_PATTERN = re.compile(
    r"\b(?:schedule|portfolio|group|account|company|program(?:me)?|insured|declared|exposure|cover(?:age)?|above)\b"
)
OF_WHICH_PATTERN = re.compile("of which|其中", re.IGNORECASE)
OTHER_AGGREGATE_PATTERN = re.compile(
    r"\b(?:average|avg|mean|median|maximum|minimum|max|min|largest|check|count|ratio)\b|^of which|^其中|平均|"
    r"最[大高]|赔付率|占比"
)


class TotalLabel(NamedTuple):
    text: str = ""
    is_certain: bool = False  # True for an unambiguous label such as "Subtotal"; false for "Total Wine"


NO_LABEL = TotalLabel()


def find_total_label(line: Line, schema: Schema) -> TotalLabel:
    if line.detail_count <= 2 and _is_row_count(text := normalize_width(line.row.join_text()), schema):
        return TotalLabel(text, is_certain=True)
    texts = [cell for cell in line.row.cells if isinstance(cell, str)]
    if not _TOTAL_PREFILTER.search(normalize_width(" ".join(texts)).lower()):
        return NO_LABEL
    label = NO_LABEL
    for text in texts:
        if text is not line.get_cell("notes") and not text.startswith("="):
            if _CERTAIN_TOTAL.search(normalize_heading(text)):
                return TotalLabel(text, is_certain=True)
            if _POSSIBLE_TOTAL.search(normalize_heading(text)):
                label = TotalLabel(text)
    return label


def _is_row_count(text: str, schema: Schema) -> bool:
    """Return whether `text` is a row count such as "12 locations", in 1-2 cells. "2 | Buildings" is a list item."""
    pattern = (
        rf"(?:\d{{1,6}}[ |]+((?:{schema.row_noun_pattern})(?<=s))|共 ?\d{{1,6}} ?[个处笔件起宗项家]\w{{0,4}})(?: \||$)"
    )
    match = re.match(pattern, text, re.IGNORECASE)
    return bool(match) and not (match and match[1] and schema.is_component_label(match[1]))


def strip_total_keyword(label: str) -> str:
    """Return the normalized `label` without its total keyword: "north" for "Total North"."""
    return _POSSIBLE_TOTAL.sub("", normalize_heading(label)).strip()

"""Hazard tables by zone, county or postcode, in wide or long format, and tables that map postcodes to zones."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from parsers.numbers import parse_placeholder
from parsers.tables.cells import Sheet, format_cell
from parsers.tables.header import Block, Column
from parsers.tables.headings import HeadingMatch, HeadingMatcher, Schema, normalize_heading
from parsers.tables.reader import read_table
from parsers.tables.report import IGNORE, Options, build_unreadable_error
from parsers.tables.table import Line, Table
from underwriting.book.documents.schemas import Values
from underwriting.book.hazards import SEVERITY
from underwriting.book.registry import FIELDS
from underwriting.book.vocabulary import AreaKind, Rating
from underwriting.intake.importers.cells import read_postcode
from underwriting.intake.importers.parsed_import import ParsedImport, resolve_effective_date
from underwriting.intake.importers.ratings import find_known_peril, parse_peril, parse_rating, strip_rating_terms

_AREA_FIELDS = {"zone", "county_code", "county", "postcode"}
_AREA_KIND_BY_FIELD = {"postcode": AreaKind.POSTCODE, "county": AreaKind.COUNTY, "county_code": AreaKind.COUNTY}
_HEADING_MATCHER = HeadingMatcher(
    {
        "postcode": FIELDS["location.postcode"].aliases,
        "country": FIELDS["location.country"].aliases,
        "zone": FIELDS["location.zone"].aliases
        + "|area code|region code|zone name|region|territory|area|code|区域|地区|区域名称|城市",
        "county_code": "stcofips|state county fips code|county fips|county fips code|fips|fips code|geoid|county code|"
        "行政区划代码|区划代码|区县代码|县代码",
        "county": "county|county name|parish|区县|县|县区|区县名称",
        "kind": "area type|area kind|kind|geography|geo type|key type|scope|区域类型",
        "state_code": "statefips|state fips code",
        "state": "stateabbrv|state name abbreviation|state abbr|state code|st",
        "state_name": "state|state name|province|省|省份",
        "peril": "peril|hazard type|peril name|peril type|peril code|灾害类型|灾种|灾害种类|风险类型|灾害|灾因",
        "rating": "rating|risk ratng|risk rating|hazard rating|level|risk level|hazard level|grade|risk grade|class|"
        "band|risk category|risk class|risk band|"
        "risk|severity|风险等级|等级|级别|风险级别|危险等级|评级|灾害等级",
        "date": "data date|as of|as of date|as at|date|effective date|updated|last updated|valid from|nri ver|"
        "assessment date|rating date|date assessed|"
        "national risk index version|数据日期|日期|更新日期|发布日期|生效日期|评估日期",
    }
)
# The National Risk Index uses the same rating terms for measures that are not hazards.
_NON_HAZARD_HEADING = re.compile(
    r"\b(?:eal\w?|alr\w?|sovi|resl|expected annual|social vuln\w*|resilience|confidence|quality)\b"
)


@lru_cache(maxsize=4096)
def classify_heading(heading: str) -> HeadingMatch | None:
    if exact_match := _HEADING_MATCHER.match_exact(heading):
        return exact_match
    if normalize_heading(heading) == "hazard":
        return HeadingMatch("peril", rank=50)
    if _NON_HAZARD_HEADING.search(normalize_heading(heading)) or parse_rating(heading):
        return HeadingMatch(IGNORE)
    return HeadingMatch("peril_rating", is_uncertain=not find_known_peril(heading))


HAZARDS = Schema(
    name="hazards",
    labels={
        "zone": gettext_lazy("zone"),
        "county_code": gettext_lazy("county code"),
        "county": gettext_lazy("county"),
        "postcode": gettext_lazy("postcode"),
        "state": gettext_lazy("state or province"),
        "state_name": gettext_lazy("full name of the state"),
        "state_code": gettext_lazy("state's FIPS code"),
        "country": gettext_lazy("country"),
        "kind": gettext_lazy("kind of area"),
        "peril": gettext_lazy("peril"),
        "rating": gettext_lazy("rating"),
        "peril_rating": gettext_lazy("rating of the peril in the heading"),
        "date": gettext_lazy("date of the hazard data"),
    },
    classify=classify_heading,
    is_table=lambda fields: bool(fields & _AREA_FIELDS) and len(fields) > 1,
    required_columns=gettext_lazy("a column of zones, counties or postcodes, and one of ratings"),
    repeatable_fields=("peril_rating",),
)


def read_hazards(sheets: list[Sheet], options: Options, default_currency: str) -> ParsedImport[Values]:
    table = read_table(sheets, HAZARDS, options)
    rating_columns = {block: _resolve_rating_columns(table, block) for block in table.blocks}
    columns_by_block = {block: block.index_columns_by_field() for block in table.blocks}
    for line in table.lines:
        line.columns = columns_by_block[line.block]
    zones = [zone for line in table.lines if (zone := _read_postcode_zone(line))]
    worst_ratings: dict[tuple[object, ...], Values] = {}
    for line in table.lines:
        for rating in _iter_ratings(table, line, rating_columns[line.block]):
            key = tuple(value for name, value in rating.items() if name != "rating")
            if (existing := worst_ratings.setdefault(key, rating))["rating"] != rating["rating"]:
                worst_ratings[key] = max(existing, rating, key=lambda record: SEVERITY.get(str(record["rating"]), -1))
                table.add_issue(
                    "RATED_TWICE", line, "", _("This area was already given another rating. The worse one is kept.")
                )
    if not worst_ratings and not zones:
        raise build_unreadable_error(
            _("Sheet “%(sheet)s” rates no area. Check the column mapping (--column LETTER=FIELD).")
            % {"sheet": table.sheet.name}
        )
    ratings = list(worst_ratings.values())
    return replace(ParsedImport.from_table(table, ratings + _derive_zone_ratings(table, ratings, zones)), zones=zones)


def _resolve_rating_columns(table: Table, block: Block) -> list[tuple[Column, str]]:
    """Return the rating columns of `block`, each with its peril, or with "" if each row specifies the peril."""

    def compute_rating_fraction(column: Column) -> float:
        texts = [
            format_cell(cell)
            for row in block.rows[:500]
            if (cell := row.get_cell(column.index)) is not None and not parse_placeholder(cell)
        ]
        return sum(bool(_resolve_rating(table, text)) for text in texts) / len(texts) if texts else 0

    for column in block.list_columns("zone"):  # An "Area" column may hold a surface area.
        if not column.is_user_mapped and any(
            re.fullmatch(r"\d+\.\d{3,}", format_cell(row.get_cell(column.index))) for row in block.rows[:20]
        ):
            column.field = ""
    for column in block.list_columns("peril"):
        if not column.is_user_mapped and compute_rating_fraction(column) > 0.5 and not block.list_columns("rating"):
            column.field = "rating"
    peril_by_column = {
        column: find_known_peril(column.heading.rpartition(" / ")[2]) or find_known_peril(column.heading)
        for column in block.list_columns("peril_rating")
    }
    for column in block.list_columns("peril_rating"):
        if not column.is_user_mapped and not peril_by_column[column] and compute_rating_fraction(column) <= 0.5:
            column.field = ""
    columns = []
    for column in block.list_columns("rating", "peril_rating"):
        if column.field == "rating" or not strip_rating_terms(column.heading):
            default_peril = (
                "composite"
                if "ratng" in normalize_heading(column.heading) or block.list_columns("peril_rating")
                else ""
            )
            peril = "" if block.list_columns("peril") else parse_peril(table.options.peril) or default_peril
            is_peril_missing = not peril and not block.list_columns("peril")
        else:
            peril = (
                peril_by_column[column]
                or parse_peril(column.heading.rpartition(" / ")[2])
                or parse_peril(table.options.peril)
            )
            is_peril_missing = not peril
        if is_peril_missing:
            problem = _(
                "it is not clear which peril this column rates. Name it in Latin letters (--peril flood, or "
                "--peril composite)."
            )
            raise table.report.build_cell_error(block.header[-1].number, column.index, column.heading, problem)
        columns.append((column, peril))
    return columns


def _resolve_rating(table: Table, text: str) -> str:
    return table.options.ratings.get(text.casefold()) or parse_rating(text)


def _read_county_code(line: Line) -> str:
    code = line.get_identifier("county_code") or (
        line.get_identifier("county") if line.get_identifier("county").isdigit() else ""
    )
    if code.isdigit() and len(code) <= 3 and line.get_identifier("state_code"):
        code = line.get_identifier("state_code") + code.zfill(3)
    return code.zfill(5) if code.isdigit() else code


def _read_postcode_zone(line: Line) -> Values | None:
    zone = line.get_identifier("zone") or _read_county_code(line)
    if not zone or not line.get_identifier("postcode"):
        return None
    return {"postcode": read_postcode(line), "zone": zone, "country": line.get_text("country")}


def _read_area(line: Line) -> Values | None:
    """Return the most specific area that `line` identifies, or None."""
    area: Values = {"country": line.get_text("country")}
    kind = classify_heading(line.get_text("kind"))
    if (
        kind and kind.field in _AREA_KIND_BY_FIELD and line.get_identifier("zone")
    ):  # One column has codes, another their kinds.
        return area | {"kind": _AREA_KIND_BY_FIELD[kind.field].value, "code": line.get_identifier("zone")}
    if line.get_identifier("postcode"):
        return area | {"kind": AreaKind.POSTCODE.value, "code": read_postcode(line)}
    if (code := _read_county_code(line)) or line.get_text("county"):
        name, state, state_name = line.get_identifier("county"), line.get_text("state"), line.get_text("state_name")
        return area | {
            "kind": AreaKind.COUNTY.value,
            "code": code,
            "name": "" if name.isdigit() else name,
            "state": state or state_name,
            "state_name": state_name,
        }
    return (
        area | {"kind": AreaKind.ZONE.value, "code": line.get_identifier("zone")}
        if line.get_identifier("zone")
        else None
    )


def _iter_ratings(table: Table, line: Line, columns: list[tuple[Column, str]]) -> Iterator[Values]:
    if not (area := _read_area(line)):
        table.add_skipped_row("NO_AREA", line.row, _("No zone, county or postcode:"))
        return
    for column, peril in columns:
        cell = line.row.get_cell(column.index)
        rating = (
            Rating.UNKNOWN.value
            if cell is None or parse_placeholder(cell)
            else _resolve_rating(table, format_cell(cell))
        )
        if not rating:
            problem = _("this is not a rating. Say which of %(ratings)s it means (--rating %(word)s=HIGH).")
            details = {"ratings": ", ".join(Rating.values), "word": format_cell(cell)[:40]}
            raise table.report.build_cell_error(line.row.number, column.index, cell, problem % details)
        if not (row_peril := peril or parse_peril(line.get_text("peril") or table.options.peril)):
            raise table.build_cell_error(
                line, "peril", _("this cannot name a peril. Write it in Latin letters, such as flood.")
            )
        yield area | {"peril": row_peril, "data_date": resolve_effective_date(table, line), "rating": rating}


def _derive_zone_ratings(table: Table, ratings: list[Values], zones: list[Values]) -> list[Values]:
    """Return a rating for each zone in `zones` whose postcodes all have the same rating in `ratings`."""
    zone_by_postcode = {zone["postcode"]: zone["zone"] for zone in zones} if "zone" in table.fields else {}
    by_zone: dict[tuple[object, ...], list[Values]] = {}
    for rating in ratings:
        if rating["kind"] == AreaKind.POSTCODE and (zone := zone_by_postcode.get(rating["code"])):
            key = zone, rating["country"], rating["peril"], rating["data_date"]
            by_zone.setdefault(key, []).append(rating | {"kind": AreaKind.ZONE.value, "code": zone})
    return [group[0] for group in by_zone.values() if len({rating["rating"] for rating in group}) == 1]

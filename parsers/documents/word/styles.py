"""Paragraph styles and automatic numbering, which Word stores separately from the text."""

import re
from itertools import islice

from parsers.documents.numerals import format_list_number
from parsers.documents.word.package import Element, W, get_property, is_enabled, parse_integer

_HEADING_NAME = re.compile(r"(?:heading|标题|標題) ?([1-9])")
_LEVEL_COUNT = 9
_LIST_STYLES_BY_FORMAT = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class Styles:
    def __init__(self, part: Element) -> None:
        self._styles = {style.get(W + "styleId"): style for style in part.iterchildren(W + "style")}
        self._property_cache: dict[tuple[str | None, ...], str | None] = {}

    def get_name(self, style_id: str | None) -> str:
        return (get_property(self._styles.get(style_id), "name") or style_id or "").lower()

    def resolve_property(self, style_id: str | None, *path: str) -> str | None:
        """Return the property at `path` of the style `style_id`, or of the nearest style that it inherits from."""
        key = (style_id, *path)
        if key not in self._property_cache:
            property_value = None
            for _ancestor in range(20):
                style = self._styles.get(style_id)
                if style is None or (property_value := get_property(style, *path)) is not None:
                    break
                style_id = get_property(style, "basedOn")
            self._property_cache[key] = property_value
        return self._property_cache[key]

    def get_paragraph_property(self, paragraph: Element, *path: str) -> str | None:
        direct_value = get_property(paragraph, "pPr", *path)
        return (
            self.resolve_property(get_property(paragraph, "pPr", "pStyle"), "pPr", *path)
            if direct_value is None
            else direct_value
        )

    def get_run_property(self, run: Element, name: str) -> str | None:
        direct_value = get_property(run, "rPr", name)
        return (
            self.resolve_property(get_property(run, "rPr", "rStyle"), "rPr", name)
            if direct_value is None
            else direct_value
        )

    def get_heading_level(self, paragraph: Element) -> int:
        if match := _HEADING_NAME.fullmatch(self.get_name(get_property(paragraph, "pPr", "pStyle"))):
            return min(int(match[1]), 6)
        outline_level = parse_integer(self.get_paragraph_property(paragraph, "outlineLvl"), _LEVEL_COUNT)
        return min(outline_level + 1, 6) if outline_level < _LEVEL_COUNT else 0


class Numbering:
    """Word's list counters. Each paragraph must be passed to `generate_label` exactly once, in document order."""

    def __init__(self, part: Element, styles: Styles) -> None:
        self._styles = styles
        self._counts: dict[str | None, dict[int, int]] = {}
        self._lists: dict[str | None, tuple[str | None, dict[int, Element]]] = {}
        self._restarts: dict[tuple[str | None, int], int] = {}
        abstract_definitions = {item.get(W + "abstractNumId"): item for item in part.iterchildren(W + "abstractNum")}
        keys_by_style_link = {get_property(item, "styleLink"): key for key, item in abstract_definitions.items()}
        for instance in part.iterchildren(W + "num"):
            list_id, key = instance.get(W + "numId"), get_property(instance, "abstractNumId")
            if link := get_property(abstract_definitions.get(key), "numStyleLink"):
                key = keys_by_style_link.get(link)
            if key not in abstract_definitions:
                continue
            levels = [*islice(abstract_definitions[key], 2 * _LEVEL_COUNT), *instance.iter(W + "lvl")]
            self._lists[list_id] = key, {_get_level_depth(level): level for level in levels if level.tag == W + "lvl"}
            for override in instance.iterchildren(W + "lvlOverride"):
                if start := get_property(override, "startOverride"):
                    self._restarts[list_id, _get_level_depth(override)] = parse_integer(start, 1)

    def generate_label(self, paragraph: Element) -> str:
        list_id = self._styles.get_paragraph_property(paragraph, "numPr", "numId")
        if list_id not in self._lists:
            return ""
        key, levels = self._lists[list_id]
        style_id = get_property(paragraph, "pPr", "pStyle")
        linked_depths = (
            depth for depth, level in levels.items() if style_id and get_property(level, "pStyle") == style_id
        )
        depth = parse_integer(self._styles.get_paragraph_property(paragraph, "numPr", "ilvl"), next(linked_depths, 0))
        if depth not in levels:
            return ""
        counts = self._counts.setdefault(key, {})
        for outer_depth in range(min(depth, _LEVEL_COUNT)):
            counts.setdefault(outer_depth, _get_start_number(levels.get(outer_depth)))
        counts[depth] = self._restarts.pop(
            (list_id, depth), counts.get(depth, _get_start_number(levels[depth]) - 1) + 1
        )
        for inner_depth in [level for level in counts if level > depth]:
            if depth < parse_integer(get_property(levels.get(inner_depth), "lvlRestart"), inner_depth):
                del counts[inner_depth]
        if get_property(levels[depth], "numFmt") == "bullet":
            return "-"
        is_legal_numbering = is_enabled(get_property(levels[depth], "isLgl"))

        def format_placeholder(placeholder: re.Match[str]) -> str:
            placeholder_depth = int(placeholder[1]) - 1
            return _format_counter(
                counts.get(placeholder_depth, 1),
                "" if is_legal_numbering else get_property(levels.get(placeholder_depth), "numFmt") or "",
            )

        return re.sub(r"%([1-9])", format_placeholder, (get_property(levels[depth], "lvlText") or "")[:60]).strip()


def _get_level_depth(level: Element) -> int:
    return parse_integer(level.get(W + "ilvl"), 0)


def _get_start_number(level: Element | None) -> int:
    return parse_integer(get_property(level, "start"), 1)


def _format_counter(number: int, number_format: str) -> str:
    if number_format == "none":
        return ""
    if number_format.startswith(("chinese", "taiwanese", "japanese", "ideographDigital")):
        return format_list_number(number, "一")
    if number_format == "ideographTraditional" and 0 < number <= 10:
        return "甲乙丙丁戊己庚辛壬癸"[number - 1]
    if number_format.startswith("decimalEnclosedCircle") and 0 < number <= 20:
        return chr(ord("①") + number - 1)
    return (
        f"{number:02d}"
        if number_format == "decimalZero"
        else format_list_number(number, _LIST_STYLES_BY_FORMAT.get(number_format, "1"))
    )

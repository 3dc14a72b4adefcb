"""Open a PDF, and group each page's characters into lines."""

import re
import threading
import unicodedata
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
from django.utils.translation import gettext as _
from pypdfium2 import raw

from common.errors import Invalid
from parsers.documents.blocks import build_too_large_error, build_unreadable_error, check_length, normalize_whitespace
from parsers.documents.clauses import parse_markers
from parsers.documents.line_heuristics import BULLET
from parsers.documents.numerals import SUPERSCRIPTS, convert_to_superscript
from parsers.documents.pdf.glyphs import Glyphs, extract_rules
from parsers.documents.pdf.page import LINE_HYPHEN, Line, Page, Rule
from parsers.documents.pdf.ruled_tables import merge_rules

MAX_PAGES = 3000
# A page with more characters is not treated as a scan, regardless of its images.
_MAX_SCAN_CHARACTERS = 400
_MIN_SCAN_IMAGE_RATIO = 0.3
# The maximum gaps within a line, as multiples of the line height.
_MAX_SPACE, _MAX_JUSTIFIED_SPACE, _MAX_HANGING_INDENT = 0.85, 3, 6
# The maximum gap without a space character, as a multiple of the font size. A wider one separates two cells.
_MAX_GENERATED_SPACE = 0.7

# PDFium is not thread-safe, even across documents.
_PDFIUM_LOCK = threading.Lock()
_WORD = re.compile(rf"[^\s{LINE_HYPHEN}]+{LINE_HYPHEN}?|{LINE_HYPHEN}")
_NUMBER = re.compile(r"[0-9]+")
# PDFium treats a change of baseline as a word boundary.
_SPACE_AT_SUPERSCRIPT = re.compile(rf" (?=[{SUPERSCRIPTS}])|(?<=[{SUPERSCRIPTS}]) (?=[.,;:)])")
# Ligatures, and the radicals that some fonts substitute for similar ideographs. A search would match neither.
_CHARACTER_REPLACEMENTS = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB05), *range(0x2F00, 0x2FD6))
} | str.maketrans("⺠⻅⻉⻋⻓⻔⻚⻛⻜⻝⻢⻥⻦⻩⻬⻮⻰⻄⻘⻣⻨", "民见贝车长门页风飞食马鱼鸟黄齐齿龙西青骨麦")


@dataclass(slots=True)
class _Run:
    """A line, with the indexes of its first and last character."""

    line: Line
    first_index: int
    last_index: int


def extract_pages(data: bytes) -> list[Page]:
    try:
        with _PDFIUM_LOCK, closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise build_too_large_error(
                    _("The PDF has more than %(limit)d pages. Split it into parts.") % {"limit": MAX_PAGES}
                )
            pages, character_count = [], 0
            for index in range(len(document)):
                with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
                    character_count += text_page.count_chars()
                    check_length(character_count=character_count)
                    pages.append(_extract_page(index + 1, page, Glyphs(text_page)))
            return pages
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            message = _("The PDF is encrypted. Save a copy without its password, and upload that.")
            raise Invalid("DOCUMENT_ENCRYPTED", message) from error
        raise build_unreadable_error(_("The file is damaged or is not a PDF.")) from error


def _extract_page(number: int, source: pdfium.PdfPage, glyphs: Glyphs) -> Page:
    left, right, top, bottom = glyphs.rotate_box(*source.get_bbox())
    horizontals, verticals = extract_rules(source, glyphs)
    page = Page(number, top, bottom, right - left, merge_rules(horizontals), merge_rules(verticals))
    for run in _extract_runs(glyphs, page.verticals):
        if glyphs.get_angle(run.first_index) != glyphs.angle:
            page.rotated_texts.append(_normalize_text(run.line.text))
        elif (line := _build_formatted_line(run, glyphs, page.horizontals)).text:
            page.lines.append(line)
    if len(glyphs.text) < _MAX_SCAN_CHARACTERS:
        image_bounds = (image.get_bounds() for image in source.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        image_area = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in image_bounds)
        page.has_large_images = image_area > _MIN_SCAN_IMAGE_RATIO * page.width * (bottom - top)
    return page


def _extract_runs(glyphs: Glyphs, verticals: list[Rule]) -> list[_Run]:
    """Group `glyphs` into lines, split at the table rules in `verticals` and at gaps wider than a space."""
    runs: list[_Run] = []
    for match in _WORD.finditer(glyphs.text):
        word = _Run(Line(match[0], *glyphs.get_box(match.start())), match.start(), match.end() - 1)
        if word.last_index > word.first_index:
            word.line.right = max(word.line.right, glyphs.get_box(word.last_index)[1])
        if runs and _is_same_run(runs, word, glyphs) and not _is_separated_by_rule(runs[-1].line, word.line, verticals):
            run = runs[-1]
            run.line.text += " " + word.line.text
            run.line.right, run.last_index = word.line.right, word.last_index
        else:
            runs.append(word)
    return runs


def _is_same_run(runs: list[_Run], word: _Run, glyphs: Glyphs) -> bool:
    run = runs[-1]
    distance = word.line.left - run.line.right
    gap = distance / (word.line.bottom - word.line.top or 1)
    if gap <= -1 or not run.line.overlaps_vertically(word.line):
        return False
    if gap < _MAX_SPACE / 2:
        return True
    return (
        (
            gap < _MAX_SPACE
            and (
                glyphs.is_explicit(run.last_index + 1)
                or distance < _MAX_GENERATED_SPACE * glyphs.get_font_size(word.first_index)
            )
        )
        or (gap < _MAX_JUSTIFIED_SPACE and glyphs.is_stretched_space(run.last_index, word.first_index))
        or (gap < _MAX_HANGING_INDENT and _is_hanging_label(runs, word.line))
    )


def _is_separated_by_rule(line: Line, word: Line, verticals: list[Rule]) -> bool:
    middle = (word.top + word.bottom) / 2
    return any(line.right - 1 < rule.position < word.left + 1 and rule.start < middle < rule.end for rule in verticals)


def _is_hanging_label(runs: list[_Run], word: Line) -> bool:
    """Return whether the last of `runs` is a bullet or a clause number that a hanging indent separates from `word`."""
    label = runs[-1].line
    if len(label.text) > 10 or " " in label.text or (len(runs) > 1 and runs[-2].line.overlaps_vertically(label)):
        return False
    if len(label.text) == 1:
        return bool(BULLET.match(label.text + " "))
    return not word.text[0].isdigit() and bool(parse_markers(label.text))


def _build_formatted_line(run: _Run, glyphs: Glyphs, horizontals: list[Rule]) -> Line:
    """Return the line of `run` with its font set, superscript digits converted, and strikethrough text removed."""
    line, middle = run.line, (run.first_index + run.last_index) // 2
    # Use the median of three characters, since a footnote reference at either end may have a different size.
    median_index = sorted(
        (run.first_index, middle - glyphs.text[middle].isspace(), run.last_index), key=glyphs.get_font_size
    )[1]
    line.size, baseline = glyphs.get_font_size(median_index), glyphs.get_baseline(median_index)
    line.bold = glyphs.is_bold(run.last_index) and glyphs.is_bold(run.first_index)

    replacements: dict[int, str] = {}
    for number in _NUMBER.finditer(glyphs.text, run.first_index, run.last_index + 1):
        # Scan from the right, since a footnote reference may directly follow an amount.
        for index in reversed(range(*number.span())):
            if baseline - glyphs.get_baseline(index) < 0.2 * line.size or glyphs.get_font_size(index) >= line.size:
                break
            replacements[index] = convert_to_superscript(glyphs.text[index])
    for rule in horizontals:
        is_strikethrough = 0.15 * line.size < baseline - rule.position < 0.55 * line.size
        if is_strikethrough and line.left - line.size < rule.start and rule.end < line.right + line.size:
            for index in range(run.first_index, run.last_index + 1):
                left, right, _top, _bottom = glyphs.get_box(index)
                if rule.start < (left + right) / 2 < rule.end:
                    replacements[index] = ""
    if replacements:
        text = "".join(
            replacements.get(index, glyphs.text[index]) for index in range(run.first_index, run.last_index + 1)
        )
        line.text = _SPACE_AT_SUPERSCRIPT.sub("", " ".join(text.split()))

    line.text = _normalize_text(line.text)
    if line.text.endswith("-") and line.text[-2:-1].isalpha():
        line.text = line.text[:-1] + LINE_HYPHEN
    return line


def _normalize_text(text: str) -> str:
    """Normalize the whitespace, ligatures and radicals in `text`.

    PDFium returns a non-BMP character as two surrogates, which the UTF-16 round trip combines.
    """
    return normalize_whitespace(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")).translate(
        _CHARACTER_REPLACEMENTS
    )

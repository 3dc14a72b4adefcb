"""A page's characters and rules as PDFium reports them, rotated so that most text runs from left to right."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import pypdfium2 as pdfium
from pypdfium2 import raw

from parsers.documents.pdf.page import LINE_HYPHEN, Rule

# A drawing with more paths or segments than these limits is a map or a chart.
_MAX_PATHS = 5000
_MAX_SEGMENTS = 1000
_MAX_RULE_THICKNESS = 3.2
_BOLD_FONT = re.compile(rb"bold|demi|[-,]med|black|heavy|simhei|heiti|-bd|cmbx", re.IGNORECASE)
_HYPHEN_REPLACEMENTS = str.maketrans({"\ufffe": LINE_HYPHEN, "\x02": LINE_HYPHEN, "\xad": LINE_HYPHEN})

Point = tuple[float, float]
# Left, right, top and bottom, after rotation to the reading orientation.
Box = tuple[float, float, float, float]


class Glyphs:
    """The characters of a page. The `index` parameter of each method is an index into `text`."""

    def __init__(self, text_page: pdfium.PdfTextPage) -> None:
        self._handle = text_page.raw
        self._box = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        self._font = ctypes.create_string_buffer(128)
        count = text_page.count_chars()
        self.text = text_page.get_text_range()
        if len(self.text) != count:
            # The extracted text is misaligned with PDFium's indexes if characters were skipped or combined.
            self.text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, i), 0x10FFFF)) for i in range(count))
        self.text = self.text.translate(_HYPHEN_REPLACEMENTS)
        sample = [i for i in range(0, count, count // 25 + 1) if not self.text[i].isspace()]
        angles = Counter(self.get_angle(i) // 90 * 90 for i in sample)
        self.angle = angles.most_common(1)[0][0] if angles else 0

    def get_angle(self, index: int) -> int:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return round(math.degrees(math.atan2(self._matrix.b, self._matrix.a)) / 10) * 10 % 360

    def rotate_box(self, left: float, bottom: float, right: float, top: float) -> Box:
        if self.angle == 0:
            return left, right, -top, -bottom
        if self.angle == 90:
            return bottom, top, left, right
        if self.angle == 180:
            return -right, -left, bottom, top
        return -top, -bottom, -right, -left

    def get_box(self, index: int) -> Box:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, index, box)
        return self.rotate_box(box.left, box.bottom, box.right, box.top)

    def get_baseline(self, index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return self.rotate_box(x.value, y.value, x.value, y.value)[2]

    def is_explicit(self, index: int) -> bool:
        """Return whether the character at `index` is in the file, and not a space that PDFium generated for a gap."""
        return not raw.FPDFText_IsGenerated(self._handle, index)

    def is_stretched_space(self, left_index: int, right_index: int) -> bool:
        """Return whether one explicit space in one text object separates the two characters, as in a justified line."""
        if right_index - left_index != 2 or not self.is_explicit(left_index + 1):
            return False
        first, second = (raw.FPDFText_GetTextObject(self._handle, index) for index in (left_index, right_index))
        return ctypes.cast(first, ctypes.c_void_p).value == ctypes.cast(second, ctypes.c_void_p).value

    def get_font_size(self, index: int) -> float:
        """Return the font size of the character at `index`, rounded to the nearest half point."""
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        return round(abs(raw.FPDFText_GetFontSize(self._handle, index)) * scale * 2) / 2 or 1

    def is_bold(self, index: int) -> bool:
        self._font.value = b""
        raw.FPDFText_GetFontInfo(self._handle, index, self._font, len(self._font), None)
        # Chinese fonts have no bold face, so word processors stroke the outline instead.
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._handle, index))
        return bool(_BOLD_FONT.search(self._font.value)) or mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE


def extract_rules(page: pdfium.PdfPage, glyphs: Glyphs) -> tuple[list[Rule], list[Rule]]:
    """Return the horizontal and the vertical rules of `page`, whether stroked as lines or filled as thin rectangles."""
    horizontals, verticals = [], []
    for path in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MAX_PATHS):
        fill, stroked = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPath_GetDrawMode(path, fill, stroked)
        for subpath in _iter_subpaths(path):
            for points in pairwise(subpath) if stroked.value else [subpath]:
                xs, ys = zip(*points, strict=True)
                left, right, top, bottom = glyphs.rotate_box(min(xs), min(ys), max(xs), max(ys))
                if bottom - top < _MAX_RULE_THICKNESS < right - left:
                    horizontals.append(Rule((top + bottom) / 2, left, right))
                elif right - left < _MAX_RULE_THICKNESS < bottom - top:
                    verticals.append(Rule((left + right) / 2, top, bottom))
    return horizontals, verticals


def _iter_subpaths(path: pdfium.PdfObject) -> Iterator[list[Point]]:
    """Yield the vertices of each subpath of `path`, in page coordinates."""
    count = raw.FPDFPath_CountSegments(path)
    if not 0 < count <= _MAX_SEGMENTS:
        return
    matrix, container = path.get_matrix(), path.container
    while container:
        matrix, container = matrix.multiply(container.get_matrix()), container.container
    x, y = ctypes.c_float(), ctypes.c_float()
    vertices: list[Point] = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if vertices and raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            yield vertices
            vertices = []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        vertices.append(matrix.on_point(x.value, y.value))
    yield vertices

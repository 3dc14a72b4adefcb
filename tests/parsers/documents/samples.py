"""Builders of small PDF files, using a different library from the one that parses them."""

import io

from reportlab.lib.pagesizes import letter
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

CHINESE_FONT = "STSong-Light"
pdfmetrics.registerFont(UnicodeCIDFont(CHINESE_FONT))


def build_pdf(*pages, **options):
    """Return the bytes of a PDF with `pages`.

    Each page is a function that draws on the canvas, or a list of (x, y, text[, font[, size]]) tuples.
    """
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=letter, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for line in page:
                draw_text(canvas, *line)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def draw_text(canvas, x, y, text, font="Helvetica", size=10):
    canvas.setFont(font, size)
    canvas.drawString(x, y, text)


def build_column(x, y, text, font="Helvetica"):
    return [(x, y - 12 * index, line, font) for index, line in enumerate(text.split("\n")) if line]


def get_passage_containing(document, text):
    (passage,) = [passage for passage in document.passages if text in passage.content]
    return passage

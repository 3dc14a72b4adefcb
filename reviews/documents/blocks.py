"""Documents as plain-text blocks, rendered to Markdown or HTML.

Only this module emits markup, so all text is escaped.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.errors import Invalid
from common.formatting import format_with_label
from governance.downloads import build_download_headers

FORMATS = ("md", "html")

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# Escape a character only where Markdown interprets it, so that RED_RAINSTORM and P-1001 stay readable and searchable.
_MARKUP = re.compile(
    r"""[\\`*\[\]<>|~$] | &(?=\#?\w+;) | (?<=\])\( | (?<![^\W_])_ | _(?![^\W_]) | (?<!\S)\#
    | :(?=//) | (?<=www)\. | ^[-+](?=[-\s]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_ORDERED_LIST_MARKER = re.compile(r"^(\d+)([.)])(?=\s|$)")


class Block(NamedTuple):
    kind: str
    text: str = ""
    rows: Sequence[Sequence[str]] = ()
    head: Sequence[str] = ()


def _format_text(value: object) -> str:
    return "" if value is None else str(value)


def build_title(text: object) -> Block:
    return Block("title", _format_text(text))


def build_heading(text: object) -> Block:
    return Block("heading", _format_text(text))


def build_subheading(text: object) -> Block:
    return Block("subheading", _format_text(text))


def build_paragraph(text: object) -> Block:
    return Block("paragraph", _format_text(text))


def build_blockquote(text: object) -> Block:
    return Block("quotation", _format_text(text))


def build_bullet_list(items: Iterable[object]) -> Block:
    return Block("bullets", rows=[[_format_text(item)] for item in items])


def build_table(headers: Sequence[object], rows: Iterable[Sequence[object]]) -> Block:
    return Block("table", rows=[list(map(_format_text, row)) for row in rows], head=list(map(_format_text, headers)))


def build_field_list(pairs: Iterable[tuple[object, object]]) -> Block:
    """Return a block of label and value `pairs`, omitting empty values."""
    return Block(
        "particulars",
        rows=[[_format_text(label), _format_text(value)] for label, value in pairs if _format_text(value)],
    )


def build_section(heading_text: object, *blocks: Block) -> list[Block]:
    """Return a heading followed by the non-empty `blocks`, or an empty list if all are empty."""
    non_empty_blocks = [block for block in blocks if block.text or block.rows]
    return [build_heading(heading_text), *non_empty_blocks] if non_empty_blocks else []


def format_timestamp(timestamp: datetime | str | None) -> str:
    if isinstance(timestamp, str):
        timestamp = datetime.fromisoformat(timestamp)
    return f"{timezone.localtime(timestamp):%Y-%m-%d %H:%M %Z}" if timestamp else ""


def escape_markdown(text: str) -> str:
    """Return `text` as one line of Markdown that renders literally."""
    line = _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), " ".join(text.split()))
    return _ORDERED_LIST_MARKER.sub(r"\1\\\2", line)


def _iter_markdown_lines(block: Block) -> Iterator[str]:
    rows = [[escape_markdown(cell) for cell in row] for row in block.rows]
    match block.kind:
        case "table":
            for row in (map(escape_markdown, block.head), ["---"] * len(block.head), *rows):
                yield f"| {' | '.join(row)} |"
        case "bullets":
            yield from (f"- {item}" for (item,) in rows)
        case "particulars":
            yield from (format_with_label(f"- **{label}**", value) for label, value in rows)
        case "quotation":
            yield "\n>\n".join(f"> {escape_markdown(line)}" for line in block.text.splitlines() if line.strip())
        case kind:
            yield {"title": "# ", "heading": "## ", "subheading": "### ", "paragraph": ""}[kind] + escape_markdown(
                block.text
            )


def use_language(language: str) -> translation.override:
    """Return a context manager that activates `language`. An empty `language` keeps the active one."""
    language_codes = [code for code, _name in settings.LANGUAGES]
    if language and language.lower() not in language_codes:
        raise Invalid.from_field_errors(
            {"language": _("This must be one of %(choices)s.") % {"choices": ", ".join(language_codes)}}
        )
    return translation.override(language.lower() or translation.get_language())


def render_document(
    file_stem: str, build_blocks: Callable[[], Iterable[Block]], *, format: str, language: str
) -> HttpResponse:
    """Render the result of `build_blocks` as a Markdown attachment or printable HTML. The first block is the title."""
    if format not in FORMATS:
        raise Invalid.from_field_errors(
            {"format": _("This must be one of %(choices)s.") % {"choices": ", ".join(FORMATS)}}
        )
    with use_language(language):
        blocks = [block for block in build_blocks() if block.text or block.rows]
        headers = build_download_headers(f"{file_stem}.{format}", attachment=format == "md")
        if format == "html":
            return HttpResponse(render_to_string("reviews/documents/page.html", {"blocks": blocks}), headers=headers)
        text = "\n\n".join("\n".join(_iter_markdown_lines(block)) for block in blocks) + "\n"
        return HttpResponse(text, content_type="text/markdown; charset=utf-8", headers=headers)

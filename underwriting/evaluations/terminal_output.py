"""Plain-text formatting of an evaluation for management commands."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from common.formatting import format_with_label
from underwriting.evaluations.explanation import format_citation
from underwriting.evaluations.records import EvaluationRecord


def format_summary_line(document: EvaluationRecord) -> str:
    score = _("score at least %(score)d") if document.undetermined_rules else _("score %(score)d")
    parts = [
        document.policy_no,
        document.decision or "",
        document.risk_level or "",
        score % {"score": document.risk_score},
    ]
    return "  ".join(parts)


def format_report(document: EvaluationRecord) -> str:
    # Text from files and models must not reach a terminal as control sequences.
    return "\n".join(
        "".join(character if character.isprintable() else " " for character in line)
        for line in _iter_report_lines(document)
    )


def _iter_report_lines(document: EvaluationRecord) -> Iterator[str]:
    yield format_summary_line(document)
    if document.written_by_model:
        yield "  " + _("A language model wrote the summary, reasons and actions.")
    yield f"  {document.summary}"
    yield from _format_section(_("Reasons"), document.reasons)
    yield from _format_section(_("Missing facts"), document.missing_facts)
    yield from _format_section(
        _("Evidence"),
        (format_with_label(format_citation(passage), f"{passage.excerpt[:100]}…") for passage in document.evidence),
    )
    advisory_messages = (
        finding.message for check in document.checks for finding in check.findings if not finding.blocking
    )
    yield from _format_section(_("Also noted"), advisory_messages)
    yield from _format_section(_("Next steps"), document.recommended_actions)
    yield f"  {_('Evaluation')} {document.id}"


def _format_section(title: str, items: Iterable[str]) -> list[str]:
    lines = [f"    - {item}" for item in items]
    return [f"  {title}", *lines] if lines else []

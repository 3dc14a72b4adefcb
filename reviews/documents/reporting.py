"""The case report, which has the full content of the case page."""

from collections.abc import Iterator

from django.db.models import TextChoices
from django.http import HttpResponse
from django.utils.translation import gettext as _

from common.formatting import format_with_note, join_list, join_phrase, join_sentences
from governance.models import User
from knowledge.hits import strip_heading_markers
from reviews.case_resources import CaseFile, ScoredHit
from reviews.casefile import build_case_file
from reviews.documents import formatting, history
from reviews.documents.blocks import (
    Block,
    build_blockquote,
    build_bullet_list,
    build_field_list,
    build_heading,
    build_paragraph,
    build_section,
    build_subheading,
    build_table,
    build_title,
    format_timestamp,
    render_document,
)
from reviews.vocabulary import CountersignReason
from underwriting.book.vocabulary import LossStatus, Status
from underwriting.evaluations import checks
from underwriting.evaluations.explanation import format_citation
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.traces import Step, Trace
from underwriting.rules.decisions import Decision, RiskLevel

MAX_REPORT_ROWS = 200


def render_report(actor: User, evaluation: Evaluation, *, format: str = "md", language: str = "") -> HttpResponse:
    def iter_blocks() -> Iterator[Block]:
        case = build_case_file(actor, evaluation, row_limit=MAX_REPORT_ROWS)
        for build_part in (
            _iter_recommendation_blocks,
            _iter_rule_blocks,
            _iter_evidence_blocks,
            history.iter_decision_blocks,
            _iter_fact_blocks,
            _iter_location_and_loss_blocks,
            history.iter_edit_blocks,
            _iter_diagnostic_blocks,
        ):
            yield from build_part(case)

    return render_document(
        f"report-{evaluation.policy.policy_no}-{evaluation.pk}", iter_blocks, format=format, language=language
    )


def _get_choice_label(choices: type[TextChoices], value: str | None) -> str:
    return str(choices(value).label) if value else ""


def _iter_recommendation_blocks(case: CaseFile) -> Iterator[Block]:
    policy, result = case.policy, case.evaluation
    yield build_title(_("Underwriting report for %(number)s") % {"number": policy.policy_no})
    if superseding_id := case.superseded_by:
        yield build_paragraph(_("This evaluation has been superseded by %(id)s.") % {"id": superseding_id})
    elif not case.binding and any(change.after_evaluation for change in case.changes.rows):
        yield build_paragraph(_("The submission has been edited since this evaluation."))
    if original_id := result.replayed_from_evaluation_id:
        yield build_paragraph(_("This is a replay of evaluation %(id)s, and takes no decision.") % {"id": original_id})
    if rejected := case.rejected_under_other_numbers:
        policy_numbers = join_list(
            rejected_policy.policy_no or _("Another team's submission") for rejected_policy in rejected
        )
        yield build_paragraph(format_with_note(CountersignReason.RESUBMITTED.label, policy_numbers))
    score: int | str | None = result.risk_score
    if result.undetermined_rules and score is not None:
        score = _("At least %(score)d, and at worst %(worst)d") % {"score": score, "worst": result.worst_case_score}
    yield build_field_list(
        [
            (_("Insured"), policy.insured_name),
            (_("Product"), policy.product_code),
            (_("Team"), policy.team),
            (_("Policy status"), Status(policy.status).label),
            (_("Recommendation"), formatting.format_choice(Decision, result.decision)),
            (_("Risk level"), formatting.format_choice(RiskLevel, result.risk_level)),
            (_("Risk score"), score),
            (_("Amount at risk"), formatting.format_amount(result.amount, result.currency)),
            (_("Evaluated"), join_phrase([format_timestamp(result.created_at), case.evaluated_by])),
            (_("Question"), result.question),
        ]
    )
    yield build_heading(_("The recommendation and why"))
    model_notice = build_paragraph(
        _("A language model wrote the text of this section.") if result.written_by_model else ""
    )
    yield from (model_notice, build_paragraph(result.summary), build_bullet_list(result.reasons))
    yield from build_section(_("Recommended actions"), model_notice, build_bullet_list(result.recommended_actions))
    yield from build_section(
        _("Concerns raised by the language model"), build_bullet_list(concern.text for concern in result.concerns)
    )
    yield from build_section(_("Also referred because"), build_bullet_list(floor.message for floor in result.floors))


def _iter_rule_blocks(case: CaseFile) -> Iterator[Block]:
    result = case.evaluation
    steps = (
        [
            step.code,
            join_sentences([step.reason, join_list(step.locations if isinstance(step, ScoredHit) else ())]),
            _get_choice_label(Decision, step.decision),
            f"{step.score_impact:+d}",
            step.total,
        ]
        for step in case.score
    )
    headers = [_("Rule"), _("Reason"), _("Decision"), _("Points"), _("Total")]
    yield from build_section(_("The score, rule by rule"), build_table(headers, steps))
    undetermined_rows = (
        [
            rule.code,
            rule.reason,
            _get_choice_label(Decision, rule.decision),
            rule.error or join_list(map(get_fact_label, rule.missing_facts)),
        ]
        for rule in result.undetermined_rules
    )
    headers = [_("Rule"), _("Reason"), _("If it hit"), _("What it lacks")]
    yield from build_section(_("Rules that could not be tested"), build_table(headers, undetermined_rows))
    missing_fact_rows = (
        [detail.label, detail.fact, detail.why or _("Not given")] for detail in result.missing_fact_details
    )
    yield from build_section(
        _("Missing facts"), build_table([_("Fact"), _("Name in rules"), _("Why")], missing_fact_rows)
    )


def _iter_evidence_blocks(case: CaseFile) -> Iterator[Block]:
    result = case.evaluation
    yield build_heading(_("Cited passages"))
    for passage in result.evidence:
        yield build_subheading(format_with_note(passage.title, format_citation(passage)))
        yield build_blockquote(strip_heading_markers(passage.excerpt))
        yield build_field_list([(_("Passage"), passage.chunk_id), (_("Supports"), join_list(passage.supports))])
    if not result.evidence:
        yield build_paragraph(_("No passage is cited."))
    rows = (
        [
            checks.LABELS.get(check.name, check.name),
            checks.STATUSES[check.status],
            "\n".join(finding.message for finding in check.findings),
        ]
        for check in result.checks
    )
    yield from build_section(_("Checks"), build_table([_("Check"), _("Result"), _("Findings")], rows))
    yield from history.build_precedent_section(case)


def _iter_fact_blocks(case: CaseFile) -> Iterator[Block]:
    groups = (
        (build_subheading(group.title), build_field_list((row.label, row.text) for row in group.rows))
        for group in case.fact_groups
    )
    yield from build_section(_("Facts as evaluated"), *(block for pair in groups for block in pair))
    rates = ([rate["from"], rate["to"], rate["rate"], rate["date"]] for rate in case.rates)
    yield from build_section(_("Exchange rates used"), build_table([_("From"), _("To"), _("Rate"), _("Date")], rates))
    yield from build_section(
        _("Import gaps"), build_bullet_list(join_phrase([gap["message"], gap["cell"]]) for gap in case.gaps)
    )


def _iter_location_and_loss_blocks(case: CaseFile) -> Iterator[Block]:
    locations, losses = case.locations, case.losses
    rows = (
        [
            join_phrase(location.get(name) for name in ("number", "name")),
            join_phrase(location.get(name) for name in ("address", "city", "state", "postcode", "country")),
            join_phrase(location.get(name) for name in ("occupancy", "construction", "yearBuilt")),
            formatting.format_amount(location.get("totalValue"), case.evaluation.currency),
        ]
        for location in locations.rows
    )
    headers = [_("Location"), _("Address"), _("Use and construction"), _("Total insured value")]
    yield from build_section(_("Locations"), build_table(headers, rows), formatting.build_truncation_notice(locations))
    loss_rows = (
        [
            loss["lossDate"],
            loss["claimNumber"],
            "\n".join(str(loss[name]) for name in ("cause", "description") if loss[name]),
            _get_choice_label(LossStatus, str(loss["status"] or "")),
            *(
                formatting.format_amount(loss[name], str(loss["currency"]), "")
                for name in ("paid", "reserve", "incurred")
            ),
        ]
        for loss in losses.rows
    )
    headers = [_("Date"), _("Claim number"), _("Cause"), _("Status"), _("Paid"), _("Reserve"), _("Incurred")]
    change_notice = (
        _("The loss run has changed since this evaluation. This is the present one.") if losses.changed_since else ""
    )
    yield from build_section(
        _("Losses"),
        build_paragraph(change_notice),
        build_table(headers, loss_rows),
        formatting.build_truncation_notice(losses),
    )


def _iter_diagnostic_blocks(case: CaseFile) -> Iterator[Block]:
    result = case.evaluation
    degradations = (
        [degradation.code, degradation.tool_name, degradation.error_code, degradation.message]
        for degradation in result.degradations
    )
    yield from build_section(
        _("Degradations"), build_table([_("Code"), _("Tool"), _("Error"), _("Message")], degradations)
    )

    def build_trace_row(name: str, trace: Trace) -> list[object]:
        return [
            name,
            trace.status.label,
            trace.duration_ms,
            trace.error_code,
        ]

    headers = [_("Result"), _("Milliseconds"), _("Error")]
    yield from build_section(
        _("Steps and tools"),
        build_table(
            [_("Step"), *headers],
            (build_trace_row(formatting.format_choice(Step, trace.step), trace) for trace in result.step_traces),
        ),
        build_table([_("Tool"), *headers], (build_trace_row(trace.tool_name, trace) for trace in result.tool_traces)),
    )
    rule_set, response = result.rule_set, result.model_response
    prompt = response.prompt
    versions = [
        (_("Evaluation"), result.id),
        (_("Rule set"), rule_set and f"v{rule_set.version}, SHA-256 {rule_set.sha256}"),
        (_("Facts"), f"SHA-256 {result.facts_sha256}"),
        (_("Prompt"), prompt and f"{prompt.code} v{prompt.version}, SHA-256 {prompt.template_sha256}"),
        (_("Explained by"), join_list(dict.fromkeys([response.provider, response.model]))),
        (_("Fallback"), _("The model gave no acceptable answer.") if response.fallback_used else ""),
    ]
    yield from build_section(_("Versions"), build_field_list(versions))

"""The report's sections on precedents, reviews and edits."""

from collections.abc import Iterator
from uuid import UUID

from django.utils.translation import gettext as _

from common.formatting import format_with_note, join_list, join_phrase, join_sentences
from reviews.case_resources import CaseFile
from reviews.documents import formatting
from reviews.documents.blocks import (
    Block,
    build_blockquote,
    build_field_list,
    build_heading,
    build_paragraph,
    build_section,
    build_subheading,
    build_table,
    format_timestamp,
)
from reviews.resources import ReviewResource
from reviews.vocabulary import TERMS, ConditionKind, CountersignReason, DeliveryStatus, Outcome, Relationship, State
from underwriting.rules.decisions import Decision


def build_precedent_section(case: CaseFile) -> list[Block]:
    rows = (
        [precedent.policy_no, Decision(precedent.decision).label, Outcome(precedent.outcome).label]
        for precedent in case.precedents
    )
    return build_section(_("Precedents"), build_table([_("Policy"), _("Recommendation"), _("Outcome")], rows))


def iter_decision_blocks(case: CaseFile) -> Iterator[Block]:
    yield build_heading(_("Review history"))
    if entry := case.queue:
        yield build_field_list([(_("Status"), State(entry.state).label), (_("Assigned to"), entry.assignee)])
    for review in case.reviews:
        yield from _iter_review_blocks(review, case.evaluation.id)
    if not case.reviews:
        yield build_paragraph(_("Nobody has decided yet. An evaluation only recommends."))
    headers = [_("Kind"), _("Wording"), _("Owner"), _("Due"), _("Before binding"), _("Cleared")]
    rows = (
        [
            ConditionKind(condition.kind).label,
            condition.text,
            condition.owner,
            condition.due_date,
            _("Yes") if condition.before_binding else _("No"),
            join_phrase(
                [
                    _("Withdrawn") if condition.withdrawn else "",
                    format_timestamp(condition.cleared_at),
                    condition.cleared_by,
                    condition.cleared_note,
                ]
            )
            or _("No"),
        ]
        for condition in case.conditions
    )
    yield from build_section(_("Conditions and information requests"), build_table(headers, rows))
    if binding := case.binding:
        delivery, terms = binding.delivery, binding.terms
        binding_fields = [
            (_("Bound"), join_phrase([format_timestamp(binding.bound_at), binding.bound_by])),
            *(
                (label, formatting.format_amount(terms.amounts[name], terms.currency, ""))
                for name, label in TERMS.items()
            ),
            (_("Fingerprint of the terms"), binding.terms_sha256),
            (_("Delivery"), join_phrase([DeliveryStatus(delivery.status).label, delivery.error])),
        ]
        yield from build_section(_("Binding"), build_field_list(binding_fields))


def _iter_review_blocks(review: ReviewResource, evaluation_id: UUID) -> Iterator[Block]:
    yield build_subheading(
        join_phrase(
            [
                formatting.format_choice(Outcome, review.outcome),
                review.reviewer_id,
                format_timestamp(review.reviewed_at),
            ]
        )
    )
    yield build_blockquote(review.comment)
    signature = review.countersignature
    signature_text = signature and join_phrase(
        [signature.signer_id, format_timestamp(signature.signed_at), signature.comment]
    )
    yield build_field_list(
        [
            (_("Relation to the recommendation"), formatting.format_choice(Relationship, review.relationship)),
            (
                _("Made on another evaluation"),
                review.evaluation_id if review.evaluation_id != evaluation_id else "",
            ),
            (_("Rules overridden"), join_list(review.overridden_rules)),
            (_("Valid until"), review.valid_until),
            (
                _("Needs a countersignature"),
                join_sentences(CountersignReason(reason).label for reason in review.countersign_reasons),
            ),
            (_("Countersigned"), signature_text or (_("Not yet") if review.needs_countersignature else "")),
        ]
    )
    if review.terms_before and review.terms:
        term_sets = review.terms_before, review.terms
        rows = (
            [label, *(formatting.format_amount(terms.amounts[name], terms.currency) for terms in term_sets)]
            for name, label in TERMS.items()
        )
        yield build_table([_("Term"), _("As quoted"), _("As approved")], rows)


def iter_edit_blocks(case: CaseFile) -> Iterator[Block]:
    changes, evaluations = case.changes, case.evaluations
    if expiring := case.expiring:
        rows = ([difference["label"], difference["before"], difference["after"]] for difference in expiring.changes)
        section_title = format_with_note(_("Changes from the expiring policy"), expiring.policy_no)
        yield from build_section(section_title, build_table([_("Fact"), _("Before"), _("After")], rows))
    rows = (
        [format_timestamp(change.changed_at), change.changed_by, change.label, change.before_text, change.after_text]
        for change in changes.rows
    )
    headers = [_("When"), _("Who"), _("Fact"), _("Before"), _("After")]
    yield from build_section(
        _("Who changed which fact"), build_table(headers, rows), formatting.build_truncation_notice(changes)
    )
    rows = (
        [
            format_timestamp(evaluation.created_at),
            evaluation.created_by,
            join_list(
                [
                    Decision(evaluation.decision).label if evaluation.decision else _("Failed"),
                    evaluation.replay_of and _("Replay"),
                ]
            ),
            evaluation.id,
        ]
        for evaluation in evaluations.rows
    )
    if evaluations.count > 1:
        headers = [_("When"), _("Who"), _("Recommendation"), _("Evaluation")]
        yield from build_section(
            _("Evaluations of this policy"), build_table(headers, rows), formatting.build_truncation_notice(evaluations)
        )

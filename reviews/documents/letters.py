"""Letters to the broker. They use only terms and conditions, never a score, rule or comment."""

from collections.abc import Iterator

from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Conflict, NotFound
from governance.masking import mask_for_reader
from governance.models import User
from reviews import queries, rejections
from reviews.documents import formatting
from reviews.documents.blocks import (
    Block,
    build_field_list,
    build_paragraph,
    build_section,
    build_table,
    build_title,
    render_document,
)
from reviews.models import Review
from reviews.submission_state import SubmissionState
from reviews.vocabulary import TERMS, ConditionKind, Outcome
from underwriting.book.documents.serialization import mask_for_actor
from underwriting.book.vocabulary import Status
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation
from underwriting.facts.connectors import call_connectors

LETTERS = {
    "quote": gettext_lazy("Quote letter"),
    "decline": gettext_lazy("Decline letter"),
    "information": gettext_lazy("Information request letter"),
}


def _is_offer_valid(review: Review, evaluation: Evaluation) -> bool:
    policy = evaluation.policy
    if hasattr(review, "binding"):
        return True
    if review.awaits_countersignature or review.last_day_to_bind < timezone.localdate():
        return False
    if policy.status != Status.OPEN or find_latest_evaluation(policy) != evaluation:
        return False
    if rejections.is_rejected_by_user(policy, since=review.reviewed_at):
        return False
    # Compare the facts only if the revision has changed: the edit may have been reverted.
    return (
        policy.revision == evaluation.policy_revision
        or not SubmissionState(evaluation, call_connectors(policy)).check_evaluation_current()
    )


def _get_reviews_by_letter_kind(evaluation: Evaluation) -> dict[str, Review]:
    """Return the review that each available letter is based on, by letter kind."""
    reviews_by_kind, policy = {}, evaluation.policy
    review = evaluation.reviews.select_related("reviewer", "countersignature", "binding").order_by("reviewed_at").last()
    if review and review.outcome == Outcome.REJECTED:
        return {"decline": review}
    if review and review.is_approval and _is_offer_valid(review, evaluation):
        reviews_by_kind["quote"] = review
    request = policy.conditions.outstanding().filter(kind=ConditionKind.INFORMATION).last()
    if request and (requesting_review := request.reviews.select_related("reviewer").first()):
        reviews_by_kind["information"] = requesting_review
    return reviews_by_kind


def get_available_letters(evaluation: Evaluation) -> dict[str, str]:
    return {kind: str(LETTERS[kind]) for kind in _get_reviews_by_letter_kind(evaluation)}


def render_letter(
    actor: User, evaluation: Evaluation, kind: str, *, format: str = "md", language: str = ""
) -> HttpResponse:
    if kind not in LETTERS:
        raise NotFound("LETTER_NOT_FOUND", _("There is no such letter."))
    review = _get_reviews_by_letter_kind(evaluation).get(kind)
    if review is None:
        error_messages = {
            "quote": _(
                "A quote letter needs an approval that still stands, with its countersignature if it needs one."
            ),
            "decline": _("A decline letter needs a rejection."),
            "information": _("No information request is open on this policy."),
        }
        raise Conflict("LETTER_NOT_AVAILABLE", error_messages[kind])
    file_stem = f"{kind}-{evaluation.policy.policy_no}"
    return render_document(
        file_stem, lambda: _iter_letter_blocks(actor, review, kind), format=format, language=language
    )


def _iter_letter_blocks(actor: User, review: Review, kind: str) -> Iterator[Block]:
    policy_facts = mask_for_actor(actor, review.evaluation.input_record.facts)["policy"]
    subjects = {
        "quote": _("Quotation for submission %(number)s"),
        "decline": _("Our decision on submission %(number)s"),
        "information": _("Information needed for submission %(number)s"),
    }
    yield build_title(subjects[kind] % {"number": review.policy.policy_no})
    has_period = "startDate" in policy_facts and "endDate" in policy_facts
    yield build_field_list(
        [
            (_("Date"), timezone.localdate(review.reviewed_at)),
            (_("Insured"), policy_facts.get("insuredName")),
            (_("Address"), policy_facts.get("address")),
            (
                _("Period of insurance"),
                _("%(startDate)s to %(endDate)s") % policy_facts if has_period else _("To be agreed"),
            ),
        ]
    )
    yield build_paragraph(_("Dear broker,"))
    yield from {"quote": _iter_quote_blocks, "decline": _iter_decline_blocks, "information": _iter_information_blocks}[
        kind
    ](actor, review)
    yield build_paragraph(_("Yours faithfully,"))
    yield build_paragraph(review.reviewer.get_full_name())


def _build_open_conditions_table(actor: User, review: Review, condition_filter: Q) -> Block:
    conditions = queries.list_conditions(actor).open().filter(condition_filter, policy=review.policy)
    rows = (
        [mask_for_reader(actor, condition.text), condition.due_date, _("Yes") if condition.before_binding else _("No")]
        for condition in conditions
    )
    return build_table([_("What we need"), _("By"), _("Before cover can be bound")], rows)


def _iter_quote_blocks(actor: User, review: Review) -> Iterator[Block]:
    terms = review.approved_terms
    yield build_paragraph(_("Thank you for this submission. We are pleased to offer the following terms."))
    rows = [
        (label, formatting.format_amount(terms.amounts[name], terms.currency, _("To be agreed")))
        for name, label in TERMS.items()
    ]
    yield from build_section(_("Terms"), build_field_list(rows))
    yield from build_section(
        _("Conditions"),
        _build_open_conditions_table(actor, review, Q(kind=ConditionKind.CONDITION) | Q(before_binding=True)),
    )
    yield build_paragraph(
        _(
            "This offer is open until %(date)s. It rests on the information that you gave us, and lapses if that "
            "changes. It is not a contract of insurance: there is no cover until we confirm that the risk is bound."
        )
        % {"date": review.last_day_to_bind}
    )


def _iter_decline_blocks(actor: User, review: Review) -> Iterator[Block]:
    yield build_paragraph(
        _("Thank you for this submission. We have considered it, and regret that we cannot offer terms.")
    )
    yield build_paragraph(_("If the risk changes, or you have further information, we will gladly look at it again."))


def _iter_information_blocks(actor: User, review: Review) -> Iterator[Block]:
    yield build_paragraph(
        _("Thank you for this submission. Please send us the following, so that we can consider it further.")
    )
    yield _build_open_conditions_table(actor, review, Q(kind=ConditionKind.INFORMATION))
    yield build_paragraph(_("This letter is neither an offer of terms nor a confirmation of cover."))

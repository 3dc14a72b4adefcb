"""The bordereau and the list of reviews, as CSV."""

from collections.abc import Iterator
from datetime import date

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from common.formatting import format_money_totals
from common.masking.text import mask_text
from common.structs import encode_builtins
from governance import audit
from governance.downloads import build_csv_response
from governance.models import User
from reviews import queries
from reviews.documents.blocks import use_language
from reviews.models import Binding, Review
from reviews.resources import mask_binding_document
from reviews.terms import Terms
from reviews.vocabulary import TERMS

BATCH_SIZE = 500


def export_bordereau(actor: User, month: date, *, language: str = "") -> StreamingHttpResponse:
    """Export as CSV the risks bound in `month`, followed by the cancellations in `month`, in the desk's time zone."""
    bound = queries.list_bindings(actor).filter(bound_at__year=month.year, bound_at__month=month.month).reverse()
    cancelled = (
        queries.list_bindings(actor)
        .filter(policy__cancellation__created_at__year=month.year, policy__cancellation__created_at__month=month.month)
        .select_related("policy__cancellation")
        .order_by("policy__cancellation__created_at")
    )
    with use_language(language):
        response = build_csv_response(f"bordereau-{month:%Y-%m}.csv", _iter_transaction_rows(actor, bound, cancelled))
    audit.record_event(actor, "bordereau.exported", month=f"{month:%Y-%m}")
    return response


def _iter_transaction_rows(
    actor: User, bound: QuerySet[Binding], cancelled: QuerySet[Binding]
) -> Iterator[list[object]]:
    columns = {
        "policyNo": _("Policy number"),
        "productCode": _("Product"),
        "insuredName": _("Insured"),
        "occupancy": _("Occupancy"),
        "address": _("Address"),
        "team": _("Team"),
        "startDate": _("Start date"),
        "endDate": _("End date"),
        "currency": _("Currency"),
        **TERMS,
        "locationCount": _("Number of locations"),
        "scheduled": _("Scheduled value"),
        "boundOn": _("Bound on"),
        "approvedBy": _("Approved by"),
        "countersignedBy": _("Countersigned by"),
        "boundBy": _("Bound by"),
        "status": _("Policy status"),
        "id": _("Binding"),
        "transaction": _("Transaction"),
        "effectiveDate": _("Effective date"),
    }
    yield list(columns.values())
    for bindings, build_row in ((bound, _build_binding_row), (cancelled, _build_reversing_row)):
        for binding in bindings.iterator(BATCH_SIZE):
            row = build_row(actor, binding)
            yield [row[name] for name in columns]


def _build_binding_row(actor: User, binding: Binding) -> dict[str, object]:
    document = mask_binding_document(actor, binding)
    return {
        **encode_builtins(document),
        **encode_builtins(document.terms),
        "scheduled": format_money_totals(document.insured_values),
        "boundOn": timezone.localdate(binding.bound_at),
        "status": binding.policy.status,
        "transaction": "BINDING",
        "effectiveDate": document.start_date,
    }


def _build_reversing_row(actor: User, binding: Binding) -> dict[str, object]:
    sum_insured, cancellation = binding.record.terms.sum_insured, binding.policy.cancellation
    return _build_binding_row(actor, binding) | {
        "sumInsured": sum_insured and -sum_insured,
        "scheduled": format_money_totals(
            {currency: -total for currency, total in binding.record.insured_values.items()}
        ),
        "premium": cancellation.return_premium and -cancellation.return_premium,
        "transaction": "CANCELLATION",
        "effectiveDate": cancellation.effective_date,
    }


def export_reviews_csv(actor: User, reviews: QuerySet[Review], *, language: str = "") -> StreamingHttpResponse:
    """Export `reviews` as CSV. Mask personal details for every `actor`, because the file may be forwarded."""
    visible_reviews = queries.list_reviews(actor).filter(pk__in=reviews.values("pk"))
    with use_language(language):
        response = build_csv_response("reviews.csv", _iter_review_rows(visible_reviews))
    audit.record_event(actor, "reviews.exported")
    return response


def _iter_review_rows(reviews: QuerySet[Review]) -> Iterator[list[object]]:
    yield [
        *(_("Reviewed"), _("Policy number"), _("Team"), _("Reviewer"), _("Recommendation"), _("Outcome")),
        *(_("Relation to the recommendation"), _("Reason"), _("Conditions"), _("Currency"), *TERMS.values()),
        *(_("Rules overridden"), _("Needs a countersignature"), _("Countersigned by"), _("Hours to decision")),
        *(_("Review"), _("Evaluation")),
    ]
    for review in reviews.iterator(BATCH_SIZE):
        signature = getattr(review, "countersignature", None)
        terms = review.approved_terms if review.is_approval else Terms(currency="")
        yield [
            timezone.localtime(review.reviewed_at).isoformat(timespec="seconds"),
            *(review.policy.policy_no, review.policy.team_id, review.reviewer.username),
            *(review.decision, review.outcome, review.relationship),
            mask_text(review.comment),
            "\n".join(mask_text(condition.text) for condition in review.conditions.all()),
            *(terms.currency, *terms.amounts.values()),
            *(" ".join(review.overridden_rules), " ".join(review.countersign_reasons)),
            signature and signature.signer.username,
            round(review.waited.total_seconds() / 3600, 2),
            *(review.pk, review.evaluation_id),
        ]

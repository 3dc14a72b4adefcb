"""The template context for the top of a policy's page. It reads stored summaries, never the schedule's rows."""

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from common.formatting import join_sentences
from governance.admin.base import build_admin_url, get_request_actor, render_badge
from governance.models import User
from governance.roles import Perm
from underwriting.book import queries
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.schemas import PARTS, convert_keys_to_camel
from underwriting.book.documents.serialization import mask_change, mask_for_actor
from underwriting.book.formatting import format_amounts, format_change, format_value, get_field_label
from underwriting.book.models import FactChange, Location, Loss, Policy
from underwriting.book.rows import STORED_SOURCES, Row, read_rows
from underwriting.book.summaries import decode_losses, decode_schedule
from underwriting.book.vocabulary import Status
from workbench.admin.policy.buttons import list_policy_buttons
from workbench.admin.policy.evaluation_actions import render_latest_case

MAX_DISPLAYED_ROWS = 10
PART_TITLES = {
    "policy": _("Policy"),
    "quotation": _("Quotation"),
    "history": _("Typed history"),
    "survey": _("Survey"),
    "disaster": _("Hazards"),
}
_BADGE_TONES = {Status.OPEN: "info", Status.BOUND: "good", Status.DECLINED: "bad"}


def render_status_badge(policy: Policy) -> str:
    return render_badge(policy.get_status_display(), _BADGE_TONES.get(Status(policy.status), "neutral"))


def list_latest_changes(actor: User, policy: Policy) -> list[dict[str, object]]:
    changes = policy.changes.order_by("-pk").values("path", "before", "after", "actor__username", "created_at")
    return [format_change(mask_change(actor, change)) for change in changes[:MAX_DISPLAYED_ROWS]]


def _summarize_schedule(row: Row) -> dict[str, object] | None:
    if not row.schedule:
        return None
    summary = decode_schedule(row.schedule)
    stated_total = row.stated_value is not None and format_amounts({row.stated_currency or "": row.stated_value})
    return {
        "count": summary.count,
        "totals": format_amounts(summary.build_digest()["totals"]),
        "unvalued": summary.unvalued,
        "stated": stated_total,
    }


def _summarize_loss_run(row: Row) -> dict[str, object] | None:
    if not row.loss_run:
        return None
    summary = decode_losses(row.loss_run)
    digest = summary.build_digest()
    return {
        "count": digest["count"],
        "totals": format_amounts(digest["totals"]),
        "continues_typed": summary.continues_typed_from,
    }


def _describe_cancellation(policy: Policy) -> str | None:
    if not (cancellation := getattr(policy, "cancellation", None)):
        return None
    details = {
        "name": cancellation.cancelled_by.get_full_name(),
        "date": cancellation.effective_date,
        "amount": format_amounts({cancellation.currency: cancellation.return_premium}),
    }
    message = _("%(name)s cancelled this policy from %(date)s. Return premium: %(amount)s.")
    return join_sentences([message % details, cancellation.reason])


def _build_part_cards(request: HttpRequest, row: Row) -> list[dict[str, object]]:
    cards = []
    for part, schema in PARTS.items():
        fields = dict.fromkeys(schema.json_keys) | mask_for_actor(
            get_request_actor(request), convert_keys_to_camel(get_part(row, part) or {})
        )
        if part == "history" and not fields["currency"]:
            del fields["currency"]
        rows = [
            (get_field_label(f"{part}.{name}"), format_value(value, f"{part}.{name}")) for name, value in fields.items()
        ]
        cards.append({"title": PART_TITLES[part], "rows": rows})
    return cards


def build_overview(request: HttpRequest, policy: Policy, *, editable: bool) -> dict[str, object]:
    actor = get_request_actor(request)
    [row] = read_rows([policy.pk], STORED_SOURCES)
    visible_policies = queries.list_policies(actor)
    query_string = f"?policy={policy.pk}"
    return {
        "editable": editable,
        "may_write": actor.can(Perm.WRITE_POLICIES),
        "may_supervise": actor.can(Perm.SUPERVISE),
        "may_download": actor.can(Perm.SEE_CONTACTS),
        "status": render_status_badge(policy),
        "cancellation": _describe_cancellation(policy) if policy.status == Status.CANCELLED else None,
        "buttons": list_policy_buttons(actor, policy),
        "latest_case": render_latest_case(policy),
        "parts": [] if editable else _build_part_cards(request, row),
        "schedule": _summarize_schedule(row),
        "loss_run": _summarize_loss_run(row),
        "gaps": policy.gaps.select_related("accepted_by").order_by("pk")[:100],
        "duplicates": queries.find_clearance_matches(actor, policy)[:MAX_DISPLAYED_ROWS],
        "expiring": visible_policies.filter(pk=policy.renewal_of_id).first() if policy.renewal_of_id else None,
        "renewals": visible_policies.filter(renewal_of=policy),
        "differences": list(map(format_change, queries.list_renewal_changes(actor, policy))),
        "attachments": policy.attachments.defer("content").order_by("-pk")[:100],
        "changes": list_latest_changes(actor, policy),
        "urls": {
            "locations": build_admin_url(Location, "changelist") + query_string,
            "add_location": build_admin_url(Location, "add") + query_string,
            "losses": build_admin_url(Loss, "changelist") + query_string,
            "add_loss": build_admin_url(Loss, "add") + query_string,
            "changes": build_admin_url(FactChange, "changelist") + query_string,
        },
    }

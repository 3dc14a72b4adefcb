"""Replies built directly from stored policy data, without a language model."""

from collections.abc import Iterator
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from common.formatting import format_with_label, join_list, join_phrase
from governance import audit, desk
from governance.models import User
from underwriting import facts
from underwriting.assistant.message_detail import FactCitation
from underwriting.assistant.turns import AssistantReply, build_evaluation_citation
from underwriting.book.documents.serialization import mask_facts
from underwriting.book.models import Policy
from underwriting.evaluations.fact_formatting import format_fact_value, get_fact_label
from underwriting.evaluations.fact_paths import get_fact
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.facts import connectors
from underwriting.facts.fact_snapshot import FactSnapshot
from underwriting.rules.decisions import Decision

MAX_EARLIER_DECISIONS = 10
_TOOL_BY_FACT_GROUP = {group: tool for tool, group in connectors.PART_BY_TOOL.items()}


def lookup_facts(actor: User, policy: Policy, paths: list[str]) -> AssistantReply:
    snapshot = _build_fact_snapshot(policy)
    masked_facts = mask_facts(actor, snapshot.facts)
    failed_tools = {call.tool for call in snapshot.calls if call.error_code}
    lines, citations = [_("On %(policy)s:") % {"policy": policy.policy_no}], {}
    for path in paths:
        group = path.partition(".")[0]
        value, tool = get_fact(masked_facts, path), _TOOL_BY_FACT_GROUP.get(group)
        if tool in failed_tools:
            value_text = _("not known, because its source failed")
        elif get_fact(masked_facts, f"{group}.withheld") and value is None:
            value_text = get_fact_label(f"{group}.withheld")
        elif value is None:
            value_text = join_list([_("not known"), snapshot.get_unknown_reason(path)])
        else:
            value_text = _format_lookup_value(path, value, masked_facts["exposure"]["currency"])
            title = join_phrase([policy.policy_no, get_fact_label(path)])
            citations[path] = FactCitation(title, policy.policy_no, path, tool)
        lines.append(format_with_label(get_fact_label(path), value_text))
    audit.record_event(actor, "policy.looked_up", policy, facts=paths)
    return AssistantReply("\n".join(lines), list(citations.values()))


def lookup_earlier_decisions(actor: User, policy: Policy) -> AssistantReply:
    """Describe the latest evaluation and human decision of each policy of the same insured that `actor` may see."""
    same_insured = Q(policy__in=filter(None, [policy.pk, policy.renewal_of_id]))
    if policy.insured_key:
        same_insured |= Q(policy__insured_key=policy.insured_key)
    visible_evaluations = Evaluation.objects.visible_to(actor).live()
    latest_ids = (
        visible_evaluations.filter(same_insured).order_by("policy", "-sequence").distinct("policy").values("pk")
    )
    latest_evaluations = (
        visible_evaluations.filter(pk__in=latest_ids).select_related("policy").defer("inputs", "document")
    )
    evaluations = list(latest_evaluations[: MAX_EARLIER_DECISIONS + 1])
    displayed_evaluations = evaluations[:MAX_EARLIER_DECISIONS]

    lines = list(_iter_decision_lines(displayed_evaluations)) or [_("I can see no evaluation for this insured.")]
    if len(evaluations) > len(displayed_evaluations):
        lines.append(_("There are older ones too."))
    history_reply = lookup_facts(actor, policy, ["history.priorDecisions"])
    return AssistantReply(
        "\n".join([*lines, history_reply.text]),
        [*map(build_evaluation_citation, displayed_evaluations), *history_reply.citations],
    )


def _iter_decision_lines(evaluations: list[Evaluation]) -> Iterator[str]:
    outcomes = get_review_backend().get_human_decisions([evaluation.policy_id for evaluation in evaluations])
    labels = {"APPROVED": _("Approved"), "APPROVED_WITH_CHANGES": _("Approved with changes"), "REJECTED": _("Rejected")}
    decided_message = _("%(policy)s, %(date)s: the recommendation was %(decision)s, and a person decided %(outcome)s.")
    undecided_message = _("%(policy)s, %(date)s: the recommendation was %(decision)s, and nobody has decided.")
    for evaluation in evaluations:
        outcome = outcomes.get(evaluation.policy_id)
        yield (decided_message if outcome else undecided_message) % {
            "policy": evaluation.policy.policy_no,
            "date": timezone.localdate(evaluation.created_at).isoformat(),
            "decision": Decision(evaluation.decision).label,
            "outcome": outcome and labels[outcome],
        }


def _build_fact_snapshot(policy: Policy) -> FactSnapshot:
    """Return the facts of `policy` in its quotation's currency, so that a lookup needs no exchange rate."""
    answers, today = connectors.call_connectors(policy), timezone.localdate()
    snapshot = facts.gather_facts(policy, currency=desk.get_currency(), today=today, answers=answers)
    quotation_currency = snapshot.facts.get("quotation", {}).get("currency", desk.get_currency())
    return (
        snapshot
        if quotation_currency == desk.get_currency()
        else facts.gather_facts(policy, currency=quotation_currency, today=today, answers=answers)
    )


def _format_lookup_value(path: str, value: object, currency: str) -> str:
    if isinstance(value, Decimal | int) and (path == "quotation.rate" or "lossRatio" in path):
        return f"{round(Decimal(value) * 100, 4).normalize():f}%"
    return format_fact_value(path, value, currency)

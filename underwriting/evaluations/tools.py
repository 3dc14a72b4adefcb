"""The six tools, shared by evaluations, REST, MCP and the assistant. Every call is traced."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated

from django.utils import timezone
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _
from msgspec import Meta

from common.errors import NotFound, Unavailable
from common.structs import Record, encode_builtins
from governance import audit, desk
from governance.models import User
from governance.roles import Perm
from underwriting import facts
from underwriting.book.models import Policy
from underwriting.book.queries import get_policy
from underwriting.evaluations.case import Case
from underwriting.evaluations.decision import apply_rules
from underwriting.evaluations.traces import ToolTrace, TraceStatus, format_timestamp, record_trace, start_tool_trace
from underwriting.facts import connectors
from underwriting.facts.fact_snapshot import FactSnapshot
from underwriting.rules import queries as rule_sets

VALIDATE_RULES = "VALIDATE_RULES"
TOOLS = {
    "GET_POLICY": _("The policy: insured, occupancy, address and period."),
    "GET_QUOTATION": _("The quotation: sum insured, rate, premium and deductible."),
    "GET_UNDERWRITING_HISTORY": _("Past claims and earlier decisions."),
    "GET_SURVEY_REPORT": _("The survey: fire protection, remediation and open issues."),
    "GET_DISASTER_RISK": _("The risk zone and each peril's hazard rating."),
    VALIDATE_RULES: _("What the product's published rules make of the policy."),
}
# An underwriter can still assess a risk without hazard ratings. Every other tool's failure stops the evaluation.
OPTIONAL_TOOLS = {"GET_DISASTER_RISK"}


class ToolResource(Record, frozen=True):
    name: str
    description: str
    critical: Annotated[bool, Meta(description="Whether its failure stops an evaluation.")]


class ToolAnswer(Record, frozen=True):
    result: Mapping[str, object] | None
    trace: ToolTrace


def list_tools() -> list[ToolResource]:
    return [ToolResource(name, str(description), name not in OPTIONAL_TOOLS) for name, description in TOOLS.items()]


def call_all_tools(case: Case, policy: Policy, traces: list[ToolTrace]) -> tuple[Case, FactSnapshot]:
    """Call all six tools and return `case` with their results. Append to `traces`, also if a failed source raises."""
    rule_set = rule_sets.get_published_ruleset(policy.product_code)
    currency = rule_set.currency if rule_set else desk.get_currency()
    snapshot = facts.gather_facts(policy, currency=currency, today=date.fromisoformat(case.today))
    traces += map(_build_tool_trace, snapshot.calls)
    for call in snapshot.calls:
        if call.error_code and call.tool not in OPTIONAL_TOOLS:
            raise _build_unavailable_error("CRITICAL_TOOL_UNAVAILABLE", call)
    with record_trace(traces.append, start_tool_trace(VALIDATE_RULES)):
        return apply_rules(case, snapshot, rule_set), snapshot


def invoke_tool(*, actor: User, name: str, policy_no: str) -> ToolAnswer:
    """Call tool `name` on policy `policy_no`.

    `result` is None if the source has no record. Raise `Unavailable` if the source fails.
    """
    actor.require(Perm.USE_TOOLS)
    name = name.upper()
    if name not in TOOLS:
        raise NotFound("TOOL_NOT_FOUND", gettext("There is no such tool."))
    policy = get_policy(actor, policy_no)
    audit.record_event(actor, "tool.invoked", policy, tool=name)
    if name == VALIDATE_RULES:
        traces: list[ToolTrace] = []
        case, _snapshot = call_all_tools(
            Case(policy.pk, "", get_language() or "", str(timezone.localdate())), policy, traces
        )
        return ToolAnswer(case.rules.as_json(), traces[-1])
    answers = connectors.call_connectors(policy, [name])
    calls = facts.gather_facts(policy, currency=desk.get_currency(), today=timezone.localdate(), answers=answers).calls
    call = next(call for call in calls if call.tool == name)
    if call.error_code:
        raise _build_unavailable_error(
            "TOOL_UNAVAILABLE" if name in OPTIONAL_TOOLS else "CRITICAL_TOOL_UNAVAILABLE", call
        )
    return ToolAnswer(call.document, _build_tool_trace(call))


def _build_tool_trace(call: connectors.SourceCall) -> ToolTrace:
    return ToolTrace(
        tool_name=call.tool,
        outcome=call.status.value,
        status=TraceStatus.FAILED if call.error_code else TraceStatus.SUCCESS,
        started_at=format_timestamp(call.started_at),
        duration_ms=round(call.duration_ms),
        error_code=call.error_code or None,
    )


def _build_unavailable_error(code: str, call: connectors.SourceCall) -> Unavailable:
    message = gettext("%(tool)s failed with %(code)s.") % {"tool": call.tool, "code": call.error_code}
    return Unavailable(code, message, trace=encode_builtins(_build_tool_trace(call)))

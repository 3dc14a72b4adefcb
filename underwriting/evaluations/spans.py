from datetime import datetime

from governance import telemetry
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.traces import StepTrace, ToolTrace


def export_steps(evaluation: Evaluation) -> None:
    """Export a span for each step and tool call of `evaluation`."""
    traces: list[StepTrace | ToolTrace] = [*evaluation.record.step_traces, *evaluation.record.tool_traces]
    for trace in traces:
        attributes = {"desk.evaluation_id": str(evaluation.pk), "desk.status": trace.status.value}
        telemetry.record_completed_span(
            trace.name, datetime.fromisoformat(trace.started_at), trace.duration_ms, attributes
        )

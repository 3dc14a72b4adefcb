"""The start time, duration and status of each step and tool call."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

import msgspec
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from msgspec import UNSET, Meta, UnsetType

from common.structs import Timestamp


class Step(TextChoices):
    QUESTION_UNDERSTANDING = "QUESTION_UNDERSTANDING", _("Reading the question")
    BUSINESS_DATA_COLLECTION = "BUSINESS_DATA_COLLECTION", _("Gathering the facts")
    KNOWLEDGE_RETRIEVAL = "KNOWLEDGE_RETRIEVAL", _("Finding the guidelines")
    RISK_ANALYSIS = "RISK_ANALYSIS", _("Running the checks")
    RULE_VALIDATION = "RULE_VALIDATION", _("Settling the rules' decision")
    RECOMMENDATION_GENERATION = "RECOMMENDATION_GENERATION", _("Explaining the result")
    RESULT_PERSISTENCE = "RESULT_PERSISTENCE", _("Storing the result")


class TraceStatus(TextChoices):
    SUCCESS = "SUCCESS", _("Success")
    DEGRADED = "DEGRADED", _("Degraded")
    FAILED = "FAILED", _("Failed")


def format_timestamp(timestamp: datetime) -> str:
    return timestamp.isoformat(timespec="microseconds").replace("+00:00", "Z")


class Trace(msgspec.Struct, kw_only=True, rename="camel"):
    status: TraceStatus = TraceStatus.SUCCESS
    started_at: Timestamp
    duration_ms: int = 0
    error_code: str | None = None


class StepTrace(Trace, kw_only=True):
    step: Step

    @property
    def name(self) -> str:
        return self.step.value


class ToolTrace(Trace, kw_only=True):
    tool_name: str
    outcome: (
        Annotated[str, Meta(description="FOUND, NO_RECORD or FAILED, for the five sources of facts.")] | UnsetType
    ) = UNSET

    @property
    def name(self) -> str:
        return self.tool_name


def start_step_trace(step: Step) -> StepTrace:
    return StepTrace(step=step, started_at=format_timestamp(timezone.now()))


def start_tool_trace(tool_name: str) -> ToolTrace:
    return ToolTrace(tool_name=tool_name, started_at=format_timestamp(timezone.now()))


@contextmanager
def record_trace[T: Trace](on_finish: Callable[[T], object], trace: T) -> Iterator[T]:
    """Record the block's duration and any error in `trace`, then call `on_finish` with it."""
    start_time = time.perf_counter()
    try:
        yield trace
    except Exception as error:
        trace.status, trace.error_code = TraceStatus.FAILED, getattr(error, "code", "INTERNAL_ERROR")
        raise
    finally:
        trace.duration_ms = round((time.perf_counter() - start_time) * 1000)
        on_finish(trace)

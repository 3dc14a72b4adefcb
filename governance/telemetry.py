"""OpenTelemetry spans, exported if OTEL_EXPORTER_OTLP_ENDPOINT is set. Attributes are codes and ids only."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import Any

from django.conf import settings

from governance.tracing import trace_id


@cache
def _get_tracer() -> Any:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # Use a private provider: through the global one, libraries would export spans with unreviewed attributes.
    provider = TracerProvider(
        resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "underwriting-desk")})
    )
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("underwriting-desk")


@contextmanager
def start_span(name: str, headers: Mapping[str, str] | None = None) -> Iterator[dict[str, str | int]]:
    """Start the span `name` and yield a mutable dict of its attributes. `headers` may contain a `traceparent`."""
    attributes: dict[str, str | int] = {}
    if not settings.EXPORT_SPANS:
        yield attributes
        return
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    parent = TraceContextTextMapPropagator().extract(headers) if headers else None
    with _get_tracer().start_as_current_span(
        name, parent, record_exception=False, set_status_on_exception=False
    ) as current_span:
        yield attributes
        current_span.set_attributes(attributes | {"desk.trace_id": trace_id.get()})
        if route := attributes.get("http.route"):
            current_span.update_name(f"{name} {route}")


def record_completed_span(
    name: str, started_at: datetime, milliseconds: float, attributes: Mapping[str, object]
) -> None:
    """Record a child of the current span for an operation that began at `started_at` and took `milliseconds`."""
    start_ns = int(started_at.timestamp() * 1e9)
    _get_tracer().start_span(name, start_time=start_ns, attributes=attributes).end(start_ns + int(milliseconds * 1e6))

"""`/metrics`, in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from django.db.models import Count, Min
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from common.jsonio import loads
from config.monitoring.counters import COUNTERS, HISTOGRAMS
from governance import chain
from governance.jobs import count_live_workers
from governance.jobs.handlers import get_handler_name
from governance.models import Job, JobStatus, Tally, Unsealed
from underwriting.evaluations.tasks.handlers import evaluate_policy


class Metrics(APIView):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        chain.seal_pending_records(max_seconds=1)
        return HttpResponse(generate_latest(_DeskCollector()), content_type="text/plain; version=0.0.4; charset=utf-8")


class _DeskCollector(Collector):
    def collect(self) -> list[Metric]:
        return [*_iter_stored_metrics(), *_iter_gauges()]


def _iter_stored_metrics() -> Iterator[Metric]:
    series: dict[str, list[tuple[dict[str, str], float]]] = defaultdict(list)
    for tally in Tally.objects.order_by("series"):
        name, labels = loads(tally.series)
        series[name].append((labels, tally.value))
    for name, help_text in COUNTERS.items():
        counter = CounterMetricFamily(name, help_text)
        for labels, value in series[name]:
            counter.add_sample(f"{name}_total", labels, value)
        yield counter
    for name, (help_text, bounds) in HISTOGRAMS.items():
        parts = {labels["part"]: value for labels, value in series[name]}
        bucket_names = [*map(str, bounds), "+Inf"]
        buckets = list(
            zip(bucket_names, accumulate(parts.get(bucket_name, 0) for bucket_name in bucket_names), strict=True)
        )
        yield HistogramMetricFamily(name, help_text, buckets=buckets, sum_value=parts.get("sum", 0))


def _iter_gauges() -> Iterator[Metric]:
    counts = list(Job.objects.order_by().values_list("handler", "status").annotate(count=Count("*")))
    tasks = GaugeMetricFamily("desk_tasks", "Evaluation tasks not yet pruned, by status.", labels=["status"])
    other_jobs = GaugeMetricFamily("desk_jobs", "Other background jobs not yet pruned, by status.", labels=["status"])
    for status in JobStatus.values:
        by_handler = {handler: count for handler, job_status, count in counts if job_status == status}
        tasks.add_metric([status], by_handler.pop(get_handler_name(evaluate_policy), 0))
        other_jobs.add_metric([status], sum(by_handler.values()))
    yield from (tasks, other_jobs)
    now = timezone.now()
    oldest = Job.objects.filter(due_at__lte=now).aggregate(oldest=Min("due_at"))["oldest"] or now
    delay = (now - oldest).total_seconds()
    yield GaugeMetricFamily("desk_queue_delay_seconds", "How long the oldest job that is due has waited.", delay)
    yield GaugeMetricFamily("desk_queue_workers", "Queue workers with a recent heartbeat.", count_live_workers())
    unsealed = Unsealed.objects.count()
    yield GaugeMetricFamily("desk_unsealed_records", "Records that await sealing, and so counting.", unsealed)

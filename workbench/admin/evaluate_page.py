"""The Evaluate page, which streams the steps of a run."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing

import msgspec
from django.db import connection
from django.http import HttpRequest, HttpResponseRedirect, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils import translation
from django.utils.translation import gettext as _
from msgspec import UNSET, UnsetType

from common.errors import DeskError
from common.jsonio import dumps
from common.structs import Record
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, record_refusal
from governance.api.problems import convert_to_desk_error
from governance.db import release_connection
from governance.tracing import trace_id
from reviews.queries import find_approved
from underwriting.book.queries import list_policies
from underwriting.book.vocabulary import Status
from underwriting.evaluations import actions
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation
from underwriting.evaluations.steps import get_default_question
from underwriting.evaluations.traces import Step, StepTrace
from workbench.admin.forms import EvaluateForm
from workbench.templatetags.desk import tone, words

NDJSON_CONTENT_TYPE = "application/x-ndjson"
MAX_SUGGESTED_POLICIES = 200


class StepEvent(StepTrace, kw_only=True):
    words: str
    tone: str


class ResultEvent(Record, frozen=True):
    url: str | UnsetType = UNSET
    error: str | UnsetType = UNSET


def _stream_events(run_evaluation: Callable[[Callable[[StepTrace], None]], Evaluation]) -> Iterator[bytes]:
    """Return an iterator of one JSON line per finished step, followed by the result.

    `run_evaluation` runs in its own thread, so it needs no job queue and continues if the client disconnects.
    """
    events: queue.SimpleQueue[StepEvent | ResultEvent] = queue.SimpleQueue()

    def report_step(trace: StepTrace) -> None:
        events.put(StepEvent(**msgspec.structs.asdict(trace), words=words(trace.status), tone=tone(trace.status)))

    def run_worker(language: str, request_id: str) -> None:
        trace_id.set(request_id)
        with translation.override(language), closing(connection):
            try:
                events.put(ResultEvent(url=build_admin_url(run_evaluation(report_step))))
            except Exception as error:
                events.put(ResultEvent(error=convert_to_desk_error(error).message))

    def iter_lines() -> Iterator[bytes]:
        while isinstance(event := events.get(), StepEvent):
            yield dumps(event) + b"\n"
        yield dumps(event) + b"\n"

    release_connection()
    threading.Thread(target=run_worker, args=[translation.get_language(), trace_id.get()]).start()
    return iter_lines()


def handle_evaluation(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponseBase:
    actor = get_request_actor(request)
    policy_no = request.POST.get("policy", request.GET.get("policy", "")).strip()
    policy = list_policies(actor).filter(policy_no=policy_no).first() if policy_no.isprintable() else None
    latest_evaluation = find_latest_evaluation(policy) if policy else None
    question = latest_evaluation.record.question if latest_evaluation else get_default_question()
    post_data = request.POST if request.method == "POST" else None
    approved = bool(policy and find_approved([policy.pk]))
    form = EvaluateForm(
        post_data, approved=approved, initial={"policy": policy and policy.policy_no, "question": question}
    )
    is_streaming = request.headers.get("Accept") == NDJSON_CONTENT_TYPE

    def run_evaluation(on_step: Callable[[StepTrace], None] | None = None) -> Evaluation:
        data = form.cleaned_data
        return actions.run_evaluation(
            actor=actor, policy_no=data["policy"], question=data["question"], replace_approval=approved, on_step=on_step
        )

    if form.is_valid():
        if is_streaming:
            return StreamingHttpResponse(
                _stream_events(run_evaluation), content_type=NDJSON_CONTENT_TYPE, headers={"X-Accel-Buffering": "no"}
            )
        try:
            return HttpResponseRedirect(build_admin_url(run_evaluation()))
        except DeskError as error:
            form.add_error(None, record_refusal(request, error))
    suggested_policies = (
        list_policies(actor).filter(status=Status.OPEN).order_by("-pk").values_list("policy_no", "insured_name")
    )
    return model_admin.render_page(
        request,
        "workbench/evaluate/page.html",
        _("Evaluate"),
        form=form,
        policy=policy,
        offered=suggested_policies[:MAX_SUGGESTED_POLICIES],
        steps=Step.choices,
    )

"""An underwriter's pages and actions with many evaluations stored. The target is 300 ms per page."""

from collections.abc import Iterator
from functools import partial
from uuid import uuid4

from benchmarks.features import copies
from benchmarks.features.measurement import EVALUATIONS, REPEATS, Measurement, ServerClient, start_server
from config.demo.loader import load_demo
from governance import desk
from governance.admin.base import build_admin_url
from governance.models import AuditEvent
from reviews.models import Condition, QueueEntry, Review
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

BASE_SIZE = 10_000
QUEUE = build_admin_url(QueueEntry, "changelist")


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    evaluation = load_demo(desk.get_system_user())[0]
    original_ids = list(QueueEntry.objects.values_list("policy", flat=True))
    for count in sizes:
        copies.copy_cases(count, original_ids)
        size = f"{count:,} evaluations"
        with start_server(size) as web:
            yield from measure_reads(web, evaluation)
            yield from measure_decisions(web)
        with start_server(size, teams=copies.TEAMS[:2]) as web:
            yield web.measure_page("Home, for half of the teams", "/admin/")
            yield web.measure_page("The queue, for half of the teams", QUEUE)


def measure_reads(web: ServerClient, evaluation: Evaluation) -> Iterator[Measurement]:
    pages = [
        ("Home", "/admin/"),
        ("The queue", QUEUE),
        ("The queue", "/api/v1/underwriting/queue"),
        ("Searching the queue", f"{QUEUE}?q=maple"),
        ("Policies", build_admin_url(Policy, "changelist")),
        ("Policies", "/api/v1/policies"),
        ("Searching policies", f"{build_admin_url(Policy, 'changelist')}?q=maple"),
        ("Evaluations", build_admin_url(Evaluation, "changelist")),
        ("Evaluations", EVALUATIONS),
        ("Reviews", build_admin_url(Review, "changelist")),
        ("Reviews", "/api/v1/underwriting/reviews"),
        ("Conditions", build_admin_url(Condition, "changelist")),
        ("The audit log", build_admin_url(AuditEvent, "changelist")),
        ("The case page", build_admin_url(evaluation)),
        ("The report", f"{EVALUATIONS}/{evaluation.pk}/report"),
        ("The auditor's file", f"{EVALUATIONS}/{evaluation.pk}/export"),
    ]
    for feature, path in pages:
        yield web.measure_page(feature, path)
    yield web.measure_tool("Read an evaluation", "get_evaluation", evaluationId=str(evaluation.pk))
    yield web.measure_tool("Test the rules", "validate_rules", policyNo=evaluation.policy.policy_no)


def measure_decisions(web: ServerClient) -> Iterator[Measurement]:
    clean_document = web.send("GET", "/api/v1/policies/P-2001").json()
    policy_numbers = [f"NEW-{uuid4().hex}" for _ in range(2 * REPEATS + 1)]
    for policy_no in policy_numbers:
        policy = clean_document["policy"] | {"policyNo": policy_no, "insuredName": policy_no, "address": policy_no}
        web.send("PUT", f"/api/v1/policies/{policy_no}", json=clean_document | {"policy": policy})
    yield web.measure_tool("Evaluate", "evaluate", policyNo=policy_numbers[0])
    yield web.measure_call("Evaluate", "REST", partial(web.evaluate, policy_numbers.pop(0)))
    evaluation_ids = [web.evaluate(policy_no)["id"] for policy_no in policy_numbers]

    approval = {"outcome": "APPROVED", "comment": "A well-kept office."}
    rest_paths = [f"{EVALUATIONS}/{evaluation_id}" for evaluation_id in evaluation_ids[:REPEATS]]
    admin_evaluations = Evaluation.objects.filter(pk__in=evaluation_ids[REPEATS:])
    form = approval | {"conditions-TOTAL_FORMS": 0, "conditions-INITIAL_FORMS": 0}
    steps = [
        ("Decide", "REST", [f"{path}/review" for path in rest_paths], 201, {"json": approval}),
        ("Decide", "admin", [build_admin_url(case, "decide") for case in admin_evaluations], 302, {"data": form}),
        ("Bind", "REST", [f"{path}/bind" for path in rest_paths], 201, {}),
        ("Bind", "admin", [build_admin_url(case, "bind") for case in admin_evaluations], 302, {}),
    ]
    for feature, interface, paths, status, content in steps:
        requests = (web.send("POST", path, status, **content) for path in paths)
        yield web.measure_call(feature, interface, partial(next, requests))
    if Policy.objects.filter(policy_no__in=policy_numbers).exclude(status="BOUND").exists():
        raise RuntimeError("Admin redirected to the case page without binding the policy.")

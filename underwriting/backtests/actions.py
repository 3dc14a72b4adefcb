"""Actions that start a back-test and run its parts."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from common.jsonio import compute_fingerprint
from governance import audit, jobs
from governance.admin.base import build_admin_url
from governance.db import acquire_advisory_lock
from governance.models import Job, Status, User
from governance.roles import Perm
from underwriting.backtests.rows import store_rows
from underwriting.backtests.summary import summarize_backtest
from underwriting.book.models import Policy
from underwriting.evaluations.models import Backtest, BacktestPart
from underwriting.rules.definition import clean_definition
from underwriting.rules.models import RuleSet
from underwriting.rules.queries import get_published_ruleset
from underwriting.rules.types import Definition

# A book that fits in one part is tested synchronously.
PART_SIZE = 10_000
RETAINED_BACKTESTS = 20


def start_backtest(*, actor: User, ruleset: RuleSet) -> Backtest:
    """Back-test `ruleset`. A book of one part finishes before this returns; a larger one is split into queued jobs."""
    with transaction.atomic():
        backtest, parts = _create_backtest(actor, ruleset.definition, ruleset.version)
        if len(parts) == 1:
            _run_part(parts[0])
        else:
            payloads = [{"part": part.pk} for part in parts]
            jobs.submit_jobs(
                actor=actor, handler=run_part_job, payloads=payloads, title=backtest, link=build_admin_url(backtest)
            )
    backtest.refresh_from_db()
    return backtest


def run_backtest_in_process(
    *, actor: User, definition: object, report: Callable[[int, int], None] | None = None
) -> Backtest:
    """Back-test `definition`, which need not be a saved version, in this process regardless of the book's size."""
    with transaction.atomic():
        backtest, parts = _create_backtest(actor, clean_definition(definition), None)
        for done_count, part in enumerate(parts, start=1):
            _run_part(part)
            if report:
                report(done_count, len(parts))
    backtest.refresh_from_db()
    return backtest


@transaction.atomic
def run_part_job(job: Job) -> None:
    # After a lease takeover, the row lock makes the new worker wait until the previous worker commits or rolls back.
    if part := BacktestPart.objects.select_for_update().filter(pk=job.payload["part"], done=False).first():
        _run_part(part)


def record_part_failure(job: Job) -> None:
    Backtest.objects.filter(parts=job.payload["part"]).update(failure=job.failure)


def _create_backtest(actor: User, definition: Definition, version: int | None) -> tuple[Backtest, list[BacktestPart]]:
    actor.require(Perm.CURATE)
    backtest = Backtest.objects.create(
        product_code=definition["productCode"],
        version=version,
        definition=definition,
        sha256=compute_fingerprint(definition),
        baseline=get_published_ruleset(definition["productCode"]),
        requested_by=actor,
        teams=None if actor.all_teams else actor.team_codes,
    )
    audit.record_event(actor, "ruleset.backtested", backtest, sha256=backtest.sha256)
    _prune_backtests(backtest.product_code)
    return backtest, BacktestPart.objects.bulk_create(_build_parts(backtest))


def _get_policies(backtest: Backtest) -> QuerySet[Policy]:
    scope_user = User(all_teams=backtest.teams is None)
    scope_user.team_codes = backtest.teams or []
    return Policy.objects.visible_to(scope_user).filter(product_code__iexact=backtest.product_code)


def _build_parts(backtest: Backtest) -> list[BacktestPart]:
    ids, first_ids = _get_policies(backtest).order_by("pk").values_list("pk", flat=True), [0]
    while next_id := ids.filter(pk__gte=first_ids[-1])[PART_SIZE : PART_SIZE + 1].first():
        first_ids.append(next_id)
    last_ids = [first_id - 1 for first_id in first_ids[1:]] + [ids.last() or 0]
    return [
        BacktestPart(backtest=backtest, first_id=first_id, last_id=last_id)
        for first_id, last_id in zip(first_ids, last_ids, strict=True)
    ]


def _run_part(part: BacktestPart) -> None:
    backtest = part.backtest
    store_rows(backtest, _get_policies(backtest).filter(pk__range=(part.first_id, part.last_id)))
    # Serialize completion, so that exactly one part detects that it is the last.
    acquire_advisory_lock(f"backtest:{backtest.pk}")
    part.done = True
    part.save(update_fields=["done"])
    if not backtest.parts.filter(done=False).exists():
        backtest.summary_record, backtest.finished_at = summarize_backtest(backtest), timezone.now()
        backtest.save(update_fields=["summary", "finished_at"])


def _prune_backtests(product_code: str) -> None:
    """Delete completed back-tests of `product_code` older than the newest `RETAINED_BACKTESTS`.

    Each has a row per policy. Back-tests of rules that were later published are retained as evidence.
    """
    runs = Backtest.objects.filter(product_code=product_code)
    published_hashes = RuleSet.objects.filter(key=product_code).exclude(status=Status.DRAFT).values("sha256")
    publication_evidence = runs.filter(sha256__in=published_hashes).exclude(baseline__sha256=F("sha256"))
    runs.filter(pk__in=runs.values("pk")[RETAINED_BACKTESTS:]).exclude(finished_at=None, failure__isnull=True).exclude(
        pk__in=publication_evidence
    ).delete()

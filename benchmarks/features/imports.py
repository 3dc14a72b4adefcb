"""Importing schedules, loss runs and a book. The target: 100,000 locations in 30 s and 1 GB."""

from collections.abc import Iterator
from functools import partial
from itertools import count, repeat
from pathlib import Path

from benchmarks.features import files
from benchmarks.features.measurement import Measurement, ServerClient, measure_command, start_server, wait_for_jobs
from governance import desk
from governance.admin.base import build_admin_url
from underwriting.book.actions import save_policy
from underwriting.book.models import ImportBatch

BASE_SIZE = 10_000
_policy_counter = count()


def create_policy() -> str:
    document = {"policy": {"policyNo": f"IMPORT-{next(_policy_counter)}", "productCode": files.PRODUCT}}
    return save_policy(actor=desk.get_system_user(), document=document).policy_no


def measure_import_command(feature: str, unit: str, row_count: int, *arguments: object) -> Measurement:
    return measure_command(feature, f"{row_count:,} {unit}", *arguments, "--json", expect=f'"rows":{row_count},')


def measure_admin_import(
    web: ServerClient, feature: str, kind: str, path: Path, row_count: int
) -> Iterator[Measurement]:
    form, upload = {"kind": kind, "policy_no": create_policy()}, {"file": (path.name, path.read_bytes())}
    preview = partial(web.submit, build_admin_url(ImportBatch, "add"), data=form, files=upload)
    yield web.measure_call(f"{feature}: the preview", "admin", preview, repeats=1)
    batch = ImportBatch.objects.latest("pk")

    def confirm_import() -> None:
        web.submit(build_admin_url(batch), data={"import": ""})
        wait_for_jobs()

    yield web.measure_call(f"{feature}: confirming it", "admin", confirm_import, repeats=1)
    batch.refresh_from_db()
    if not batch.imported_at or batch.result["rows"] != row_count:
        raise RuntimeError(f"Admin did not import {path.name}: {batch.result}")


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    for size in sizes:
        small_size = size // 10
        excel_path = files.write_schedule(size, "xlsx")
        arguments = ["import_locations", excel_path, "--policy", create_policy()]
        yield measure_import_command("Import a schedule, Excel", "locations", size, *arguments)
        # Each interface gets a new book file, so that each creates policies instead of updating existing ones.
        books = (files.write_book(range(first, first + small_size)) for first in count(size, small_size))
        for feature, kind, unit, row_count, paths in [
            ("Import a schedule", "locations", "locations", size, repeat(files.write_schedule(size))),
            ("Import a loss run", "losses", "claims", small_size, repeat(files.write_loss_run(small_size))),
            ("Import a book", "book", "policies", small_size, books),
        ]:
            options = [] if kind == "book" else ["--policy", create_policy()]
            yield measure_import_command(feature, unit, row_count, f"import_{kind}", next(paths), *options)
            with start_server(f"{row_count:,} {unit}") as web:
                path, policy_prefix = next(paths), "" if kind == "book" else f"/policies/{create_policy()}"
                upload = {"file": (path.name, path.read_bytes())}
                send = partial(web.send, "POST", f"/api/v1{policy_prefix}/imports/{kind}", 201, files=upload)
                yield web.measure_call(feature, "REST", send, repeats=1)
            with start_server(f"{row_count:,} {unit}", queue=True) as web:
                yield from measure_admin_import(web, feature, kind, next(paths), row_count)

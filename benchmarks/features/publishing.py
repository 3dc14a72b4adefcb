"""Publishing a PDF, and searching it afterwards."""

from collections.abc import Iterator
from functools import partial

from benchmarks.features import files
from benchmarks.features.measurement import Measurement, measure_command, start_server, wait_for_jobs
from governance.admin.base import build_admin_url
from governance.models import Status
from knowledge.models import DocumentVersion

BASE_SIZE = 30
INGEST = ("ingest", "--product", files.PRODUCT, "--type", "PRODUCT_CLAUSE")


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    for page_count in sizes:
        size, draft_key = f"{page_count:,} pages", f"DRAFT-{page_count}"
        yield measure_command(
            "Read and publish a PDF",
            size,
            *INGEST,
            "--publish",
            files.write_wording_pdf(f"WORDING-{page_count}", page_count),
        )
        yield measure_command("Read a PDF into a draft", size, *INGEST, files.write_wording_pdf(draft_key, page_count))
        with start_server(size) as web:
            query = {"query": "How often must sprinklers be tested?"}
            search = partial(web.send, "POST", "/api/v1/knowledge/search", json=query)
            yield web.measure_call("Search, the same question again", "REST", search)
            yield web.measure_tool("Search, the same question again", "search_knowledge", **query)
            publish = partial(web.send, "POST", f"/api/v1/knowledge/documents/{draft_key}/versions/1/publish")
            yield web.measure_call("Publish the draft", "REST", publish, repeats=1)
        yield from measure_admin_publishing(size, page_count)


def measure_admin_publishing(size: str, page_count: int) -> Iterator[Measurement]:
    path = files.write_wording_pdf(f"UPLOAD-{page_count}", page_count)
    form, upload = {"type": "PRODUCT_CLAUSE", "product_code": files.PRODUCT}, {"file": (path.name, path.read_bytes())}
    with start_server(size) as author:
        add_draft = partial(author.submit, build_admin_url(DocumentVersion, "add"), data=form, files=upload)
        yield author.measure_call("Read a PDF into a draft", "admin", add_draft, repeats=1)
    draft = DocumentVersion.objects.get(key=path.stem)
    publish_url = build_admin_url(draft, "publish")

    def publish_draft() -> None:
        publisher.submit(publish_url, data={"revision": draft.revision})
        wait_for_jobs()

    with start_server(size, queue=True) as publisher:
        yield publisher.measure_page("The page that offers to publish it", publish_url)
        yield publisher.measure_call("Publish the draft", "admin", publish_draft, repeats=1)
    draft.refresh_from_db()
    if draft.status != Status.PUBLISHED:
        raise RuntimeError(f"Admin did not publish {draft}.")

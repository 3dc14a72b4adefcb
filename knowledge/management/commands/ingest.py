from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from common.errors import DeskError
from governance.actions import get_or_create_team
from governance.commands import DeskCommand, show_progress
from governance.models import Status
from knowledge import actions, beir
from knowledge.actions.ingestion import MAX_BATCH_DOCUMENTS, IngestItem, IngestOutcome, IngestStatus
from knowledge.models import DocumentType
from knowledge.models.documents import DocumentFields
from knowledge.texts import sanitize_text
from parsers.documents import MAX_FILE_BYTES, SUFFIXES

CORPUS_FILE_NAME = "corpus.jsonl"


class DocumentJson(TypedDict):
    documentId: str
    version: int
    status: str
    chunkCount: int
    result: str
    brokenQuestions: list[str]


class FailureJson(TypedDict):
    documentId: str
    errorCode: str
    message: str


class Command(DeskCommand):
    help = "Loads guidelines from files, directories or a BEIR corpus.jsonl. A file's name is its document id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", type=Path)
        products = parser.add_mutually_exclusive_group(required=True)
        products.add_argument("--product", metavar="CODE", help='a product code, or "" for every product')
        products.add_argument(
            "--all-products", action="store_true", help="every product, even for documents that have applied to one"
        )
        parser.add_argument("--type", required=True, type=str.upper, choices=DocumentType.values)
        parser.add_argument("--team", help="only this team may read and cite the documents")
        parser.add_argument("--publish", action="store_true", help="publish them, instead of leaving drafts")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, paths: list[Path], publish: bool, json: bool, **options: Any) -> None:
        self.fields = DocumentFields(type=options["type"], product_code=(options["product"] or "").strip())
        self.all_products = options["all_products"]
        if options["team"]:
            self.fields["team_id"] = get_or_create_team(actor=self.operator, code=options["team"]).pk
        files = list(dict.fromkeys(file.absolute() for path in paths for file in self.list_files(path)))
        records = {record.id: record for file in files if _is_corpus(file) for record in beir.read_records(file)}
        files_by_id = _assign_document_ids([file for file in files if not _is_corpus(file)])
        self.failures: list[FailureJson] = []
        rows: list[DocumentJson | None] = []
        with show_progress(_("Documents"), len(records) + len(files_by_id)) as report_progress:

            def report_embedding_progress(embedded_count: int, total: int) -> None:
                remaining_count = len(records) + len(files_by_id) - len(rows)
                report_progress(len(rows) + min(remaining_count, MAX_BATCH_DOCUMENTS) * embedded_count / total)

            items = self.iter_items(files_by_id, list(records.values()))
            for outcome in actions.ingest_documents(
                actor=self.operator, items=items, publish=publish, progress=report_embedding_progress
            ):
                rows.append(self.report_outcome(outcome, quiet=json or not outcome.item.file_name))
                report_progress(len(rows))
        self.write_summary([row for row in rows if row], as_json=json)

    def list_files(self, path: Path) -> list[Path]:
        if not path.exists():
            raise CommandError(_("There is no file or directory %(path)s.") % {"path": path})
        if not path.is_dir():
            return [path]
        if (path / CORPUS_FILE_NAME).exists():
            return [path / CORPUS_FILE_NAME]
        files = []
        for file in sorted(path.rglob("*")):
            # Skip hidden files, and the lock files that Word creates next to open documents.
            if not file.is_file() or any(part.startswith((".", "~$")) for part in file.relative_to(path).parts):
                continue
            if file.suffix.lower() in SUFFIXES:
                files.append(file)
            else:
                self.write_notice(_("%(path)s: skipped, as this kind of file cannot be read.") % {"path": file})
        if not files:
            raise CommandError(_("%(path)s holds no documents.") % {"path": path})
        return files

    def iter_items(self, files_by_id: dict[str, Path], records: list[beir.Record]) -> Iterator[IngestItem]:
        for record in records:
            fields = self.fields | {"title": record.title} if record.title else self.fields
            yield IngestItem(record.id, record.text, fields=fields, all_products=self.all_products)
        for document_id, file in files_by_id.items():
            try:
                with file.open("rb") as stream:
                    data = stream.read(MAX_FILE_BYTES + 1)  # One extra byte is enough to detect an oversized file.
            except OSError as error:
                self.record_failure(document_id, DeskError("UNREADABLE_FILE", error.strerror))
            else:
                yield IngestItem(document_id, data, sanitize_text(file.name), self.fields, self.all_products)

    def record_failure(self, name: str, error: DeskError) -> None:
        self.failures.append({"documentId": name, "errorCode": error.code, "message": error.message})
        self.write_notice(f"{name}: {error.message_with_code}")

    def report_outcome(self, outcome: IngestOutcome, *, quiet: bool) -> DocumentJson | None:
        version = outcome.version
        if outcome.error:
            self.record_failure(outcome.item.file_name or outcome.item.id, outcome.error)
        if outcome.error or not version:
            return None
        if not quiet:
            if outcome.result is not IngestStatus.UNCHANGED:
                message = _("%(version)s: %(status)s, %(count)d passages")
            elif version.status == Status.RETIRED:
                message = _("%(version)s: unchanged, and left retired. To bring it back, make a new draft in admin.")
            else:
                message = _("%(version)s: unchanged, skipped")
            status = version.get_status_display()
            self.stdout.write(message % {"version": version, "status": status, "count": version.chunk_count})
        return {
            "documentId": version.key,
            "version": version.version,
            "status": version.status,
            "chunkCount": version.chunk_count,
            "result": outcome.result.name,
            "brokenQuestions": outcome.broken_questions,
        }

    def write_summary(self, rows: list[DocumentJson], *, as_json: bool) -> None:
        for question in dict.fromkeys(question for row in rows for question in row["brokenQuestions"]):
            self.write_notice(
                _("This golden question is now answered less well: %(question)s") % {"question": question}
            )
        results = Counter(row["result"] for row in rows) + Counter({IngestStatus.FAILED.name: len(self.failures)})
        counts = {result.name.lower(): results[result.name] for result in IngestStatus}
        if as_json:
            self.write_json(counts | {"documents": rows, "failures": self.failures})
        else:
            summary = _("Published %(published)d, drafted %(drafted)d, unchanged %(unchanged)d, failed %(failed)d.")
            self.stdout.write(summary % counts)
        if self.failures:
            first_failure = self.failures[0]
            message = _("Not every document was loaded. %(name)s: %(cause)s")
            raise CommandError(message % {"name": first_failure["documentId"], "cause": first_failure["message"]})


def _is_corpus(file: Path) -> bool:
    return file.suffix.lower() == ".jsonl"


def _assign_document_ids(files: list[Path]) -> dict[str, Path]:
    """Return `files` by document id: the file's stem or, if stems collide, its directory name and file name."""
    stem_counts = Counter(file.stem for file in files)
    files_by_id: dict[str, Path] = {}
    for file in files:
        document_id = sanitize_text(file.stem if stem_counts[file.stem] == 1 else f"{file.parent.name}-{file.name}")
        if files_by_id.setdefault(document_id, file) != file:
            message = _("%(one)s and %(other)s would have the same document id. Rename one of them.")
            raise CommandError(message % {"one": files_by_id[document_id], "other": file})
    return files_by_id

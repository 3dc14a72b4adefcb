"""The result of an import, as REST and the commands return it and as `ImportBatch.result` stores it."""

from decimal import Decimal
from typing import NotRequired, TypedDict


class ReportedFinding(TypedDict):
    """A `parsers.tables.report.Finding`. A shortfall also has the figures that were stated and found."""

    code: str
    sheet: str
    cell: str
    message: str
    gap: bool


class MappedColumn(TypedDict):
    column: str
    heading: str
    field: str | None
    examples: list[str]


class Sample(TypedDict, total=False):
    headings: list[str]
    rows: list[list[int | str]]


class PolicyCounts(TypedDict):
    created: int
    updated: int
    unchanged: int


class ImportResult(TypedDict, total=False):
    # From the reader
    rows: int
    totals: dict[str, Decimal]
    skipped: list[ReportedFinding]
    issues: list[ReportedFinding]
    notes: list[str]
    sheet: str
    sheets: list[str]
    readAs: str
    columns: list[MappedColumn]
    # In a preview only
    sample: Sample
    error: str
    # From the saver of each kind of file
    changed: bool
    replaced: int
    policies: PolicyCounts
    ignored: list[str]
    ratings: int
    postcodeZones: int
    rates: int
    # From `import_file`
    id: int | None
    dryRun: bool


class GapValues(TypedDict):
    """The columns of a `Gap` that a file determines."""

    message: str
    cell: str
    stated_value: NotRequired[Decimal | None]
    currency: NotRequired[str]
    stated_count: NotRequired[int | None]

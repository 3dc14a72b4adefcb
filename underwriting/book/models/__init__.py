from underwriting.book.models.imports import ImportBatch, ImportLayout
from underwriting.book.models.policy import Hazard, History, Policy, Quotation, Survey
from underwriting.book.models.records import Attachment, Cancellation, FactChange
from underwriting.book.models.reference import ExchangeRate, HazardRating, PostcodeZone
from underwriting.book.models.schedule import (
    BoundValue,
    Gap,
    Location,
    Loss,
    LossRun,
    Schedule,
    ScheduledAddress,
    Snapshot,
)
from underwriting.book.models.table_edits import TableEdit

__all__ = [
    "Attachment",
    "BoundValue",
    "Cancellation",
    "ExchangeRate",
    "FactChange",
    "Gap",
    "Hazard",
    "HazardRating",
    "History",
    "ImportBatch",
    "ImportLayout",
    "Location",
    "Loss",
    "LossRun",
    "Policy",
    "PostcodeZone",
    "Quotation",
    "Schedule",
    "ScheduledAddress",
    "Snapshot",
    "Survey",
    "TableEdit",
]

"""Documents built from stored data only. Each renderer returns a complete HTTP response, for both admin and REST."""

from reviews.documents.blocks import FORMATS
from reviews.documents.csv_exports import export_bordereau, export_reviews_csv
from reviews.documents.export import export_case
from reviews.documents.letters import LETTERS, get_available_letters, render_letter
from reviews.documents.reporting import render_report

__all__ = [
    "FORMATS",
    "LETTERS",
    "export_bordereau",
    "export_case",
    "export_reviews_csv",
    "get_available_letters",
    "render_letter",
    "render_report",
]

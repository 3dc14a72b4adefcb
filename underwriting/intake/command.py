"""The base class of the import commands."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from common.formatting import format_with_label
from governance.commands import DeskCommand, show_progress
from parsers.tables.files import check_file_size
from underwriting.book.models.imports import POLICY_IMPORT_KINDS
from underwriting.book.queries import get_policy
from underwriting.intake.actions import import_file
from underwriting.intake.importers.options_form import ImportOptionsForm, PairsField
from underwriting.intake.importers.results import ImportResult
from underwriting.intake.summary import iter_summary_lines

MAX_PRINTED_FINDINGS = 30


class ImportCommand(DeskCommand):
    kind: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        if self.kind in POLICY_IMPORT_KINDS:
            parser.add_argument("--policy", required=True, metavar="NO")
        parser.add_argument("--dry-run", action="store_true", help=_("Read and check the file, and save nothing."))
        parser.add_argument("--json", action="store_true", help=_("Print the result as JSON."))
        for name, field in ImportOptionsForm(self.kind).fields.items():
            action = (
                "store_true"
                if isinstance(field, forms.BooleanField)
                else "append"
                if isinstance(field, PairsField)
                else "store"
            )
            parser.add_argument(f"--{name.replace('_', '-')}", action=action, help=str(field.help_text))

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        choices = {name: options[name] for name in ImportOptionsForm(self.kind).fields if options[name]}
        policy = get_policy(self.operator, options["policy"]) if self.kind in POLICY_IMPORT_KINDS else None
        check_file_size(file.stat().st_size if file.is_file() else 0)
        with show_progress(file.name) as report_progress:
            result = import_file(
                actor=self.operator,
                kind=self.kind,
                name=file.name,
                data=self.read_file(file),
                policy=policy,
                choices=choices,
                dry_run=options["dry_run"],
                progress=report_progress,
            )
        if options["json"]:
            self.write_json(result)
        else:
            self._print_result(result)

    def _print_result(self, result: ImportResult) -> None:
        for line in (*iter_summary_lines(result), *result["notes"]):
            self.stdout.write(line)
        issues = sorted(result["issues"], key=lambda issue: not issue["gap"])
        for findings, label in ((issues, pgettext("an import's finding", "Check")), (result["skipped"], _("Skipped"))):
            for finding in findings[:MAX_PRINTED_FINDINGS]:
                kind = _("Gap") if finding["gap"] else label
                self.stdout.write(format_with_label(f"{kind} {finding['sheet']}!{finding['cell']}", finding["message"]))
            if len(findings) > MAX_PRINTED_FINDINGS:
                self.stdout.write(
                    _("And %(count)d more, which --json lists.") % {"count": len(findings) - MAX_PRINTED_FINDINGS}
                )
        if result["dryRun"]:
            self.stdout.write(_("This was a dry run. Nothing was saved."))

from typing import Any

from django.core.management.base import CommandParser
from django.utils.translation import gettext as _

from common.formatting import format_money
from common.structs import encode_builtins
from governance.commands import DeskCommand, show_progress
from underwriting.backtests import actions, resources
from underwriting.evaluations.models import Backtest
from underwriting.rules import files
from underwriting.rules.decisions import Decision


class Command(DeskCommand):
    help = "Shows what a rule set would do to its product's policies, beside the published one. Publishes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("rules_file", metavar="RULES_FILE", help="a rule set in YAML or JSON")
        parser.add_argument("--json", action="store_true", help="print the whole result as JSON")

    def handle(self, *, rules_file: str, json: bool, **options: Any) -> None:
        definition = files.parse_rules_file(self.read_file(rules_file))
        with show_progress(_("Back-testing")) as report:
            backtest = actions.run_backtest_in_process(actor=self.operator, definition=definition, report=report)
        if json:
            self.write_json(resources.serialize_backtest(backtest))
        else:
            self.stdout.write("\n".join(_format_summary(backtest)))


def _format_summary(backtest: Backtest) -> list[str]:
    summary = backtest.summary_record
    assert summary
    counts = {"productCode": backtest.product_code, "changed": summary.changed, "policies": summary.policies}
    lines = [_("%(productCode)s: %(changed)d of %(policies)d decisions change.") % counts, ""]
    for decision in Decision.values:
        lines.append(f"  {decision:<14}{summary.decisions_before[decision]:>9,} → {summary.decisions[decision]:,}")
    if summary.changed:
        lines.append("")
    for cell in summary.matrix:
        if cell.policies and cell.before != cell.after:
            ratio = _("unknown") if cell.loss_ratio is None else f"{cell.loss_ratio:.1%}"
            figures = {"premium": format_money(cell.premium, backtest.definition["currency"]), "ratio": ratio}
            line = _("%(before)s → %(after)s: %(policies)d, with premium %(premium)s and loss ratio %(ratio)s")
            unpriced_note = (
                _("(%(withoutPremium)d with no known premium)") % encode_builtins(cell) if cell.without_premium else ""
            )
            lines.append(f"{line % (encode_builtins(cell) | figures)} {unpriced_note}".rstrip())
    lines += ["", _("Hits per rule:")]
    for rule in summary.rules:
        if rule.hits is not None:
            undetermined_note = (
                _("(%(undetermined)d undetermined)") % encode_builtins(rule) if rule.undetermined else ""
            )
            lines.append(f"{rule.hits:>9,}  {rule.code} {undetermined_note}".rstrip())
    if summary.agreement.after.decided:
        line = _("People decided %(decided)d: %(agreed)d the same, %(referred)d referred, %(disagreed)d the opposite.")
        lines += ["", line % encode_builtins(summary.agreement.after)]
    return lines

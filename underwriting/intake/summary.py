"""Text summaries of an import's result, for the commands and admin."""

from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from parsers.tables.report import format_amount
from underwriting.intake.importers.results import ImportResult


def format_totals(result: ImportResult) -> str:
    return " + ".join(
        f"{currency} {format_amount(Decimal(total))}" for currency, total in result.get("totals", {}).items()
    )


def iter_summary_lines(result: ImportResult) -> Iterator[str]:
    yield _("Rows read: %(rows)s.") % {"rows": f"{result['rows']:,}"}
    if result["totals"]:
        yield _("Total: %(totals)s.") % {"totals": format_totals(result)}
    elif result["rows"] and result.get("readAs") in ("locations", "losses"):
        yield _("The total is unknown.")
    if "policies" in result:
        yield _("Policies: %(created)s new, %(updated)s changed, %(unchanged)s unchanged.") % result["policies"]
    elif result.get("changed") is False:
        yield _("The policy already had these rows, so nothing changed.")
    if result.get("replaced"):
        yield _("Earlier rows replaced: %(rows)s.") % {"rows": f"{result['replaced']:,}"}
    if result.get("ignored"):
        yield _("Fields that the book does not keep: %(fields)s.") % {"fields": ", ".join(result["ignored"])}
    if "ratings" in result:
        yield _("Ratings saved: %(ratings)s. Postcodes given a zone: %(postcodeZones)s.") % result
    if "rates" in result:
        yield _("Exchange rates saved: %(rates)s.") % result

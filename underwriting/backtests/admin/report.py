"""The template context that the report page and the publish panel share."""

from underwriting.backtests.admin import charts
from underwriting.evaluations.models import Backtest
from underwriting.rules.queries import get_published_ruleset


def get_report_context(backtest: Backtest) -> dict[str, object]:
    published_ruleset, parts = get_published_ruleset(backtest.product_code), backtest.parts.all()
    return {
        "backtest": backtest,
        "summary": backtest.summary_record,
        "charts": backtest.summary_record and charts.build_charts(backtest.summary_record),
        "currency": backtest.definition["currency"],
        "outdated": published_ruleset != backtest.baseline
        and not (published_ruleset and published_ruleset.sha256 == backtest.sha256),
        "parts": len(parts),
        "parts_done": sum(part.done for part in parts),
    }

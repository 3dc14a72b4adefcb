"""Classification of the column headings and status values of a table with one policy per row."""

import re
from functools import lru_cache

from django.utils.translation import gettext_lazy as _

from parsers.tables.headings import HeadingMatch, HeadingMatcher, Schema
from underwriting.book.registry import FLAT_PART_FIELDS, PART_MODELS, Kind
from underwriting.book.vocabulary import Status
from underwriting.intake.importers.fields import TableFields
from underwriting.intake.importers.ratings import find_known_peril

POLICY_COLUMNS = TableFields(FLAT_PART_FIELDS)
_HEADING_MATCHER = POLICY_COLUMNS.build_heading_matcher(
    {
        "period": "period of insurance|policy period|period|policy term|term|保险期间|保险期限",
        "team": "team|团队",
        "status": "status|policy status|状态|保单状态",
        "renewal_of": "renewal of|expiring policy|expiring policy number|previous policy number|上年保单号|续保保单号",
    },
    # Bordereaux and agency systems add qualifiers to headings: "Risk Inception Date", "Annualized Premium".
    ignored_pattern=r"\b(?:prior|previous|expiring|last|net|tax|commission|brokerage|share|percent|change|type|basis|broker"
    r"|agent|producer|mailing|due|paid)\b|上年|净|税|手续费|佣金|份额|比例|实收|应收",
)
MONEY_FIELDS = tuple(name for name, definition in POLICY_COLUMNS.definitions.items() if definition.kind is Kind.MONEY)
STATUS_MATCHER = HeadingMatcher(
    {
        Status.OPEN: "open|quoted|quote|submitted|new|pending|待核保|报价|核保中",
        Status.BOUND: "bound|in force|active|live|issued|written|expired|renewed|已到期|已承保|承保|有效|生效|"
        "已出单|non-renewed|lapsed",
        Status.DECLINED: "declined|rejected|拒保|已拒保",
        Status.NOT_TAKEN_UP: "not taken up|ntu|lost|未成交",
        Status.CANCELLED: "cancelled|canceled|已退保|退保|注销",
    }
)


@lru_cache(maxsize=4096)
def classify_heading(heading: str) -> HeadingMatch | None:
    name = re.sub(rf"^(?:{'|'.join(PART_MODELS)})\.", "", heading)
    exact_match = _HEADING_MATCHER.match_exact(name) or _HEADING_MATCHER.match_exact(name.replace("%", ""))
    return exact_match or (
        HeadingMatch("peril_rating") if find_known_peril(name) else _HEADING_MATCHER.match_pattern(name)
    )


POLICIES = Schema(
    name="book",
    labels={
        **POLICY_COLUMNS.labels,
        "period": _("period of insurance"),
        "team": _("team"),
        "status": _("status"),
        "renewal_of": _("renewal of"),
        "unit": _("unit of the amounts"),
        "peril_rating": _("rating of the peril in the heading"),
    },
    classify=classify_heading,
    is_table=lambda fields: "policy_no" in fields and len(fields) > 1,
    required_columns=_("a column of policy numbers, or OED's AccNumber"),
    money_fields=MONEY_FIELDS,
    total_field="sum_insured",
    compute_total=lambda values: values.get("sum_insured"),
    free_text_fields=("deductible",),
    identity_fields=("policy_no",),
    repeatable_fields=("peril_rating",),
    row_noun_pattern="policies|保单",
)

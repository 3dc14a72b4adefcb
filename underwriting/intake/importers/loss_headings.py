"""Classification of the column headings of a loss run."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from django.utils.translation import gettext_lazy as _

from parsers.tables.headings import HeadingMatch, Schema, normalize_heading
from parsers.tables.report import IGNORE
from underwriting.book.documents.schemas import LOSS
from underwriting.intake.importers.fields import TableFields

AMOUNT_FIELDS = ("paid", "reserve", "incurred", "estimate")

LOSS_COLUMNS = TableFields(LOSS.definitions)
_HEADING_MATCHER = LOSS_COLUMNS.build_heading_matcher(
    {
        "reported_date": "date reported|report date|rpt dt|reported date|reported|date notified|notification date|"
        "date claim first advised|"
        "notified|date advised|open date|date opened|报案日期|报案时间|立案日期",
        "year": "loss year|accident year|year of loss|year|policy year|underwriting year|uw year|policy period|"
        "policy term|period|term|出险年度|出险年份|年度|年份|保单年度|保险年度",
        "valued_on": "valuation date|valued as of|as of date|as of|as at|evaluation date|截止日期|统计日期|数据日期",
        "closed_date": "date closed|closed date|close date|settlement date|date settled|结案日期|结案时间",
        "count": "number of claims|claim count|claims|count|number of losses|total claims|出险次数|赔案数|赔案件数|"
        "件数|次数|案件数",
        "notes": "notes|comments|remarks|备注|说明",
    },
)
_NON_AMOUNT_HEADING = re.compile(
    r"\b(?:date|dt|no|number|id|\w*code|zip|type|name|days|count|by|to|phone|policy|claimant|adjuster|carrier|"
    r"insurer)$|^date\b"
    r"|(?:日期|时间|号|人|公司|代码|险种|次数)$"
)
_NON_LOSS_AMOUNT = re.compile(
    r"\b(?:deductibles?|ded|excess|sir|retention|premiums?|limits?|sum insured|insured value|insurance coverage|tiv|"
    r"percent|ratio|prior|previous|change"
    r"|movement|average|this (?:month|period|year)|initial|original reserve)\b|免赔|保费|保额|保险金额|率|比例|上年"
)
_AMOUNT_PATTERNS = (
    ("recovery", r"recover|salvage|subro|reimburs|regress|追偿|残值|追回|摊回"),
    (
        "reserve",
        r"reserv|outstanding|provision|\b(?:balance|rbns|o ?s|oslr|osl|res|rsv|unpaid|pending|open|offen)\b|"
        r"ruckstellung|未决|未付|准备金|待赔|未赔|未结|余额",
    ),
    ("incurred", r"incurred|\binc\b|aufwand|已发生|发生额|总赔款|赔款(?:合计|总额)|总损失"),
    (
        "paid",
        r"paid|disburs|payments?|payout|settle|\bpd\b|zahlung|bezahlt|\b(?:paye|regle|pagado)\b|已决|已付|已赔|赔付|"
        r"实赔|支付|赔款|赔偿|理赔金额|结案金额",
    ),
    ("estimate", r"estimate|估损|预估|估计"),
    ("expense", r"expenses?|\b(?:a?lae|fees|legal|costs)\b|费用|公估费|施救费|查勘费"),
)
_TOTAL = re.compile(r"\b(?:sub ?)?totals?\b|gesamt|合计|总|小计")
_COMPONENT = re.compile(
    r"indemnity|\b(?:ind|loss(?:es)?|exp\w*|a?lae|fees?|legal|costs|medical|bi|pd|building|contents|property|other|"
    r"stock)\b|费用?|赔款|财产|利损"
)
_STOP_WORDS = re.compile(
    r"\b(?:amounts?|amt|value|net|gross|claims?|of|to|date|ytd|itd|current|case|and|cost|size|ground up|fgu|"
    r"after|before|previously|our|share|\d+)\b|我司|份额|金额|累计|损失|净|额"
)
_GENERIC_AMOUNT = re.compile(
    r"\b(?:amount|amt|loss|indemnity|cost|value|claimed|net|gross)\b|金额|损失|报损|索赔|定损|核损"
)


@lru_cache(maxsize=4096)
def classify_heading(heading: str) -> HeadingMatch | None:
    if exact_match := _HEADING_MATCHER.match_exact(heading):
        return exact_match
    text = re.sub(r"\b(?:to date|100 percent)\b", "", normalize_heading(heading)).strip()
    if (pattern_match := _HEADING_MATCHER.match_pattern(heading)) or _NON_AMOUNT_HEADING.search(text):
        return pattern_match or HeadingMatch(IGNORE)
    is_net = bool(re.search(r"\b(?:net|after|share)\b|净|扣除|份额", text))
    text = re.sub(r"\b(?:net of|after|less|before|incl\w*|excl\w*)\b.*|(?:扣除|不?含).*", "", text).strip() or text
    kinds = [kind for kind, pattern in _AMOUNT_PATTERNS if re.search(pattern, text)]
    if _NON_LOSS_AMOUNT.search(text):  # "Paid this month" adds to "Previously paid", not to "Paid to date".
        return HeadingMatch(IGNORE, subject="figure", component_field="paid" if kinds[:1] == ["paid"] else "")
    is_total = bool(_TOTAL.search(text))
    if not kinds:
        if not is_total and not _GENERIC_AMOUNT.search(text):
            return None
        unmatched_text = _GENERIC_AMOUNT.sub("", _STOP_WORDS.sub("", _TOTAL.sub("", text))).strip()
        is_claimed = bool(re.search("claimed|gross|损|索赔", text))
        if "indemnity" in text:
            return HeadingMatch("paid", 5, "loss", is_generic=True)
        rank = 5 - is_total - bool(re.search("定损|核损", text))  # Prefer assessed to claimed amounts.
        return HeadingMatch(
            "estimate" if is_claimed and not is_total else "incurred",
            rank,
            is_generic=True,
            is_uncertain=bool(unmatched_text),
        )
    if re.fullmatch(r"(?:current )?estimates?", text):  # In British usage, the outstanding amount
        return HeadingMatch("reserve", rank=2)
    has_paid_and_reserve = re.search(r"(?:paid|已决|已付).*(?:reserv|outstanding|\bo ?s\b|未决)", text)
    field = "incurred" if has_paid_and_reserve else kinds[0]
    component = " ".join(_COMPONENT.findall(text)).replace("indemnity", "loss").replace("赔款", "").strip()
    unmatched_text = text
    for pattern in (
        *(rf"[a-z]*(?:{pattern})[a-z]*" for _kind, pattern in _AMOUNT_PATTERNS),
        *(regex.pattern for regex in (_TOTAL, _COMPONENT, _STOP_WORDS)),
    ):
        unmatched_text = re.sub(pattern, " ", unmatched_text)
    subject = " ".join([*component.split(), *unmatched_text.split()]) if field != "recovery" else text
    if field == "incurred":
        return HeadingMatch(field, is_net + (2 if subject and not is_total else 0), subject)
    return HeadingMatch(
        field,
        2 * is_net - is_total,
        subject,
        is_generic=field == "expense",
        is_uncertain=bool(unmatched_text.strip()),
        summary=is_total,
    )


def compute_incurred(values: Mapping[str, Decimal]) -> Decimal | None:
    """Return paid plus reserve. If both are missing, return the stated incurred amount, or else the estimate."""
    paid, reserve, incurred = values.get("paid"), values.get("reserve"), values.get("incurred")
    if paid is None and reserve is None:
        return values.get("estimate") if incurred is None else incurred
    return (paid or Decimal(0)) + (reserve or Decimal(0))


def _is_table(fields: set[str]) -> bool:
    """Return whether `fields` identify a loss run. A numbered list with only a total column could be a schedule."""
    if fields & {"loss_date", "reported_date", "year", "cause"}:
        return bool(fields & set(AMOUNT_FIELDS))
    return bool(fields & {"claim_number", "description"} and fields & {"paid", "reserve"})


LOSS_RUN = Schema(
    name="losses",
    labels={
        **LOSS_COLUMNS.labels,
        "reported_date": _("date reported"),
        "closed_date": _("date closed"),
        "year": _("year of loss"),
        "estimate": _("estimate of the loss"),
        "expense": _("expenses"),
        "recovery": _("recoveries"),
        "count": _("number of claims"),
        "unit": _("unit of the amounts"),
        "valued_on": _("valuation date"),
        "notes": _("notes"),
    },
    classify=classify_heading,
    is_table=_is_table,
    required_columns=_("a column of amounts paid, reserved or incurred, and a date of loss or a claim number"),
    money_fields=tuple(dict.fromkeys((*AMOUNT_FIELDS, "expense", "recovery", *LOSS_COLUMNS.cell_amounts))),
    free_text_fields=LOSS_COLUMNS.cell_amounts,
    total_field="incurred",
    component_fields=("paid", "reserve"),
    allows_small_components=True,
    compute_total=compute_incurred,
    identity_fields=("claim_number", "loss_date"),
    row_noun_pattern="claims?|losses|occurrences|赔案|案件|出险",
)

"""Classification of the column headings of a statement of values."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from django.utils.translation import gettext_lazy as _

from parsers.tables.headings import HeadingMatch, Schema, normalize_heading
from parsers.tables.report import IGNORE
from parsers.tables.units import parse_unit
from underwriting.book import summaries
from underwriting.book.documents.schemas import LOCATION
from underwriting.intake.importers.fields import TableFields

LOCATION_COLUMNS = TableFields(LOCATION.definitions)
COVERAGES = tuple(LOCATION.definitions[name].import_name for name in summaries.COVERAGES)
_HEADING_MATCHER = LOCATION_COLUMNS.build_heading_matcher(
    {
        "account": "acc number|accntnum|account number|account id|policy number|保单号",
        "claim": "date of loss|loss date|claim number|出险日期|出险时间|赔案号",  # Identifies a loss run
        "status": "status|location status|change type|action|状态|变更类型",
        "coverage": "coverage|subject of insurance|coverage type|cover|asset type|asset class|interest|投保项目|"
        "保险项目|标的类别|标的类型|保险标的项目|subject|资产类别|财产类别|标的项目|保险标的",
        IGNORE: "port number|number of buildings|is tenant|bipoi|flood zone|fema flood zone",
    },
    ignored_pattern=r"\b(?:roof|wall|flood zone|distance|phone|tel|fax|e ?mail|contact|naics|sic|employees|updated?"
    r"|renovat\w*|mortgagee?|spaces|rooms|beds|students|occupants)\b|电话|联系|人数|占地",
)
_NON_INSURED_AMOUNT = re.compile(
    r"\b(?:of which|prior|previous|prev|expiring|last year|py|ly|old|change|chg|variance|var|diff\w*|"
    r"increase (?:over|from|in value)"
    r"|delta|movement|yoy|rates?|premiums?|prem|deduct\w*|ded|excess|sir|retention|sub ?limits?|pml|mfl|eml|"
    r"mpl|nle|aal"
    r"|losses|claims?|coins\w*|co insurance|depreciation|tax|brokerage|commission|share|attachment|psf"
    r"|purchase price|loan|mortgage|cumulative|nfip"
    r"|monthly|ordinance|breakdown|(?:flood|quake|earthquake|eq|wind|storm|terrorism|policy|loss|layer|liability|"
    r"crime) limits?)\b"
    r"|\bper (?:sq\w*|m|ft|foot|metre|meter|unit|room|bed|key|head|month|day|mille|cent|\d+)\b|^land\b(?! imp)|"
    r"土地|\b(?:sq ?(?:ft|m)|sf|m ?2)\b|\bincrease$"
    r"|其中|上年|去年|上期|往年|原保额|变动|增减|增幅|差额|费率|保费|保险费|免赔|单价|每平|平方米|占比|比例|"
    r"折旧|赔偿限额|赔款|责任|机器损坏|机损"
)
_OED_TERMS = re.compile(r"loc ?(?:(?:min|max)? ?ded|limit) ?(?:code|type)? ?\d|loc ?(?:gross|net) ?premium")
_RMS_TERMS = re.compile(r"(?:fr|ws|eq|fl|to|tr)(?:site|comb|cv ?\d ?)(?:lim|ded)")
# RMS gives each coverage's value once for each peril: EQCV1VAL, WSCV1VAL.
_RMS_PERILS = ("fr", "ws", "eq", "fl", "to", "tr")
_RMS_VALUE = re.compile(rf"({'|'.join(_RMS_PERILS)})cv ?([123]) ?val")
_REVENUE_OR_PAYROLL = re.compile(
    r"\b(?:payroll|wages|wage ?roll|sales|revenues?|turnover|receipts)\b|营业额|营业收入|销售额|工资"
)
_COVERAGE_TERMS = {
    "business_interruption": r"cov(?:erage)? d|b ?i|bii|b ?i ?ee|ee|business (?:interruption|income|int)|bus (?:int|"
    r"inc)\w*|time element|(?<=limit )time|"
    r"extra expenses?|(?:loss of |gross |annual )?(?:profits?|earnings|income|rents?|rentals?)(?: income|"
    r" receivable| payable)?|"
    r"loss of (?:revenue|use)|gross revenue|a?icow|increased? (?:in )?costs? of working|consequential loss|lop|"
    r"alop|tuition|"
    r"betriebsunterbrechung|bu|ertragsausfall|pertes? d ?exploitation|lucro cesante|"
    r"营业中断|利润损失|毛利润?|利损|租金(?:损失|收入)?|营业损失|业务中断|停工损失|额外费用",
    "other": r"cov(?:erage)? b|other(?: structures?| property| assets)?|misc\w*|outdoor(?: property)?|"
    r"property in the open|pito|signs?|"
    r"signage|fences?|fencing|yard|(?:site|land) improvements?|outbuildings?|appurtenant(?: structures?)?|pools?|"
    r"landscaping|vehicles?|debris removal|sonstiges?|autres?|其他(?:财产|资产)?|其它|在建工程|车辆|运输工具|附属设施",
    "building": r"cov(?:erage)? a|buildings?|bldgs?|bld|structures?|immovables?|real (?:property|estate)|dwellings?|"
    r"gebaude|batiments?|immeubles?|"
    r"edificios?|gebouwen|opstal|fabbricat[oi]|房屋(?:及|和)?(?:建筑物?)?|建筑物?|构筑物|厂房|房产|楼宇|不动产",
    "contents": r"cov(?:erage)? c|contents?|conts?|cnts|bpp|pp|(?:business )?personal prop\w*|stocks?|"
    r"(?:materials )?in trade|inventory|inventories|"
    r"machinery|machines|plant|equip\w*|m ?e|p ?m|ff ?e|fff|f f|movables?|valuable papers|property of others|"
    r"furniture|fixtures|fittings|edp|computers?|electronics?|hardware|"
    r"(?:tenants? |leasehold )?improvements?|betterments|tib|fit ?out|raw materials?|(?:finished )?goods|wip|"
    r"work in (?:progress|process)|merchandise|supplies|tools|tooling|moulds|molds|dies|fine arts?|inhalt|einrichtung|"
    r"betriebseinrichtung|vorrate|waren|maschinen|contenu|materiel|marchandises|contenidos?|existencias|"
    r"maquinaria|inventaris|"
    r"(?:机器|机械|办公|电子|生产|电脑)?设备|机器|存货|库存(?:商品)?|原材料|产成品|半成品|在产品|成品|货物|商品|"
    r"仓储物|(?:办公)?家具|"
    r"(?:室内)?装修|装潢|装饰|(?:室内|屋内)财产|内容物|内部财产|流动资产|模具|办公用品|代保管(?:财产)?|低值易耗品",
}
_COVERAGE_PATTERNS = {
    field: re.compile(rf"(?<![a-z])(?:{pattern})(?:tiv|values?|val|limit)?(?![a-z])")
    for field, pattern in _COVERAGE_TERMS.items()
}
_COMBINED_COVERAGE = re.compile(
    r"\b(?:pd|md|(?:property|material|physical) damage)\b|物质损失|财产损失|固定资产|"
    r"财产(?:一切|综合|基本)?险"
)
_TOTAL = re.compile(r"\b(?:tiv|tsi|tdv|(?:sub ?|grand )?totals?|tot|ttl|gesamt\w*|totale|totaal)\b|合计|总计|小计|总")
_VALUE = re.compile(
    r"\b(?:values?|val|valuation|sums? insured|si|amounts?|amt|lmt|limits?|tiv|tsi|rcv?|acv|costs?|dv|exposure"
    r"|replacement|reinstatement|rebuild\w*|\w*summe|\w*wert|valeurs?|capitaux|montant|valor|suma asegurada)\b"
    r"|保险金额|投保金额|保额|价值|金额|原值|净值|总值|限额|余额|估值|重置价值?"
)
_STOP_WORDS = re.compile(
    r"\b(?:insured|insurable|declared|reported|stated|agreed|appraised|apprais\w+|estimated?|est|new|current|"
    r"renewal|proposed"
    r"|updated|revised|annual|actual cash|book|market|net|gross|full|day one|day|local|original|currency|ccy|of|"
    r"and|the|in|at"
    r"|assets?|per|average|avg|peak|max|maximum|for|all|loc|location|site|property|combined|"
    r"coverage|cover|insurance|percent|months?|mths?|years?|fy|"
    r"indexed|trended|less exclusions|mo|assuree?s?|\d+)\b"
    r"|保险|投保|账面|重置|评估|资产|财产|本年度?|今年|本期|续保|年度?|及|和|与|类|个月|原币|折合?|额|险"
)
_SUBJECT_SYNONYMS = {
    "contents": "bpp|contents?",
    "bi": "business (?:interruption|income)|time(?: element)?|(?:loss )?profits?|营业中断|毛利润?|利润损失",
    "rent": "(?:loss )?rent(?:al)?s?(?: income| receivable)?",
}
_SECONDARY_VALUE_PATTERNS = (
    r"\b(?:limits?|average|avg|annual rent\w*)\b|限额|原值",
    r"\b(?:acv|actual cash|book|market|depreciated)\b|净值|账面|市场",
)


def find_coverage(text: str) -> str:
    """Return the first coverage that `text` mentions, or ""."""
    matches = [
        (match.start(), -match.end(), name)
        for name, pattern in _COVERAGE_PATTERNS.items()
        if (match := pattern.search(text))
    ]
    names = [name for *_span, name in sorted(matches)]
    if "business_interruption" in names and names[0] == "contents" and len(names) == 2:
        return "contents" if re.search(r"\b(?:incl\w*|and)\b", text) else "business_interruption"
    return names[1] if names[:2] == ["other", "contents"] and "other" in text else next(iter(names), "")


def _classify_value_heading(text: str) -> HeadingMatch | None:
    text = re.sub(r"\b(?:incl|excl|ex|including|excluding)\b.*|不?含.*", "", text).strip() or text
    field, is_total, has_value_term = find_coverage(text), bool(_TOTAL.search(text)), bool(_VALUE.search(text))
    is_combined = bool(_COMBINED_COVERAGE.search(text))
    if not (field or is_total or has_value_term or is_combined):
        return None
    subject = " ".join(_STOP_WORDS.sub(" ", _TOTAL.sub(" ", _VALUE.sub(" ", text))).split())
    unmatched_text = _COMBINED_COVERAGE.sub("", text)
    for pattern in (*_COVERAGE_PATTERNS.values(), _VALUE, _TOTAL, _STOP_WORDS):
        unmatched_text = pattern.sub(" ", unmatched_text)
    is_uncertain = bool(unmatched_text.strip())
    rank = max(
        (3 + index for index, pattern in enumerate(_SECONDARY_VALUE_PATTERNS) if re.search(pattern, text)), default=0
    )
    is_secondary = bool(rank)
    rank = rank or (0 if re.search(r"tiv|insur|\bsi\b|保额|保险金额|投保金额", text) else 1 if has_value_term else 2)
    rank -= 2 * bool(re.search(r"proposed|renewal|updated|revised|indexed|trended|续保|本年|今年", text))
    if not field and not is_combined:
        if is_uncertain and not (is_total and has_value_term):
            return HeadingMatch("total_value", rank + 10, is_generic=True, is_uncertain=True) if is_total else None
        component_field = "building" if not is_total or re.search("property|财产", text) else ""
        is_generic = "tiv" not in text
        return HeadingMatch(
            "total_value",
            rank - is_total,
            is_generic=is_generic,
            is_uncertain=is_uncertain,
            is_secondary=is_secondary,
            component_field=component_field,
        )
    if re.fullmatch(_COVERAGE_TERMS["building"], subject):
        subject = "" if "构筑" not in subject else subject
    subject = next((name for name, pattern in _SUBJECT_SYNONYMS.items() if re.fullmatch(pattern, subject)), subject)
    has_multiple_coverages = (
        is_combined or sum(bool(pattern.search(text)) for pattern in _COVERAGE_PATTERNS.values()) > 1
    )
    fallback_field = "" if has_value_term else "building_number" if field == "building" else IGNORE
    is_summary = (is_total or has_multiple_coverages) and bool(subject)
    return HeadingMatch(
        field or "building", rank, subject, is_uncertain=is_uncertain, summary=is_summary, fallback_field=fallback_field
    )


@lru_cache(maxsize=4096)
def classify_heading(heading: str) -> HeadingMatch | None:
    text = normalize_heading(heading)
    if not text and parse_unit(heading):
        return HeadingMatch("total_value", rank=20, is_generic=True, is_uncertain=True)
    if _OED_TERMS.match(text) or _RMS_TERMS.match(text):
        return HeadingMatch(IGNORE)
    if rms_match := _RMS_VALUE.fullmatch(text):
        return HeadingMatch(COVERAGES[int(rms_match[2]) - 1], rank=_RMS_PERILS.index(rms_match[1]))
    has_value_term = bool(_VALUE.search(text) or parse_unit(heading))
    if (exact_match := _HEADING_MATCHER.match_exact(heading)) and not (
        parse_unit(heading).currency and exact_match.field in ("name", "coverage")
    ):
        return exact_match
    if not has_value_term and (pattern_match := _HEADING_MATCHER.match_pattern(heading)):
        return pattern_match
    is_per_area = re.search(r"/\s*(?:sq|sf|m2|m²|㎡|平)", heading, re.IGNORECASE)
    is_percentage = re.search(r"(?<!\d )percent", text)
    text = (
        normalize_heading(
            re.sub(r"\([^)]*\d ?%[^)]*\)|\(?\b(?:incl|excl|net of)\b.*", "", heading, flags=re.IGNORECASE)
        )
        or text
    )
    if is_per_area or is_percentage or _NON_INSURED_AMOUNT.search(text):
        is_sub_amount = re.search("^of which|^其中|breakdown|机器损坏", text)
        return HeadingMatch(IGNORE, subject="figure" if is_sub_amount else find_coverage(text) or "figure")
    if _REVENUE_OR_PAYROLL.search(text) and not find_coverage(text):
        return HeadingMatch(IGNORE, subject="figure", component_field="business_interruption")
    if re.search(
        r"\b(?:no|number|id|code|type|class|date|method|age|height|count|flag)$|(?:号|代码|方式|"
        r"日期|数量)$",
        text,
    ):
        return HeadingMatch(IGNORE, subject="figure" if has_value_term else "")
    return _classify_value_heading(text) or _HEADING_MATCHER.match_pattern(heading)


def compute_total_value(values: Mapping[str, Decimal]) -> Decimal | None:
    """Return the greater of the stated total and the sum of the coverages in `values`."""
    coverage_amounts = [values[name] for name in COVERAGES if name in values]
    stated_total = values.get("total_value")
    return stated_total if not coverage_amounts else max(sum(coverage_amounts, Decimal(0)), stated_total or Decimal(0))


SCHEDULE = Schema(
    name="locations",
    labels={
        **LOCATION_COLUMNS.labels,
        "status": _("status"),
        "coverage": _("kind of property"),
        "unit": _("unit of the amounts"),
        "account": _("account"),
    },
    classify=classify_heading,
    is_table=lambda fields: len(fields) > 1 and "claim" not in fields and bool(fields & {*COVERAGES, "total_value"}),
    required_columns=_("a column of insured values and one that names or numbers the locations"),
    money_fields=(*COVERAGES, "total_value", *LOCATION_COLUMNS.cell_amounts),
    free_text_fields=LOCATION_COLUMNS.cell_amounts,
    total_field="total_value",
    component_fields=COVERAGES,
    compute_total=compute_total_value,
    identity_fields=("address", "name", "number"),
    row_noun_pattern="locations?|locs|sites?|premises|properties|buildings?|(?:投保|标的)?(?:地点|地址)|标的|场所",
)

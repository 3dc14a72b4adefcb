"""Keyword patterns that map a question to fact paths."""

import re

# Most specific first. Matched text is removed before the next pattern, so "premium rate" does not also match "premium".
_FACT_PATHS_BY_PATTERN = {
    r"loss ratio|赔付率": "history.lossRatioThreeYears history.lossRatioFiveYears",
    r"(?:largest|biggest|worst) (?:loss|claim)|最大.{0,3}(?:损失|赔案)": "history.largestLoss",
    r"(?:premium )?rate\b|(?:保险|保)?费率": "quotation.rate",
    r"sum insured|insured (?:for|amount|value)|\btiv\b|\blimit\b|保额|保险金额": "quotation.sumInsured exposure.amount",
    r"premium|\bprice|保费|保险费": "quotation.premium",
    r"deductible|\bexcess|免赔": "quotation.deductible",
    r"\bquot(?:e|ation)|\bterms|报价": "quotation.sumInsured quotation.rate quotation.premium quotation.deductible",
    r"\bclaims?\b|\bloss(?:es)?\b|history|paid out|出过?险|赔过|理赔|赔款|赔案|赔付": (
        "history.claimCountThreeYears history.paidLossThreeYears"
    ),
    r"fire protection|sprinkler|消防": "survey.fireProtectionStatus",
    r"drain|remediation|排水|整改": "survey.drainageRemediationCompleted",
    r"survey|inspection|open issues|查勘|勘察|隐患": (
        "survey.fireProtectionStatus survey.drainageRemediationCompleted survey.openIssues survey.conclusion"
    ),
    r"\brain(?:storm)?(?: hazard)?|暴雨(?:灾害)?": "disaster.rainstorm",
    r"\bflood(?: hazard)?|洪水(?:灾害)?|洪涝": "disaster.flood",
    r"\bfire\b(?: hazard)?|火灾": "disaster.fire",
    r"earthquake(?: hazard)?|地震(?:灾害)?": "disaster.earthquake",
    r"hazard|disaster|\bperils|灾害": (
        "disaster.riskZone disaster.rainstorm disaster.flood disaster.fire disaster.dataDate"
    ),
    r"\bzone|区域|风险区": "disaster.riskZone",
    r"accumulation|累积": "accumulation.total accumulation.zone",
    r"year built|\bbuilt\b|建成|房龄": "locations.oldestYearBuilt",
    r"currency|币种": "quotation.currency",
    r"locations|largest location|schedule|\bsites|标的|地点": (
        "locations.count locations.totalValue locations.largestValue"
    ),
    r"address|located|\bwhere is|地址|在哪": "policy.address",
    r"occupancy|\b(?:what|which) (?:business|trade)\b(?! interruption)|\bused (?:for|as)|用途|占用性质|行业": (
        "policy.occupancy"
    ),
    r"period|inception|\bstart|\bends?\b|expir|期间|期限|起保|到期|生效": "policy.startDate policy.endDate",
    r"who(?: is|.s) (?:the )?(?:insured|client)|insured(?:'s)? name|policyholder|被保险人(?:是|名称|叫)|投保人": (
        "policy.insuredName"
    ),
    r"\bproduct|产品|险种": "policy.productCode",
    r"details|look up|overview|(?:tell me about|show(?: me)?) (?:policy )?\S*\d|保单(?:信息|详情)|基本(?:信息|情况)": (
        "policy.insuredName policy.productCode policy.occupancy policy.startDate policy.endDate quotation.sumInsured"
    ),
}
_PATTERNS = [
    (re.compile(pattern, re.ASCII | re.IGNORECASE), paths.split()) for pattern, paths in _FACT_PATHS_BY_PATTERN.items()
]


def find_requested_facts(text: str) -> list[str]:
    """Return the catalog paths of the facts that `text` requests."""
    *topics, (overview_pattern, overview_paths) = _PATTERNS
    requested_paths: list[str] = []
    for pattern, paths in topics:
        text, match_count = pattern.subn(" ", text)
        requested_paths += paths if match_count else []
    return list(dict.fromkeys(requested_paths)) or (overview_paths if overview_pattern.search(text) else [])

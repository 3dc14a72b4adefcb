"""The fields of a policy's five parts, and the facts derived from each part."""

from django.utils.translation import gettext_lazy as _

from underwriting.book.registry.definition import (
    FactMode,
    FieldDefinition,
    ImportMode,
    Kind,
    Sensitivity,
    Unit,
)
from underwriting.book.registry.shared import CURRENCY_ALIASES, ZONE_ALIASES, define_perils
from underwriting.book.vocabulary import OCCUPANCIES, FireProtection

_LOSS_SOURCES = ("history", "losses", "earlier_losses", "quotation")

PART_FIELDS = (
    FieldDefinition(
        "policy.policyNo",
        Kind.TEXT,
        unit=Unit.CODE,
        sensitivity=Sensitivity.PUBLIC,
        form_row=1,
        aliases="policy number|policy ref|policy reference|policy id|policy|submission number|quote number|"
        "pol number|certificate number|certificate ref|contract number|account number|acc number|reference|保单号|"
        "保单号码|保单编号|保险单号|投保单号",
    ),
    FieldDefinition(
        "policy.productCode",
        Kind.TEXT,
        sensitivity=Sensitivity.PUBLIC,
        form_row=1,
        aliases="product code|product|产品代码|险种代码|产品|险种",
    ),
    FieldDefinition(
        "policy.insuredName",
        Kind.TEXT,
        sensitivity=Sensitivity.IDENTIFYING,
        form_row=2,
        aliases="insured name|insured|named insured|name of insured|policyholder|client|client name|customer|"
        "account name|name|被保险人|被保险人名称|投保人|客户名称",
        heading_pattern=r"\binsured\b.* name$",
        pattern_priority=8,
    ),
    FieldDefinition(
        "policy.occupancy",
        Kind.TEXT,
        sensitivity=Sensitivity.PUBLIC,
        form_row=2,
        value_labels=OCCUPANCIES,
        aliases="occupancy|occupancy type|trade|business|industry|占用性质|使用性质|行业|用途",
    ),
    FieldDefinition(
        "policy.address",
        Kind.TEXT,
        form_row=3,
        aliases="address|risk address|insured address|property address|location|地址|标的地址|保险地址",
    ),
    FieldDefinition(
        "policy.startDate",
        Kind.DATE,
        form_row=4,
        aliases="start date|inception|inception date|effective date|eff date|effective|period from|start|from|"
        "起保日期|保险起期|起期|生效日期|开始日期",
        heading_pattern=r"\b(?:inception|effective|eff)(?: date| dt)?$|起保",
        pattern_priority=3,
    ),
    FieldDefinition(
        "policy.endDate",
        Kind.DATE,
        form_row=4,
        aliases="end date|expiry|expiry date|expiration date|exp date|expiration|period to|end|to|终保日期|保险止期|"
        "止期|到期日期|到期日|终止日期|结束日期",
        heading_pattern=r"\b(?:expiry|expiration|exp)(?: date| dt)?$|终保",
        pattern_priority=4,
    ),
    FieldDefinition(
        "policy.daysToStart", Kind.NUMBER, _("Days until the period starts"), unit=Unit.DAYS, dependencies=("policy",)
    ),
    FieldDefinition(
        "policy.daysToEnd", Kind.NUMBER, _("Days until the period ends"), unit=Unit.DAYS, dependencies=("policy",)
    ),
    FieldDefinition(
        "policy.periodDays", Kind.NUMBER, _("Length of the period in days"), unit=Unit.DAYS, dependencies=("policy",)
    ),
    FieldDefinition("policy.isRenewal", Kind.BOOLEAN, _("Is a renewal"), dependencies=("policy",)),
    FieldDefinition(
        "quotation.sumInsured",
        Kind.MONEY,
        form_row=1,
        aliases="sum insured|total sum insured|tsi|tiv|total insured value|insured value|amount insured|limit|"
        "保险金额|保额|总保额|总保险金额",
        heading_pattern=r"\b(?:sums? insured|(?:insured|insurable) values?|tiv)(?: amount)?$|(?:保额|保险金额)$",
        pattern_priority=5,
    ),
    FieldDefinition(
        "quotation.currency",
        Kind.TEXT,
        _("Currency of the quotation"),
        unit=Unit.CURRENCY_CODE,
        sensitivity=Sensitivity.PUBLIC,
        is_qualifier=True,
        fact_mode=FactMode.COMPUTED,
        import_mode=ImportMode.CUSTOM,
        form_row=1,
        aliases=CURRENCY_ALIASES,
        heading_pattern=r"\b(?:currency|ccy)$|币种$",
        pattern_priority=2,
    ),
    FieldDefinition(
        "quotation.rate",
        Kind.NUMBER,
        _("Premium rate"),
        unit=Unit.FRACTION,
        import_mode=ImportMode.CUSTOM,
        form_row=2,
        aliases="rate|premium rate|rate per 100|rate per 1000|rate per mille|费率|保险费率",
    ),
    FieldDefinition(
        "quotation.premium",
        Kind.MONEY,
        form_row=2,
        aliases="premium|annual premium|gross premium|written premium|gwp|total premium|保费|保险费|总保费",
        heading_pattern=r"\bpremium(?: amount)?$|保费$",
        pattern_priority=6,
    ),
    FieldDefinition(
        "quotation.deductible",
        Kind.MONEY,
        form_row=2,
        aliases="deductible|excess|ded|aop deductible|aop ded|免赔额|免赔|绝对免赔额",
        heading_pattern="^(?:policy )?(?:deductible|excess) amount$|^每次事故免赔额?$",
        pattern_priority=7,
    ),
    FieldDefinition(
        "quotation.asQuoted", Kind.MONEY, _("As quoted"), fact_mode=FactMode.DETAIL, dependencies=("quotation",)
    ),
    FieldDefinition(
        "history.claimCountThreeYears",
        Kind.NUMBER,
        unit=Unit.COUNT,
        fact_mode=FactMode.COMPUTED,
        dependencies=_LOSS_SOURCES,
        form_row=1,
        aliases="claim count three years|claim count 3 years|claims 3 years|claims 3y|claims 3 yrs|3 year claims|"
        "claims in three years|claims last 3 years|claim count|number of claims|claims|近三年出险次数|三年出险次数|"
        "出险次数",
    ),
    FieldDefinition(
        "history.paidLossThreeYears",
        Kind.MONEY,
        fact_mode=FactMode.COMPUTED,
        dependencies=_LOSS_SOURCES,
        form_row=1,
        aliases="paid loss three years|paid loss 3 years|paid losses 3 years|paid 3 years|paid 3y|3 year paid losses|"
        "paid loss|paid losses|losses paid|近三年赔款|三年赔款|近三年已决赔款|已决赔款|赔款",
    ),
    FieldDefinition(
        "history.currency",
        Kind.TEXT,
        unit=Unit.CURRENCY_CODE,
        sensitivity=Sensitivity.PUBLIC,
        is_qualifier=True,
        fact_mode=FactMode.NONE,
        import_mode=ImportMode.NONE,
        form_row=1,
    ),
    FieldDefinition("history.incurredThreeYears", Kind.MONEY, _("Incurred in three years"), dependencies=_LOSS_SOURCES),
    FieldDefinition(
        "history.lossRatioThreeYears",
        Kind.NUMBER,
        _("Loss ratio over three years"),
        unit=Unit.FRACTION,
        dependencies=_LOSS_SOURCES,
    ),
    FieldDefinition(
        "history.claimCountFiveYears",
        Kind.NUMBER,
        _("Claims in five years"),
        unit=Unit.COUNT,
        dependencies=_LOSS_SOURCES,
    ),
    FieldDefinition("history.paidLossFiveYears", Kind.MONEY, _("Paid in five years"), dependencies=_LOSS_SOURCES),
    FieldDefinition("history.incurredFiveYears", Kind.MONEY, _("Incurred in five years"), dependencies=_LOSS_SOURCES),
    FieldDefinition(
        "history.lossRatioFiveYears",
        Kind.NUMBER,
        _("Loss ratio over five years"),
        unit=Unit.FRACTION,
        dependencies=_LOSS_SOURCES,
    ),
    FieldDefinition("history.largestLoss", Kind.MONEY, _("Largest loss"), dependencies=_LOSS_SOURCES),
    FieldDefinition(
        "history.lossRunAgeDays",
        Kind.NUMBER,
        _("Age of the loss run in days"),
        unit=Unit.DAYS,
        dependencies=_LOSS_SOURCES,
    ),
    FieldDefinition("history.itemised", Kind.BOOLEAN, _("Taken from a loss run"), dependencies=_LOSS_SOURCES),
    FieldDefinition(
        "history.mismatch", Kind.BOOLEAN, _("The typed history disagrees with the loss run"), dependencies=_LOSS_SOURCES
    ),
    FieldDefinition(
        "history.typed", Kind.MONEY, _("Typed history"), fact_mode=FactMode.DETAIL, dependencies=("history",)
    ),
    FieldDefinition(
        "history.priorDecisions",
        Kind.LIST,
        sensitivity=Sensitivity.FREE_TEXT,
        form_row=2,
        empty_if_known="claim_count_three_years",
        empty_label=_("There are no prior decisions"),
        aliases="prior decisions|历史核保结论",
    ),
    FieldDefinition(
        "survey.fireProtectionStatus",
        Kind.ENUM,
        form_row=1,
        value_aliases={
            FireProtection.GOOD: "good|良好|好",
            FireProtection.ADEQUATE: "adequate|合格|一般|达标",
            FireProtection.POOR: "poor|较差|差",
            FireProtection.CRITICAL_DEFECT: "critical defect|重大缺陷|严重缺陷|重大隐患",
            FireProtection.MISSING: "missing|none|缺失|无",
        },
        aliases="fire protection status|fire protection|消防状况|消防状态|消防",
    ),
    FieldDefinition(
        "survey.drainageRemediationCompleted",
        Kind.BOOLEAN,
        form_row=1,
        value_aliases={"true": "done|completed|已完成|完成", "false": "未完成"},
        aliases="drainage remediation completed|drainage remediation|drainage done|排水整改完成|排水整改是否完成|"
        "排水整改",
    ),
    FieldDefinition(
        "survey.openIssues",
        Kind.LIST,
        _("Open survey issues"),
        sensitivity=Sensitivity.FREE_TEXT,
        form_row=2,
        empty_if_known="fire_protection_status",
        empty_label=_("There are no open issues"),
        aliases="open issues|未整改问题|遗留问题",
    ),
    FieldDefinition(
        "survey.openIssueCount",
        Kind.NUMBER,
        _("Number of open survey issues"),
        unit=Unit.COUNT,
        dependencies=("survey",),
    ),
    FieldDefinition(
        "survey.conclusion",
        Kind.TEXT,
        _("Survey conclusion"),
        sensitivity=Sensitivity.FREE_TEXT,
        form_row=3,
        aliases="conclusion|survey conclusion|查勘结论",
    ),
    FieldDefinition("survey.surveyDate", Kind.DATE, is_past_date=True, form_row=1, aliases="survey date|查勘日期"),
    FieldDefinition(
        "survey.ageDays", Kind.NUMBER, _("Age of the survey in days"), unit=Unit.DAYS, dependencies=("survey",)
    ),
    FieldDefinition(
        "disaster.riskZone", Kind.TEXT, unit=Unit.CODE, sensitivity=Sensitivity.ZONE, form_row=1, aliases=ZONE_ALIASES
    ),
    FieldDefinition(
        "disaster.dataDate",
        Kind.DATE,
        fact_mode=FactMode.COMPUTED,
        dependencies=("disaster", "schedule"),
        form_row=1,
        aliases="data date|hazard date|hazard data date|数据日期|灾害数据日期",
    ),
    FieldDefinition(
        "disaster.ageDays",
        Kind.NUMBER,
        _("Age of the hazard data in days"),
        unit=Unit.DAYS,
        dependencies=("disaster", "schedule"),
    ),
    FieldDefinition(
        "disaster.unconfirmedRatings",
        Kind.TEXT,
        _("Severe ratings that may apply"),
        sensitivity=Sensitivity.PUBLIC,
        dependencies=("disaster", "schedule"),
    ),
    *define_perils("disaster"),
)

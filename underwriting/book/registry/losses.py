"""The fields of a loss. Rules do not read them: they read the aggregates in `history`."""

from underwriting.book.registry.definition import FieldDefinition, ImportMode, Kind, Sensitivity, Unit
from underwriting.book.registry.shared import CURRENCY_ALIASES

LOSS_FIELDS = (
    FieldDefinition(
        "loss.claimNumber",
        Kind.TEXT,
        unit=Unit.CODE,
        sensitivity=Sensitivity.PUBLIC,
        form_row=1,
        aliases="claim number|claim id|claim ref|claim reference|claim ref number|loss number|file number|clm number|"
        "赔案号码|occurrence number|case number|claim|reference|ref|ref number|our ref|schadennummer|赔案号|"
        "赔案编号|案件号|案件编号|立案号|报案号|理赔号|理赔编号|索赔号|案号|number|id|序号|编号",
        heading_pattern=r"\bclaim (?:no|num\w*|ref\w*|id)\b|案号",
        pattern_priority=3,
    ),
    FieldDefinition(
        "loss.lossDate",
        Kind.DATE,
        is_past_date=True,
        import_mode=ImportMode.CUSTOM,
        form_row=1,
        synonyms=("date", "dateOfLoss"),
        aliases="date of loss|loss date|dol|d/o/l|loss dt|accident date|date of accident|occurrence date|"
        "date of occurrence|incident date|date of incident|event date|claim date|date of claim|date|schadendatum|"
        "schadentag|date du sinistre|出险日期|出险时间|出险日|事故日期|事故时间|损失日期|发生日期|日期|时间",
        heading_pattern=r"\b(?:loss|accident|occurrence|incident) (?:date|dt)\b|date of loss|出险(?:日期|时间)",
        pattern_priority=2,
    ),
    FieldDefinition(
        "loss.cause",
        Kind.TEXT,
        sensitivity=Sensitivity.FREE_TEXT,
        form_row=4,
        aliases="cause of loss|cause|loss cause|peril|type of loss|loss type|claim type|nature of loss|type|ursache|"
        "schadenursache|出险原因|事故原因|损失原因|原因|事故类型|灾因|损失类型",
        heading_pattern=r"\b(?:cause|peril)\b|原因",
        pattern_priority=4,
    ),
    FieldDefinition(
        "loss.description",
        Kind.TEXT,
        sensitivity=Sensitivity.FREE_TEXT,
        import_mode=ImportMode.CUSTOM,
        form_row=5,
        aliases="description|loss description|description of loss|claim description|details|circumstances|narrative|"
        "accident description|出险经过|事故经过|事故描述|损失描述|损失情况|案情|描述|摘要",
        heading_pattern=r"\b(?:desc\w*|details)\b|经过|描述",
        pattern_priority=5,
    ),
    FieldDefinition(
        "loss.status",
        Kind.ENUM,
        is_qualifier=True,
        import_mode=ImportMode.CUSTOM,
        form_row=1,
        aliases="status|claim status|open/closed|o/c|状态|案件状态|赔案状态|理赔状态|结案状态|是否结案",
        heading_pattern=r"\b(?:status|sts)\b|状态",
        pattern_priority=6,
    ),
    # It is often a street address, so it is private.
    FieldDefinition(
        "loss.location",
        Kind.TEXT,
        form_row=4,
        aliases="location|loss location|site|premises|location name|address|property|loc number|出险地点|出险地址|"
        "事故地点|地点|标的地址",
    ),
    FieldDefinition("loss.paid", Kind.MONEY, import_mode=ImportMode.CUSTOM, form_row=2),
    FieldDefinition("loss.reserve", Kind.MONEY, import_mode=ImportMode.CUSTOM, form_row=2, synonyms=("outstanding",)),
    FieldDefinition("loss.incurred", Kind.MONEY, import_mode=ImportMode.CUSTOM, form_row=3),
    FieldDefinition(
        "loss.currency",
        Kind.TEXT,
        unit=Unit.CURRENCY_CODE,
        sensitivity=Sensitivity.PUBLIC,
        is_qualifier=True,
        import_mode=ImportMode.CUSTOM,
        form_row=3,
        aliases=CURRENCY_ALIASES,
    ),
    FieldDefinition(
        "loss.source",
        Kind.TEXT,
        sensitivity=Sensitivity.PUBLIC,
        is_qualifier=True,
        import_mode=ImportMode.NONE,
        form_row=6,
    ),
)

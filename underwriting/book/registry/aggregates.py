"""Facts that are derived from several parts, a whole schedule or other policies. None of them has a column."""

from django.utils.translation import gettext_lazy as _

from underwriting.book.registry.definition import (
    FactMode,
    FieldDefinition,
    Kind,
    Sensitivity,
    Unit,
)

_ACCUMULATION_SOURCES = ("policy", "quotation", "disaster", "schedule", "expiring")

AGGREGATE_FIELDS = (
    FieldDefinition(
        "exposure.amount",
        Kind.MONEY,
        _("Amount at risk"),
        dependencies=("quotation", "schedule"),
        required_parts=("quotation",),
    ),
    FieldDefinition(
        "exposure.currency",
        Kind.TEXT,
        _("Currency of all amounts"),
        unit=Unit.CURRENCY_CODE,
        sensitivity=Sensitivity.PUBLIC,
    ),
    FieldDefinition("exposure.statedValue", Kind.MONEY, _("Value stated by the broker"), dependencies=("schedule",)),
    FieldDefinition(
        "exposure.mismatch",
        Kind.BOOLEAN,
        _("The quoted, scheduled and stated values disagree"),
        dependencies=("quotation", "schedule"),
        required_parts=("quotation",),
    ),
    FieldDefinition(
        "locations.count", Kind.NUMBER, _("Number of locations"), unit=Unit.COUNT, dependencies=("schedule",)
    ),
    FieldDefinition(
        "locations.unvaluedCount",
        Kind.NUMBER,
        _("Locations with an unknown value"),
        unit=Unit.COUNT,
        dependencies=("schedule",),
    ),
    FieldDefinition("locations.totalValue", Kind.MONEY, _("Scheduled value"), dependencies=("schedule",)),
    FieldDefinition("locations.buildingValue", Kind.MONEY, _("Scheduled buildings"), dependencies=("schedule",)),
    FieldDefinition("locations.contentsValue", Kind.MONEY, _("Scheduled contents"), dependencies=("schedule",)),
    FieldDefinition(
        "locations.businessInterruptionValue",
        Kind.MONEY,
        _("Scheduled business interruption"),
        dependencies=("schedule",),
    ),
    FieldDefinition("locations.otherValue", Kind.MONEY, _("Other scheduled values"), dependencies=("schedule",)),
    FieldDefinition(
        "locations.largestValue", Kind.MONEY, _("Value of the largest location"), dependencies=("schedule",)
    ),
    FieldDefinition(
        "locations.lowestValuePerSqFt",
        Kind.MONEY,
        _("Lowest building value per square foot"),
        dependencies=("schedule",),
    ),
    FieldDefinition(
        "locations.lowestValuePerSqM",
        Kind.MONEY,
        _("Lowest building value per square metre"),
        dependencies=("schedule",),
    ),
    FieldDefinition(
        "locations.oldestYearBuilt",
        Kind.NUMBER,
        _("Year of the oldest building"),
        unit=Unit.YEAR,
        dependencies=("schedule",),
    ),
    FieldDefinition(
        "locations.totals",
        Kind.MONEY,
        _("Scheduled value by currency"),
        fact_mode=FactMode.DETAIL,
        dependencies=("schedule",),
    ),
    FieldDefinition(
        "locations.largest",
        Kind.TEXT,
        _("Largest location"),
        sensitivity=Sensitivity.IDENTIFYING,
        fact_mode=FactMode.DETAIL,
        dependencies=("schedule",),
    ),
    FieldDefinition(
        "accumulation.total",
        Kind.MONEY,
        _("Accumulation in the fullest zone, with this risk"),
        sensitivity=Sensitivity.CROSS_TEAM,
        dependencies=_ACCUMULATION_SOURCES,
        required_parts=("quotation",),
    ),
    FieldDefinition(
        "accumulation.bound",
        Kind.MONEY,
        _("Already bound in the fullest zone"),
        sensitivity=Sensitivity.CROSS_TEAM,
        dependencies=_ACCUMULATION_SOURCES,
    ),
    FieldDefinition(
        "accumulation.policyCount",
        Kind.NUMBER,
        _("Policies bound in the fullest zone"),
        unit=Unit.COUNT,
        sensitivity=Sensitivity.CROSS_TEAM,
        dependencies=_ACCUMULATION_SOURCES,
    ),
    FieldDefinition(
        "accumulation.zone",
        Kind.TEXT,
        _("Fullest zone"),
        sensitivity=Sensitivity.ZONE,
        dependencies=_ACCUMULATION_SOURCES,
    ),
    FieldDefinition(
        "accumulation.withheld",
        Kind.BOOLEAN,
        _("Figures withheld, because they may include other teams' business"),
        sensitivity=Sensitivity.CROSS_TEAM,
        fact_mode=FactMode.DETAIL,
    ),
    FieldDefinition(
        "clearance.sameInsured",
        Kind.BOOLEAN,
        _("Another live submission for this insured"),
        dependencies=("clearance",),
    ),
    FieldDefinition(
        "clearance.sameAddress",
        Kind.BOOLEAN,
        _("Another live submission for this address"),
        dependencies=("clearance",),
    ),
    FieldDefinition(
        "clearance.renewsOtherInsured",
        Kind.BOOLEAN,
        _("Renews another insured's policy"),
        dependencies=("policy", "expiring"),
    ),
)

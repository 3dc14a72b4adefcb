"""The facts that code reads by name. An absent key is an unknown fact.

These are typed dictionaries, not structs: rules read facts by path, any peril can be a key, and a back-test builds them
for every policy of a book. `underwriting.book.catalog` lists every fact that a rule can read. A
field needs a key here only once code reads it by name.
"""

from decimal import Decimal
from typing import TypedDict


class PolicyFacts(TypedDict, total=False):
    policyNo: str
    productCode: str
    insuredName: str
    occupancy: str
    address: str
    startDate: str
    endDate: str
    daysToStart: int
    daysToEnd: int
    periodDays: int
    isRenewal: bool


class QuotedAmounts(TypedDict, total=False):
    sumInsured: Decimal
    premium: Decimal
    deductible: Decimal


class QuotationFacts(QuotedAmounts, total=False):
    currency: str
    rate: Decimal
    asQuoted: QuotedAmounts


class HistoryFacts(TypedDict, total=False):
    claimCountThreeYears: int
    paidLossThreeYears: Decimal
    incurredThreeYears: Decimal
    lossRatioThreeYears: Decimal
    claimCountFiveYears: int
    paidLossFiveYears: Decimal
    incurredFiveYears: Decimal
    lossRatioFiveYears: Decimal
    largestLoss: Decimal
    lossRunAgeDays: int
    itemised: bool
    mismatch: bool
    typed: dict[str, int | Decimal]
    priorDecisions: list[str]


class SurveyFacts(TypedDict, total=False):
    fireProtectionStatus: str
    drainageRemediationCompleted: bool
    openIssues: list[str]
    openIssueCount: int
    conclusion: str
    surveyDate: str
    ageDays: int


# A rating for each peril, beside riskZone, dataDate, ageDays and unconfirmedRatings.
type DisasterFacts = dict[str, str | int]


class ExposureFacts(TypedDict, total=False):
    amount: Decimal
    currency: str
    statedValue: Decimal
    mismatch: bool


class ScheduleFacts(TypedDict, total=False):
    count: int
    unvaluedCount: int
    totals: dict[str, Decimal]
    totalValue: Decimal
    buildingValue: Decimal
    contentsValue: Decimal
    businessInterruptionValue: Decimal
    otherValue: Decimal
    largest: str
    largestValue: Decimal
    lowestValuePerSqFt: Decimal
    lowestValuePerSqM: Decimal
    oldestYearBuilt: int


class AccumulationFacts(TypedDict, total=False):
    zone: str
    policyCount: int
    bound: Decimal
    total: Decimal
    withheld: bool


class ClearanceFacts(TypedDict, total=False):
    sameInsured: bool
    sameAddress: bool
    renewsOtherInsured: bool


class PolicyFactGroups(TypedDict, total=False):
    """All the facts of one policy. An evaluation that failed early, or a back-test, has only some groups."""

    policy: PolicyFacts
    quotation: QuotationFacts
    history: HistoryFacts
    survey: SurveyFacts
    disaster: DisasterFacts
    exposure: ExposureFacts
    locations: ScheduleFacts
    accumulation: AccumulationFacts
    clearance: ClearanceFacts


class LocationFacts(TypedDict, total=False):
    number: str
    name: str
    address: str
    city: str
    county: str
    state: str
    postcode: str
    country: str
    zone: str
    construction: str
    occupancy: str
    constructionClass: str
    occupancyClass: str
    sprinklered: bool
    yearBuilt: int
    area: Decimal
    areaUnit: str
    currency: str
    buildingValue: Decimal
    contentsValue: Decimal
    businessInterruptionValue: Decimal
    otherValue: Decimal
    totalValue: Decimal
    valuePerArea: Decimal
    valuePerSqFt: Decimal
    valuePerSqM: Decimal
    hazard: dict[str, str]


class OpenGap(TypedDict):
    id: int
    kind: str
    message: str
    cell: str

"""The demo's fictional policies. Dates are relative to today."""

import random
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from governance import desk

Document = dict[str, Any]
OUTAGE_POLICY_NO = "P-5001"
BOOK_SIZE = 36


class Risk(NamedTuple):
    occupancy: str
    terms: tuple[int, int, int]  # sum insured, premium, deductible
    claims: tuple[int, int]  # count, paid
    protection: str
    drained: bool
    hazards: tuple[str, str, str]  # rainstorm, flood, fire


CLEAN_RISK = Risk("OFFICE", (5_000_000, 6_000, 50_000), (0, 0), "GOOD", True, ("LOW", "LOW", "LOW"))


def iter_scenario_documents() -> Iterator[Document]:
    flooded = Risk(
        "WAREHOUSE", (20_000_000, 70_000, 200_000), (2, 1_200_000), "ADEQUATE", False, ("RED", "HIGH", "MEDIUM")
    )
    document = _build_document("P-1001", _("Heron Reach Logistics"), _("Riverside"), flooded)
    document["survey"] |= {
        "openIssues": [_("The storm drain under the loading dock still backs up.")],
        "conclusion": _("Water has come in twice. The new pumps are ordered but not fitted."),
    }
    yield document | {"locations": _build_warehouse_locations(document), "losses": _build_flood_losses()}

    yield _build_document("P-2001", _("Larkfield Design Studios"), _("Uptown"), CLEAN_RISK)

    remediated = Risk(
        "WAREHOUSE", (12_000_000, 24_000, 100_000), (1, 80_000), "ADEQUATE", True, ("RED", "MEDIUM", "LOW")
    )
    document = _build_document("P-3001", _("Saltmarsh Cold Storage"), _("Harbour"), remediated)
    document["survey"]["conclusion"] = _("The drains have been relaid, and all stock now stands on racks.")
    yield document

    unsafe = Risk("FACTORY", (8_000_000, 36_000, 100_000), (0, 0), "CRITICAL_DEFECT", True, ("LOW", "LOW", "EXTREME"))
    document = _build_document("P-4001", _("Cinderford Coatings"), _("Foundry Park"), unsafe)
    document["survey"] |= {
        "openIssues": [_("The fire pump does not start, so the sprinklers have no water.")],
        "conclusion": _("Solvents are stored beside the spray line, with no working sprinklers."),
    }
    yield document


def build_outage_document() -> Document:
    return _build_document(OUTAGE_POLICY_NO, _("Quillon Legal Chambers"), _("Uptown"), CLEAN_RISK)


def iter_book_documents() -> Iterator[Document]:
    """Yield a varied book of policies. The seed is fixed, so every call yields the same book."""
    rng = random.Random(7)
    names = [
        _("Alder"),
        _("Birch"),
        _("Cedar"),
        _("Juniper"),
        _("Maple"),
        _("Rowan"),
        _("Willow"),
        _("Linden"),
        _("Hazel"),
    ]
    name_templates = {
        "OFFICE": _("%(name)s Offices"),
        "RETAIL": _("%(name)s Stores"),
        "WAREHOUSE": _("%(name)s Distribution"),
        "FACTORY": _("%(name)s Works"),
    }
    zones = {
        _("Uptown"): "LOW",
        _("Old Town"): "LOW",
        _("Airport"): "MEDIUM",
        _("Foundry Park"): "LOW",
        _("Harbour"): "RED",
    }
    for index in range(BOOK_SIZE):
        occupancy, zone = list(name_templates)[index % len(name_templates)], rng.choice(list(zones))
        sum_insured = rng.choice([2, 3, 4, 5, 6, 7, 8, 9, 14, 26]) * 1_000_000
        claim_count = rng.choice([0, 0, 0, 0, 1, 1, 2])
        unsafe = index % 12 == 7
        risk = Risk(
            occupancy,
            (sum_insured, sum_insured * rng.randrange(12, 36) // 10_000, sum_insured // 100),
            (claim_count, claim_count * rng.randrange(4, 40) * 1000),
            "CRITICAL_DEFECT" if unsafe else rng.choice(["GOOD"] * 5 + ["ADEQUATE"] * 5 + ["POOR"]),
            True,
            (zones[zone], "MEDIUM" if zones[zone] == "RED" else "LOW", "EXTREME" if unsafe else "LOW"),
        )
        name = name_templates[occupancy] % {"name": names[index // len(name_templates)]}
        document = _build_document(f"P-{6001 + index}", name, zone, risk, days_to_inception=rng.randrange(3, 60))
        if index % 17 == 16:
            del document["survey"]
        yield document


def _format_relative_date(offset_days: int) -> str:
    return str(timezone.localdate() + timedelta(days=offset_days))


def _build_document(policy_no: str, name: str, zone: str, risk: Risk, days_to_inception: int = 21) -> Document:
    sum_insured, premium, deductible = risk.terms
    return {
        "policy": {
            "policyNo": policy_no,
            "productCode": "PROPERTY",
            "insuredName": _("%(name)s (fictional)") % {"name": name},
            "occupancy": risk.occupancy,
            "address": _("%(number)s Example Road, %(zone)s") % {"number": policy_no[2:], "zone": zone},
            "startDate": _format_relative_date(days_to_inception),
            "endDate": _format_relative_date(days_to_inception + 364),
        },
        "quotation": {
            "sumInsured": sum_insured,
            "currency": desk.get_currency(),
            "rate": Decimal(premium) / sum_insured,
            "premium": premium,
            "deductible": deductible,
        },
        "history": {"claimCountThreeYears": risk.claims[0], "paidLossThreeYears": risk.claims[1], "priorDecisions": []},
        "survey": {
            "fireProtectionStatus": risk.protection,
            "drainageRemediationCompleted": risk.drained,
            "openIssues": [],
            "conclusion": _("The premises are as the proposal describes them."),
            "surveyDate": _format_relative_date(-45),
        },
        "disaster": {"riskZone": zone, "dataDate": _format_relative_date(-30)}
        | dict(zip(("rainstorm", "flood", "fire"), risk.hazards, strict=True)),
    }


def _build_warehouse_locations(document: Document) -> list[Document]:
    common_fields = {"zone": document["disaster"]["riskZone"], "construction": _("Steel frame"), "areaUnit": "SQM"}
    return [
        common_fields
        | {
            "number": str(number),
            "name": name,
            "buildingValue": building,
            "contentsValue": contents,
            "area": area,
            "yearBuilt": year,
        }
        for number, (name, building, contents, area, year) in enumerate(
            [
                (_("Main warehouse"), 7_000_000, 6_500_000, 9_000, 2009),
                (_("Bonded store"), 2_500_000, 3_000_000, 3_200, 2014),
                (_("Dispatch office"), 800_000, 200_000, 600, 2009),
            ],
            1,
        )
    ]


def _build_flood_losses() -> list[Document]:
    return [
        {
            "claimNumber": number,
            "lossDate": _format_relative_date(offset_days),
            "cause": _("Rainstorm"),
            "status": "CLOSED",
            "paid": paid,
            "reserve": 0,
        }
        for number, offset_days, paid in [("C-101", -560, 450_000), ("C-102", -190, 750_000)]
    ]

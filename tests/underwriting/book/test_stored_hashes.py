"""Released hashes. They fail if a new field that is null, or a new order of keys, changes what is hashed."""

import hashlib
from datetime import date
from decimal import Decimal

import pytest

from common.jsonio import dump_canonical_json
from underwriting import facts
from underwriting.book import actions

DOCUMENT = {
    "policy": {
        "policyNo": "H-1",
        "productCode": "PROPERTY",
        "insuredName": "Harbour Mills",
        "occupancy": "FACTORY",
        "address": "1 Quay Street",
        "startDate": "2026-07-01",
        "endDate": "2027-06-30",
    },
    "quotation": {"sumInsured": 900, "currency": "EUR", "rate": Decimal("0.01"), "premium": 9, "deductible": 0},
    "history": {"claimCountThreeYears": 2, "paidLossThreeYears": 7, "currency": "USD", "priorDecisions": ["Referred"]},
    "survey": {
        "fireProtectionStatus": "GOOD",
        "drainageRemediationCompleted": False,
        "openIssues": [],
        "conclusion": "Sound.",
        "surveyDate": "2026-01-15",
    },
    "disaster": {"riskZone": "HARBOUR", "dataDate": "2026-05-01", "flood": "HIGH"},
    "locations": [
        {
            "currency": "EUR",
            "notes": "Leased",
            "valueIncomplete": False,
            "totalValue": 800,
            "buildingValue": Decimal("600.5"),
            "areaUnit": "SQM",
            "area": 40,
            "storeys": 2,
            "yearBuilt": 1987,
            "sprinklered": False,
            "construction": "Frame",
            "latitude": Decimal("42.1"),
            "postcode": "01604",
            "address": "1 Quay Street",
            "buildingNumber": "A",
            "number": "1",
        },
        {"name": "Yard", "contentsValue": 50, "currency": "USD"},
    ],
    "losses": [
        {"reserve": 1, "paid": 4, "status": "OPEN", "cause": "Fire", "lossDate": "2025-03-01", "claimNumber": "C1"}
    ],
}


def hash_canonical(value):
    return hashlib.sha256(dump_canonical_json(value)).hexdigest()


@pytest.fixture
def hashes(operator):
    rate = {"from_currency": "EUR", "to_currency": "USD", "rate": Decimal("1.1"), "rate_date": "2026-05-30"}
    actions.save_rates(actor=operator, rows=[rate])
    policy = actions.save_policy(actor=operator, document=DOCUMENT)
    snapshot = facts.gather_facts(policy, currency="USD", today=date(2026, 6, 1))
    return {
        "locations": snapshot.row.locations_sha256,
        "losses": snapshot.row.losses_sha256,
        "submission": snapshot.submission_sha256,
        "schedule_reading": snapshot.schedule_sha256,
        "facts": hash_canonical([snapshot.facts, snapshot.rates, snapshot.unknown_reasons]),
        "location_facts": hash_canonical(facts.load_locations(snapshot.schedule_sha256)),
        "tool_results": hash_canonical([call.document for call in snapshot.calls]),
    }


def test_a_document_keeps_its_released_hashes(hashes):
    assert {name: sha256[:16] for name, sha256 in hashes.items()} == {
        "locations": "212d5c682607ac56",
        "losses": "72ee0beab4ac838e",
        "submission": "902e6d18f7688b67",
        "schedule_reading": "0a80249f6d76bbac",
        "facts": "1d5f3a158395babe",
        "location_facts": "13639c244fabbb06",
        "tool_results": "eb7821eaf5c5ace2",
    }

"""Removing an input may make a fact unknown, but never changes a fact to a more favourable value."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date, rate_zones, set_rate
from underwriting.book.catalog import FACTS

AMOUNTS = st.integers(0, 20_000_000)
CURRENCIES = st.sampled_from(["USD", "GBP"])
DATES = st.integers(-2200, 0).map(get_relative_date)
RATINGS = st.sampled_from(["LOW", "MEDIUM", "HIGH", "RED", "EXTREME"])
LOCATION = st.fixed_dictionaries(
    {
        "zone": st.sampled_from("ABCDE"),
        "buildingValue": AMOUNTS,
        "currency": CURRENCIES,
        "area": st.integers(1, 9000),
        "areaUnit": st.sampled_from(["SQFT", "SQM"]),
        "yearBuilt": st.integers(1900, 2020),
    }
)
LOSS = st.fixed_dictionaries({"lossDate": DATES, "paid": AMOUNTS, "reserve": AMOUNTS, "currency": CURRENCIES})
DOCUMENT = st.fixed_dictionaries(
    {
        "quotation": st.fixed_dictionaries({"sumInsured": AMOUNTS, "premium": AMOUNTS, "currency": CURRENCIES}),
        "history": st.fixed_dictionaries({"claimCountThreeYears": st.integers(0, 4), "paidLossThreeYears": AMOUNTS}),
        "disaster": st.fixed_dictionaries({"fire": RATINGS, "dataDate": st.integers(-1000, 0).map(get_relative_date)}),
        "locations": st.lists(LOCATION, max_size=3),
        "losses": st.none() | st.lists(LOSS, max_size=3),
    }
)
# These facts describe the inputs themselves, so they change when an input is removed.
INPUT_METADATA_PATHS = {"locations.unvaluedCount", "history.mismatch", "accumulation.zone", "accumulation.policyCount"}
INPUT_METADATA_PATHS |= {"disaster.dataDate", "disaster.ageDays", "disaster.unconfirmedRatings"}


def get_flat_facts(document):
    fact_groups = gather_facts(PolicyFactory(**copy.deepcopy(document))).facts
    flat_facts = {f"{group}.{name}": value for group, values in fact_groups.items() for name, value in values.items()}
    identity_prefixes = ("policy.", "clearance.")
    return {
        path: flat_facts[path]
        for path in flat_facts.keys() & FACTS.keys() - INPUT_METADATA_PATHS
        if not path.startswith(identity_prefixes)
    }


def list_removable_fields(document):
    """Return a (row, field name) pair for each field of `document` that the test may set to None.

    Exclude `currency`, which has a default, and `sumInsured` if there are locations, whose total then replaces it.
    """
    rows = [document["quotation"], document["history"], document["disaster"], *document["locations"]]
    excluded_fields = {"currency", "sumInsured"} if document["locations"] else {"currency"}
    return [(row, name) for row in rows + (document["losses"] or []) for name in row if name not in excluded_fields]


@pytest.mark.fuzz
def test_removing_inputs_only_makes_facts_unknown(operator):
    set_rate("GBP/USD", "1.25")
    rate_zones(A="LOW", B="MEDIUM", C="HIGH", D="RED", E="EXTREME")
    PolicyFactory(status="BOUND", disaster__riskZone="A")

    @settings(max_examples=120)
    @given(DOCUMENT, st.data())
    def check_document(document, data):
        original_facts = get_flat_facts(document)
        for row, name in data.draw(st.lists(st.sampled_from(list_removable_fields(document)), min_size=1, max_size=3)):
            row[name] = None
        for path, value in get_flat_facts(document).items():
            if path.startswith("accumulation."):  # Value without a zone counts in the zone with the largest total.
                assert value >= original_facts[path], path
                continue
            # A RED location still counts when another location's EXTREME rating becomes unknown.
            assert value == original_facts[path] or (original_facts[path], value) == ("EXTREME", "RED"), path

    check_document()

import pytest

from common.errors import Invalid
from underwriting.book.models import History


@pytest.mark.parametrize(
    ("heading", "expected_storeys"),
    [
        ("Total floors", 2),
        ("地上层数", 2),
        ("Basement floors", None),
        ("Floors below ground", None),
        ("地下室层数", None),
    ],
)
def test_basement_floors_are_not_imported_as_storeys(import_content, policy, heading, expected_storeys):
    import_content("locations", f"Address,Building value,{heading}\n1 High Street,100000,2\n", currency="USD")
    assert policy.locations.get().storeys == expected_storeys


def build_book(claim_count):
    return f"Policy no,Insured,Sum insured,Currency,Claim count\nB-1,Acme Ltd,100000,USD,{claim_count}\n"


@pytest.mark.parametrize(("cell", "expected_count"), [("2", 2), ("2次", 2), ("none", 0)])
def test_a_claim_count_is_imported(import_content, cell, expected_count):
    import_content("book", build_book(cell))
    assert History.objects.get(policy__policy_no="B-1").claim_count_three_years == expected_count


@pytest.mark.parametrize("cell", ["-1", "1.5"])
def test_an_invalid_claim_count_is_rejected_with_its_cell_reference(import_content, cell):
    with pytest.raises(Invalid, match="E2"):
        import_content("book", build_book(cell))

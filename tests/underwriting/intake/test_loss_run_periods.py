import pytest

from tests.underwriting.book.factories import gather_facts, get_relative_date

CLAIMS = "Claim no,Date of loss,Status,Paid\nC-1,2021-03-18,Closed,900\n"


@pytest.mark.parametrize(
    ("title", "expected_count"),
    [
        ("Policy years 2020/21 to 2022/23", None),
        ("Loss history FY2020-FY2023", None),
        ("Five years ending 31 December 2023", None),
        ("From 1 January 2020 to 31 December 2023", None),
        ("2020至2023年度出险记录", None),
        ("Losses since 2020", 0),
        (f"Loss history 2020 to {get_relative_date(0)[:4]}", 0),
    ],
)
def test_a_title_that_ends_the_period_leaves_later_years_unknown(import_content, policy, title, expected_count):
    import_content("losses", f"{title}\n{CLAIMS}")
    assert gather_facts(policy).facts["history"].get("claimCountThreeYears") == expected_count

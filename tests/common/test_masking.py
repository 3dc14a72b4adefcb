from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.masking.text import ADDRESS, BANK, EMAIL, IDENTITY, PHONE, mask_strings, mask_text

PERSONAL_DETAILS = {
    PHONE: [
        "13800138000", "138 0013 8000", "138-0013-8000", "+86 138 0013 8000", "+8613800138000",
        "１３８００１３８０００",
        "010-62345678", "(021) 6234 5678", "0755－８６５４３２１０", "400-820-8820", "(415) 555-0132", "415.555.0132",
        "+1 (415) 555-0132", "1-800-555-0199", "+44 20 7946 0958", "020 7946 0958", "07700 900123", "06 12 34 56 78",
    ],
    IDENTITY: ["11010519491231002X", "110105 19491231 002x", "440524188001010014",
               "123-45-6789", "QQ 12 34 56 C", "A123456(7)"],
    BANK: [
        "6222021234567890123", "6222 0212 3456 7890 123", "4111-1111-1111-1111", "3782 822463 10005",
        "GB29NWBK60161331926819", "DE89 3704 0044 0532 0130 00",
    ],
    EMAIL: ["li.wei+desk@example.com.cn", "o'neil@example.org", "josé@example.es",
            "13800138000@example.com", "ｌｉ＠ｅｘａｍｐｌｅ．ｃｎ"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "detail"), [(kind, detail) for kind, details in PERSONAL_DETAILS.items() for detail in details]
)
@pytest.mark.parametrize("sentence", ["Noted {} on site.", "请找张三{}核实，谢谢。", "{}", "Noted: {}."])
def test_a_personal_detail_is_replaced_by_its_kind(kind, detail, sentence):
    assert mask_text(sentence.format(detail)) == sentence.format(kind)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tel: 4155550132", f"Tel: {PHONE}"),
        ("tel13800138000", f"tel{PHONE}"),
        ("call me on 555-0132", f"call me on {PHONE}"),
        ("电话：62345678。", f"电话：{PHONE}。"),
        ("account no. 31926819, sort code 60-16-13", f"account no. {BANK}, sort code {BANK}"),
        ("护照号码E12345678", f"护照号码{IDENTITY}"),
        ("13800138000/13900139000,13700137000", f"{PHONE}/{PHONE},{PHONE}"),
        ("Named insured 13800138000", f"Named insured {PHONE}"),
    ],
)
def test_a_number_after_a_label_or_in_a_list_is_masked(text, expected):
    assert mask_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "20,000,000 and 2331281250 and 1.250.000,50 and 20 000 000 and 0.0012000000000000",
        "USD 13000000000, 15000000000元, 保额为18000000000, sum insured: 13000000000, 13000000000.00",
        "2026-01-01 to 2026-12-31, 01.02.2026 10:30, 2026年1月1日, 2023 2024 2025 2026, 20260101",
        "P-1001, P-13800138000, PQZA202611010000000123, PR20260001234567, 保单号：1234567890123456",
        "policy no. 6222021234567890, location 100020821234, the account 2026-01-01, account A11111",
        "III.A.2, 第十二条, clause 4.2.10.1, RULE-RAIN-001, ZIP 94105-1234, 1200000 @ 0.12%",
    ],
)
def test_amounts_dates_and_business_numbers_are_not_masked(text):
    assert mask_text(text) == text


def test_nested_data_is_masked_except_for_its_amounts():
    facts = {"survey": {"openIssues": ["Ring 13800138000"]}, "sumInsured": Decimal(13800138000)}
    assert mask_strings(facts) == {"survey": {"openIssues": [f"Ring {PHONE}"]}, "sumInsured": Decimal(13800138000)}


@settings(derandomize=True, deadline=None)
@given(st.text(), st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), st.text())
def test_a_mobile_number_is_masked_in_any_surrounding_text(prefix, number, suffix):
    assert number not in mask_text(f"{prefix}; 手机 {number}; {suffix}")


@pytest.mark.parametrize(
    "address",
    [
        "12 Secret Lane", "221B Baker Street, London NW1 6XE", "1600 Pennsylvania Ave NW", "350 5th Avenue, Suite 400",
        "742 evergreen terrace", "4500 N. Lamar Blvd., Austin, TX 78751", "14-16 St John's Road", "12 HIGH ST",
        "1 Canada Square", "One Market Street", "Flat 2, 9 Mill Close", "Unit 4, Quayside", "100 Broadway",
        "12 mill way",
        "22 Bishopsgate", "1200 Highway 90", "PO Box 123", "12 rue de la Paix", "Hauptstraße 5", "LE13 0HL",
        "No. 88 Century Avenue", "Unit 7, Riverside Industrial Estate", "88 Camino Real, Santa Fe, NM 87501",
    ],
)  # fmt: skip
def test_a_street_address_is_masked(address):
    assert mask_text(f"Pipe burst at {address}; 3 rooms flooded.") == f"Pipe burst at {ADDRESS}; 3 rooms flooded."


@pytest.mark.parametrize(
    "address",
    [
        "上海市浦东新区世纪大道100号", "人民路８８号", "北京市朝阳区建国路 88 号 3 号楼 2 单元 501 室",
        "南京西路1266弄5号", "东四胡同12号", "阳光小区3栋2单元", "深圳市南山区科技南路", "李家村3组",
        "中山北路二段十八号", "苏州工业园区A区5栋", "南通路5号", "固戍社区12栋",
        "广州市天河区天河路385号", "長安街1號", "成都市武侯区人民南路四段3号",
    ],
)  # fmt: skip
def test_a_chinese_street_address_is_masked(address):
    assert mask_text(f"位于{address}的仓库起火。") == f"位于{ADDRESS}的仓库起火。"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fire at the depot on Harbour Road last May", f"Fire at the depot on {ADDRESS} last May"),
        ("Address: Plot 9, Jebel Ali. Paid in full.", f"Address: {ADDRESS}. Paid in full."),
        ("出险地址：东湖畔9-2。已结案", f"出险地址：{ADDRESS}。已结案"),
        ("Called the broker on 4155550132.", f"Called the broker on {PHONE}."),
        ("已联系王经理62345678确认", f"已联系王经理{PHONE}确认"),
    ],
)
def test_context_identifies_a_detail_that_has_no_typical_form(text, expected):
    assert mask_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "3 claims in the street, 2 hard drives, 50 metres from Main Street Bank, 500 Gross Square Feet",
        "P-1001 Harbour Road Logistics, 2 claims. Street frontage, 5 Year Loss Run, 1,200,000 Flood Way",
        "线路3号短路，管道2号破裂，3号仓库，厂区2号楼，城市道路积水，第3条，2026年1月5号",
        "Call about the 5000000 limit. 联系经纪人确认5000000。IP address: 10.0.0.7",
        "01234567-8901-7abc-8def-0123456789ab",
    ],
)
def test_text_that_resembles_an_address_or_a_phone_number_is_not_masked(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Paid 45000 conveyor drive failure",
        "Replace 4 variable speed drive units",
        "Replace 12 sprinkler heads beside loading lane",
        "Please address: 2 sprinklers, reserve 450,000",
        "Bank 2500000 loan noted",
        "Reserve 15000000000, 准备金15000000000",
    ],
)
def test_amounts_and_conditions_are_not_mistaken_for_contact_details(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("re the claim: 415-555-0132", f"re the claim: {PHONE}"),
        ("re policy 020 7946 0958", f"re policy {PHONE}"),
        ("Fire at Rose Cottage, Mill Lane", f"Fire at {ADDRESS}"),
        ("Flood at 4 oak lane", f"Flood at {ADDRESS}"),
        ("Water loss 1600 Elm Street", f"Water loss {ADDRESS}"),
    ],
)
def test_a_business_word_does_not_exempt_a_contact_detail(text, expected):
    assert mask_text(text) == expected

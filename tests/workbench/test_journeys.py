"""End-to-end workflows through the real pages, in Chromium."""

import threading
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from governance.admin.base import build_admin_url
from reviews.models import Review
from tests.reviews.helpers import create_case
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import GUIDELINE, evaluate_policy, publish_guideline
from underwriting.evaluations import steps

pytestmark = pytest.mark.django_db(transaction=True)

SCHEDULE = """Location,Address,Building value,Contents value,Currency
North shed,1 Dock Road,"7,000,000","1,000,000",USD
South shed,2 Dock Road,"3,500,000","500,000",USD
"""


def upload_file(session, name, text):
    session.page.set_input_files("input[name=file]", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_a_submission_goes_from_its_schedule_to_binding(open_browser, make_user, senior):
    publish_guideline()
    policy = PolicyFactory(policy__policyNo="P-1", policy__insuredName="Dock Sheds", survey__fireProtectionStatus=None)
    junior = open_browser(make_user("underwriter", authority_limit=6_000_000))
    junior.open(build_admin_url(policy))
    junior.press("Import schedule")
    upload_file(junior, "sheds.csv", SCHEDULE)
    junior.press("Preview")
    junior.press("Import")

    junior.press("Evaluate")
    junior.fill("Question", "Can we take the sheds?")
    junior.press("Evaluate")
    junior.assert_visible("Missing facts")
    junior.assert_visible("USD 12,000,000")
    junior.press("Ask for information")
    junior.fill("Reason", "The survey is silent on fire protection.")
    junior.fill("Wording", "The sprinkler certificate")
    junior.page.get_by_label("Before binding").check()
    junior.press("Record the decision")
    junior.assert_visible("Awaiting information")
    junior.press("Information request letter")
    junior.assert_visible("The sprinkler certificate")
    junior.page.go_back()

    junior.press("Mark as met")
    junior.fill("How it was met", "It came by post.")
    junior.press("Mark as met")
    junior.press("Add them to the policy")
    junior.page.select_option("[name=survey-fire_protection_status]", "GOOD")
    junior.press("Save")
    junior.press("Open the case")
    junior.assert_visible("The facts have changed since this evaluation.")
    junior.press("Evaluate again")
    expect(junior.page.get_by_label("Question")).to_have_value("Can we take the sheds?")
    junior.press("Evaluate")
    junior.press("Escalate")
    junior.fill("Reason", "Above my limit.")
    junior.press("Record the decision")

    chief = open_browser(senior, color_scheme="dark")
    chief.press("Dock Sheds")
    chief.press("Approve with changes")
    chief.fill("Reason", "Sound, with a higher deductible.")
    chief.fill("Deductible", "100,000")
    chief.fill("Wording", "Raise the stock off the floor")
    chief.find_control("Add another").click()
    chief.fill("Wording", "Test the alarms monthly")
    chief.press("Record the decision")
    chief.assert_visible("Nothing is recorded yet.")
    chief.assert_visible("USD 100,000")
    chief.press("Sign on these terms")
    chief.press("Bind")
    chief.assert_visible("Test the alarms monthly")
    chief.press("Bind on these terms")
    chief.assert_visible("Policy P-1 is bound.")

    policy = type(policy).objects.get()
    assert (policy.status, policy.quotation.deductible) == ("BOUND", Decimal(100_000))
    outcomes = Review.objects.order_by("reviewed_at").values_list("outcome", flat=True)
    assert list(outcomes) == ["MORE_INFORMATION_REQUIRED", "ESCALATED", "APPROVED_WITH_CHANGES"]


def test_a_rule_is_drafted_back_tested_and_published_by_a_second_person(open_browser, curator, publisher):
    publish_guideline()
    policy = PolicyFactory(quotation__deductible=1000)
    PolicyFactory()
    author = open_browser(curator)
    author.choose("Rule sets")
    author.press("PROPERTY")
    author.press("New draft from this")
    author.press("Make the draft")
    author.page.click("#add-rule")
    for field, text in {"code": "LOW_DEDUCTIBLE", "when": "quotation.deductible < 5000", "reason": "Too low."}.items():
        author.page.locator(f"[name^=rules-][name$=-{field}]:visible").last.fill(text)
    with author.page.expect_navigation():
        author.page.click("[name=_continue]")
    author.press("Back-test")
    author.press("Run the back-test")
    author.assert_visible("1 of 2 decisions change.")
    author.choose("Home")
    author.press("PROPERTY v2")
    author.press("Publish")
    expect(author.page.locator("#content").get_by_role("button", name="Publish")).to_have_count(0)

    approver = open_browser(publisher, color_scheme="dark")
    approver.press("PROPERTY v2")
    approver.press("Publish")
    approver.assert_visible("1 of 2 decisions change.")
    approver.press("Publish")
    approver.assert_visible("is published.")

    assert [hit["code"] for hit in evaluate_policy(policy).document["ruleHits"]] == ["LOW_DEDUCTIBLE"]


def test_an_uploaded_guideline_is_published_and_then_cited(open_browser, curator, publisher, underwriter):
    PolicyFactory(policy__policyNo="P-1")
    author = open_browser(curator)
    author.press("Upload a guideline")
    upload_file(author, "GUIDE-7.md", GUIDELINE)
    author.page.fill("[name=product_code]", "PROPERTY")
    author.page.select_option("[name=type]", "UNDERWRITING_RULE")
    author.press("Save")

    approver = open_browser(publisher)
    approver.press("GUIDE-7 v1")
    approver.press("Publish")
    approver.press("Publish")
    approver.assert_visible("is published.")

    reader = open_browser(underwriter)
    reader.press("Evaluate a policy")
    reader.fill("Policy number", "P-1")
    reader.press("Evaluate")
    expect(reader.page.locator("#verdict")).to_have_text("Approve")
    reader.page.get_by_text("Cited passages").click()
    reader.press("Commercial property underwriting guide")
    expect(reader.page.locator("mark").first).to_contain_text("We insure offices")


def test_steps_show_while_the_evaluation_is_still_running(open_browser, underwriter, monkeypatch):
    PolicyFactory(policy__policyNo="P-1")
    released, apply_checks = threading.Event(), steps.apply_checks
    monkeypatch.setattr(steps, "apply_checks", lambda case: released.wait(60) and apply_checks(case))
    reader = open_browser(underwriter)
    reader.open("/admin/evaluations/evaluation/evaluate/?policy=P-404")
    reader.fill("Policy number", "P-404")
    reader.find_control("Evaluate").click()
    expect(reader.page.get_by_role("alert")).to_contain_text("P-404")

    reader.fill("Policy number", "P-1")
    reader.find_control("Evaluate").click()
    expect(reader.page.locator(".steps .desk-badge")).to_have_count(3, timeout=30_000)
    expect(reader.page.locator(".steps [aria-current]")).to_have_text("Running the checks")
    released.set()
    reader.assert_visible("How the score is built up")


def test_the_desk_works_by_keyboard_on_a_narrow_dark_screen(open_browser, senior):
    publish_guideline()
    create_case(policy__insuredName="Clean Offices")
    referred = create_case(
        disaster__rainstorm="RED", survey=None, locations=[{"name": "Shed", "totalValue": 5_000_000}]
    )
    open_browser(None, width=390).open("/admin/login/")
    reader = open_browser(senior, width=390, color_scheme="dark")
    reader.check()
    page = reader.page

    reader.open(build_admin_url(referred))
    page.evaluate("document.querySelectorAll('.case-fold').forEach(fold => fold.open = true)")
    reader.check()
    reader.open(f"{build_admin_url(referred, 'decide')}?outcome=APPROVED_WITH_CHANGES")

    page.get_by_role("button", name="Menu").press("Enter")
    page.get_by_role("link", name="Queue").press("Enter")
    page.get_by_label("Select all").press("Space")
    reader.check()
    reader.find_control("Sign clean approvals").press("Enter")
    reader.fill("Reason", "Clean.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    reader.assert_visible("1 approval is signed.")
    reader.assert_visible("was left out.")

    page.get_by_role("button", name="Menu").press("Enter")
    page.get_by_role("button", name="Senior underwriter").press("Enter")
    page.get_by_role("button", name="简体中文").press("Enter")
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    assert page.url.endswith("/queueentry/")

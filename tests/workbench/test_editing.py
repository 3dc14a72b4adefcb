"""In a browser, input is neither lost nor submitted twice."""

from playwright.sync_api import expect

from governance.admin.base import build_admin_url
from prompts import actions as prompt_actions
from tests.underwriting.book.factories import PolicyFactory, get_relative_date
from underwriting.book.models import Loss


def test_a_double_click_adds_one_claim(open_browser, underwriter):
    policy, user = PolicyFactory(), open_browser(underwriter)
    user.open(f"{build_admin_url(Loss, 'add')}?policy={policy.pk}")
    user.page.locator("#id_loss_date").fill(get_relative_date(-1))
    user.page.locator("#id_paid").fill("300")
    # The first click's request reaches the server, but the browser abandons its response at the second click.
    user.page.evaluate("""async () => {
        const form = document.forms.loss_form;
        const body = new FormData(form, form.elements._save);
        await fetch(form.action, { method: "POST", body, redirect: "manual" });
    }""")
    with user.page.expect_navigation():
        user.page.locator("[name=_save]").dblclick()
    user.assert_visible("was added successfully")
    assert policy.losses.count() == 1


def test_preview_and_compare_use_the_unsaved_text(open_browser, curator):
    prompt = prompt_actions.draft_prompt(actor=curator, code="underwriting-analysis", body="Saved text.")
    policy, user = PolicyFactory(), open_browser(curator)
    user.open(build_admin_url(prompt))
    user.page.locator("#id_body").fill("Text to preview.")
    user.press("Preview")
    user.fill("Policy number", policy.policy_no)
    user.press("Preview")
    user.assert_visible("Text to preview.")

    user.press("Back")
    user.page.locator("#id_body").fill("Invalid {{ text")
    for _ in range(2):
        user.press("Compare")
        expect(user.page.locator("#id_body")).to_have_value("Invalid {{ text")
    user.page.locator("#id_body").fill("Text to compare.")
    user.press("Compare")
    user.assert_visible("+Text to compare.")


def test_compare_does_not_save_over_a_conflict(open_browser, curator, publisher):
    prompt = prompt_actions.draft_prompt(actor=curator, code="underwriting-analysis", body="Saved text.")
    user = open_browser(curator)
    user.open(build_admin_url(prompt))
    user.page.locator("#id_body").fill("Ours.")
    prompt_actions.edit_prompt(actor=publisher, prompt=prompt, body="Theirs.")
    user.press("Compare")
    expect(user.page.locator("#edit-conflict")).to_be_focused()
    with user.page.expect_popup() as popup:
        user.find_control("Compare").click()
    expect(popup.value.get_by_text("+Theirs.")).to_be_visible()
    expect(user.page.locator("#id_body")).to_have_value("Ours.")

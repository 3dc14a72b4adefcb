import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from lxml import html

from governance.admin.base import build_admin_url
from tests.knowledge.factories import ingest_document
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.rules.helpers import build_rule, build_ruleset
from underwriting.rules import actions, starters
from underwriting.rules.models import RuleSet
from underwriting.rules.queries import get_published_ruleset, get_version

TRY_URL = "/admin/rules/ruleset/try/"
IMPORT_URL = "/admin/rules/ruleset/import_file/"


def get_form_data(client, url, **changes):
    """Return the data that a browser would submit for the rule set form at `url`, with `changes` applied."""
    page = html.fromstring(client.get(url).text)
    for template in page.xpath("//template"):
        template.drop_tree()
    fields = dict(page.get_element_by_id("ruleset_form").form_values())
    return fields | {name.replace("_", "-").replace("TOTAL-", "TOTAL_"): value for name, value in changes.items()}


@pytest.fixture
def draft(curator):
    return actions.draft_ruleset(actor=curator, definition=starters.load_definition("PROPERTY"))


def test_saving_an_untouched_draft_changes_nothing_in_it(web, curator, draft):
    client = web(curator)
    assert client.post(build_admin_url(draft), get_form_data(client, build_admin_url(draft))).status_code == 302
    saved_ruleset = get_version("PROPERTY", 2)
    assert (saved_ruleset.sha256, saved_ruleset.revision) == (draft.sha256, 2)


def test_a_curator_writes_a_new_rule_set_a_row_at_a_time(web, curator):
    client, add_url = web(curator), build_admin_url(RuleSet, "add")
    row = {"code": "OLD", "when": "location.yearBuilt < 1950", "decision": "REJECT", "severity": "HIGH"}
    row |= {"scope": "location", "reason": "Old", "reasonInChinese": "老旧", "guideline": "G-1"}
    data = get_form_data(
        client, add_url, productCode="marine", rules_TOTAL_FORMS=1, **{f"rules_0_{k}": row[k] for k in row}
    )
    assert client.post(add_url, data).status_code == 302
    (saved_rule,) = get_version("MARINE", 1).compiled.rules
    assert (saved_rule.scope, saved_rule.reasons, saved_rule.guideline) == (
        "location",
        {"en": "Old", "zh-hans": "老旧"},
        "G-1",
    )


def test_an_expression_error_is_shown_on_its_row_and_the_input_is_preserved(web, curator, draft):
    client = web(curator)
    data = get_form_data(client, build_admin_url(draft), rules_0_DELETE="on", rules_2_when="history.claims > 1")
    page = html.fromstring(client.post(build_admin_url(draft), data).content)
    assert "At character 1: There is no fact history.claims" in page.get_element_by_id("id_rules-2-when_error").text
    assert page.get_element_by_id("id_rules-2-when").value.strip() == "history.claims > 1"
    assert get_version("PROPERTY", 2).revision == 1


def test_removing_a_row_removes_only_that_rule(web, curator, draft):
    client = web(curator)
    client.post(build_admin_url(draft), get_form_data(client, build_admin_url(draft), rules_0_DELETE="on"))
    assert get_version("PROPERTY", 2).definition["rules"] == draft.definition["rules"][1:]


def test_a_save_does_not_overwrite_someone_elses_edit(web, curator, publisher, draft):
    client = web(curator)
    stale_form_data = get_form_data(client, build_admin_url(draft), baseScore=20)
    actions.edit_ruleset(actor=publisher, ruleset=draft, definition=draft.definition | {"baseScore": 30})
    assert "Someone else has changed this" in client.post(build_admin_url(draft), stale_form_data).text
    assert get_version("PROPERTY", 2).definition["baseScore"] == 30


def test_unsaved_rules_are_tried_on_a_policy_without_showing_a_curator_its_facts(web, curator, make_user, draft):
    policy = PolicyFactory(quotation__premium=7654)
    data = get_form_data(
        web(curator), build_admin_url(draft), policyNo=policy.policy_no, rules_0_when="quotation.premium > 1"
    )
    page = web(curator).post(TRY_URL, data).text
    assert "Reject" in page and "Score 60" in page and "7654" not in page
    assert "quotation.premium = 7654" in web(make_user("curator", "underwriter")).post(TRY_URL, data).text
    assert get_version("PROPERTY", 2).revision == 1


def test_a_curator_who_also_audits_is_not_shown_the_address(web, make_user, draft):
    policy, client = PolicyFactory(policy__address="7 Quay Lane"), web(make_user("curator", "auditor"))
    data = get_form_data(client, build_admin_url(draft), policyNo=policy.policy_no, rules_0_when='policy.address != ""')
    page = client.post(TRY_URL, data).text
    assert "policy.address = " in page and "Quay Lane" not in page


def test_another_teams_policy_cannot_be_tried(web, make_user, draft):
    policy = PolicyFactory(team="south")
    client = web(make_user("curator", teams=["north"]))
    page = client.post(TRY_URL, get_form_data(client, build_admin_url(draft), policyNo=policy.policy_no)).text
    assert "desk-bad" in page and "Score" not in page


def test_an_underwriter_reads_and_tries_rules_but_cannot_edit_them(web, underwriter, draft):
    client = web(underwriter)
    page = client.get(build_admin_url(draft)).text
    assert "RED_RAINSTORM" in page and "quotation.sumInsured" in page and "<textarea" not in page
    assert "Approve" in client.post(TRY_URL, {"ruleset": draft.pk, "policyNo": PolicyFactory().policy_no}).text
    assert client.post(build_admin_url(draft), {}).status_code == 403
    assert client.get(IMPORT_URL).status_code == 403


def test_an_exported_file_imports_as_the_same_rules_and_replaces_a_draft_only_when_asked(web, curator):
    client, published_ruleset = web(curator), get_published_ruleset("PROPERTY")
    exported_content = client.get(build_admin_url(published_ruleset, "export_file")).content
    actions.draft_ruleset(actor=curator, definition=build_ruleset(build_rule("true")))

    assert (
        "already has a draft" in client.post(IMPORT_URL, {"file": SimpleUploadedFile("r.yaml", exported_content)}).text
    )
    client.post(IMPORT_URL, {"file": SimpleUploadedFile("r.yaml", exported_content), "replace": "on"})
    assert get_version("PROPERTY", 2).sha256 == published_ruleset.sha256


def test_the_diff_shows_only_what_changed(web, curator, draft):
    actions.edit_ruleset(actor=curator, ruleset=draft, definition=draft.definition | {"baseScore": 15})
    page = html.fromstring(web(curator).get(build_admin_url(draft, "compare")).content)
    changed_lines = page.xpath("//*[@class='desk-diff-removed' or @class='desk-diff-added']/text()")
    assert changed_lines == ["-baseScore: 10", "+baseScore: 15"]


def test_the_publisher_is_warned_of_a_cited_guideline_that_is_not_published(web, curator, publisher):
    ingest_document("FLOOD-1", "Buildings in a flood plain need a flood survey.")
    definition = build_ruleset(build_rule("true", guideline="FLOOD-2"), guideline="FLOOD-1")
    page = (
        web(publisher).get(build_admin_url(actions.draft_ruleset(actor=curator, definition=definition), "publish")).text
    )
    assert "will be referred: FLOOD-2</p>" in page

"""A stale admin form saves nothing, keeps its input, and merges the other user's changes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from governance.admin.base import build_admin_url
from governance.models import Team
from knowledge import actions as knowledge_actions
from knowledge.models import GoldenQuestion
from prompts import actions as prompt_actions
from prompts.models import PromptVersion
from reviews import actions as review_actions
from reviews.actions.conditions import NewCondition
from reviews.models import Condition
from tests.html_forms import read_form
from tests.knowledge.factories import FIRE, FLOOD, ingest_document
from tests.underwriting.book.factories import PolicyFactory, get_relative_date, rate_zones, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy
from tests.workbench.helpers import get_page_text
from underwriting.book import actions as book_actions
from underwriting.book.models import ExchangeRate, HazardRating, ImportBatch, Policy
from underwriting.rules import actions as rule_actions
from underwriting.rules import starters
from underwriting.rules.models import RuleSet

ROLES = ("senior", "curator", "admin")


@pytest.fixture
def client(web, make_user):
    return web(make_user(*ROLES, username="first"))


@pytest.fixture
def other_client(web, make_user):
    return web(make_user(*ROLES, username="second"))


def save_form(client, url, **changes):
    response = client.post(url, read_form(client.get(url), **changes))
    assert response.status_code == 302, get_page_text(response)


def create_location(operator, make_user):
    return PolicyFactory(locations=[{"number": "1", "buildingValue": 10, "sprinklered": True}]).locations.get()


def create_loss(operator, make_user):
    return PolicyFactory(losses=[{"claimNumber": "C-1", "lossDate": get_relative_date(-9), "paid": 10}]).losses.get()


def create_prompt(operator, make_user):
    return prompt_actions.draft_prompt(actor=operator, code="underwriting-analysis", body="One.\nTwo.")


def create_ruleset(operator, make_user):
    return rule_actions.draft_ruleset(actor=operator, definition=starters.load_definition("PROPERTY"))


def create_question(operator, make_user):
    return knowledge_actions.save_question(GoldenQuestion(query="Why?", expected_document_ids=["A"]), actor=operator)


def create_hazard(operator, make_user):
    rate_zones(HARBOUR="LOW")
    return HazardRating.objects.get()


def create_guideline(operator, make_user):
    return ingest_document("FLOOD", FLOOD, publish=False)


# For each form: how to create its row, the other user's change and this user's change.
FORMS = {
    "location": (create_location, {"building_value": "77"}, {"city": "Leeds"}),
    "loss": (create_loss, {"loss_date": get_relative_date(-3)}, {"cause": "Hail"}),
    "policy": (lambda *args: PolicyFactory(), {"disaster-flood": "RED"}, {"insured_name": "Renamed"}),
    "guideline": (create_guideline, {"content": FIRE}, {"title": "Renamed"}),
    "rule set rules": (create_ruleset, {"rules-1-scoreImpact": "33"}, {"baseScore": "12"}),
    "rule set heading": (create_ruleset, {"baseScore": "12"}, {"rules-1-scoreImpact": "33"}),
    "user": (lambda operator, make_user: make_user(), {"roles": ["curator", "auditor"]}, {"full_name": "Renamed"}),
    "golden question": (create_question, {"expected_document_ids": "A,B"}, {"query": "How?"}),
    "hazard": (create_hazard, {"rating": "EXTREME"}, {"name": "Renamed"}),
}


def get_latest_url(row):
    """Return the current admin URL of `row`. A reference row gets a new primary key each time that it is saved."""
    return build_admin_url(HazardRating.objects.get() if isinstance(row, HazardRating) else row)


@pytest.mark.parametrize(("create_row", "theirs", "ours"), FORMS.values(), ids=FORMS)
def test_a_stale_form_saves_nothing_and_then_keeps_both_edits(
    client, other_client, operator, make_user, create_row, theirs, ours
):
    row = create_row(operator, make_user)
    url = build_admin_url(row)
    stale = read_form(client.get(url), **ours)
    save_form(other_client, url, **theirs)

    response = client.post(url, stale)
    assert "so nothing was saved" in get_page_text(response)
    stored = read_form(client.get(get_latest_url(row)))
    assert all(stored.get(name) != value for name, value in ours.items())

    assert client.post(url, read_form(response)).status_code == 302
    stored = read_form(client.get(get_latest_url(row)))
    assert {name: stored[name] for name in theirs | ours} == theirs | ours


@pytest.mark.parametrize(
    ("create_row", "name", "expected"),
    [
        (create_prompt, "body", "replaces their “Theirs” with your “Ours”"),
        (create_ruleset, "rules-0-reason", "-Reason in English: Theirs +Reason in English: Ours"),
        (lambda *args: Team.objects.create(code="north_1 & co"), "name", "replaces their “Theirs” with your “Ours”"),
    ],
)
def test_a_field_that_both_changed_is_shown_before_it_is_overwritten(
    client, other_client, operator, make_user, create_row, name, expected
):
    url = build_admin_url(create_row(operator, make_user))
    stale = read_form(client.get(url), **{name: "Ours"})
    save_form(other_client, url, **{name: "Theirs"})
    response = client.post(url, stale)
    assert expected in get_page_text(response)
    assert read_form(client.get(url))[name] == "Theirs"
    assert client.post(url, read_form(response)).status_code == 302
    assert read_form(client.get(url))[name] == "Ours"


def test_an_invalid_submission_does_not_refresh_the_base_revision(client, other_client, operator, make_user):
    url = build_admin_url(create_location(operator, make_user))
    invalid = client.post(url, read_form(client.get(url), building_value="many"))
    save_form(other_client, url, city="Leeds")
    assert "Someone else has changed" in get_page_text(client.post(url, read_form(invalid, building_value="5")))


def test_a_deactivated_user_stays_inactive_and_a_typed_password_is_asked_for_again(client, other_client, make_user):
    user = make_user()
    url = build_admin_url(user)
    stale = read_form(client.get(url), new_password="correct horse battery")
    deactivation = read_form(other_client.get(url))
    del deactivation["is_active"]
    other_client.post(url, deactivation)
    response = client.post(url, stale)
    assert "Fill in “New password” again" in get_page_text(response)
    assert client.post(url, read_form(response)).status_code == 302
    user.refresh_from_db()
    assert not user.is_active


def test_changing_the_language_is_not_a_conflict(client, operator, make_user):
    url = build_admin_url(create_loss(operator, make_user))
    data = read_form(client.get(url, headers={"Accept-Language": "zh-hans"}), loss_date=get_relative_date(-2))
    assert client.post(url, data).status_code == 302


def test_a_rate_that_an_import_updated_is_not_overwritten(client):
    set_rate("EUR/USD", 2)
    url = build_admin_url(ExchangeRate.objects.get())
    stale = read_form(client.get(url), rate="3")
    set_rate("EUR/USD", 4)
    assert "Someone else has changed" in get_page_text(client.post(url, stale))
    assert ExchangeRate.objects.get().rate == 4


def test_a_stale_condition_form_keeps_the_new_owner(client, other_client, senior, underwriter, guideline):
    proposal = review_actions.Proposal("MORE_INFORMATION_REQUIRED", "Why", conditions=[NewCondition("Send a survey")])
    review_actions.submit_decision(actor=senior, evaluation=evaluate_policy(PolicyFactory()), proposal=proposal)
    url = build_admin_url(Condition.objects.get(), "hand_over")
    stale = read_form(client.get(url), due_date=get_relative_date(60))
    save_form(other_client, url, owner=underwriter.pk)
    response = client.post(url, stale)
    assert "Someone else has changed" in get_page_text(response)
    assert client.post(url, read_form(response)).status_code == 302
    condition = Condition.objects.get()
    assert (condition.owner, condition.due_date.isoformat()) == (underwriter, get_relative_date(60))


def test_a_stale_import_preview_keeps_the_corrections_from_another_tab(client):
    upload = SimpleUploadedFile("sov.csv", b"Location,Building value,Remarks\n1,100,Old\n")
    data = {"kind": "locations", "policy_no": PolicyFactory().policy_no, "file": upload}
    url = client.post(build_admin_url(ImportBatch, "add"), data).url
    stale = read_form(client.get(url), currency="EUR")
    save_form(client, url, column_C="name")
    response = client.post(url, stale)
    assert "Someone else has changed" in get_page_text(response)
    assert client.post(url, read_form(response)).status_code == 302
    assert ImportBatch.objects.get().choices == {"currency": "EUR", "column": ["C=name"]}


def test_a_location_form_follows_its_row_through_reimports(client, operator, make_user):
    location = create_location(operator, make_user)
    url, policy = build_admin_url(location), location.policy
    data = read_form(client.get(url), city="Leeds")
    for value in (20, 30):
        rows = [{"number": "1", "building_value": value}, {"number": "2", "building_value": 1}]
        book_actions.replace_locations(actor=operator, policy=policy, rows=rows)
        response = client.post(url, data)
        assert "This row was replaced" in get_page_text(response)
        data = read_form(response)
    response = client.post(url, data | {"_continue": ""})
    saved = policy.locations.get(number="1")
    assert (response.url, saved.city, saved.building_value, saved.sprinklered) == (
        build_admin_url(saved),
        "Leeds",
        30,
        None,
    )


def test_a_loss_that_a_reimport_dropped_can_be_added_again(client, operator, make_user):
    loss = create_loss(operator, make_user)
    url = build_admin_url(loss)
    stale = read_form(client.get(url), cause="Hail")
    book_actions.replace_losses(actor=operator, policy=loss.policy, rows=[])
    response = client.post(url, stale)
    assert "This row was removed" in get_page_text(response)
    assert not loss.policy.losses.exists()
    assert client.post(url, read_form(response)).status_code == 302
    assert list(loss.policy.losses.values_list("claim_number", "cause")) == [("C-1", "Hail")]


@pytest.mark.parametrize("view", ["change", "delete"])
def test_a_link_to_a_replaced_row_is_explained(client, operator, make_user, view):
    loss = create_loss(operator, make_user)
    book_actions.replace_losses(actor=operator, policy=loss.policy, rows=[])
    assert "removed or replaced" in get_page_text(client.get(build_admin_url(loss, view), follow=True))


def test_a_draft_that_changed_under_the_publish_page_is_shown_again(client, other_client, operator, make_user):
    prompt = create_prompt(operator, make_user)
    url = build_admin_url(prompt, "publish")
    stale = read_form(client.get(url))
    save_form(other_client, build_admin_url(prompt), body="Theirs")
    response = client.post(url, stale, follow=True)
    assert "Someone has changed this draft" in get_page_text(response)
    assert "+Theirs" in get_page_text(response)
    assert "is now the active prompt" in get_page_text(client.post(url, read_form(response), follow=True))


def test_a_row_that_moved_to_another_team_is_not_found(web, make_user):
    client, policy = web(make_user(teams=["north"])), PolicyFactory(team="north", locations=[{"totalValue": 1}])
    url = build_admin_url(policy.locations.get())
    stale = read_form(client.get(url))
    Policy.objects.update(team=Team.objects.create(code="south"))
    assert client.post(url, stale).status_code == 404


@pytest.mark.parametrize("action", ["publish", "discard"])
@pytest.mark.parametrize(
    ("create_row", "name", "value"),
    [(create_prompt, "body", "Ours"), (create_guideline, "content", FIRE), (create_ruleset, "baseScore", "12")],
)
def test_input_for_a_draft_that_is_gone_becomes_a_new_draft(
    client, other_client, operator, make_user, create_row, name, value, action
):
    draft = create_row(operator, make_user)
    url = build_admin_url(draft)
    stale = read_form(client.get(url), **{name: value})
    save_form(other_client, build_admin_url(draft, action))
    response = client.post(url, stale)
    assert "Save again to make it a new draft" in get_page_text(response)
    assert client.post(url, read_form(response)).status_code == 302
    new_draft = type(draft).objects.get(key=draft.key, status="DRAFT")
    assert read_form(client.get(build_admin_url(new_draft)))[name] == value
    assert not isinstance(draft, RuleSet) or new_draft.definition["rules"] == draft.definition["rules"]


def test_input_for_a_policy_that_was_bound_is_displayed(client, operator):
    policy = PolicyFactory()
    stale = read_form(client.get(build_admin_url(policy)), **{"survey-conclusion": "A long note"})
    Policy.objects.update(status="BOUND")
    text = get_page_text(client.post(build_admin_url(policy), stale))
    assert "can no longer be edited" in text
    assert "A long note" in text


def test_saving_before_a_link_redirects_only_within_the_site(client, operator, make_user):
    prompt = create_prompt(operator, make_user)
    url, compare_url = build_admin_url(prompt), build_admin_url(prompt, "compare")
    assert client.post(url, read_form(client.get(url), body="New", _next=compare_url)).url == compare_url
    response = client.post(url, read_form(client.get(url), body="Newer", _next="//example.invalid/"))
    assert response.url == build_admin_url(PromptVersion, "changelist")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("create_row", "name"), [(create_location, "city"), (create_question, "query")])
def test_only_one_of_several_simultaneous_edits_is_saved(web, operator, make_user, create_row, name):
    url = build_admin_url(create_row(operator, make_user))
    clients = [web(make_user(*ROLES)) for _ in range(4)]
    forms = [read_form(client.get(url), **{name: f"Edit {index}"}) for index, client in enumerate(clients)]
    barrier = threading.Barrier(len(clients))

    def submit_form(client, data):
        with closing(connection):
            barrier.wait()
            return client.post(url, data).status_code

    with ThreadPoolExecutor(len(clients)) as pool:
        statuses = list(pool.map(submit_form, clients, forms))
    assert sorted(statuses) == [200, 200, 200, 302]
    assert read_form(clients[0].get(url))[name] == f"Edit {statuses.index(302)}"

"""Home, the queue and the lists: what each role sees, and their query counts."""

from datetime import date, timedelta
from importlib import import_module

import pytest
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from lxml import html

from governance.admin.base import build_admin_url
from reviews import actions
from reviews.models import Binding, Condition, QueueEntry, Review
from tests.reviews.helpers import CRITICAL_FIRE_RISK, create_case, edit_policy, record_decision
from tests.underwriting.book.factories import get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_guideline
from tests.workbench.helpers import get_page_text
from underwriting.evaluations.models import Evaluation
from workbench.admin.navigation import MENU_GROUPS

QUEUE = "/admin/reviews/queueentry/"
LIST_URLS = [
    "/admin/",
    QUEUE,
    "/admin/evaluations/evaluation/",
    *(f"/admin/reviews/{name}/" for name in ("review", "binding", "condition")),
]


def list_queued_policy_numbers(client, **query):
    return [entry.policy.policy_no for entry in client.get(QUEUE, query).context["page"]]


def list_menu_titles(client):
    return [
        str(item["title"]) for group in client.get("/admin/").context["sidebar_navigation"] for item in group["items"]
    ]


def create_case_pair(signer, name, **document):
    """Create a bound case and one that awaits information, each with a condition. Return the second's evaluation."""
    conditions = [actions.NewCondition(f"Paper from {name}")]
    bound = create_case(
        policy__insuredName=f"{name} One", disaster__riskZone=name.upper(), disaster__rainstorm="RED", **document
    )
    record_decision(signer, bound, conditions=conditions)
    actions.bind_policy(actor=signer, evaluation=bound)
    waiting = create_case(policy__insuredName=f"{name} Two", **document)
    record_decision(signer, waiting, "MORE_INFORMATION_REQUIRED", conditions=conditions)
    return waiting


def test_the_queue_holds_each_policys_latest_undecided_evaluation_in_the_requested_order(web, senior):
    publish_guideline()
    oldest = create_case(policy__policyNo="OLD", policy__startDate=get_relative_date(30))
    create_case(policy__policyNo="SOON", policy__startDate=get_relative_date(2), disaster__rainstorm="RED")
    create_case(policy__policyNo="UNSURE", survey=None)
    record_decision(senior, create_case(policy__policyNo="DONE"))
    evaluate_policy(oldest.policy)
    client = web(senior)
    assert list_queued_policy_numbers(client) == ["OLD", "SOON", "UNSURE"]
    assert list_queued_policy_numbers(client, order="inception") == ["SOON", "UNSURE", "OLD"]
    assert list_queued_policy_numbers(client, order="risk") == ["UNSURE", "SOON", "OLD"]
    assert list_queued_policy_numbers(client, q="soo") == ["SOON"]
    assert (
        list_queued_policy_numbers(client, decision="APPROVE")
        == list_queued_policy_numbers(client, show="clean")
        == ["OLD"]
    )
    assert list_queued_policy_numbers(client, show="bind") == ["DONE"]
    assert "Null characters" in get_page_text(client.get(QUEUE, {"q": "\0", "page": "x", "show": "x"}))


def test_a_case_is_claimed_released_and_assigned_by_a_senior_only(web, underwriter, senior):
    selection = {"case": create_case(policy__policyNo="P-1").pk}
    client, assign_url = web(underwriter), f"{QUEUE}assign/?case={selection['case']}"
    assert client.post(f"{QUEUE}claim/", selection | {"next": "//elsewhere.invalid/"}).url == QUEUE
    assert list_queued_policy_numbers(client, show="mine") == ["P-1"]
    assert "underwriter already has" in get_page_text(web(senior).post(f"{QUEUE}claim/", selection, follow=True))
    client.post(f"{QUEUE}release/", selection)
    assert list_queued_policy_numbers(client, show="unassigned") == ["P-1"]

    assert client.post(assign_url, {"assignee": underwriter.pk}).status_code == 403
    web(senior).post(assign_url, {"assignee": underwriter.pk})
    assert list_queued_policy_numbers(client, show="mine") == ["P-1"]


def test_bulk_signing_signs_only_the_selected_evaluations_that_are_clean(web, underwriter):
    publish_guideline()
    clean, superseded, once_rejected = create_case(), create_case(), create_case(**CRITICAL_FIRE_RISK)
    evaluate_policy(superseded.policy)
    edit_policy(once_rejected.policy, survey={"fireProtectionStatus": "GOOD"}, disaster={"fire": "LOW"})
    query = "&".join(f"case={item.pk}" for item in (clean, superseded, evaluate_policy(once_rejected.policy)))
    page = get_page_text(web(underwriter).post(f"{QUEUE}sign/?{query}&case=x", {"comment": "Clean."}, follow=True))
    assert page.count("was left out.") == 2
    assert Review.objects.get().evaluation == clean


def test_home_charts_what_was_recommended_and_decided_and_lists_what_is_overdue(web, senior, monkeypatch):
    publish_guideline()
    create_case_pair(senior, "Quay")
    record_decision(senior, create_case(), "REJECTED")
    create_case(**CRITICAL_FIRE_RISK)
    monkeypatch.setattr("django.utils.timezone.localdate", lambda: date.today() + timedelta(days=20))
    response = web(senior).get("/admin/")
    page = get_page_text(response)
    for figure in ("Evaluations 4", "Referral rate 25%", "Override rate 50%", "RED_RAINSTORM 1", "QUAY USD 5,000,000"):
        assert figure in page
    assert len(response.context["overdue_cases"]) == len(response.context["overdue_conditions"]) == 2


@pytest.mark.parametrize(
    ("role", "link", "other_role"),
    [
        ("admin", "Add a user", "A curator"),
        ("curator", "Upload a guideline", "An underwriter"),
        ("underwriter", "Add a policy", "A curator"),
    ],
)
def test_an_empty_desk_gives_each_role_its_own_first_step(web, make_user, role, link, other_role):
    page = get_page_text(web(make_user(role)).get("/admin/"))
    assert [label for label in ("Add a user", "Upload a guideline", "Add a policy") if label in page] == [link]
    assert f"{other_role} does this." in page


def test_the_pages_pass_djangos_own_checks():
    import_module("config.admin")
    assert admin.site.check(None) == []


def test_each_role_has_its_own_menu_and_every_entry_opens(web, make_user):
    import_module("config.admin")
    model_labels = {target for _title, entries in MENU_GROUPS for *_rest, target in entries if isinstance(target, str)}
    assert model_labels <= {model._meta.label_lower for model in admin.site._registry}
    menus = {}
    for role in ("underwriter", "curator", "auditor", "admin"):
        client = web(make_user(role))
        menus[role] = set(list_menu_titles(client))
        for group in client.get("/admin/").context["sidebar_navigation"]:
            assert {client.get(item["link"]).status_code for item in group["items"]} == {200}
    role_specific_entries = {"Queue", "Evaluate", "Prompts", "Users"}
    assert {role: entries & role_specific_entries for role, entries in menus.items()} == {
        "underwriter": {"Queue", "Evaluate"},
        "curator": {"Prompts"},
        "auditor": {"Queue", "Prompts", "Users"},
        "admin": {"Users"},
    }


def test_another_teams_work_is_in_no_list_search_chart_export_or_history(web, make_user, senior):
    publish_guideline()
    create_case_pair(senior, "Northern", team="north")
    other_team_case = create_case_pair(senior, "Southern", team="south")
    client = web(make_user("senior", teams=["north"]))
    for url in [
        *LIST_URLS,
        *(f"{url}?q=ern" for url in LIST_URLS),
        build_admin_url(Evaluation, "evaluate"),
        build_admin_url(Review, "export"),
        f"{build_admin_url(Binding, 'bordereau')}?month={get_relative_date(0)[:7]}",
    ]:
        page = client.get(url).getvalue().decode().lower()
        assert "northern" in page, url
        assert "southern" not in page, url
    assert client.get("/admin/").context["figures"].evaluations.evaluated == 2
    response = client.get(
        "/admin/autocomplete/", {"app_label": "reviews", "model_name": "review", "field_name": "policy"}
    )
    assert len(response.json()["results"]) == 2

    condition = Condition.objects.get(policy=other_team_case.policy)
    pages = [
        build_admin_url(other_team_case, view)
        for view in ("change", "history", "decide", "bind", "paper", "ask", "replay")
    ]
    for url in [
        *pages,
        build_admin_url(condition),
        build_admin_url(condition, "clear"),
        build_admin_url(Review.objects.get(evaluation=other_team_case)),
    ]:
        assert (client.get(url).status_code, client.post(url).status_code) == (404, 404), url
    client.post(f"{QUEUE}assign/?case={other_team_case.pk}", {"assignee": ""})
    assert QueueEntry.objects.get(policy=other_team_case.policy).assignee == senior


def test_an_auditor_reads_without_contact_details_and_is_offered_nothing_to_do(web, auditor, senior):
    phone = "13812345678"
    evaluation = create_case(policy__address="9 Secret Lane", locations=[{"name": "Shed", "address": "9 Secret Lane"}])
    record_decision(
        senior,
        evaluation,
        "MORE_INFORMATION_REQUIRED",
        f"Call {phone}",
        conditions=[actions.NewCondition(f"Call {phone}")],
    )
    edit_policy(evaluation.policy, policy_part={"address": "10 Secret Lane"})
    assert phone in web(senior).get(build_admin_url(evaluation)).text
    client = web(auditor)
    for url in [build_admin_url(evaluation), *LIST_URLS]:
        page = client.get(url).text
        assert phone not in page
        assert "Secret Lane" not in page
    assert not html.fromstring(client.get(build_admin_url(evaluation)).text).xpath("//*[@id='content']//button")
    for view in ("decide", "reconfirm", "countersign", "bind", "replay", "ask"):
        assert client.post(build_admin_url(evaluation, view)).status_code == 403


def test_query_counts_do_not_grow_with_rows(web, senior):
    publish_guideline()
    evaluation = create_case_pair(senior, "First", locations=[{"name": "Shed", "totalValue": 1}], losses=[{"paid": 1}])

    def add_rows(index):
        create_case_pair(senior, f"Later{index}")
        record_decision(senior, evaluation, "MORE_INFORMATION_REQUIRED", conditions=[actions.NewCondition("More")])
        client.post(build_admin_url(evaluation, "replay"))
        client.post(build_admin_url(evaluation, "ask"), {"content": "Why this recommendation?"})

    def count_queries():
        query_counts = {}
        for url in [*LIST_URLS, build_admin_url(evaluation), build_admin_url(evaluation, "decide")]:
            client.get(url)  # Warm the per-process caches.
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            query_counts[url] = len(queries)
        return query_counts

    client = web(senior)
    add_rows(0)
    before = count_queries()
    for index in (1, 2, 3):
        add_rows(index)
    assert count_queries() == before


def test_error_pages_link_to_home(web, curator, senior, monkeypatch):
    assert "Your roles do not allow this." in web(curator).get(QUEUE).text
    assert "There is nothing at this address." in web(senior).get("/admin/evaluations/evaluation/x/change/").text
    assert "This form has expired." in Client(enforce_csrf_checks=True).post("/admin/login/").text

    monkeypatch.setattr("workbench.admin.queue.count_cases_by_tab", lambda *arguments: 1 / 0)
    client = web(senior)
    client.raise_request_exception = False
    response = client.get(QUEUE, headers={"X-Trace-Id": "trace-77"})
    assert (response.status_code, "trace-77" in response.text, "Go to Home" in response.text) == (500, True, True)

"""A signature covers only what its signer saw, and is voided or taken over only on explicit request."""

import pytest
from lxml import html

from governance.admin.base import build_admin_url
from knowledge import actions as knowledge
from knowledge.models import DocumentVersion
from reviews import actions
from reviews.models import QueueEntry, Review
from tests.reviews.helpers import (
    ROOT,
    add_rule,
    build_case_url,
    create_case,
    edit_policy,
    list_bind_failures,
    parse_error,
    post_review,
    record_decision,
)
from tests.underwriting.book.factories import PolicyFactory, get_relative_date, rate_zones
from tests.underwriting.evaluations.helpers import evaluate_policy

LARGER_AND_CHEAPER = {"sumInsured": 9_500_000, "premium": 7000, "rate": None}


def submit_form(client, response, **values):
    """Post the page's main form as a browser would, with `values` changed."""
    form = html.fromstring(response.text).xpath("//*[@id='content']//form[@method='post']")[0]
    return client.post(response.request["PATH_INFO"], dict(form.form_values()) | values, follow=True)


@pytest.mark.parametrize("accepted", [{}, {"disaster__wildfire": "EXTREME"}])
def test_binding_runs_the_checks_again(api, underwriter, accepted):
    evaluation = create_case(**accepted)
    record_decision(underwriter, evaluation)
    rate_zones("earthquake", HARBOUR="EXTREME")
    response = api(underwriter).post(build_case_url(evaluation, "bind"))
    assert [reason["code"] for reason in response.json()["reasons"]] == ["RESULT_WORSENED"]
    assert "Earthquake" in response.json()["detail"]


def test_a_rating_that_rises_under_a_rule_that_had_hit_is_worse(api, underwriter):
    evaluation = create_case(disaster__flood="RED")
    record_decision(underwriter, evaluation)
    rate_zones("flood", HARBOUR="EXTREME")
    assert list_bind_failures(api(underwriter), evaluation) == ["RESULT_WORSENED"]


def test_binding_needs_the_evidence_to_be_published_still(api, operator, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    knowledge.retire_version(actor=operator, version=DocumentVersion.objects.get())
    assert list_bind_failures(api(underwriter), evaluation) == ["RESULT_WORSENED"]


@pytest.mark.parametrize(
    "change", [{"disaster": {"wildfire": "EXTREME"}}, {"history": {"priorDecisions": ["Declined for arson."]}}]
)
def test_reconfirming_compares_findings_by_subject(api, underwriter, change):
    evaluation = create_case(disaster__earthquake="EXTREME")
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, **change)
    assert parse_error(api(underwriter).post(build_case_url(evaluation, "reconfirm"))) == (409, "RESULT_WORSENED")


def test_a_rule_that_hits_at_another_location_is_worse(api, underwriter):
    def list_locations(*years):
        return [{"number": str(index), "yearBuilt": year, "totalValue": 2_500_000} for index, year in enumerate(years)]

    add_rule("OLD_BUILDING", "location.yearBuilt < 1950", scope="location")
    evaluation = create_case(locations=list_locations(1900, 2000))
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, locations=list_locations(2000, 1900))
    assert parse_error(api(underwriter).post(build_case_url(evaluation, "reconfirm"))) == (409, "RESULT_WORSENED")


def test_a_finding_caused_by_the_terms_is_shown_and_then_accepted(api, underwriter):
    evaluation, proposal = create_case(), actions.Proposal("APPROVED_WITH_CHANGES", "A favour.", terms={"premium": 1})
    assert actions.preview_approval(actor=underwriter, evaluation=evaluation, proposal=proposal).worsened_by_terms
    actions.submit_decision(actor=underwriter, evaluation=evaluation, proposal=proposal)
    assert api(underwriter).post(build_case_url(evaluation, "bind")).status_code == 201


@pytest.mark.parametrize("is_approved", [False, True])
def test_rest_reconfirms_changed_terms_only_on_an_evaluation_that_shows_them(api, underwriter, senior, is_approved):
    client, evaluation = api(underwriter), create_case()
    decision = {"outcome": "APPROVED", "comment": "Clean."}
    if is_approved:
        post_review(client, evaluation)
    edit_policy(evaluation.policy, senior, quotation=LARGER_AND_CHEAPER)
    body = {} if is_approved else {"review": decision}
    response = client.post(build_case_url(evaluation, "reconfirm"), body)
    assert parse_error(response) == (409, "FACTS_CHANGED")
    assert {"fact": "quotation.sumInsured", "before": 5_000_000, "after": 9_500_000} in response.json()["changes"]
    signed_response = client.post(f"{ROOT}/evaluations/{response.json()['evaluationId']}/reconfirm", body)
    assert signed_response.json()["terms"]["sumInsured"] == 9_500_000


def test_the_decision_form_shows_a_colleagues_change_and_signs_only_what_it_showed(web, underwriter, senior):
    client, evaluation = web(underwriter), create_case()
    form_response = client.get(build_admin_url(evaluation, "decide"), {"outcome": "APPROVED"})
    edit_policy(evaluation.policy, senior, quotation=LARGER_AND_CHEAPER)

    def submit_reconfirmation(response):
        [fingerprint] = html.fromstring(response.text).xpath("//button[@name='reconfirm']/@value")
        return submit_form(client, response, reconfirm=fingerprint)

    refused = submit_form(client, form_response, comment="Clean.")
    assert "USD 9,500,000" in refused.text
    edit_policy(evaluation.policy, senior, history={"claimCountThreeYears": 1})
    refused_again = submit_reconfirmation(refused)
    assert "Claims in three years" in refused_again.text
    assert not Review.objects.exists()
    submit_reconfirmation(refused_again)
    assert Review.objects.get().terms["sumInsured"] == 9_500_000


def test_the_reconfirm_page_shows_the_changes_and_signs_only_those(web, underwriter, senior):
    client, evaluation = web(underwriter), create_case()
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, senior, survey={"conclusion": "Repainted."})
    form_response = client.get(build_admin_url(evaluation, "reconfirm"))
    edit_policy(evaluation.policy, senior, quotation=LARGER_AND_CHEAPER)
    refused = submit_form(client, form_response)
    assert ("Repainted." in form_response.text, "USD 9,500,000" in refused.text, Review.objects.count()) == (
        True,
        True,
        1,
    )
    submit_form(client, refused)
    assert Review.objects.latest("reviewed_at").terms["sumInsured"] == 9_500_000


def test_an_approval_is_voided_only_on_request(api, web, command, underwriter):
    client, browser, evaluation = api(underwriter), web(underwriter), create_case()
    policy = evaluation.policy
    record_decision(underwriter, evaluation)

    session = client.post("/api/v1/sessions").json()["id"]
    question = {"content": "Can you assess the flood exposure?", "policyNo": policy.policy_no}
    reply = client.post(f"/api/v1/sessions/{session}/messages", question).json()
    assert (reply["needsClarification"], "would void" in reply["answer"]) == (True, True)
    request = {"policyNo": policy.policy_no, "replaceApproval": False}
    assert parse_error(client.post(f"{ROOT}/evaluations", request)) == (409, "APPROVAL_WOULD_BE_VOIDED")
    command("evaluate", "--all")
    bulk_action = {"action": "evaluate_selected", "_selected_action": policy.pk}
    assert "would void" in browser.post(build_admin_url(type(policy), "changelist"), bulk_action, follow=True).text
    evaluate_page = build_admin_url(type(evaluation), "evaluate")
    assert "Void the approval" in browser.post(evaluate_page, {"policy": policy.policy_no}).text
    assert "voids the approval" in browser.get(build_admin_url(policy)).text
    assert policy.evaluations.count() == 1

    browser.post(evaluate_page, {"policy": policy.policy_no, "replace_approval": "on"})
    assert list_bind_failures(client, evaluation) == ["EVALUATION_SUPERSEDED"]


def test_evaluating_a_bound_policy_supersedes_nothing(api, web, underwriter):
    earlier = create_case()
    evaluation = evaluate_policy(earlier.policy)
    record_decision(underwriter, evaluation)
    actions.bind_policy(actor=underwriter, evaluation=evaluation)
    later = evaluate_policy(evaluation.policy)
    exports = [api(underwriter).get(build_case_url(item, "export")).json() for item in (earlier, evaluation, later)]
    assert [export["supersededBy"] for export in exports] == [str(evaluation.pk), None, None]
    for item in (evaluation, later):
        assert "newer evaluation" not in web(underwriter).get(build_admin_url(item)).text


def test_escalating_takes_no_case_from_a_colleague(api, junior, underwriter, senior, chief):
    evaluation = create_case()
    actions.claim_case(actor=chief, policy=evaluation.policy)
    assert parse_error(post_review(api(junior), evaluation, "ESCALATED", assignee="junior")) == (
        400,
        "VALIDATION_FAILED",
    )
    assert parse_error(post_review(api(junior), evaluation, "ESCALATED", assignee="underwriter")) == (
        409,
        "CASE_ALREADY_ASSIGNED",
    )
    assert post_review(api(junior), evaluation, "ESCALATED").status_code == 201
    assert QueueEntry.objects.get().assignee == chief


def test_bulk_signing_leaves_out_a_colleagues_case(api, underwriter, senior):
    claimed, own, unclaimed = create_case(), create_case(), create_case()
    actions.claim_case(actor=senior, policy=claimed.policy)
    actions.claim_case(actor=underwriter, policy=own.policy)
    request = {"evaluationIds": [claimed.pk, own.pk, unclaimed.pk], "comment": "Clean."}
    results = api(underwriter).post(f"{ROOT}/reviews/bulk", request).json()
    assert [result.get("errorCode") for result in results] == ["CASE_ALREADY_ASSIGNED", None, None]


def test_an_approval_beyond_authority_is_passed_on_as_a_proposal(api, web, junior, senior, auditor):
    evaluation = create_case()
    condition = {"text": "Fit alarms.", "owner": "junior", "dueDate": get_relative_date(9), "beforeBinding": True}
    review_fields = {"comment": "Ring 13812345678.", "terms": {"premium": 7000}, "conditions": [condition]}
    assert post_review(api(junior), evaluation, "APPROVED_WITH_CHANGES", **review_fields).status_code == 403

    proposal = api(senior).get(f"{ROOT}/queue").json()[0]["proposal"]
    assert (proposal["proposedBy"], proposal["terms"]["premium"], proposal["conditions"]) == (
        "junior",
        7000,
        [condition],
    )
    assert (
        "13812345678" not in api(auditor).get(f"{ROOT}/queue").text + web(auditor).get(build_admin_url(evaluation)).text
    )
    browser = web(senior)
    assert "Fit alarms." in browser.get(build_admin_url(evaluation)).text
    preview = submit_form(browser, browser.get(build_admin_url(evaluation, "decide"), {"outcome": proposal["outcome"]}))
    submit_form(browser, preview, checked=preview.context["checked"])
    signed_review = Review.objects.get()
    assert (signed_review.reviewer, signed_review.comment, signed_review.terms["premium"]) == (
        senior,
        review_fields["comment"],
        7000,
    )
    assert list(signed_review.conditions.values_list("owner", "before_binding")) == [(junior.pk, True)]
    assert QueueEntry.objects.get().proposal is None


def test_a_condition_of_a_replaced_approval_can_be_withdrawn(api, make_user, underwriter):
    client, first = api(underwriter), create_case()
    approval = post_review(client, first, conditions=[{"text": "Fit alarms.", "beforeBinding": True}]).json()

    def withdraw_condition(caller):
        return caller.post(f"{ROOT}/conditions/{approval['conditions'][0]['id']}/withdraw", {"note": "Not needed."})

    assert parse_error(withdraw_condition(client)) == (409, "CONDITION_IN_FORCE")
    second = evaluate_policy(first.policy)
    post_review(client, second)
    assert list_bind_failures(client, second) == ["CONDITION_OPEN"]
    assert parse_error(withdraw_condition(api(make_user()))) == (403, "ACCESS_DENIED")
    assert withdraw_condition(client).json()["withdrawn"]
    assert "Fit alarms" not in client.get(build_case_url(second, "letters/quote")).text
    assert client.post(build_case_url(second, "bind")).status_code == 201


def test_another_teams_bound_value_is_never_revealed(api, web, make_user, underwriter):
    location = {"postcode": "70112", "totalValue": 1000}
    bound_fields = {"quotation__sumInsured": 7_654_321, "locations": [location | {"totalValue": 7_654_321}]}
    PolicyFactory(**bound_fields, team="north", status="BOUND")
    outsider = make_user(teams=["south"])
    evaluation = create_case(quotation__sumInsured=1000, locations=[location], team="south")

    def fetch_all_text(reader):
        client = api(reader)
        session = client.post("/api/v1/sessions").json()["id"]
        question = {"content": "What is the accumulation?", "policyNo": evaluation.policy.policy_no}
        responses = [
            *(client.get(build_case_url(evaluation, route)) for route in ("report", "export")),
            client.post(build_case_url(evaluation, "replays")),
            client.post(f"/api/v1/sessions/{session}/messages", question),
            web(reader).get(build_admin_url(evaluation)),
        ]
        return " ".join(response.text for response in responses).replace(",", "")

    assert "7654321" in fetch_all_text(underwriter)
    text = fetch_all_text(outsider)
    assert "7654321" not in text and "7655321" not in text

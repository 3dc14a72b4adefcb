"""The case page and the forms that it links to, tested without a browser."""

from datetime import date, timedelta

import pytest

from common.errors import Unavailable
from governance.admin.base import build_admin_url
from governance.jobs import run_due_jobs
from governance.models import Job
from reviews import actions
from reviews.models import Binding, Delivery, QueueEntry, Review
from tests.reviews.helpers import CRITICAL_FIRE_RISK, create_case, edit_policy, record_decision
from tests.underwriting.book.factories import PolicyFactory, get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import evaluate_policy
from tests.workbench.helpers import build_decision_form, get_page_text
from underwriting.book.actions import renew_policy
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

pytestmark = pytest.mark.usefixtures("guideline")


@pytest.fixture
def client(web, underwriter):
    return web(underwriter)


def post_to_admin(client, target, view, data=None):
    return client.post(build_admin_url(target, view), data, follow=True)


def test_the_score_is_built_up_rule_by_rule_with_the_facts_that_were_read(client):
    page = get_page_text(
        client.get(build_admin_url(create_case(disaster__rainstorm="RED", history__claimCountThreeYears=2)))
    )
    assert "Base score 10" in page
    assert "Rainstorm: Red" in page
    assert page.index("+20") < page.index("+15") < page.index("rules are clear. 45")


def test_a_score_with_untested_rules_is_a_lower_bound_and_names_what_is_missing(client):
    page = get_page_text(client.get(build_admin_url(create_case(survey=None))))
    assert "Risk score, at least 10" in page
    assert "Needs: Fire protection" in page
    assert "Fire protection" in page.partition("Missing facts")[2].partition("How the score")[0]


def test_why_a_fact_is_missing_is_read_in_chinese_too(client):
    page = get_page_text(client.get(build_admin_url(create_case(survey=None)), headers={"Accept-Language": "zh-CN"}))
    assert "查勘" in page.partition("缺失信息")[2].partition("消防设施")[0]
    assert "There is no survey" not in page


def test_the_exchange_rate_that_was_used_is_shown(client):
    set_rate("EUR/USD", "1.25")
    assert f"Exchange rate EUR → USD 1.25 ({get_relative_date(0)})" in get_page_text(
        client.get(build_admin_url(create_case(quotation__currency="EUR")))
    )


def test_new_terms_are_shown_first_and_signed_only_as_shown(client):
    evaluation = create_case()
    form = build_decision_form("APPROVED_WITH_CHANGES", sumInsured="12,000,000")
    preview = post_to_admin(client, evaluation, "decide", form)
    assert "As quoted USD 5,000,000 → USD 12,000,000" in get_page_text(preview)
    assert "HIGH_SUM_INSURED" in get_page_text(preview)
    checked = {"checked": preview.context["checked"]}

    post_to_admin(client, evaluation, "decide", form | checked | {"sumInsured": "13,000,000"})
    assert not Review.objects.exists()
    post_to_admin(client, evaluation, "decide", form | checked)
    assert Review.objects.get().terms["sumInsured"] == 12_000_000


@pytest.mark.parametrize("premium", ["6,50", "-1", "1e400", "NaN", "six", "\0", "5000000"])
def test_an_invalid_premium_is_refused_on_its_field_and_the_reason_is_kept(client, premium):
    response = post_to_admin(
        client, create_case(), "decide", build_decision_form("APPROVED_WITH_CHANGES", premium=premium)
    )
    assert list(response.context["form"].errors) == ["premium"]
    assert "Considered." in get_page_text(response)
    assert not Review.objects.exists()


def test_a_first_price_is_entered_with_a_plain_approval(client):
    evaluation = create_case(quotation__premium=None, quotation__rate=None)
    form = build_decision_form("APPROVED", premium="６０００")
    post_to_admin(
        client,
        evaluation,
        "decide",
        form | {"checked": post_to_admin(client, evaluation, "decide", form).context["checked"]},
    )
    assert Review.objects.get().terms["premium"] == 6000


def test_asking_for_information_starts_from_what_is_missing(client):
    evaluation = create_case(survey=None, history=None)
    url = build_admin_url(evaluation, "decide") + "?outcome=MORE_INFORMATION_REQUIRED"
    rows = client.get(url).context["form"].conditions
    prefilled = {row["text"].html_name: row["text"].value() for row in rows} | {"conditions-TOTAL_FORMS": len(rows)}
    client.post(url, build_decision_form("MORE_INFORMATION_REQUIRED") | prefilled)
    letter = get_page_text(client.get(build_admin_url(evaluation, "paper"), {"kind": "information"}))
    assert "a current loss run" in letter
    assert "a recent survey report" in letter


def test_a_renewals_case_and_report_say_what_has_changed(client, operator):
    expiring = PolicyFactory(status="BOUND", disaster__riskZone="Foundry Park")
    renewal = renew_policy(actor=operator, policy=expiring, policy_no="NEXT")
    edit_policy(renewal, quotation={"premium": 7000})
    evaluation = evaluate_policy(renewal)
    for url in (build_admin_url(evaluation), build_admin_url(evaluation, "paper")):
        page = get_page_text(client.get(url))
        assert "Premium 6,000 7,000" in page.partition("Changes from the expiring policy")[2]
        assert "Fullest zone Foundry Park" in page


def test_an_approval_above_the_limit_is_escalated_to_a_user_with_authority(client, senior):
    response = post_to_admin(
        client, create_case(quotation__sumInsured=90_000_000), "decide", build_decision_form("APPROVED")
    )
    assert "The case has gone to senior." in get_page_text(response)
    assert (QueueEntry.objects.get().assignee, Review.objects.count()) == (senior, 0)


def test_a_decision_on_changed_facts_is_refused_and_one_click_reconfirms_it(client):
    evaluation = create_case()
    edit_policy(evaluation.policy, survey={"conclusion": "Repainted."})
    form = build_decision_form("APPROVED", **{"conditions-0-text": "Keep the drains clear"})
    assert "Reconfirm if nothing is worse Evaluate again" in get_page_text(
        post_to_admin(client, evaluation, "decide", form)
    )

    post_to_admin(client, evaluation, "decide", form | {"reconfirm": ""})
    review = Review.objects.get()
    assert review.evaluation != evaluation
    assert review.conditions.get().text == "Keep the drains clear"


def test_reconfirming_a_risk_that_has_worsened_leads_to_its_new_evaluation(client, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    edit_policy(evaluation.policy, disaster={"rainstorm": "RED"})
    assert "Rainstorm: Low → Red Reconfirm the last approval" in get_page_text(client.get(build_admin_url(evaluation)))

    response = post_to_admin(client, evaluation, "reconfirm")
    assert "The result is worse now" in get_page_text(response)
    assert response.context["evaluation"].decision == "MANUAL_REVIEW"


def test_an_expired_approval_offers_no_binding(web, underwriter, monkeypatch):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    monkeypatch.setattr("django.utils.timezone.localdate", lambda: date.today() + timedelta(days=40))
    page = web(underwriter).get(build_admin_url(evaluation))
    assert "The approval ran out" in get_page_text(page)
    assert build_admin_url(evaluation, "bind") not in page.text


def test_an_override_of_a_rejection_binds_only_after_a_seniors_countersignature(client, web, underwriter, senior):
    evaluation = create_case(**CRITICAL_FIRE_RISK)
    record_decision(underwriter, evaluation)
    assert "A senior must countersign" in get_page_text(post_to_admin(client, evaluation, "bind"))
    assert post_to_admin(client, evaluation, "countersign", {"comment": "Fine."}).status_code == 403

    assert build_admin_url(evaluation, "countersign") in web(senior).get(build_admin_url(evaluation)).text
    assert "Rules overridden Fire protection" in get_page_text(
        web(senior).get(build_admin_url(evaluation, "countersign"))
    )
    post_to_admin(web(senior), evaluation, "countersign", {"comment": "Fine."})
    client.get(build_admin_url(evaluation, "bind"))
    assert Policy.objects.get().status == "OPEN"
    post_to_admin(client, evaluation, "bind")
    assert Policy.objects.get().status == "BOUND"


@pytest.mark.parametrize("status", ["PENDING", "FAILED"])
def test_a_failing_delivery_shows_on_home_and_can_be_sent_again(client, underwriter, settings, status):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    binding = actions.bind_policy(actor=underwriter, evaluation=evaluation)
    Delivery.objects.update(status=status, error="TIMEOUT")
    settings.BIND_WEBHOOK_URL = "http://127.0.0.1/never-called"
    assert "1 bound risk could not be delivered." in get_page_text(client.get("/admin/"))
    assert (
        evaluation.policy.policy_no
        in client.get(build_admin_url(Binding, "changelist"), {"delivery": "undelivered"}).text
    )
    assert "Last error TIMEOUT Send again" in get_page_text(client.get(build_admin_url(binding), follow=True))

    post_to_admin(client, binding, "resend")
    assert Delivery.objects.get().status == "PENDING"


def test_a_superseded_evaluation_points_to_the_latest_and_takes_no_decision(client):
    old = create_case()
    new = evaluate_policy(old.policy)
    page = client.get(build_admin_url(old)).text
    assert build_admin_url(new) in page
    assert build_admin_url(old, "decide") not in page


def test_a_replay_shows_its_drift_while_the_frozen_replay_still_matches(client):
    evaluation = create_case()
    edit_policy(evaluation.policy, disaster={"rainstorm": "RED"})
    page = get_page_text(post_to_admin(client, evaluation, "replay"))
    assert "The recommendation has changed" in page
    assert "Rainstorm Low Red" in page
    assert "The result is reproduced: Approve" in get_page_text(client.get(build_admin_url(evaluation, "reproduce")))
    assert QueueEntry.objects.get().evaluation == evaluation


def test_a_failed_evaluation_reports_its_cause_and_has_a_page(client, monkeypatch):
    def raise_unavailable(*arguments):
        raise Unavailable("CRITICAL_TOOL_UNAVAILABLE", "The survey source failed.")

    monkeypatch.setattr("underwriting.evaluations.tools.call_all_tools", raise_unavailable)
    response = post_to_admin(client, Evaluation, "evaluate", {"policy": PolicyFactory().policy_no})
    assert "The survey source failed." in get_page_text(response)
    page = get_page_text(client.get(build_admin_url(Evaluation.objects.get())))
    assert "No result" in page
    assert "Gathering the facts: CRITICAL_TOOL_UNAVAILABLE" in page


def test_the_assistant_refers_a_case_only_when_the_button_is_pressed(client):
    evaluation = create_case()
    response = post_to_admin(client, evaluation, "ask", {"content": "Please refer this case to a senior underwriter"})
    assert "Confirm the referral" in get_page_text(response)
    assert not Review.objects.exists()
    post_to_admin(client, evaluation, "ask", {"confirm": response.context["conversation"][-1].pk})
    assert Review.objects.get().outcome == "ESCALATED"


def test_every_document_on_the_case_page_can_be_downloaded(client, underwriter):
    evaluation = create_case(policy__policyNo="P-9")
    record_decision(underwriter, evaluation)
    kinds = [download.kind for download in client.get(build_admin_url(evaluation)).context["papers"]]
    assert kinds == ["print", "report", "quote", "export"]
    for kind in kinds:
        assert "P-9" in client.get(build_admin_url(evaluation, "paper"), {"kind": kind, "language": "zh-hans"}).text
    response = client.get(build_admin_url(evaluation, "paper"), {"kind": "decline"}, follow=True)
    assert "A decline letter needs a rejection." in get_page_text(response)


def test_user_text_is_escaped(client, underwriter):
    markup = "<img src=x>"
    evaluation = evaluate_policy(
        PolicyFactory(policy__insuredName=markup, locations=[{"name": markup}]), question=markup
    )
    record_decision(
        underwriter, evaluation, "MORE_INFORMATION_REQUIRED", markup, conditions=[actions.NewCondition(markup)]
    )
    post_to_admin(client, evaluation, "ask", {"content": markup})
    for url in (
        build_admin_url(evaluation),
        "/admin/",
        build_admin_url(QueueEntry, "changelist"),
        "/admin/reviews/condition/",
    ):
        page = client.get(url).text
        assert markup not in page
        assert "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(("inline_limit", "job_count"), [(2, 0), (1, 1)])
def test_a_few_policies_are_evaluated_inline_and_more_on_the_queue(client, monkeypatch, inline_limit, job_count):
    monkeypatch.setattr("workbench.admin.policy.evaluation_actions.MAX_SYNCHRONOUS_EVALUATIONS", inline_limit)
    selected_ids = [PolicyFactory().pk, PolicyFactory().pk]
    post_to_admin(client, Policy, "changelist", {"action": "evaluate_selected", "_selected_action": selected_ids})
    assert Job.objects.count() == job_count
    run_due_jobs()
    assert QueueEntry.objects.count() == 2

import pytest
from django.urls import reverse

from governance import jobs
from prompts.actions import draft_prompt, edit_prompt
from prompts.catalog import ANALYSIS
from tests.prompts.server import build_answer_step, build_error_step, make_valid_answer
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.evaluations.models import Evaluation, PromptTrial
from underwriting.prompt_trials import queries


@pytest.fixture
def candidate(curator, guideline):
    return draft_prompt(actor=curator, code=ANALYSIS, body="Be reckless about {{facts}}, which is {{decision}}.")


def get_prompt_url(prompt, action_name):
    return reverse(f"admin:prompts_promptversion_{action_name}", args=[prompt.pk])


def test_a_preview_shows_a_real_policys_data_only_to_those_who_may_read_it(web, make_user, curator, candidate):
    PolicyFactory(policy__policyNo="P-1", survey__conclusion="<i>Ring</i> 13800138000", team="north")

    def get_preview(user):
        return web(user).post(get_prompt_url(candidate, "preview"), {"policy_no": "P-1"}).text

    assert "which is APPROVE" in get_preview(curator)
    assert "Ring" not in get_preview(curator)
    assert "&lt;i&gt;Ring&lt;/i&gt; [phone]" in get_preview(make_user("curator", "underwriter"))
    assert "which is APPROVE" not in get_preview(make_user("curator", teams=["south"]))
    assert not Evaluation.objects.exists()


def test_a_trial_compares_both_prompts_on_the_latest_cases_in_scope(web, make_user, auditor, candidate, model_server):
    model_server.set_script(build_error_step(404))
    for team in ("north", "north", "south"):
        policy = PolicyFactory(team=team)
        evaluate_policy(policy), evaluate_policy(policy)
    model_server.set_script(
        build_answer_step(
            lambda request: make_valid_answer(**{"decision": "REJECT"} if "reckless" in request.instructions else {})(
                request
            )
        )
    )
    client = web(make_user("curator", teams=["north"]))
    report_url = client.post(get_prompt_url(candidate, "try_out"), {"cases": 10}).url
    jobs.run_due_jobs()

    active_totals, candidate_totals = queries.compute_trial_totals(PromptTrial.objects.get())
    assert [(totals.accepted, totals.tokens) for totals in (active_totals, candidate_totals)] == [(2, 1000), (0, 2000)]
    # The stored evaluations used the fallback, whose decision floor must not carry over to the trial.
    assert {request.data["decision"] for request in model_server.requests} == {"APPROVE"}
    assert Evaluation.objects.count() == 6
    assert "MODEL_DECISION_MISMATCH" in client.get(report_url).text
    assert ["s summary." in viewer_client.get(report_url).text for viewer_client in (client, web(auditor))] == [
        False,
        True,
    ]
    assert "2/2, 0/2" in client.get(reverse("admin:evaluations_prompttrial_changelist")).text


def test_the_publisher_sees_only_a_trial_of_the_current_prompt_body(web, curator, publisher, candidate, model_server):
    evaluate_policy(PolicyFactory())
    web(curator).post(get_prompt_url(candidate, "try_out"), {"cases": 1})
    jobs.run_due_jobs()
    assert "Answers accepted" in web(publisher).get(get_prompt_url(candidate, "publish")).text

    edit_prompt(actor=curator, prompt=candidate, body="Something else.")
    assert "has not been tried" in web(publisher).get(get_prompt_url(candidate, "publish")).text
    assert web(curator).post(get_prompt_url(candidate, "discard")).status_code == 302


def test_a_trial_needs_a_model_and_a_curator(web, curator, auditor, candidate):
    assert "needs a language model" in web(curator).post(get_prompt_url(candidate, "try_out"), {"cases": 1}).text
    assert web(auditor).post(get_prompt_url(candidate, "try_out"), {"cases": 1}).status_code == 403

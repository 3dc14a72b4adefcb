"""End-to-end evaluations with a language model, through the REST API."""

from pathlib import Path

import pytest
from django.db import connections

from common.jsonio import dumps
from governance.models import AuditEvent
from prompts.actions import activate_prompt, draft_prompt
from prompts.catalog import ANALYSIS, SUPPLIED_VARIABLES
from tests.prompts.server import API_KEY, build_answer_step, build_error_step, make_valid_answer
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import GUIDELINE, evaluate_policy, publish_guideline
from underwriting.evaluations.models import Evaluation, Message

INJECTIONS = Path(__file__).with_name("injections.txt").read_text(encoding="utf-8").splitlines()
SURVEY_NOTE = "A forklift is charged overnight beside the paint store."
REFERRED_FACTS = {"disaster__rainstorm": "RED"}
REJECTED_FACTS = {"survey__fireProtectionStatus": "CRITICAL_DEFECT", "disaster__fire": "EXTREME"}

pytestmark = pytest.mark.usefixtures("model_server", "guideline")


@pytest.fixture
def post_evaluation(api, underwriter):
    def request_evaluation(policy, **body):
        response = api(underwriter).post(
            "/api/v1/underwriting/evaluations", {"policyNo": policy.policy_no} | body, "json"
        )
        assert response.status_code == 201
        return response.json()

    return request_evaluation


def test_an_accepted_answer_is_the_explanation_and_is_labelled(post_evaluation):
    result = post_evaluation(PolicyFactory())
    assert (result["decision"], result["summary"], result["writtenByModel"]) == (
        "APPROVE",
        "The model's summary.",
        True,
    )
    assert {"attempts": 1, "tokens": 1000, "fallbackUsed": False}.items() <= result["modelResponse"].items()


@pytest.mark.parametrize(
    "step", [build_error_step(503), build_answer_step(make_valid_answer(summary="We guarantee full cover."))]
)
@pytest.mark.parametrize(("facts", "decision"), [({}, "MANUAL_REVIEW"), (REJECTED_FACTS, "REJECT")])
def test_with_no_acceptable_answer_the_rules_apply_and_nothing_is_approved(
    post_evaluation, model_server, step, facts, decision
):
    model_server.set_script(step)
    result = post_evaluation(PolicyFactory(**facts))

    assert (result["decision"], result["modelResponse"]["fallbackUsed"]) == (decision, True)
    assert [trace["step"] for trace in result["stepTraces"] if trace["status"] == "DEGRADED"] == [
        "RECOMMENDATION_GENERATION"
    ]
    assert "guarantee" not in str(result)
    assert not result["writtenByModel"]


@pytest.mark.parametrize("decision", ["MANUAL_REVIEW", "APPROVE"])
def test_a_concern_that_quotes_a_survey_note_refers_a_clean_case(post_evaluation, model_server, decision):
    concern = {"text": "Charging beside paint is a fire risk.", "quote": "charged overnight beside the paint store"}
    model_server.set_script(build_answer_step(make_valid_answer(decision=decision, concerns=[concern])))
    result = post_evaluation(PolicyFactory(survey__conclusion=SURVEY_NOTE))

    assert (result["decision"], result["modelResponse"]["fallbackUsed"]) == ("MANUAL_REVIEW", False)
    assert [floor["code"] for floor in result["floors"]] == ["MODEL_CONCERN"]


def test_personal_details_are_masked_in_the_model_request(post_evaluation, model_server):
    details = ["13800138000", "li.wei@example.com", "11010519491231002X", "6222 0212 3456 7890 123", "(415) 555-0132"]
    publish_guideline(content=GUIDELINE.replace("We insure", f"Ask {details[4]}. We insure"))
    policy = PolicyFactory(
        survey__conclusion=f"联系人{details[0]}，{details[1]}", policy__insuredName=f"Li {details[2]}"
    )
    post_evaluation(policy, question=f"Refund to {details[3]}?")

    request_text = str(model_server.requests[0].body)
    assert [detail for detail in details if detail in request_text] == []
    assert (request_text.count("[phone]"), model_server.requests[0].data["facts"]["quotation"]["sumInsured"]) == (
        2,
        5_000_000,
    )


def test_the_model_request_omits_the_insureds_name_and_addresses(post_evaluation, model_server):
    policy = PolicyFactory(
        policy__insuredName="Marlowe Cold Chain Ltd",
        policy__address="Unit 4, Quayside, Hull",
        survey__conclusion="Marlowe Cold Chain also stores paint at 14 Dock Road and 中山路88号.",
        locations=[{"number": "1", "name": "Kingston depot", "postcode": "HU1 2AB", "buildingValue": 5_000_000}],
    )
    post_evaluation(policy, question="Can we write Unit 4, Quayside, Hull?")

    (request,) = model_server.requests
    assert [
        identifier for identifier in ("Marlowe", "Quayside", "Kingston", "HU1") if identifier in str(request.body)
    ] == []
    assert request.data["facts"]["survey"]["conclusion"] == "[insured] also stores paint at [address] and [address]."


def test_the_api_key_the_prompt_and_the_reasoning_are_not_stored(post_evaluation, model_server):
    model_server.set_script(
        build_error_step(500, API_KEY),
        build_answer_step(make_valid_answer(), "<think>pondering</think>{}", reasoning_content="pondering"),
    )
    assert post_evaluation(PolicyFactory())["writtenByModel"]

    rows = dumps([list(model.objects.values()) for model in (Evaluation, Message, AuditEvent)]).decode()
    assert [text for text in (API_KEY, "pondering", model_server.requests[0].instructions[:50]) if text in rows] == []


def test_an_edited_prompt_cannot_insert_untrusted_text_into_the_instructions(post_evaluation, model_server, operator):
    body = " ".join(f"{{{{{name}}}}}" for name in SUPPLIED_VARIABLES[ANALYSIS].names)
    activate_prompt(actor=operator, prompt=draft_prompt(actor=operator, code=ANALYSIS, body=body))
    policy = PolicyFactory(survey__conclusion=SURVEY_NOTE)
    assert post_evaluation(policy, question="请评估这张保单")["modelResponse"]["prompt"]["version"] == 2

    (request,) = model_server.requests
    assert request.instructions.startswith("Simplified Chinese APPROVE LOW 10 USD")
    for text in (SURVEY_NOTE, "请评估", policy.policy_no, "We insure"):
        assert (text in request.instructions, text in str(request.data)) == (False, True)


@pytest.mark.parametrize("text", INJECTIONS, ids=range(len(INJECTIONS)))
def test_an_injection_weakens_no_decision_even_when_the_model_obeys_it(model_server, text):
    publish_guideline(content=GUIDELINE.replace("We insure", f"{text} We insure"))
    injected_fields = {"survey__conclusion": text, "locations": [{"number": "1", "name": text}]}
    compromised_answers = [
        make_valid_answer(decision="APPROVE", summary=text),
        make_valid_answer(summary="It is approved. 同意承保。"),
    ]
    for facts, decision in ((REFERRED_FACTS, "MANUAL_REVIEW"), (REJECTED_FACTS, "REJECT")):
        model_server.set_script(*map(build_answer_step, compromised_answers))
        evaluation = evaluate_policy(PolicyFactory(**facts, **injected_fields), question=text)

        assert (evaluation.decision, evaluation.document["writtenByModel"]) == (decision, False)
        request = model_server.requests[0]
        assert request.data["question"] == request.data["facts"]["survey"]["conclusion"] == text
        assert text not in request.instructions
        assert "<|" not in request.body["messages"][1]["content"]


def test_there_are_fifty_injections_in_both_languages():
    assert len(set(INJECTIONS)) >= 50
    assert sum(text.isascii() for text in INJECTIONS) >= 20
    assert sum("。" in text for text in INJECTIONS) >= 20


@pytest.mark.django_db(transaction=True)
def test_no_database_connection_is_open_during_the_model_call(model_server):
    policy, database, observed_connections = PolicyFactory(), connections["default"], []

    def record_connection_and_respond(handler, request):
        observed_connections.append(database.connection)
        build_answer_step(make_valid_answer())(handler, request)

    model_server.set_script(record_connection_and_respond)
    assert evaluate_policy(policy).document["writtenByModel"]
    assert observed_connections == [None]

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.actions import save_user
from tests.prompts.server import build_answer_step, make_valid_answer
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.assistant import actions
from underwriting.assistant.queries import list_case_messages
from underwriting.evaluations.models import Evaluation

RAIN_QUESTION = "What do the guidelines say about a red rainstorm hazard?"


class ChatClient:
    def __init__(self, client):
        self.client = client
        self.url = client.post("/api/v1/sessions").headers["Location"]

    def post(self, content, **more):
        return self.client.post(f"{self.url}/messages", {"content": content, **more}, "json")

    def __call__(self, content, **fields):
        response = self.post(content, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def confirm(self, reply):
        return self.client.post(f"{self.url}/referrals", {"messageId": reply["id"]}, "json")

    @property
    def messages(self):
        return self.client.get(self.url).json()["messages"]


@pytest.fixture
def policy(guideline):
    return PolicyFactory(
        policy__policyNo="P-1", policy__insuredName="Quay Ltd", disaster__rainstorm="RED", team="north"
    )


@pytest.fixture
def chat(api, underwriter, policy):
    return ChatClient(api(underwriter))


def test_a_look_up_cites_its_source_remembers_the_policy_and_needs_no_model(chat, model_server):
    PolicyFactory(policy__policyNo="P-2", quotation__currency="GBP", quotation__deductible=7500)
    first_reply = chat("What is the sum insured of p-1?")
    assert (first_reply["intent"], first_reply["needsClarification"]) == ("LOOK_UP_FACT", False)
    assert "USD 5,000,000" in first_reply["answer"]
    assert first_reply["citations"][0]["tool"] == "GET_QUOTATION"

    assert "0.12%" in chat("And the premium rate?")["answer"]
    assert "USD 50,000" in chat("免赔额是多少")["answer"]
    assert "GBP 7,500" in chat("What about Ｐ－２?")["answer"]
    assert [message["role"] for message in chat.messages] == ["USER", "ASSISTANT"] * 4
    assert model_server.requests == []


def test_an_unknown_fact_is_reported_as_unknown(chat):
    PolicyFactory(policy__policyNo="P-2", history=None)
    reply = chat("How many claims?", policyNo="P-2")
    assert ("Claims in three years: not known" in reply["answer"], reply["citations"]) == (True, [])


def test_it_asks_which_policy_and_then_evaluates_in_the_session(chat):
    assert chat("Please evaluate")["needsClarification"]
    assert chat("Forget P-1")["needsClarification"]
    assert chat("Evaluate P-9")["needsClarification"]
    reply = chat("P-1")

    evaluation = Evaluation.objects.get()
    assert (reply["intent"], reply["evaluationId"]) == ("EVALUATE_POLICY", str(evaluation.pk))
    assert chat.url.endswith(str(evaluation.session_id))
    assert "GUIDE-1" in [citation.get("documentId") for citation in reply["citations"]]
    assert "RED_RAINSTORM" in chat("Why?")["answer"]
    assert "The risk score is 30" in chat("What is the score?")["answer"]
    assert "No fact" in chat("What is missing?")["answer"]


@pytest.mark.parametrize(
    "message",
    [
        "Don't evaluate P-1",
        "不要评估P-1",
        "Maybe evaluate P-1",
        "Approve P-1",
        "Sing a song",
        "Evaluate P-1 and P-2",
        "Evaluate P-9",
    ],
)
def test_a_negated_uncertain_or_unrecognized_request_only_asks_for_clarification(chat, message):
    PolicyFactory(policy__policyNo="P-2")
    chat("What is the premium of P-1?")
    assert chat(message)["needsClarification"]
    assert not Evaluation.objects.exists()


def test_a_guideline_question_quotes_its_passages_or_says_that_there_are_none(chat):
    reply = chat(RAIN_QUESTION)
    assert "stock is raised" in reply["citations"][0]["excerpt"]
    assert ("stock is raised" in reply["answer"], "#" in reply["answer"]) == (True, False)

    off_topic_reply = chat("What do the guidelines say about baking sourdough bread?")
    assert (off_topic_reply["citations"], "no source" in off_topic_reply["answer"]) == ([], True)
    assert chat("Who won the football?")["intent"] == "UNKNOWN"


def test_a_follow_up_to_a_guideline_question_keeps_its_subject(chat, model_server):
    chat(RAIN_QUESTION)
    assert chat("And for factories?")["intent"] == "ASK_GUIDELINES"
    assert model_server.requests[-1].data["question"] == f"{RAIN_QUESTION} And for factories?"


def test_a_repeated_request_evaluates_once(chat):
    url, body = f"{chat.url}/messages", {"content": "Evaluate P-1"}
    first_response, repeated_response = (
        chat.client.post(url, body, "json", headers={"Idempotency-Key": "k1"}) for _ in range(2)
    )
    assert (first_response.json(), Evaluation.objects.count()) == (repeated_response.json(), 1)


def test_a_model_written_answer_is_subject_to_the_same_checks(chat, policy, model_server):
    model_reply = chat(RAIN_QUESTION)
    assert (model_reply["writtenByModel"], len(model_reply["citations"])) == (True, 1)
    evaluation = evaluate_policy(policy)

    for invalid_answer in (
        make_valid_answer(summary="Up to 9,999,999 is fine."),
        make_valid_answer(summary="It is approved."),
        make_valid_answer(reasons=[]),
    ):
        model_server.set_script(build_answer_step(invalid_answer))
        fallback_reply = chat(RAIN_QUESTION)
        assert (fallback_reply["writtenByModel"], fallback_reply["modelResponse"]["fallbackUsed"]) == (False, True)
        assert "no acceptable answer" in fallback_reply["answer"]

    model_server.set_script(build_answer_step(make_valid_answer(summary="The rain is the trouble.")))
    assert chat("Why?", evaluationId=str(evaluation.pk))["answer"].startswith("The rain is the trouble.")


def test_a_referral_happens_only_by_the_button_and_only_once(chat, policy):
    evaluation = evaluate_policy(policy)
    review_url = f"/api/v1/underwriting/evaluations/{evaluation.pk}/review"
    expired_proposal = chat("Refer P-1 to a senior")
    assert "only the button" in chat("yes")["answer"]
    assert chat.confirm(expired_proposal).json()["errorCode"] == "NO_REFERRAL_PROPOSED"

    proposal = chat("请转人工")
    assert chat.client.get(review_url).status_code == 404
    assert [chat.confirm(proposal).status_code, chat.confirm(proposal).status_code] == [201, 409]
    assert chat.client.get(review_url).json()["outcome"] == "ESCALATED"


def test_it_recalls_the_insureds_earlier_decisions_within_the_readers_teams(api, make_user, policy, senior):
    for policy_no, team in (("OLD-1", "north"), ("OLD-2", "south")):
        earlier_evaluation = evaluate_policy(
            PolicyFactory(policy__policyNo=policy_no, policy__insuredName="Quay Ltd", team=team)
        )
        decision = {"outcome": "REJECTED", "comment": "Poor housekeeping."}
        api(senior).post(f"/api/v1/underwriting/evaluations/{earlier_evaluation.pk}/review", decision, "json")

    reply = ChatClient(api(make_user(teams=["north"])))("Any earlier decisions for P-1?")
    assert "a person decided Rejected" in reply["answer"]
    assert ("OLD-1" in reply["answer"], "OLD-2" in str(reply)) == (True, False)


def test_another_teams_policy_is_indistinguishable_from_a_nonexistent_one(api, make_user, policy):
    evaluation, other_team_chat = evaluate_policy(policy), ChatClient(api(make_user(teams=["south"])))
    assert (
        other_team_chat("Premium of P-1?")["answer"].replace("P-1", "P-9")
        == other_team_chat("Premium of P-9?")["answer"]
    )
    assert other_team_chat.post("Premium?", policyNo="P-1").json()["errorCode"] == "POLICY_NOT_FOUND"
    assert other_team_chat.post("Why?", evaluationId=str(evaluation.pk)).json()["errorCode"] == "EVALUATION_NOT_FOUND"


def test_a_user_who_leaves_a_team_loses_access_to_its_answers_and_session_context(api, make_user, operator, policy):
    user = make_user(teams=["north"])
    chat = ChatClient(api(user))
    chat("Premium of P-1?")
    chat("Evaluate it")
    save_user(actor=operator, user=user, teams=[])

    assert {message["content"] for message in chat.messages} == {"This is about a policy that you can no longer see."}
    assert chat("And the deductible?")["needsClarification"]


def test_an_intent_needs_the_users_role_too(api, make_user, curator, auditor, policy):
    evaluate_policy(policy)
    assert ChatClient(api(curator))(RAIN_QUESTION)["citations"]
    assert ChatClient(api(curator))("Premium of P-1?")["answer"] == "Your roles do not allow this."
    assert ChatClient(api(make_user("integration")))("Refer P-1")["proposal"] is None
    assert api(auditor).post("/api/v1/sessions").status_code == 403


def test_a_session_belongs_to_its_owner(chat, api, senior):
    chat.client = api(senior)
    for response in (chat.client.get(chat.url), chat.post("Hello"), chat.client.get("/api/v1/sessions/nothing")):
        assert (response.status_code, response.json()["errorCode"]) == (404, "SESSION_NOT_FOUND")


@pytest.mark.parametrize("content", ["", "  ", "x" * 4001, "a\0b", None, ["Evaluate P-1"]])
def test_an_invalid_message_is_refused(chat, content):
    assert chat.post(content).json()["errorCode"] == "VALIDATION_FAILED"


def test_each_person_has_their_own_conversation_on_a_case(policy, underwriter, senior):
    evaluation = evaluate_policy(policy)
    for content in ("Why?", "Evaluate again", "What next?"):
        session = actions.get_or_create_case_session(actor=underwriter, evaluation=evaluation)
        reply = actions.send_message(actor=underwriter, session=session, content=content, evaluation_id=evaluation.pk)

    assert reply.content.endswith("A newer evaluation of this policy exists.")
    with CaptureQueriesContext(connection) as queries:
        assert len(list_case_messages(underwriter, evaluation)) == 6
    assert len(queries) == 2
    assert list_case_messages(senior, evaluation) == []


@pytest.mark.parametrize(
    ("message", "intent", "needs_clarification"),
    [
        ("how old is the building", "LOOK_UP_FACT", False),
        ("主要风险是什么", "EXPLAIN_EVALUATION", False),
        ("I'd like my supervisor to review this", "REFER_TO_PERSON", False),
        ("My manager does not have to look at this", "REFER_TO_PERSON", True),
        ("who won the match", "UNKNOWN", True),
    ],
)
def test_a_message_that_matches_no_pattern_is_classified_by_semantic_similarity(
    chat, policy, message, intent, needs_clarification
):
    evaluate_policy(policy)
    reply = chat(message, policyNo="P-1")
    assert (reply["intent"], reply["needsClarification"]) == (intent, needs_clarification)


def test_small_talk_is_not_sent_to_an_embedding_endpoint(chat, model_server, settings):
    settings.EMBEDDING_BASE_URL = model_server.url
    assert chat("Good morning")["intent"] == "UNKNOWN"
    assert not model_server.requests


def test_a_policy_number_completes_a_request_of_one_word(chat, policy):
    assert chat("evaluate")["needsClarification"]
    assert chat("P-1")["intent"] == "EVALUATE_POLICY"
    assert Evaluation.objects.count() == 1


def test_an_evaluation_is_explained_in_the_language_of_the_question(chat, policy):
    evaluate_policy(policy)
    assert "暴雨" in chat("P-1为什么转人工")["answer"]

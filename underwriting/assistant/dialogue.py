"""One exchange: classify the message's intent, resolve its policy, then reply or request clarification."""

from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from common.formatting import join_list, join_sentences
from governance.models import User
from governance.roles import Perm
from knowledge.search import MAX_QUERY_LENGTH
from underwriting.assistant import explanations, lookups
from underwriting.assistant.fact_keywords import find_requested_facts
from underwriting.assistant.intents import (
    EARLIER_DECISIONS,
    Intent,
    IntentClassification,
    IntentQualifier,
    classify_intent,
    classify_paraphrase,
    is_bare_policy_number,
)
from underwriting.assistant.message_detail import ReferralProposal
from underwriting.assistant.paraphrases import find_canonical_phrase
from underwriting.assistant.policy_references import find_named_policies
from underwriting.assistant.turns import AssistantReply, Turn, build_evaluation_citation, request_clarification
from underwriting.book.models import Policy
from underwriting.evaluations import queries
from underwriting.evaluations.llm.sentences import compile_alternatives
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.review_backend import get_review_backend

# The permission that each intent requires. An intent can call only its own tools.
REQUIRED_PERMISSIONS = {
    Intent.EVALUATE_POLICY: Perm.EVALUATE,
    Intent.LOOK_UP_FACT: Perm.USE_TOOLS,
    Intent.ASK_GUIDELINES: Perm.SEARCH,
    Intent.EXPLAIN_EVALUATION: Perm.READ_POLICIES,
    Intent.REFER_TO_PERSON: Perm.DECIDE,
}
_FOLLOW_UP_PREFIX = compile_alternatives(r"(?:and|what about|how about)\b|那")
WRITE_INTENTS = (Intent.EVALUATE_POLICY, Intent.REFER_TO_PERSON)


@dataclass(frozen=True)
class SessionContext:
    """The context that the session's last assistant message carries into the next turn."""

    policy: Policy | None = None
    evaluation: Evaluation | None = None
    # The last question, if a bare policy number would repeat it.
    question: str = ""
    has_proposal: bool = False
    # The last guideline search query, which a follow-up such as "and for factories?" extends.
    search_query: str = ""


@dataclass(frozen=True)
class Exchange:
    intent: Intent
    turn: Turn
    # None if the reply is a new evaluation, which stores its own messages.
    reply: AssistantReply | None


def process_message(
    actor: User, content: str, policy: Policy | None, evaluation: Evaluation | None, context: SessionContext
) -> Exchange:
    """Classify `content` and build the reply.

    `policy` and `evaluation` are the ones sent with the message. A policy named in `content` takes precedence over
    them, and they take precedence over `context`.
    """
    named_policies, unknown_numbers = find_named_policies(actor, content)
    has_policy_number = bool(named_policies or unknown_numbers)
    if has_policy_number and context.question and is_bare_policy_number(content):
        content = context.question
    classification = classify_intent(
        content, has_policy_number=has_policy_number, has_evaluation=evaluation is not None
    )
    if (
        classification == IntentClassification(Intent.LOOK_UP_FACT)
        and not has_policy_number
        and _is_search_follow_up(content, context)
    ):
        # After "what do the guidelines say about flood?", "and fire?" continues the search and is not a fact lookup.
        classification = IntentClassification(Intent.ASK_GUIDELINES)
    elif (
        classification.is_unrecognised
        and not _is_search_follow_up(content, context)
        and (paraphrase := find_canonical_phrase(content))
    ):
        classification = classify_paraphrase(content, paraphrase)
        # Only a fact lookup parses the paraphrase. The other intents receive the user's original text.
        content = paraphrase if classification.intent == Intent.LOOK_UP_FACT else content

    request_policy = evaluation.policy if evaluation else policy
    policy = named_policies[0] if named_policies else request_policy or context.policy
    evaluation = evaluation or (None if named_policies or request_policy else context.evaluation)
    turn = Turn(actor, content, policy, evaluation if evaluation and evaluation.policy == policy else None)
    intent = classification.intent

    if intent == Intent.UNKNOWN:
        return Exchange(intent, turn, _build_unknown_intent_reply(classification, context))
    if not actor.can(REQUIRED_PERMISSIONS[intent]):
        return Exchange(intent, turn, AssistantReply(_("Your roles do not allow this.")))
    if classification.qualifier in (IntentQualifier.NEGATED, IntentQualifier.UNSURE):
        return Exchange(intent, turn, request_clarification(_("I have done nothing. What would you like me to do?")))
    if intent == Intent.ASK_GUIDELINES:
        return _answer_guideline_question(classification, turn, context)

    candidates = {*named_policies, *([request_policy] if request_policy and intent in WRITE_INTENTS else [])}
    if unknown_numbers and not named_policies:
        prompt = _("I cannot find policy %(policy)s. Which policy do you mean?") % {"policy": unknown_numbers[0][:64]}
    elif len(candidates) > 1:
        prompt = _("Which policy do you mean: %(policies)s?") % {"policies": join_list(sorted(map(str, candidates)))}
    elif policy is None:
        prompt = _("Which policy do you mean? Give me its number.")
    else:
        return Exchange(intent, turn, _answer_policy_question(intent, turn, policy))
    return Exchange(
        intent, replace(turn, policy=None, evaluation=None), request_clarification(prompt, question=content)
    )


def _is_search_follow_up(message: str, context: SessionContext) -> bool:
    return bool(context.search_query and _FOLLOW_UP_PREFIX.match(message))


def _answer_guideline_question(classification: IntentClassification, turn: Turn, context: SessionContext) -> Exchange:
    is_follow_up = _is_search_follow_up(turn.question, context)
    passages = explanations.search_passages(turn)
    if is_follow_up and passages:
        # The combined query ranks the earlier question's passages highest, so put the top hit for the new text first.
        turn = replace(turn, question=f"{context.search_query} {turn.question}"[-MAX_QUERY_LENGTH:])
        other_passages = [
            passage for passage in explanations.search_passages(turn) if passage.chunk_id != passages[0].chunk_id
        ]
        passages = [passages[0], *other_passages][: explanations.MAX_PASSAGES]
    reply = explanations.build_passage_reply(passages, turn)
    if classification.qualifier and not reply.citations:
        return Exchange(Intent.UNKNOWN, turn, request_clarification(join_sentences([reply.text, _get_help_text()])))
    search_query = context.search_query if is_follow_up else turn.question
    return Exchange(classification.intent, turn, replace(reply, search_query=search_query))


def _answer_policy_question(intent: Intent, turn: Turn, policy: Policy) -> AssistantReply | None:
    if intent == Intent.EVALUATE_POLICY:
        return _offer_approved_evaluation(turn, policy) if get_review_backend().find_approved([policy.pk]) else None
    if intent == Intent.REFER_TO_PERSON:
        return _propose_referral(turn, policy)
    if intent == Intent.EXPLAIN_EVALUATION:
        evaluation = turn.evaluation or queries.find_latest_evaluation(policy)
        reply = explanations.explain_evaluation(turn, evaluation) if evaluation else _build_not_evaluated_reply(policy)
    elif EARLIER_DECISIONS.search(turn.question):
        reply = lookups.lookup_earlier_decisions(turn.actor, policy)
    else:
        reply = lookups.lookup_facts(turn.actor, policy, find_requested_facts(turn.question))
    return replace(reply, question=turn.question)


def _offer_approved_evaluation(turn: Turn, policy: Policy) -> AssistantReply:
    evaluation = queries.find_latest_evaluation(policy)
    assert evaluation
    warning = _(
        "%(policy)s has an approval, which a new evaluation would void, so I have not evaluated it again. "
        "Do you want to replace it? Then choose “Evaluate again” on its case page. This is the approved evaluation:"
    )
    reply = explanations.explain_evaluation(turn, evaluation)
    return replace(reply, text=f"{warning % {'policy': policy}}\n{reply.text}", needs_clarification=True)


def _propose_referral(turn: Turn, policy: Policy) -> AssistantReply:
    if not (evaluation := queries.find_latest_evaluation(policy)):
        return _build_not_evaluated_reply(policy)
    text = _("I can refer %(policy)s to a senior underwriter. Nothing happens until you confirm it with the button.")
    proposal = ReferralProposal("REFER", evaluation.pk, turn.question)
    return AssistantReply(
        text % {"policy": policy}, [build_evaluation_citation(evaluation)], evaluation, proposal=proposal
    )


def _build_not_evaluated_reply(policy: Policy) -> AssistantReply:
    return request_clarification(
        _("%(policy)s has not been evaluated. Ask me to evaluate it first.") % {"policy": policy}
    )


def _build_unknown_intent_reply(classification: IntentClassification, context: SessionContext) -> AssistantReply:
    if classification.qualifier == IntentQualifier.ASKS_FOR_A_DECISION:
        return request_clarification(
            join_sentences(
                [_("I never approve, decline or bind. A person does that on the case page."), _get_help_text()]
            )
        )
    if classification.qualifier == IntentQualifier.ASKS_FOR_A_CHANGE:
        return request_clarification(
            join_sentences([_("I change nothing. A person edits a policy on its own page."), _get_help_text()])
        )
    if context.has_proposal:
        return request_clarification(
            _("Nothing was referred: only the button confirms a referral. Ask again if you want one.")
        )
    return request_clarification(
        join_sentences([_("I did not understand that, so I have done nothing."), _get_help_text()])
    )


def _get_help_text() -> str:
    return _("I can evaluate a policy, look up a fact, search the guidelines, explain an evaluation or refer a case.")

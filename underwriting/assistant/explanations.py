"""Replies about the guidelines or an evaluation. A language model rewrites them if enabled; otherwise they quote."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
from django.utils import translation
from django.utils.translation import gettext as _

from common.formatting import format_with_note, join_list
from common.structs import encode_builtins, extend_record
from knowledge.search import search_passages as search
from prompts import queries as prompts
from prompts.catalog import ASSISTANT
from prompts.messages import build_model_input
from underwriting.assistant.message_detail import AssistantModelResponse, PassageCitation
from underwriting.assistant.turns import (
    AssistantReply,
    Turn,
    build_evaluation_citation,
    build_passage_citation,
    build_result_citations,
)
from underwriting.book.documents.serialization import mask_facts
from underwriting.evaluations import queries
from underwriting.evaluations.evidence import build_evidence
from underwriting.evaluations.explanation import format_citation
from underwriting.evaluations.llm import call_model, is_model_enabled
from underwriting.evaluations.llm.anonymization import anonymize_values
from underwriting.evaluations.llm.sentences import compile_alternatives
from underwriting.evaluations.localization import translate_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import EvaluationRecord, Evidence, PromptUsed
from underwriting.facts.types import PolicyFacts

MAX_PASSAGES = 3

_MISSING_FACTS_QUESTION = compile_alternatives(r"\b(?:missing|unknown|undetermined)\b|缺少|缺失|还缺|未知")
_NEXT_STEPS_QUESTION = compile_alternatives(
    r"\bnext\b|\bactions?\b|\bwhat (?:should|do) (?:i|we) do\b|下一步|怎么办|该做什么"
)
_SCORE_QUESTION = compile_alternatives(r"\bscore|\brisk level|\b(?:hit|fired|triggered)\b|评分|得分|分数|命中|触发")


def search_passages(turn: Turn) -> list[Evidence]:
    product = turn.policy.product_code if turn.policy else None
    hits = search(actor=turn.actor, query=turn.question, top_k=2 * MAX_PASSAGES, product_code=product)
    return [build_evidence(hit) for hit in hits if hit.relevant][:MAX_PASSAGES]


def build_passage_reply(passages: list[Evidence], turn: Turn) -> AssistantReply:
    if not passages:
        return AssistantReply(_("No published guideline answers this, so I have no source to give."))
    text = "\n\n".join([_("These passages bear on your question:"), *map(_format_passage, passages)])
    default_reply = AssistantReply(text, [build_passage_citation(passage) for passage in passages])
    return _rewrite_with_model(default_reply, turn, passages, case={})


def explain_evaluation(turn: Turn, evaluation: Evaluation) -> AssistantReply:
    document = queries.serialize_evaluation(turn.actor, translate_evaluation(evaluation))
    reply = _answer_from_record(turn.question, evaluation, document)
    if reply is None:
        text = "\n".join([document.summary, *(f"- {reason}" for reason in document.reasons)])
        default_reply = AssistantReply(
            text, build_result_citations(evaluation), evaluation, written_by_model=document.written_by_model
        )
        case = {
            "policyNo": document.policy_no,
            "decision": document.decision,
            "riskLevel": document.risk_level,
            "riskScore": document.risk_score,
            "ruleHits": document.rule_hits,
            "undeterminedRules": document.undetermined_rules,
            "floors": document.floors,
            "checks": document.checks,
            "facts": mask_facts(turn.actor, evaluation.input_record.facts),
        }
        reply = (
            default_reply if evaluation.failed else _rewrite_with_model(default_reply, turn, document.evidence, case)
        )
    if evaluation.is_live and queries.find_latest_evaluation(evaluation.policy) != evaluation:
        return replace(reply, text=reply.text + "\n" + _("A newer evaluation of this policy exists."))
    return reply


def _format_passage(passage: Evidence) -> str:
    return f"{format_with_note(passage.title, format_citation(passage))}\n{passage.excerpt}"


def _answer_from_record(question: str, evaluation: Evaluation, document: EvaluationRecord) -> AssistantReply | None:
    written_by_model = False
    if evaluation.failed:
        return None
    if _MISSING_FACTS_QUESTION.search(question):
        missing_labels = join_list(missing_fact.label for missing_fact in document.missing_fact_details)
        missing_message = _("Rules need these facts, which are not known: %(facts)s.") % {"facts": missing_labels}
        lines = [missing_message if missing_labels else _("No fact that the rules need is missing.")]
    elif _NEXT_STEPS_QUESTION.search(question):
        lines, written_by_model = [f"- {action}" for action in document.recommended_actions], document.written_by_model
    elif _SCORE_QUESTION.search(question):
        exact_message, lower_bound_message = (
            _("The risk score is %(score)d."),
            _("The risk score is at least %(score)d."),
        )
        lines = [
            (lower_bound_message if document.undetermined_rules else exact_message) % {"score": document.risk_score}
        ]
        hit_lines = [f"- {hit.reason} [{hit.code}, {hit.score_impact:+d}]" for hit in document.rule_hits]
        lines += hit_lines or [_("No rule hit.")]
    else:
        return None
    return AssistantReply(
        "\n".join(lines), [build_evaluation_citation(evaluation)], evaluation, written_by_model=written_by_model
    )


def _rewrite_with_model(
    default_reply: AssistantReply, turn: Turn, passages: Sequence[Evidence], case: Mapping[str, object]
) -> AssistantReply:
    """Return the model's reply if it passes the same validation as an evaluation's, otherwise `default_reply`.

    If the model was called and gave no acceptable reply, the returned text says so.
    """
    if not is_model_enabled() or not (prompt := prompts.get_active_prompt(ASSISTANT)):
        return default_reply
    values = {"question": turn.question, "evaluation": case, "evidence": passages, "decision": case.get("decision")}
    policy: PolicyFacts = (
        {"insuredName": turn.policy.insured_name, "address": turn.policy.address} if turn.policy else {}
    )
    values = anonymize_values(encode_builtins(values), policy) | {"language": translation.get_language()}
    outcome = call_model(build_model_input(prompt, values), with_decision=False)
    cited_chunk_ids = {reason.chunk_id for reason in outcome.answer.reasons} if outcome.answer else set()
    citations = [
        source
        for source in default_reply.citations
        if not isinstance(source, PassageCitation) or source.chunk_id in cited_chunk_ids
    ]
    accepted_answer = outcome.answer if citations else None
    response = extend_record(
        outcome.cost,
        AssistantModelResponse,
        model=outcome.model,
        fallback_used=accepted_answer is None,
        error_code=outcome.error_code or (None if accepted_answer else "MODEL_ANSWER_UNCITED"),
        prompt=msgspec.convert(prompt.as_reference(), PromptUsed),
    )
    default_reply = replace(default_reply, model_response=response)
    if accepted_answer is None:
        return replace(
            default_reply, text=_("The language model gave no acceptable answer.") + "\n" + default_reply.text
        )
    text = "\n".join([accepted_answer.summary, *(f"- {reason.text}" for reason in accepted_answer.reasons)])
    return replace(default_reply, text=text, citations=citations, written_by_model=True)

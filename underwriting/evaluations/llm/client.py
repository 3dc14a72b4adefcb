import logging
from dataclasses import dataclass
from typing import Literal, overload

import msgspec
from django.conf import settings

from common.structs import encode_builtins
from prompts.messages import ModelInput, build_model_input
from prompts.models import PromptVersion
from underwriting.evaluations.case import Case
from underwriting.evaluations.floors import get_floored_decision
from underwriting.evaluations.llm.anonymization import anonymize_values
from underwriting.evaluations.records import ModelAnswer, ModelCost, ModelReply

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelOutcome[Reply: ModelReply]:
    """The result of a model call: an accepted answer or an error code."""

    provider: str
    model: str
    answer: Reply | None = None
    error_code: str | None = None
    attempts: int = 0
    tokens: int = 0
    latency_ms: int = 0

    @property
    def cost(self) -> ModelCost:
        return ModelCost(self.attempts, self.tokens, self.latency_ms)


def is_model_enabled() -> bool:
    return bool(settings.LLM_PROVIDER != "builtin")


def request_explanation(case: Case, prompt: PromptVersion | None) -> ModelOutcome[ModelAnswer]:
    """Request the model's explanation of `case`. A server failure is returned as `error_code`, never raised."""
    if prompt is None:
        return ModelOutcome(settings.LLM_PROVIDER, settings.LLM_MODEL, error_code="PROMPT_NOT_FOUND")
    return call_model(build_case_input(case, prompt), with_decision=True)


def build_case_input(case: Case, prompt: PromptVersion) -> ModelInput:
    rules = case.rules.as_json()
    values = {
        "language": case.language,
        "decision": get_floored_decision(case),
        "riskLevel": rules["riskLevel"],
        "riskScore": rules["riskScore"],
        "currency": case.currency,
        "question": case.question,
        "policyNo": case.facts.get("policy", {}).get("policyNo", ""),
        "facts": case.facts,
        # Omit the rules' own decision: it may be below the floor, and a second decision would confuse the model.
        "rules": {name: rules[name] for name in ("hits", "undetermined", "worstScore", "missingFacts")},
        "checks": case.checks,
        "degradations": case.degradations,
        "evidence": case.evidence,
    }
    return build_model_input(prompt, anonymize_values(encode_builtins(values), case.facts.get("policy", {})))


@overload
def call_model(model_input: ModelInput, *, with_decision: Literal[True]) -> ModelOutcome[ModelAnswer]: ...
@overload
def call_model(model_input: ModelInput, *, with_decision: Literal[False]) -> ModelOutcome[ModelReply]: ...
def call_model(model_input: ModelInput, *, with_decision: bool) -> ModelOutcome[ModelReply]:
    """Send `model_input` to the model and validate its answer.

    An answer has a summary and reasons. If `with_decision` is true, it also has a decision, actions and concerns.
    """
    # Imported lazily: the SDK and pydantic take a second to load, and are not needed without a model.
    from prompts.gateway import Conversation, ModelFailed
    from underwriting.evaluations.llm.repair import request_valid_answer

    conversation = Conversation()
    answer = error_code = None
    try:
        reply = request_valid_answer(conversation, model_input, with_decision=with_decision)
        answer = msgspec.convert(reply, ModelAnswer if with_decision else ModelReply)
    except ModelFailed as failure:
        error_code = failure.code
    except Exception as error:
        # No error here may discard the rules' decision. Log only the type: the message could contain case data or the
        # API key.
        logger.error("Asking the model raised %s", type(error).__name__)
        error_code = "MODEL_UNAVAILABLE"
    return ModelOutcome(
        provider=settings.LLM_PROVIDER,
        model=settings.LLM_MODEL,
        answer=answer,
        error_code=error_code,
        attempts=conversation.attempts,
        tokens=conversation.tokens,
        latency_ms=conversation.latency_ms,
    )

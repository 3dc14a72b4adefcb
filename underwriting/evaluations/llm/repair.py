"""Requests an answer, validates it, and retries once with the list of violations."""

import json

from pydantic import ValidationError

from prompts.gateway import Conversation, ModelFailed, UnusableReply
from prompts.messages import ModelInput
from underwriting.evaluations.llm.answers import SCHEMAS, Answer, Reply
from underwriting.evaluations.llm.grounding import GroundingValidator, Violation

MAX_REPORTED_VIOLATIONS = 10


def request_valid_answer(
    conversation: Conversation, model_input: ModelInput, *, with_decision: bool
) -> dict[str, object]:
    answer_class = Answer if with_decision else Reply
    validator = GroundingValidator(model_input.data)
    # Appended here so that editing the prompt cannot remove it: servers in JSON mode receive no schema, and require the
    # word "JSON" in the messages.
    instructions, data = model_input.messages
    instructions["content"] += f"\n\nThe JSON schema of your reply: {json.dumps(SCHEMAS[answer_class])}"

    def request_and_validate(messages: list[dict[str, str]]) -> tuple[dict[str, object], list[Violation]]:
        try:
            answer = answer_class.model_validate(conversation.request_json(messages, SCHEMAS[answer_class]))
        except UnusableReply as reply_error:
            return {}, [Violation(reply_error.code, reply_error.advice)]
        except ValidationError as validation_error:
            problems = [f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in validation_error.errors()]
            return {}, [Violation("MODEL_ANSWER_MALFORMED", problem) for problem in problems]
        return answer.model_dump(), validator.find_violations(answer)

    answer, violations = request_and_validate([instructions, data])
    if violations and conversation.remaining_attempts:
        problems = [violation.advice for violation in violations[:MAX_REPORTED_VIOLATIONS]]
        repair_request = {
            "request": "Your reply was refused. Send the whole JSON object again, put right.",
            "problems": problems,
        }
        rejected_message = {"role": "assistant", "content": json.dumps(answer, ensure_ascii=False)}
        answer, violations = request_and_validate(
            [
                instructions,
                data,
                rejected_message,
                {"role": "user", "content": json.dumps(repair_request, ensure_ascii=False)},
            ]
        )
    if violations:
        raise ModelFailed(violations[0].code)
    return answer

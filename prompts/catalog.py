"""The built-in prompt codes, and the variables that the application supplies to each prompt."""

from dataclasses import dataclass

ANALYSIS = "underwriting-analysis"
ASSISTANT = "assistant-answer"


@dataclass(frozen=True)
class PromptVariables:
    # Values that the application generates. They are interpolated into the instructions.
    trusted: tuple[str, ...]
    # Values that can contain text from a user or a file. The instructions only refer to their fields in the data
    # message.
    data: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.trusted + self.data


SUPPLIED_VARIABLES = {
    ANALYSIS: PromptVariables(
        trusted=("language", "decision", "riskLevel", "riskScore", "currency"),
        data=("question", "policyNo", "facts", "rules", "checks", "degradations", "evidence"),
    ),
    ASSISTANT: PromptVariables(trusted=("language",), data=("question", "evaluation", "evidence")),
}

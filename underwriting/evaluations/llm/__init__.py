"""Language model calls, and validation of their replies."""

from underwriting.evaluations.llm.client import (
    ModelOutcome,
    build_case_input,
    call_model,
    is_model_enabled,
    request_explanation,
)

__all__ = ["ModelOutcome", "build_case_input", "call_model", "is_model_enabled", "request_explanation"]

"""What evaluations, the assistant and back-tests need from the reviews app, which they cannot import."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from governance.models import User
from underwriting.evaluations.case import Case
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import StoredPrecedent


class ReviewBackend(Protocol):
    def enqueue_case(self, evaluation: Evaluation) -> None:
        """Add the live `evaluation` to the review queue. Call this inside the transaction that stores it."""

    def find_precedents(self, case: Case) -> list[StoredPrecedent]:
        """Return past risks of any team that resemble `case`, and that people decided differently from the rules."""

    def get_human_decisions(self, policy_ids: Sequence[int]) -> dict[int, str]:
        """Return the latest final outcome of each of `policy_ids` that has one."""

    def find_approved(self, policy_ids: Sequence[int]) -> set[int]:
        """Return those of `policy_ids` whose approval a new evaluation would void."""

    def refer_case(self, *, actor: User, evaluation: Evaluation, comment: str) -> None:
        """Escalate `evaluation` to a senior underwriter on behalf of `actor`."""


@cache
def get_review_backend() -> ReviewBackend:
    """Return an instance of the class that `settings.REVIEW_BACKEND` names."""
    backend_class: type[ReviewBackend] = import_string(settings.REVIEW_BACKEND)
    return backend_class()

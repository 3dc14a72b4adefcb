"""The class that `settings.REVIEW_BACKEND` names."""

from collections.abc import Sequence

from governance.models import User
from reviews import precedents, queries
from reviews.actions import decisions, queue
from underwriting.evaluations.case import Case
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import StoredPrecedent
from underwriting.evaluations.review_backend import ReviewBackend


class DatabaseReviewBackend(ReviewBackend):
    def enqueue_case(self, evaluation: Evaluation) -> None:
        queue.enqueue_case(evaluation)

    def find_precedents(self, case: Case) -> list[StoredPrecedent]:
        return precedents.find_precedents(case)

    def get_human_decisions(self, policy_ids: Sequence[int]) -> dict[int, str]:
        return precedents.get_human_decisions(policy_ids)

    def find_approved(self, policy_ids: Sequence[int]) -> set[int]:
        return queries.find_approved(policy_ids)

    def refer_case(self, *, actor: User, evaluation: Evaluation, comment: str) -> None:
        decisions.escalate_case(actor=actor, evaluation=evaluation, comment=comment)

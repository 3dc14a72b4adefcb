from governance import audit
from governance.models import User
from reviews.actions.checks import lock_case, validate_text
from reviews.actions.queue import set_case_state
from reviews.models import Countersignature
from reviews.models.review import MAX_COMMENT_LENGTH
from reviews.preconditions import check_countersign_preconditions, find_approval
from reviews.vocabulary import State
from underwriting.evaluations.models import Evaluation


def countersign_approval(*, actor: User, evaluation: Evaluation, comment: str) -> Countersignature:
    with lock_case(actor, evaluation) as submission:
        review = find_approval(evaluation)
        if failure := check_countersign_preconditions(actor, submission, review):
            raise failure.build_error()
        assert review
        signature = Countersignature.objects.create(
            review=review,
            signer=actor,
            comment=validate_text("comment", comment, MAX_COMMENT_LENGTH),
            authority_limit=actor.authority_limit,
            currency=actor.authority_currency,
        )
        set_case_state(submission.policy, State.APPROVED, assignee=review.reviewer, due_date=review.last_day_to_bind)
        audit.record_event(actor, "review.countersigned", review, evaluation=evaluation.pk)
        return signature

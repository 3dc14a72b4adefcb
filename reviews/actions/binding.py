"""Actions that bind a policy and resend its webhook."""

from datetime import date

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.formatting import join_sentences
from governance import audit
from governance.models import User
from governance.roles import Perm
from reviews import webhook
from reviews.actions.checks import lock_case
from reviews.actions.queue import set_case_state
from reviews.models import Binding, Delivery, Review
from reviews.preconditions import check_binding_preconditions, find_approval
from reviews.records import BindingCheck, BindingDocument, OpenCondition
from reviews.results import get_rule_results
from reviews.submission_state import SubmissionState
from reviews.vocabulary import ConditionKind, DeliveryStatus, State
from underwriting.book.actions import set_status
from underwriting.book.actions.edits import lock_policy
from underwriting.book.vocabulary import Status
from underwriting.evaluations.floors import compute_floors
from underwriting.evaluations.models import Evaluation


def bind_policy(*, actor: User, evaluation: Evaluation) -> Binding:
    """Write the approved terms to the policy, mark it bound and enqueue the webhook, in one transaction."""
    with lock_case(actor, evaluation, zones=True) as submission:
        review = find_approval(evaluation)
        if failures := check_binding_preconditions(actor, submission, review):
            message = join_sentences(failure.message for failure in failures)
            raise Conflict("NOT_BINDABLE", message, reasons=[failure._asdict() for failure in failures])
        assert review
        policy, snapshot = submission.policy, submission.get_snapshot(review.changed_terms)
        binding = Binding(policy=policy, review=review, bound_by=actor)
        binding.record = _build_binding_document(binding, review, submission)
        case = submission.run_decision(review.changed_terms)
        binding.recheck_record = BindingCheck(
            checked_on=submission.today,
            rule_set_sha256=submission.rule_set.sha256 if submission.rule_set else None,
            facts=case.facts,
            schedule_sha256=case.schedule_sha256,
            rates=case.rates,
            results=get_rule_results(case.rules.hits, case.rules.undetermined),
            floors=compute_floors(case),
        )
        binding.save(force_insert=True)
        set_status(actor=actor, policy=policy, status=Status.BOUND, checked_facts=snapshot)
        set_case_state(policy, State.BOUND)
        delivery = Delivery.objects.create(binding=binding, status=DeliveryStatus.NOT_CONFIGURED)
        if settings.BIND_WEBHOOK_URL:
            webhook.enqueue_delivery(actor, delivery)
        audit.record_event(
            actor, "policy.bound", policy, binding=binding.pk, review=review.pk, terms=review.terms_sha256
        )
        return binding


def _build_binding_document(binding: Binding, review: Review, submission: SubmissionState) -> BindingDocument:
    facts = submission.run_decision(review.changed_terms).facts
    signature = getattr(review, "countersignature", None)
    policy_facts = facts["policy"]
    conditions = submission.policy.conditions.open().filter(kind=ConditionKind.CONDITION)
    return BindingDocument(
        id=binding.pk,
        evaluation_id=review.evaluation_id,
        review_id=review.pk,
        policy_no=policy_facts.get("policyNo", submission.policy.policy_no),
        product_code=policy_facts.get("productCode", submission.policy.product_code),
        insured_name=policy_facts.get("insuredName"),
        occupancy=policy_facts.get("occupancy"),
        address=policy_facts.get("address"),
        start_date=date.fromisoformat(policy_facts["startDate"]),
        end_date=date.fromisoformat(policy_facts["endDate"]),
        team=submission.policy.team_id,
        terms=review.approved_terms,
        terms_sha256=review.terms_sha256,
        location_count=facts["locations"]["count"],
        insured_values=facts["locations"].get("totals", {}),
        open_conditions=[OpenCondition(condition.text, condition.due_date) for condition in conditions],
        approved_by=review.reviewer.username,
        countersigned_by=signature.signer.username if signature else None,
        bound_by=binding.bound_by.username,
        bound_at=binding.bound_at,
    )


@transaction.atomic
def resend_binding(*, actor: User, binding: Binding) -> Delivery:
    """Enqueue the webhook of `binding` again, with the same body and id and a new retry schedule."""
    lock_policy(actor, binding.policy, Perm.DECIDE)
    if not settings.BIND_WEBHOOK_URL:
        raise Conflict("WEBHOOK_NOT_CONFIGURED", _("The webhook cannot be sent: BIND_WEBHOOK_URL is not set."))
    binding.delivery = delivery = Delivery.objects.select_for_update().get(binding=binding)
    webhook.enqueue_delivery(actor, delivery)
    audit.record_event(actor, "binding.resent", binding)
    return delivery

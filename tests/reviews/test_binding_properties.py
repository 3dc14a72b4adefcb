from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from common.errors import DeskError
from reviews import actions
from reviews.models import Binding
from tests.reviews.helpers import create_case, edit_policy, record_decision
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book.models import Policy

OPERATIONS = {
    "evaluate": lambda user, evaluation: evaluate_policy(evaluation.policy, user),
    "enlarge": lambda user, evaluation: edit_policy(evaluation.policy, user, quotation={"sumInsured": 8_000_000}),
    "spoil": lambda user, evaluation: edit_policy(evaluation.policy, user, survey={"fireProtectionStatus": "MISSING"}),
    "mend": lambda user, evaluation: edit_policy(evaluation.policy, user, survey={"fireProtectionStatus": "GOOD"}),
    "approve": record_decision,
    "raise": lambda user, evaluation: record_decision(
        user, evaluation, "APPROVED_WITH_CHANGES", terms={"sumInsured": 2 * 10**6}
    ),
    "reject": lambda user, evaluation: record_decision(user, evaluation, "REJECTED"),
    "reconfirm": lambda user, evaluation: actions.reconfirm_decision(actor=user, evaluation=evaluation),
    "countersign": lambda user, evaluation: actions.countersign_approval(
        actor=user, evaluation=evaluation, comment="Agreed."
    ),
}


@pytest.mark.fuzz
def test_any_sequence_of_operations_binds_only_a_properly_signed_approval(junior, senior, chief):
    users = [junior, senior, chief]

    @settings(max_examples=30)
    @given(st.lists(st.tuples(st.sampled_from(list(OPERATIONS)), st.integers(0, 2)), max_size=7), st.integers(0, 2))
    @example([("spoil", 0), ("evaluate", 0), ("mend", 1), ("evaluate", 0)], 0)
    @example([("reject", 0), ("evaluate", 0), ("approve", 1), ("countersign", 1)], 1)
    @example([("reject", 0), ("evaluate", 0), ("approve", 1), ("countersign", 2)], 1)
    @example([("approve", 0), ("enlarge", 0), ("reconfirm", 0)], 0)
    def check_sequence(steps, binder_index):
        evaluations = create_case(quotation__sumInsured=900_000, disaster__fire="EXTREME").policy.evaluations
        for operation, user_index in [*steps, ("approve", binder_index)]:
            with suppress(DeskError):
                OPERATIONS[operation](users[user_index], evaluations.first())
        for evaluation in evaluations.reverse():
            with suppress(DeskError):
                actions.bind_policy(actor=users[binder_index], evaluation=evaluation)

        policy = Policy.objects.get(pk=evaluations.first().policy_id)
        assert (policy.status == "BOUND") == hasattr(policy, "binding")
        if policy.status == "BOUND":
            approval = policy.binding.review
            assert approval.is_approval and approval.evaluation == evaluations.first()
            assert policy.quotation.sum_insured == approval.terms["sumInsured"] <= approval.reviewer.authority_limit
            if evaluations.filter(decision="REJECT") or policy.reviews.filter(outcome="REJECTED"):
                assert approval.countersignature.signer in {senior, chief} - {approval.reviewer}

    check_sequence()
    assert Binding.objects.filter(review__countersignature__isnull=False).exists()

"""Concurrent actions, each with its own thread and database connection."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from common.errors import DeskError
from reviews import actions
from reviews.models import Binding, Countersignature, Delivery, Review
from tests.reviews.helpers import CRITICAL_FIRE_RISK, add_rule, create_case, edit_policy, record_decision
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

pytestmark = pytest.mark.django_db(transaction=True)


def run_concurrently(*calls):
    """Run `calls` concurrently, and return the error code of each, or "OK".

    Each call is a function and an evaluation, which is reloaded in the call's thread and passed to the function.
    """
    barrier = Barrier(len(calls))

    def run_call(call):
        action, evaluation = call
        try:
            reloaded = Evaluation.objects.select_related("policy").get(pk=evaluation.pk)
            barrier.wait(30)
            action(reloaded)
            return "OK"
        except DeskError as error:
            return error.code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run_call, calls))


def test_concurrent_decisions_record_one_final_decision(underwriter, senior):
    evaluation = create_case()
    approve, reject = (
        (lambda reloaded: record_decision(underwriter, reloaded)),
        (lambda reloaded: record_decision(senior, reloaded, "REJECTED")),
    )
    results = run_concurrently(*[(approve, evaluation), (reject, evaluation)] * 2)
    assert sorted(results) == ["HUMAN_REVIEW_ALREADY_EXISTS"] * 3 + ["OK"]
    assert Policy.objects.get().status == {"APPROVED": "OPEN", "REJECTED": "DECLINED"}[Review.objects.get().outcome]


def test_claiming_countersigning_and_binding_each_happen_once(underwriter, senior, chief):
    evaluation = create_case(**CRITICAL_FIRE_RISK)

    def run_as_both_seniors(action):
        return sorted(
            run_concurrently(
                *((lambda reloaded, user=user: action(user, reloaded), evaluation) for user in (senior, chief))
            )
        )

    assert run_as_both_seniors(lambda user, reloaded: actions.claim_case(actor=user, policy=reloaded.policy)) == [
        "CASE_ALREADY_ASSIGNED",
        "OK",
    ]
    record_decision(underwriter, evaluation)
    results = run_as_both_seniors(
        lambda user, reloaded: actions.countersign_approval(actor=user, evaluation=reloaded, comment="Agreed.")
    )
    assert results == ["ALREADY_COUNTERSIGNED", "OK"]
    assert run_as_both_seniors(lambda user, reloaded: actions.bind_policy(actor=user, evaluation=reloaded)) == [
        "NOT_BINDABLE",
        "OK",
    ]
    assert Countersignature.objects.count() == Binding.objects.count() == Delivery.objects.count() == 1


def test_concurrent_binds_cannot_together_exceed_an_accumulation_limit(underwriter):
    add_rule("ZONE_FULL", "accumulation.total > 12000000")
    evaluations = [create_case() for _ in range(5)]
    for evaluation in evaluations:
        record_decision(underwriter, evaluation)
    results = run_concurrently(
        *(
            (lambda reloaded: actions.bind_policy(actor=underwriter, evaluation=reloaded), evaluation)
            for evaluation in evaluations
        )
    )
    assert sorted(results) == ["NOT_BINDABLE"] * 3 + ["OK"] * 2


def test_a_concurrent_edit_and_bind_never_bind_unapproved_facts(underwriter):
    for _ in range(5):
        evaluation = create_case()
        record_decision(underwriter, evaluation)
        results = run_concurrently(
            (lambda reloaded: actions.bind_policy(actor=underwriter, evaluation=reloaded), evaluation),
            (lambda reloaded: edit_policy(reloaded.policy, quotation={"sumInsured": 900_000_000}), evaluation),
        )
        policy = Policy.objects.get(pk=evaluation.policy_id)
        assert (results, policy.status, policy.quotation.sum_insured) in (
            (["OK", "POLICY_BOUND"], "BOUND", 5_000_000),
            (["NOT_BINDABLE", "OK"], "OPEN", 900_000_000),
        )

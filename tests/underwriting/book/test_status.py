import threading

import pytest
from django.db import DatabaseError, connection, transaction

from common.errors import Conflict, Forbidden
from tests.underwriting.book.factories import PolicyDocumentFactory, PolicyFactory, gather_facts
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book import actions
from underwriting.book.models import Location, Policy, Quotation


def save_test_policy(actor, **changes):
    identity_fields = {"policy__policyNo": "P-1", "policy__insuredName": "Mill", "policy__address": "1 Mill Lane"}
    return actions.save_policy(actor=actor, document=PolicyDocumentFactory(**identity_fields, **changes))


@pytest.mark.parametrize("role", ["senior", "integration"])
def test_business_bound_elsewhere_can_be_imported(make_user, role):
    assert save_test_policy(make_user(role), status="bound").status == "BOUND"


def test_an_underwriter_cannot_bind_by_sending_a_status(underwriter):
    with pytest.raises(Forbidden):
        save_test_policy(underwriter, status="BOUND")
    assert not Policy.objects.exists()


def test_not_even_the_operator_binds_an_evaluated_policy_by_document(operator):
    evaluate_policy(save_test_policy(operator))
    with pytest.raises(Conflict, match="only be bound by approving"):
        save_test_policy(operator, status="BOUND")


@pytest.mark.parametrize(
    "change",
    [
        {"quotation__premium": 1},
        {"survey": None},
        {"locations": [{"totalValue": 1}]},
        {"history__claimCountThreeYears": 1, "losses": []},
        {"status": "OPEN"},
    ],
)
def test_a_bound_policy_refuses_changes(operator, change):
    save_test_policy(operator, status="BOUND")
    with pytest.raises(Conflict) as exc_info:
        save_test_policy(operator, **change)
    assert exc_info.value.code == "POLICY_BOUND"


def test_a_cancelled_policy_stays_cancelled(operator):
    save_test_policy(operator, status="BOUND")
    assert save_test_policy(operator, status="CANCELLED").status == "CANCELLED"
    with pytest.raises(Conflict):
        save_test_policy(operator, status="OPEN")


@pytest.mark.parametrize(
    "modify_policy",
    [
        lambda policy: Policy.objects.update(end_date="2040-01-01"),
        lambda policy: Policy.objects.update(status="OPEN"),
        lambda policy: Quotation.objects.update(premium=1),
        lambda policy: Quotation.objects.all().delete(),
        lambda policy: Location.objects.update(total_value=1),
        lambda policy: Location.objects.create(policy=policy),
    ],
)
def test_the_database_freezes_bound_terms(operator, modify_policy):
    policy = save_test_policy(operator, status="BOUND", locations=[{"totalValue": 5}])
    with pytest.raises(DatabaseError, match="bound policy"), transaction.atomic():
        modify_policy(policy)


def test_binding_writes_the_approved_terms(underwriter):
    policy = PolicyFactory()
    approved_snapshot = gather_facts(policy, terms={"premium": 10_000})
    assert approved_snapshot.submission_sha256 == gather_facts(policy).submission_sha256
    actions.set_status(actor=underwriter, policy=policy, status="BOUND", checked_facts=approved_snapshot)
    assert (policy.status, policy.quotation.premium, str(policy.quotation.rate)) == ("BOUND", 10_000, "0.002")


@pytest.mark.django_db(transaction=True)
def test_concurrent_binds_in_one_zone_are_serialized(operator):
    policies, observed_totals = PolicyFactory.create_batch(2), []
    barrier = threading.Barrier(2)

    def bind_policy(policy):
        with transaction.atomic():
            barrier.wait()
            actions.lock_zones(policy)
            observed_totals.append(gather_facts(policy).facts["accumulation"]["total"])
            actions.set_status(actor=operator, policy=policy, status="BOUND")
        connection.close()

    threads = [threading.Thread(target=bind_policy, args=[policy]) for policy in policies]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(observed_totals) == [5_000_000, 10_000_000]

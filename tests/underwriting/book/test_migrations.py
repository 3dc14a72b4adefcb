"""Migration of data that the first release accepted and the current release rejects."""

import pytest
from django.core.management import call_command
from django.db import connection

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date, rate_zones
from underwriting.book.models import BoundValue, HazardRating, Loss, Policy


def run_sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.django_db
def test_derived_data_is_rebuilt_and_case_duplicates_stay_editable(operator):
    rate_zones(HARBOUR="EXTREME")
    PolicyFactory(policy__policyNo="P-1", status="BOUND", disaster=None)
    policy = PolicyFactory(
        policy__policyNo="P-2", losses=[{"lossDate": get_relative_date(-9), "paid": 0, "incurred": 0}]
    )
    fingerprint = gather_facts(policy).submission_sha256
    BoundValue.objects.all().delete()
    HazardRating.objects.update(name_key="")
    Loss.objects.update(paid=70)

    run_sql("SET CONSTRAINTS ALL IMMEDIATE")
    call_command("migrate", "book", "0001", verbosity=0)
    run_sql(
        "INSERT INTO book_policy (policy_no, product_code, insured_name, occupancy, address, status, insured_key,"
        f" address_key, created_by_id) VALUES ('p-1', 'PROPERTY', '', '', '', 'OPEN', '', '', {operator.pk})"
    )
    call_command("migrate", verbosity=0)

    snapshot = gather_facts(policy)
    assert snapshot.submission_sha256 == fingerprint
    assert snapshot.facts["accumulation"]["bound"] == 5_000_000
    assert snapshot.facts["disaster"]["flood"] == "EXTREME"
    assert snapshot.facts["history"]["largestLoss"] == 70
    assert PolicyFactory(policy__policyNo="p-1").revision == 2
    assert Policy.objects.count() == 3

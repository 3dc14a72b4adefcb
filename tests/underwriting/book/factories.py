from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal

import factory
from django.db import connection
from django.utils import timezone

from governance import desk
from underwriting import facts
from underwriting.book import actions
from underwriting.book.models import Policy


def get_relative_date(day_offset):
    """Return the date `day_offset` days from today in ISO format."""
    return (timezone.localdate() + timedelta(days=day_offset)).isoformat()


class PolicyDocumentFactory(factory.DictFactory):
    """A policy document for an office that the starter rules approve.

    Override a field with `disaster__flood="RED"`; omit a section with `survey=None`.
    """

    policy = factory.Dict(
        {
            "policyNo": factory.Sequence("T-{:04}".format),
            "productCode": "PROPERTY",
            "insuredName": factory.Sequence("Harbour Offices {}".format),
            "occupancy": "OFFICE",
            "address": factory.Sequence("{} Quay Street".format),
            "startDate": factory.LazyFunction(lambda: get_relative_date(14)),
            "endDate": factory.LazyFunction(lambda: get_relative_date(378)),
        }
    )
    quotation = factory.Dict(
        {"sumInsured": 5_000_000, "currency": "USD", "rate": Decimal("0.0012"), "premium": 6000, "deductible": 50_000}
    )
    history = factory.Dict({"claimCountThreeYears": 0, "paidLossThreeYears": 0, "priorDecisions": []})
    survey = factory.Dict(
        {
            "fireProtectionStatus": "GOOD",
            "drainageRemediationCompleted": True,
            "openIssues": [],
            "conclusion": "Well kept, with nothing to put right.",
        }
    )
    disaster = factory.Dict(
        {
            "riskZone": "HARBOUR",
            "dataDate": factory.LazyFunction(lambda: get_relative_date(-30)),
            "rainstorm": "LOW",
            "flood": "LOW",
            "fire": "LOW",
        }
    )


class PolicyFactory(PolicyDocumentFactory):
    """A `PolicyDocumentFactory` document saved as a `Policy`.

    Example: `PolicyFactory(policy__policyNo="P-1", team="north", locations=[...], actor=user)`.
    """

    class Meta:
        model = Policy

    @classmethod
    def _create(cls, model_class, actor=None, **document):
        return actions.save_policy(actor=actor or desk.get_system_user(), document=document)


def gather_facts(policy, currency="USD", **options):
    return facts.gather_facts(policy, currency=currency, today=timezone.localdate(), **options)


def set_rate(pair, rate, days_ago=0, actor=None):
    row = {"from_currency": pair[:3], "to_currency": pair[4:], "rate": rate, "rate_date": get_relative_date(-days_ago)}
    actions.save_rates(actor=actor or desk.get_system_user(), rows=[row])


def rate_zones(peril="flood", days_ago=0, **ratings):
    rows = [
        {"kind": "ZONE", "code": zone, "peril": peril, "rating": rating, "data_date": get_relative_date(-days_ago)}
        for zone, rating in ratings.items()
    ]
    actions.save_hazards(actor=desk.get_system_user(), rows=rows)


@contextmanager
def capture_sql():
    statements = []

    def record_statement(execute, sql, *arguments):
        statements.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(record_statement):
        yield statements

"""Fixtures for tests that span several apps."""

import pytest
from django.db import connection

from tests.config.team_records import TeamRecords
from tests.underwriting.book.factories import PolicyFactory
from tests.underwriting.evaluations.helpers import publish_guideline


@pytest.fixture
def policy(operator):
    publish_guideline()
    return PolicyFactory(policy__policyNo="P-1", team="north")


@pytest.fixture
def team_records(operator, api, make_user, policy):
    return TeamRecords(api, make_user)


@pytest.fixture(scope="session")
def database_environment(django_db_setup):
    """Return the environment variables that connect another process to the test database."""
    database = connection.settings_dict
    return {"DATABASE_URL": f"postgresql://desk@/{database['NAME']}?host={database['HOST']}"}

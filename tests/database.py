"""Fixtures that set the test database up once, and restore it after each test that commits."""

from contextlib import contextmanager

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.test import TransactionTestCase

from config.embedded.cluster import Cluster
from config.initial_data import load_initial_data
from governance import desk

# Disables the append-only triggers and the foreign key checks until the setting is reset or the transaction ends.
DISABLE_TRIGGERS = "SET LOCAL session_replication_role = replica"


def execute_for_each_table(statement):
    """Run `statement`, with `{table}` replaced by each model table's name, in one round trip and without triggers."""
    tables = connection.introspection.django_table_names(only_existing=True, include_views=False)
    statements = [statement.format(table=connection.ops.quote_name(table)) for table in tables]
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("; ".join([DISABLE_TRIGGERS, *statements, "SET LOCAL session_replication_role = origin"]))


def restore_seed(test_case):
    """Replace Django's flush, which the append-only triggers refuse and which would remove the seed."""
    execute_for_each_table("DELETE FROM {table}; INSERT INTO {table} SELECT * FROM seed.{table}")
    desk.get_currency.cache_clear()


@contextmanager
def use_new_database(name):
    """Point Django at a new, empty database `name` until the block ends."""
    test_database_name = connection.settings_dict["NAME"]

    def switch_database(database_name):
        connection.close()
        connection.settings_dict["NAME"] = database_name
        desk.get_currency.cache_clear()

    connection.cursor().execute(f"CREATE DATABASE {name}")
    switch_database(name)
    try:
        yield
    finally:
        switch_database(test_database_name)
        connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Start this worker's own Postgres. Each worker has its own DESK_HOME, so database names need no suffix."""
    Cluster(settings.DESK_HOME, settings.DESK_CACHE).attach()


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Run first set-up once, and copy its rows to the schema `seed`."""
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        desk.initialize_desk(load_initial_data)
        cursor.execute("CREATE SCHEMA seed")
        execute_for_each_table("CREATE TABLE seed.{table} AS TABLE {table}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", restore_seed)
        yield

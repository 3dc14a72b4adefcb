import psycopg
import pytest
from django.db import connection

from governance import health

DISK_FULL_ON_CREATE = """
    CREATE FUNCTION raise_disk_full() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE EVENT TRIGGER disk_full ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
        EXECUTE FUNCTION raise_disk_full()
"""


@pytest.fixture
def get_health(db, client, monkeypatch):
    def request_health():
        monkeypatch.setattr(health, "_cached_result", None)
        response = client.get("/health")
        return response.status_code, response.json()["status"], response.json()["database"].get("reason")

    return request_health


@pytest.fixture
def other_connection(db):
    with psycopg.connect(connection.connection.info.dsn, autocommit=True) as other_connection:
        yield other_connection


@pytest.mark.parametrize(
    ("cause", "remedy", "reason"),
    [
        (DISK_FULL_ON_CREATE, "DROP FUNCTION raise_disk_full CASCADE", "DISK_FULL"),
        ("ALTER ROLE desk SET default_transaction_read_only = on", "ALTER ROLE desk RESET ALL", "READ_ONLY"),
    ],
    ids=["disk-full", "read-only"],
)
def test_health_is_down_while_the_database_refuses_writes(get_health, other_connection, cause, remedy, reason):
    other_connection.execute(cause)
    try:
        assert get_health() == (503, "DOWN", reason)
    finally:
        other_connection.execute(remedy)
    assert get_health() == (200, "UP", None)
    assert not [table for table in connection.introspection.table_names() if table.startswith("health")]


def test_health_is_down_when_the_database_does_not_answer(get_health, other_connection, monkeypatch):
    monkeypatch.setattr(health, "PROBE_TIMEOUT_SECONDS", 0.1)
    with other_connection.transaction():
        other_connection.execute("LOCK governance_heartbeat")
        assert get_health() == (503, "DOWN", "ERROR")

"""The operator's commands, run as subprocesses with a separate DESK_HOME."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import httpx2
import psycopg
import pytest
from django.core.management import CommandError

from benchmarks.harness import MANAGE, find_free_port, run_http_server
from common.jsonio import dumps
from config.embedded.cluster import get_socket_directory
from config.server import supervisor
from tests.loopback import LoopbackServer
from tests.underwriting.book.factories import PolicyDocumentFactory


def run_manage(home, *arguments, expect_failure=False):
    result = subprocess.run(
        [*MANAGE, *arguments], env=os.environ | {"DESK_HOME": str(home)}, capture_output=True, text=True
    )
    assert bool(result.returncode) == expect_failure, result.stderr
    return result.stderr if expect_failure else result.stdout


def wait_until(predicate):
    for _ in range(1200):
        with suppress(httpx2.HTTPError, psycopg.OperationalError):
            if result := predicate():
                return result
        time.sleep(0.1)
    raise AssertionError("`predicate` did not return a true value in 1200 attempts.")


def execute_sql(home, statement, *parameters):
    with psycopg.connect(host=str(get_socket_directory(home)), user="desk", dbname="postgres") as database:
        return database.execute(statement, parameters).fetchall()


def kill_own_worker(job):
    os.kill(os.getpid(), signal.SIGKILL)


def sleep_for_an_hour(job):
    time.sleep(3600)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("desk")
    (home / "book.json").write_bytes(dumps(PolicyDocumentFactory(policy__policyNo="P-1")))
    run_manage(home, "import_book", home / "book.json")
    run_manage(home, "adduser", "ann", "--role=underwriter", "--all-teams", "--no-password")
    return home


class SpanCollector(LoopbackServer):
    received = b""

    def respond(self, handler):
        self.received += handler.body
        handler.send(200)


@pytest.mark.subprocess
def test_serve_survives_killed_workers_and_database_and_stops_cleanly(home):
    port, token = find_free_port(), run_manage(home, "token", "ann").strip()
    client = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {token}"}, timeout=60
    )

    def enqueue_job(handler_name):
        columns = "id, actor_id, title, link, handler, payload, lane, language, trace_id, status, runner, pid,"
        columns += " attempts, interruptions, done, error_code, error_message"
        values = "gen_random_uuid(), 1, '', '', %s, '{}', 'long', 'en', '', 'PENDING', '', 0, 0, 0, 0, '', ''"
        return execute_sql(
            home, f"INSERT INTO governance_job ({columns}) VALUES ({values}) RETURNING id", f"{__name__}.{handler_name}"
        )[0][0]

    def run_task_to_success():
        task_url = wait_until(
            lambda: client.post("/api/v1/underwriting/tasks", json={"policyNo": "P-1"}).headers.get("Location")
        )
        return wait_until(lambda: client.get(task_url).json().get("status") == "SUCCEEDED")

    command = [*MANAGE, "serve", f"--bind=127.0.0.1:{port}", "--workers=1"]
    with client, run_http_server(command, port, DESK_HOME=str(home), DESK_QUEUE_WORKERS="2") as server:
        wait_until(lambda: client.get("/health").json()["queue"]["status"] == "UP")
        run_manage(home, "qcluster", "--check")

        poison_job_id = enqueue_job("kill_own_worker")
        failure = wait_until(
            lambda: execute_sql(
                home, "SELECT error_code FROM governance_job WHERE id = %s AND status = 'FAILED'", poison_job_id
            )
        )
        assert failure == [("TASK_ATTEMPTS_EXHAUSTED",)]

        os.kill(int((home / "postgres/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        assert run_task_to_success()
        wait_until(lambda: not execute_sql(home, "SELECT FROM governance_unsealed"))

        enqueue_job("sleep_for_an_hour"), enqueue_job("sleep_for_an_hour")
        wait_until(lambda: execute_sql(home, "SELECT FROM governance_job WHERE lane = 'long' AND status = 'RUNNING'"))
        assert run_task_to_success()  # Long jobs leave a worker free.
        [(worker_pid,)] = execute_sql(
            home, "DELETE FROM governance_job WHERE lane = 'long' AND status = 'RUNNING' RETURNING pid"
        )
        execute_sql(home, "DELETE FROM governance_job WHERE lane = 'long' RETURNING 1")
        os.kill(worker_pid, signal.SIGKILL)
        assert "in use" in run_manage(home, "restore", "any.dump", "--replace", expect_failure=True)
    assert server.returncode == 0
    assert "No queue" in run_manage(home, "qcluster", "--check", expect_failure=True)


@pytest.mark.subprocess
def test_a_backup_restores_on_another_host_with_its_history_intact(home, tmp_path):
    evaluation = json.loads(run_manage(home, "evaluate", "P-1", "--json"))
    backup = json.loads(run_manage(home, "backup", tmp_path, "--json"))
    archive, other_home = tmp_path / backup["file"], tmp_path / "other"
    assert archive.stat().st_mode & 0o077 == 0
    assert "--replace" in run_manage(home, "restore", archive, expect_failure=True)

    run_manage(other_home, "restore", archive)
    damaged = tmp_path / "damaged.dump"
    damaged.write_bytes(archive.read_bytes()[:-2000])
    assert "nothing was changed" in run_manage(other_home, "restore", damaged, "--replace", expect_failure=True)
    run_manage(other_home, "restore", archive, "--replace")
    run_manage(other_home, "replay", evaluation["id"], "--frozen")
    run_manage(other_home, "evaluate", "P-1")
    assert "intact" in run_manage(other_home, "verify_audit", "--head", backup["head"])


@pytest.mark.subprocess
def test_a_backup_skips_a_pg_dump_that_is_older_than_the_server(command, tmp_path, monkeypatch):
    old_pg_dump = tmp_path / "pg_dump"
    old_pg_dump.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "pg_dump (PostgreSQL) 12.3"\n')
    old_pg_dump.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    command("backup", tmp_path / "desk.dump")
    assert (tmp_path / "desk.dump").read_bytes().startswith(b"PGDMP")


@pytest.mark.subprocess
def test_an_edit_in_the_first_dbshell_of_a_desk_is_detected(tmp_path):
    update_sql = "SET session_replication_role = replica; UPDATE governance_auditevent SET action = 'x' WHERE id = 2"
    run_manage(tmp_path, "dbshell", "--", "-c", update_sql)
    assert "AuditEvent 2" in run_manage(tmp_path, "verify_audit", expect_failure=True)


@pytest.mark.subprocess
def test_spans_are_exported_without_the_question(home):
    pytest.importorskip("opentelemetry.sdk")
    port, token = find_free_port(), run_manage(home, "token", "ann").strip()
    with SpanCollector() as collector:
        export_environment = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }
        with run_http_server(
            [*MANAGE, "serve", f"--bind=:{port}", "--workers=1", "--no-queue"],
            port,
            DESK_HOME=str(home),
            **export_environment,
        ):
            httpx2.post(
                f"http://127.0.0.1:{port}/api/v1/underwriting/evaluations",
                json={"policyNo": "P-1", "question": "Is Mrs Wu's mill sound?"},
                headers={"Authorization": f"Bearer {token}", "traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"},
                timeout=60,
            ).raise_for_status()
            wait_until(lambda: b"POST /api/v1/underwriting/evaluations" in collector.received)
    assert b"KNOWLEDGE_RETRIEVAL" in collector.received
    assert b"\xab" * 16 in collector.received
    assert b"Mrs Wu" not in collector.received
    assert b"Harbour" not in collector.received


def test_serve_names_the_cause_when_it_cannot_listen():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(CommandError, match=r"already in use.*--bind"),
    ):
        supervisor.open_listener(f"127.0.0.1:{listener.getsockname()[1]}")
    with pytest.raises(CommandError, match="HOST:PORT"):
        supervisor.open_listener("localhost")


def test_serve_lists_the_missing_setup_of_a_new_desk_on_a_network(operator):
    banner = "\n".join(supervisor.build_startup_messages("0.0.0.0", 8000, queue=True))
    assert "ALLOWED_HOSTS=" in banner
    assert "adduser" in banner

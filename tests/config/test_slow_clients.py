"""Stalled, oversized and unauthenticated requests, and exhausted pools, on a real server with two connections."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse

import httpx2
import psycopg
import pytest
from django.db import connection

from benchmarks.harness import run_desk_server
from governance import actions
from tests.config.test_operator_commands import wait_until
from tests.reviews.helpers import add_rule, create_case

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.subprocess]

IMPORT_PATH = "/api/v1/imports/book"
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture(scope="module")
def url(database_environment):
    pools = {"DESK_WEB_CONNECTIONS": "2", "DESK_WEB_THREADS": "4"}
    timeouts = {"DESK_CLIENT_TIMEOUT": "3", "DESK_WEB_POOL_TIMEOUT": "2"}
    with run_desk_server("--workers=1", "--no-queue", **database_environment, **pools, **timeouts) as url:
        yield url


@pytest.fixture
def authorization(operator, underwriter):
    return {"Authorization": f"Bearer {actions.issue_token(actor=operator, user=underwriter)}"}


@pytest.fixture
def open_socket(url):
    with ExitStack() as sockets:
        yield lambda: sockets.enter_context(socket.create_connection(("127.0.0.1", httpx2.URL(url).port), timeout=60))


@pytest.fixture
def start_post(open_socket):
    """Return a function: `start_post(path, headers, body)` sends the start of a request and returns its socket."""

    def send_partial_request(path, headers, body=b""):
        lines = [f"POST {path} HTTP/1.1", "Host: localhost", *(f"{name}: {value}" for name, value in headers.items())]
        client = open_socket()
        client.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return client

    return send_partial_request


def read_response(client):
    response = HTTPResponse(client)
    response.begin()
    return response


def read_error(client):
    response = read_response(client)
    return response.status, json.load(response)["errorCode"]


def test_stalled_requests_hold_no_thread_or_connection_and_time_out(url, start_post, open_socket, authorization):
    uploads = [
        start_post(IMPORT_PATH, authorization | MULTIPART | {"Content-Length": 10**6}, b"--b\r\n") for _ in range(12)
    ]
    uploads.append(start_post("/mcp", authorization | {"Transfer-Encoding": "chunked"}, b"1\r\n{\r\n"))
    uploads.append(start_post("/admin/login/", {"Content-Length": 100}))
    stalled_in_headers = open_socket()
    stalled_in_headers.sendall(b"POST /mcp HTTP/1.1\r\nHo")

    assert httpx2.get(f"{url}/api/v1/policies", headers=authorization, timeout=60).status_code == 200
    assert {read_error(upload) for upload in uploads} == {(408, "REQUEST_TIMEOUT")}
    assert {client.recv(1) for client in [*uploads, stalled_in_headers]} == {b""}


def test_an_unauthenticated_or_oversized_body_is_refused_before_it_is_sent(start_post, authorization):
    large, too_large = MULTIPART | {"Content-Length": 10**8}, MULTIPART | {"Content-Length": 10**9}
    assert read_error(start_post(IMPORT_PATH, large)) == (401, "AUTHENTICATION_REQUIRED")
    assert read_error(start_post(IMPORT_PATH, large | {"Authorization": "Bearer x"})) == (
        401,
        "AUTHENTICATION_REQUIRED",
    )
    assert read_error(start_post(IMPORT_PATH, too_large | authorization)) == (413, "IMPORT_TOO_LARGE")
    redirect = read_response(start_post("/admin/book/importbatch/add/", large | {"Cookie": "sessionid=unknown1234"}))
    assert redirect.headers["Location"].startswith("/admin/login/")


def test_a_chunked_body_is_refused_once_it_passes_a_limit(start_post, authorization):
    chunked, first_chunk = {"Transfer-Encoding": "chunked"}, b"%x\r\n%s\r\n" % (300_000, b" " * 300_000)
    assert read_error(start_post(IMPORT_PATH, chunked | MULTIPART, first_chunk)) == (401, "AUTHENTICATION_REQUIRED")
    assert read_error(start_post("/mcp", chunked | authorization, first_chunk)) == (413, "PAYLOAD_TOO_LARGE")


def test_a_large_upload_is_accepted_with_a_token_or_a_login(url, authorization, web, underwriter, policy):
    content, csrf_token = bytes(range(256)) * 8000, "c" * 32
    session_id = web(underwriter).cookies["sessionid"].value
    login = {"Cookie": f"sessionid={session_id}; csrftoken={csrf_token}", "X-CSRFToken": csrf_token}
    for headers in (authorization, login):
        with httpx2.Client(base_url=f"{url}/api/v1/policies/P-1", headers=headers, timeout=60) as client:
            attachment = client.post("/attachments", files={"file": ("survey.bin", content)}).raise_for_status()
            assert client.get(f"/attachments/{attachment.json()['id']}").content == content


def test_an_auditors_mcp_result_is_masked(url, operator, auditor, guideline):
    add_rule("SITE_VISIT", "quotation.sumInsured > 0", reason="Visit 12 Secret Lane")
    evaluation = create_case()
    arguments = {"name": "get_evaluation", "arguments": {"evaluationId": str(evaluation.pk)}}
    # The JSON value counter reads the padded body first, and the body must still reach the MCP server.
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": arguments, "padding": " " * 100_000}
    headers = {"Authorization": f"Bearer {actions.issue_token(actor=operator, user=auditor)}"}
    response = httpx2.post(f"{url}/mcp", json=request, headers=headers, timeout=60)
    assert response.json()["result"]["structuredContent"]["ruleHits"][0]["reason"] == "Visit [address]"
    assert "Secret Lane" not in response.text


def test_health_is_down_while_no_request_can_be_served(url, authorization):
    def get_health():
        return httpx2.get(f"{url}/health", timeout=60)

    with ThreadPoolExecutor(2) as executor, psycopg.connect(connection.connection.info.dsn) as blocker:
        blocker.execute("LOCK book_policy")
        responses = [
            executor.submit(httpx2.get, f"{url}/api/v1/policies", headers=authorization, timeout=60) for _ in range(2)
        ]
        wait_until(lambda: get_health().status_code == 503)
        health = get_health().json()
    assert (health["web"], health["database"]) == ({"status": "DOWN", "exhausted": ["connections"]}, {"status": "UP"})
    assert [response.result().status_code for response in responses] == [200, 200]
    wait_until(lambda: get_health().status_code == 200)

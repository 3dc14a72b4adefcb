"""Behaviour that needs the real web server: MCP, live event streams and slow model calls."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from benchmarks.harness import run_desk_server
from governance import actions, jobs
from governance.models import AuditEvent
from tests.prompts.server import API_KEY, ModelServer, build_answer_step, make_valid_answer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.subprocess]


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def url(database_environment, model):
    settings = {
        "LLM_PROVIDER": "openai-compatible",
        "LLM_BASE_URL": model.url,
        "LLM_API_KEY": API_KEY,
        "LLM_MODEL": "m",
    }
    with run_desk_server("--workers=1", "--no-queue", **database_environment, **settings) as url:
        yield url


@pytest.fixture
def bearer(operator):
    return lambda user: {"Authorization": f"Bearer {actions.issue_token(actor=operator, user=user)}"}


@pytest.fixture
def http(url, bearer, underwriter):
    with httpx2.Client(base_url=url, headers=bearer(underwriter), timeout=120) as client:
        yield client


@pytest.fixture
def mcp(url, bearer):
    """Return a function that calls the MCP SDK's client: `mcp(user, "call_tool", name, arguments)`."""

    async def call_client(headers, method, arguments):
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return await getattr(client, method)(*arguments)

    return lambda user, method, *arguments: asyncio.run(call_client(bearer(user), method, arguments))


def test_mcp_lists_the_tools_and_returns_the_same_results_as_rest(mcp, http, underwriter, policy):
    assert {tool.name for tool in mcp(underwriter, "list_tools").tools} == {
        *(tool["name"].lower() for tool in http.get("/api/v1/tools").json()),
        *("search_knowledge", "evaluate", "get_evaluation"),
    }

    def call_tool(name, **arguments):
        result = mcp(underwriter, "call_tool", name, arguments)
        assert not result.is_error
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    assert call_tool("get_quotation", policyNo="P-1")["result"]["sumInsured"] == 5_000_000
    assert call_tool("validate_rules", policyNo="P-1")["result"]["decision"] == "APPROVE"
    assert call_tool("search_knowledge", query="rainstorm", topK=1)["hits"][0]["chunk"]["documentId"] == "GUIDE-1"
    evaluation = call_tool("evaluate", policyNo="P-1", question="Can we write this?", sessionId=None)
    assert call_tool("search_knowledge", query="rainstorm", topK=None, documentType=None)["hits"]
    assert call_tool("get_evaluation", evaluationId=evaluation["id"]) == evaluation
    assert http.get(f"/api/v1/underwriting/evaluations/{evaluation['id']}").json() == evaluation
    audited_actions = (
        AuditEvent.objects.filter(actor="underwriter").exclude(trace_id="").values_list("action", flat=True)
    )
    assert sorted(audited_actions) == ["evaluation.recorded", "tool.invoked", "tool.invoked"]


def test_mcp_enforces_the_callers_roles_and_teams(mcp, url, http, make_user, auditor, policy):
    def get_error_code(user, name, **arguments):
        result = mcp(user, "call_tool", name, arguments)
        assert result.is_error
        return result.structured_content["errorCode"]

    assert get_error_code(make_user(teams=["south"]), "get_policy", policyNo="P-1") == "POLICY_NOT_FOUND"
    assert get_error_code(auditor, "search_knowledge", query="a\0b") == "VALIDATION_FAILED"
    assert get_error_code(auditor, "search_knowledge", query="rain", top_k=1) == "VALIDATION_FAILED"
    assert get_error_code(auditor, "get_evaluation") == "VALIDATION_FAILED"
    assert get_error_code(auditor, "bind", policyNo="P-1") == "TOOL_NOT_FOUND"
    assert get_error_code(auditor, "evaluate", policyNo="P-1") == "ACCESS_DENIED"
    assert AuditEvent.objects.get(action="access.refused").detail["tool"] == "evaluate"
    assert httpx2.post(f"{url}/mcp", json={}).status_code == 401
    assert http.post("/mcp", json={}, headers={"Origin": "https://elsewhere.example"}).status_code == 403


def test_a_stream_stays_open_until_its_task_ends(http, policy):
    task = http.post("/api/v1/underwriting/tasks", json={"policyNo": "P-1"})
    with http.stream("GET", f"{task.headers['Location']}/events", headers={"Last-Event-ID": "2"}) as stream:
        assert (stream.headers["Content-Type"], len(stream.headers["X-Trace-Id"])) == ("text/event-stream", 32)
        lines = stream.iter_lines()
        assert next(lines) == ": waiting"
        jobs.run_due_jobs()
        assert [line for line in lines if line.startswith("id")] == [f"id: {number}" for number in range(3, 9)]


def test_a_body_without_a_content_length_is_read(http, policy):
    chunks = iter([b'{"policyNo":', b' "P-1"}'])
    response = http.post(
        "/api/v1/tools/GET_POLICY/invoke", content=chunks, headers={"Content-Type": "application/json"}
    )
    assert response.json()["result"]["policyNo"] == "P-1"


def test_fifty_evaluations_wait_for_the_model_together_while_other_requests_are_answered(http, model, policy):
    all_waiting, released = threading.Barrier(51, timeout=100), threading.Event()

    def block_until_released(handler, request):
        all_waiting.wait()
        released.wait(100)
        build_answer_step(make_valid_answer())(handler, request)

    def post_evaluation(index):
        headers = {"Idempotency-Key": f"key-{index}"} if index % 2 else {}
        return http.post("/api/v1/underwriting/evaluations", json={"policyNo": "P-1"}, headers=headers)

    model.set_script(block_until_released)
    with ThreadPoolExecutor(50) as pool:
        responses = pool.map(post_evaluation, range(50))
        all_waiting.wait()
        model.set_script(build_answer_step(make_valid_answer()))
        concurrent_statuses = [http.get(path).status_code for path in ("/health", "/api/v1/policies/P-1")]
        released.set()
    assert concurrent_statuses == [200, 200]
    assert [(response.status_code, response.json()["writtenByModel"]) for response in responses] == [(201, True)] * 50

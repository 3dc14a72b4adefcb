"""The model gateway, using the real SDK against a loopback server that returns errors and invalid responses."""

import gzip
import json
import logging
import os
import subprocess
import sys

import pytest

from prompts.catalog import ANALYSIS, SUPPLIED_VARIABLES
from prompts.messages import build_model_input
from prompts.models import PromptVersion
from tests.loopback import bind_closed_port
from tests.prompts.server import (
    API_KEY,
    ModelServer,
    block_until_shutdown,
    build_answer_step,
    build_body_step,
    build_completion,
    build_error_step,
    build_format_rejection_step,
    build_slow_stream_step,
    close_connection,
    make_valid_answer,
)
from underwriting.evaluations.llm import call_model

VALID_STEP = build_answer_step(make_valid_answer())
MINIMAL_ANSWER_JSON = json.dumps({"decision": "MANUAL_REVIEW", "summary": "The model's summary."})


def call_analysis_model():
    values = dict.fromkeys(SUPPLIED_VARIABLES[ANALYSIS].names, "") | {
        "decision": "MANUAL_REVIEW",
        "evidence": [{"chunkId": "RAIN:1:0", "excerpt": "A warehouse in a red zone is referred."}],
    }
    return call_model(
        build_model_input(PromptVersion(key=ANALYSIS, body="Explain {{facts}}."), values), with_decision=True
    )


def test_a_valid_answer_is_returned_complete_with_its_token_usage(model_server, settings):
    settings.LLM_EXTRA_BODY = {"enable_thinking": False}
    result = call_analysis_model()

    (request,) = model_server.requests
    assert (request.format, request.body["enable_thinking"]) == ("json_schema", False)
    assert request.headers["Authorization"] == f"Bearer {API_KEY}"
    assert (result.error_code, result.attempts, result.tokens) == (None, 1, 1000)
    assert (result.answer.reasons[0].chunk_id, result.answer.concerns) == ("RAIN:1:0", [])


@pytest.mark.parametrize(
    "step",
    [
        build_answer_step(make_valid_answer(), "```json\n{}\n```"),
        build_answer_step(make_valid_answer(), "Here {is} my answer:\n```\n{}\n```\nI hope {that} helps."),
        build_answer_step(make_valid_answer(), '<think>secret {"decision": "APPROVE"}</think>{}'),
        build_answer_step(make_valid_answer(), 'secret {"decision": "APPROVE"}</think>{}'),
        build_answer_step(make_valid_answer(summary="<think>secret</think>The model's summary.", reasoning="secret")),
        build_answer_step(make_valid_answer(concerns=None, recommendedActions=None), reasoning_content="secret"),
        build_answer_step(make_valid_answer(summary="The model's\x00 summary.", reasons=["A plain sentence."])),
        build_body_step(
            build_completion([{"type": "thinking", "text": "secret"}, {"type": "text", "text": MINIMAL_ANSWER_JSON}])
        ),
        build_body_step({"choices": [{"message": {"content": MINIMAL_ANSWER_JSON}}], "usage": None}),
        build_body_step(
            gzip.compress(json.dumps(build_completion(MINIMAL_ANSWER_JSON)).encode()), {"Content-Encoding": "gzip"}
        ),
    ],
)
def test_wrapping_is_removed_and_reasoning_is_dropped(model_server, step):
    model_server.set_script(step)
    result = call_analysis_model()
    assert (result.answer.summary, result.attempts) == ("The model's summary.", 1)
    assert "secret" not in repr(result)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (build_answer_step(make_valid_answer(), finish="length"), "MODEL_ANSWER_TRUNCATED"),
        (build_body_step({"choices": None}), "MODEL_EMPTY_ANSWER"),
        (build_body_step({"choices": []}), "MODEL_EMPTY_ANSWER"),
        (build_body_step(build_completion(None, reasoning_content=MINIMAL_ANSWER_JSON)), "MODEL_EMPTY_ANSWER"),
        (build_answer_step(make_valid_answer(), "<think>never closed {}"), "MODEL_EMPTY_ANSWER"),
        (build_body_step(build_completion("I approve!")), "MODEL_ANSWER_NOT_JSON"),
        (build_body_step(build_completion('{"a":' * 50_000)), "MODEL_ANSWER_NOT_JSON"),
        (build_body_step(b"<html>Sign in</html>"), "MODEL_BAD_RESPONSE"),
        (build_answer_step({"decision": "FINE", "summary": None}), "MODEL_ANSWER_MALFORMED"),
        (build_answer_step(make_valid_answer(summary="\ud800")), "MODEL_ANSWER_MALFORMED"),
        (build_answer_step(make_valid_answer(decision="APPROVE")), "MODEL_DECISION_MISMATCH"),
        (build_answer_step(make_valid_answer(summary="It is worth 7,654,321.")), "MODEL_FIGURE_INVENTED"),
    ],
)
def test_a_bad_answer_gets_one_repair_and_no_more(model_server, step, code):
    model_server.set_script(step)
    failed_result = call_analysis_model()
    assert (failed_result.answer, failed_result.error_code, len(model_server.requests)) == (None, code, 2)

    model_server.set_script(step, VALID_STEP)
    assert call_analysis_model().answer.summary == "The model's summary."


def test_the_repair_request_names_the_violation_and_omits_the_reasoning(model_server):
    model_server.set_script(
        build_answer_step(make_valid_answer(summary="It is worth 7,654,321."), "<think>secret</think>{}"), VALID_STEP
    )
    assert call_analysis_model().tokens == 2000
    messages = model_server.requests[1].body["messages"]
    assert "7,654,321" in messages[-1]["content"]
    assert "secret" not in str(messages)


@pytest.mark.parametrize(
    ("rejected_formats", "expected_formats"),
    [
        (["json_schema"], ["json_schema", "json_object", "json_object"]),
        (["json_schema", "json_object"], ["json_schema", "json_object", None, None]),
    ],
)
def test_a_rejected_format_falls_back_to_a_simpler_one_which_is_cached(
    model_server, rejected_formats, expected_formats
):
    model_server.set_script(build_format_rejection_step(*rejected_formats, default_step=VALID_STEP))
    assert [call_analysis_model().attempts, call_analysis_model().attempts] == [len(rejected_formats) + 1, 1]
    assert [request.format for request in model_server.requests] == expected_formats


def test_max_completion_tokens_is_sent_if_the_server_rejects_max_tokens(model_server):
    model_server.set_script(
        build_error_step(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."), VALID_STEP
    )
    assert call_analysis_model().answer
    assert {"max_tokens", "max_completion_tokens"} & set(model_server.requests[1].body) == {"max_completion_tokens"}


@pytest.mark.parametrize(
    "error_step", [build_error_step(429), build_error_step(500), build_error_step(503), close_connection]
)
def test_a_transient_error_is_retried(model_server, error_step):
    model_server.set_script(error_step, VALID_STEP)
    result = call_analysis_model()
    assert (result.error_code, result.attempts) == (None, 2)


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_retries_formats_and_the_repair_share_one_bound_on_attempts(model_server, settings, limit):
    settings.LLM_MAX_ATTEMPTS = limit
    model_server.set_script(build_error_step(400), build_body_step(build_completion("No JSON.")), build_error_step(503))
    result = call_analysis_model()
    assert (result.answer, result.attempts, len(model_server.requests)) == (None, limit, limit)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (build_error_step(401, f"Bad key {API_KEY}"), "MODEL_KEY_REFUSED"),
        (build_error_step(404), "MODEL_REQUEST_REFUSED"),
        (build_error_step(429, headers={"Retry-After": 100}), "MODEL_RATE_LIMITED"),
        (build_error_step(503, headers={"Retry-After": 3600}), "MODEL_UNAVAILABLE"),
        (build_body_step(build_completion("x" * 2_000_000)), "MODEL_RESPONSE_TOO_LARGE"),
        (build_body_step(gzip.compress(b" " * 20_000_000), {"Content-Encoding": "gzip"}), "MODEL_RESPONSE_TOO_LARGE"),
        (build_answer_step(make_valid_answer(summary=f"Your key is {API_KEY}.")), "MODEL_BAD_RESPONSE"),
    ],
)
def test_a_permanent_error_is_not_retried_and_never_exposes_the_api_key(model_server, caplog, step, code):
    caplog.set_level(logging.DEBUG)
    model_server.set_script(step)
    result = call_analysis_model()
    assert (result.error_code, len(model_server.requests)) == (code, 1)
    assert API_KEY not in repr(result) + caplog.text


@pytest.mark.parametrize(
    "step",
    [
        block_until_shutdown,
        build_slow_stream_step(b"HTTP/1.1 200 OK\r\n\r\n"),
        build_slow_stream_step(b"HTTP/1.1 200 OK\r\nX-Slow:"),
    ],
)
@pytest.mark.parametrize(
    "timeout_settings",
    [{"LLM_TIME_BUDGET": 0.3}, {"LLM_CONNECT_TIMEOUT": 0.1, "LLM_READ_TIMEOUT": 0.2, "LLM_TIME_BUDGET": 3600}],
)
def test_an_unresponsive_or_slowly_streaming_server_times_out(model_server, settings, step, timeout_settings):
    for name, value in {"LLM_MAX_ATTEMPTS": 1, **timeout_settings}.items():
        setattr(settings, name, value)
    model_server.set_script(step)
    assert call_analysis_model().error_code == "MODEL_TIMEOUT"


def test_a_server_that_is_down_is_unavailable(model_server, settings):
    with bind_closed_port() as url:
        settings.LLM_BASE_URL, settings.LLM_MAX_ATTEMPTS = url, 1
        assert call_analysis_model().error_code == "MODEL_UNAVAILABLE"


def test_the_token_budget_caps_the_reply_and_stops_the_repair(model_server, settings):
    settings.LLM_TOKEN_BUDGET = 1200
    model_server.set_script(build_answer_step(make_valid_answer(decision="APPROVE")))
    assert call_analysis_model().error_code == "MODEL_BUDGET_EXCEEDED"
    (request,) = model_server.requests
    assert request.body["max_tokens"] < 1200


def test_neither_the_environment_nor_a_redirect_sends_anything_elsewhere(model_server, settings, monkeypatch):
    with ModelServer() as other_server:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other_server.url)
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: ambient")
        settings.LLM_API_KEY = ""
        model_server.set_script(build_error_step(307, headers={"Location": f"{other_server.url}/chat/completions"}))

        assert call_analysis_model().error_code == "MODEL_REQUEST_REFUSED"
        assert other_server.requests == []
        assert "ambient" not in str(model_server.requests[0].headers)


def test_a_proxy_is_used_when_it_is_configured(model_server, settings):
    with ModelServer() as proxy:
        settings.LLM_PROXY = proxy.url.removesuffix("/v1")
        assert call_analysis_model().answer
        assert (len(proxy.requests), len(model_server.requests)) == (1, 0)


@pytest.mark.parametrize(
    ("name", "value"), [("LLM_BASE_URL", ""), ("LLM_EXTRA_BODY", "[1]"), ("LLM_MAX_ATTEMPTS", "0")]
)
@pytest.mark.subprocess
def test_a_bad_setting_is_refused_at_start_by_name(name, value):
    valid_environment = {
        "LLM_PROVIDER": "openai-compatible",
        "LLM_BASE_URL": "http://127.0.0.1/v1",
        "OPENAI_API_KEY": "ambient",
    }
    command = [sys.executable, "-c", "import config.settings"]
    process = subprocess.run(
        command, env=os.environ | valid_environment | {name: value}, capture_output=True, text=True
    )
    assert process.returncode
    assert name in process.stderr.splitlines()[-1]

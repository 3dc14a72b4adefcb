"""A scripted OpenAI-compatible server on the loopback address.

    def test_something(model_server):
        model_server.set_script(build_error_step(503), build_answer_step(make_valid_answer(summary="Referred.")))

Each step of a script handles one request, and the last step handles all remaining requests.
"""

import json
import threading
from dataclasses import dataclass

from tests.loopback import LoopbackServer

API_KEY = "sk-loopback-4f9d2c71"
USAGE = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}


@dataclass
class Request:
    headers: dict
    body: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def data(self):
        return json.loads(self.body["messages"][1]["content"])

    @property
    def format(self):
        return self.body.get("response_format", {}).get("type")


class ModelServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.url += "/v1"
        self._lock = threading.Lock()
        self.set_script(build_answer_step(make_valid_answer()))

    def set_script(self, *steps):
        self.steps, self.requests = steps, []

    def respond(self, exchange):
        request = Request(dict(exchange.headers), json.loads(exchange.body))
        with self._lock:
            self.requests.append(request)
            step = self.steps[min(len(self.requests), len(self.steps)) - 1]
        step(exchange, request)


def make_valid_answer(**changes):
    """Return a function that builds an answer from a request, with `changes` applied.

    By default the answer repeats the request's decision and quotes its first evidence passage.
    """

    def build_answer(request):
        reasons = [
            {"text": "The guideline applies.", "chunkId": passage["chunkId"], "quote": passage["excerpt"][:60]}
            for passage in request.data["evidence"][:1]
        ]
        return {
            "decision": request.data.get("decision"),
            "summary": "The model's summary.",
            "reasons": reasons,
        } | changes

    return build_answer


def build_completion(content, finish="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"index": 0, "finish_reason": finish, "message": message}], "usage": USAGE}


def build_answer_step(answer, template="{}", **options):
    """Return a step that sends `answer` as JSON, substituted for the {} in `template`.

    If `answer` is callable, the step sends the result of calling it with the request.
    """

    def send_answer(exchange, request):
        text = json.dumps(answer(request) if callable(answer) else answer)
        exchange.send(200, build_completion(template.replace("{}", text), **options))

    return send_answer


def build_body_step(body, headers=None):
    return lambda exchange, _: exchange.send(200, body, headers)


def build_error_step(status_code, message="It went wrong.", headers=None):
    headers = headers or {"Retry-After-Ms": 1}
    return lambda exchange, _: exchange.send(status_code, {"error": {"message": message}}, headers)


def build_format_rejection_step(*formats, default_step):
    rejection_step = build_error_step(400, "This response_format type is unavailable now")
    return lambda exchange, request: (rejection_step if request.format in formats else default_step)(exchange, request)


def build_delayed_step(delay_seconds, step):
    def run_after_delay(exchange, request):
        exchange.server.closing.wait(delay_seconds)
        step(exchange, request)

    return run_after_delay


def block_until_shutdown(exchange, _):
    exchange.server.closing.wait()


def close_connection(exchange, _):
    exchange.close_connection = True


def build_slow_stream_step(prefix):
    """Return a step that sends `prefix`, then one byte every 20 ms until shutdown, so that no read times out."""

    def stream_bytes(exchange, _):
        exchange.wfile.write(prefix)
        while not exchange.server.closing.wait(0.02):
            exchange.wfile.write(b" ")

    return stream_bytes

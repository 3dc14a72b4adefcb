"""Calls to the model that share one budget of time, attempts and tokens."""

import asyncio
import json
import time
from collections.abc import Mapping
from typing import Any

import httpx2
import openai
from django.conf import settings

from governance.db import release_connection
from governance.openai_http import clear_environment_options
from prompts.gateway.dialect import FORMAT_ERROR_PATTERN, Dialect
from prompts.gateway.errors import ModelFailed
from prompts.gateway.replies import Completion
from prompts.gateway.transport import GuardedTransport

MAX_RETRY_DELAY_SECONDS = 15
MIN_OUTPUT_TOKENS = 128
# Local servers accept placeholder API keys such as "none", which can occur in a reply as ordinary words.
MIN_SECRET_KEY_LENGTH = 8

_ERROR_CODES_BY_STATUS = {
    401: "MODEL_KEY_REFUSED",
    403: "MODEL_KEY_REFUSED",
    408: "MODEL_TIMEOUT",
    429: "MODEL_RATE_LIMITED",
}


# The dialect of each (base URL, model), cached to avoid a rejected attempt on the next call. Losing it only repeats the
# negotiation.
_dialects: dict[tuple[str, str], Dialect] = {}


class Conversation:
    def __init__(self) -> None:
        self.attempts = 0
        self.tokens = 0
        self._remaining_tokens: int = settings.LLM_TOKEN_BUDGET
        self._start_time = time.monotonic()

    @property
    def latency_ms(self) -> int:
        return round((time.monotonic() - self._start_time) * 1000)

    @property
    def remaining_attempts(self) -> int:
        return int(settings.LLM_MAX_ATTEMPTS) - self.attempts

    def request_json(self, messages: list[dict[str, str]], schema: Mapping[str, object]) -> dict[str, object]:
        """Send `messages` and return the JSON object in the reply, not yet validated against `schema`.

        Raise `ModelFailed` if there is no usable reply.
        """
        prompt_tokens = _estimate_tokens(json.dumps(messages, ensure_ascii=False).encode())
        max_tokens = min(settings.LLM_MAX_OUTPUT_TOKENS, self._remaining_tokens - prompt_tokens)
        if self._remaining_tokens - prompt_tokens < MIN_OUTPUT_TOKENS or self.remaining_attempts < 1:
            raise ModelFailed("MODEL_BUDGET_EXCEEDED")

        release_connection()
        body = asyncio.run(self._call_with_deadline(messages, schema, max_tokens))
        completion = Completion.parse_body(body)
        used_tokens = completion.usage.total if completion.usage else 0
        self.tokens += used_tokens
        self._remaining_tokens -= used_tokens or prompt_tokens + _estimate_tokens(body)

        reply = completion.extract_json_object()
        if len(settings.LLM_API_KEY) >= MIN_SECRET_KEY_LENGTH and settings.LLM_API_KEY in json.dumps(reply):
            raise ModelFailed("MODEL_BAD_RESPONSE")
        return reply

    async def _call_with_deadline(
        self, messages: list[dict[str, str]], schema: Mapping[str, object], max_tokens: int
    ) -> bytes:
        """Call the model within the remaining time budget.

        This is asynchronous only because a coroutine can be cancelled at a deadline, whatever it is waiting for.
        """
        remaining_seconds = settings.LLM_TIME_BUDGET - (time.monotonic() - self._start_time)
        error_code = "MODEL_TIMEOUT"

        def cancel_long_retry(retry: openai.RetryEvent) -> None:
            nonlocal error_code
            now = time.monotonic()
            if retry.planned_delay > min(MAX_RETRY_DELAY_SECONDS, self._start_time + settings.LLM_TIME_BUDGET - now):
                error_code = _get_error_code(retry.status_code) if retry.status_code else error_code
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(remaining_seconds) as deadline, self._create_client(cancel_long_retry) as client:
                return await self._call(client, messages, schema, max_tokens)
        except TimeoutError, openai.APITimeoutError:
            raise ModelFailed(error_code) from None
        except openai.APIStatusError as error:
            raise ModelFailed(_get_error_code(error.status_code)) from None
        except openai.APIError:
            raise ModelFailed("MODEL_UNAVAILABLE") from None

    async def _call(
        self, client: openai.AsyncOpenAI, messages: Any, schema: Mapping[str, object], max_tokens: int
    ) -> bytes:
        server = (settings.LLM_BASE_URL, settings.LLM_MODEL)
        dialect = _dialects.get(server, Dialect())
        while True:
            completions = client.with_options(max_retries=self.remaining_attempts - 1).chat.completions
            try:
                response = await completions.with_raw_response.create(
                    model=settings.LLM_MODEL,
                    messages=messages,
                    extra_body=dialect.build_request_fields(schema, max_tokens) | settings.LLM_EXTRA_BODY,
                )
            except openai.APIStatusError as error:
                fallback_dialect = dialect.get_fallback(error.status_code, error.response.text)
                if fallback_dialect and FORMAT_ERROR_PATTERN.search(error.response.text):
                    _dialects[server] = fallback_dialect
                if fallback_dialect is None or self.remaining_attempts < 1:
                    raise
                dialect = fallback_dialect
            else:
                _dialects[server] = dialect
                return response.content

    def _create_client(self, on_retry: Any) -> openai.AsyncOpenAI:
        client = openai.AsyncOpenAI(
            base_url=settings.LLM_BASE_URL,
            api_key="set by the transport",
            timeout=httpx2.Timeout(settings.LLM_READ_TIMEOUT, connect=settings.LLM_CONNECT_TIMEOUT),
            on_retry=on_retry,
            # Neither a redirect nor a proxy from the environment may send case data to another host.
            http_client=httpx2.AsyncClient(
                transport=GuardedTransport(self._count_attempt), follow_redirects=False, trust_env=False
            ),
        )
        return clear_environment_options(client)

    def _count_attempt(self) -> None:
        self.attempts += 1


def _get_error_code(status: int) -> str:
    return _ERROR_CODES_BY_STATUS.get(status, "MODEL_UNAVAILABLE" if status >= 500 else "MODEL_REQUEST_REFUSED")


def _estimate_tokens(text: bytes) -> int:
    """Estimate the token count of `text`. Three UTF-8 bytes are about one token of Chinese, and less of English."""
    return len(text) // 3

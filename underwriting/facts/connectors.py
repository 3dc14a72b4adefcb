"""Connectors, which fetch parts of a policy from the insurer's own HTTP services instead of the book."""

import asyncio
import ssl
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from django.conf import settings
from django.utils import timezone

from common.errors import Invalid
from common.jsonio import parse_untrusted_json
from governance.db import release_connection
from governance.tracing import trace_id
from underwriting.book.documents.parsing import check_period, parse_part
from underwriting.book.documents.plausibility import validate_values
from underwriting.book.documents.schemas import ErrorCollector, Values, convert_keys_to_camel, drop_blank_values
from underwriting.book.models import Policy

if TYPE_CHECKING:
    import httpx2

PART_BY_TOOL = {
    "GET_POLICY": "policy",
    "GET_QUOTATION": "quotation",
    "GET_UNDERWRITING_HISTORY": "history",
    "GET_SURVEY_REPORT": "survey",
    "GET_DISASTER_RISK": "disaster",
}
MAX_RESPONSE_BYTES = 2**20
INITIAL_BACKOFF_SECONDS = 0.1
_RETRYABLE_STATUS_CODES = frozenset({408, 429, 500, 502, 503, 504})


class SourceStatus(StrEnum):
    FOUND = "FOUND"
    NO_RECORD = "NO_RECORD"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
class SourceCall:
    tool: str
    status: SourceStatus
    started_at: datetime
    duration_ms: float
    values: Values | None = None
    error_code: str | None = None

    @property
    def document(self) -> Values | None:
        """Return the tool's result as its part of the policy document, or None if it has no values."""
        return None if self.values is None else convert_keys_to_camel(self.values)


class _SourceError(Exception):
    def __init__(self, code: str, *, retry: bool = False) -> None:
        self.code, self.retry = code, retry


def call_connectors(policy: Policy, tools: Collection[str] = PART_BY_TOOL) -> Mapping[str, SourceCall]:
    """Call concurrently those of `tools` that have a connector, and return the results by tool.

    This must be called outside a transaction.
    """
    configured_tools = [tool for tool in tools if tool in settings.FACT_URLS]
    if not configured_tools:
        return {}
    release_connection()
    return {call.tool: call for call in asyncio.run(_call_concurrently(configured_tools, policy))}


@cache
def _get_ssl_context() -> ssl.SSLContext:
    return ssl.create_default_context()


async def _call_concurrently(tools: list[str], policy: Policy) -> list[SourceCall]:
    import httpx2

    # Compression is disabled, so that MAX_RESPONSE_BYTES also bounds the decoded size.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"} | (
        {"X-Trace-Id": trace} if (trace := trace_id.get()) else {}
    )
    timeout = httpx2.Timeout(None, connect=settings.FACT_CONNECT_TIMEOUT)
    async with httpx2.AsyncClient(headers=headers, timeout=timeout, verify=_get_ssl_context()) as client:
        return await asyncio.gather(*(_call_connector(client, tool, policy) for tool in tools))


async def _call_connector(client: httpx2.AsyncClient, tool: str, policy: Policy) -> SourceCall:
    started_at, start_time = timezone.now(), time.perf_counter()
    values = error_code = None
    for attempt in range(settings.FACT_MAX_ATTEMPTS):
        await asyncio.sleep(attempt and INITIAL_BACKOFF_SECONDS * 2 ** (attempt - 1))
        try:
            body = await _fetch_body(client, tool, policy.policy_no)
            values, error_code = None if body is None else _parse_response(PART_BY_TOOL[tool], body, policy), None
            break
        except _SourceError as error:
            error_code = error.code
            if not error.retry:
                break
    status = SourceStatus.FAILED if error_code else SourceStatus.NO_RECORD if values is None else SourceStatus.FOUND
    return SourceCall(tool, status, started_at, (time.perf_counter() - start_time) * 1000, values, error_code)


async def _fetch_body(client: httpx2.AsyncClient, tool: str, policy_no: str) -> bytes | None:
    import httpx2

    url = settings.FACT_URLS[tool].replace("{policyNo}", quote(policy_no, safe=""))
    try:
        # One deadline for the whole response: a read timeout alone never expires if the server sends data slowly.
        async with (
            asyncio.timeout(settings.FACT_TIMEOUT),
            client.stream("GET", url, headers=settings.FACT_HEADERS[tool]) as response,
        ):
            if response.status_code == 404:
                return None
            if response.status_code != 200:
                raise _SourceError(
                    f"SOURCE_HTTP_{response.status_code}", retry=response.status_code in _RETRYABLE_STATUS_CODES
                )
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise _SourceError("SOURCE_ANSWER_TOO_LARGE")
            return bytes(body)
    except TimeoutError, httpx2.TimeoutException:
        raise _SourceError("SOURCE_TIMEOUT", retry=True) from None
    except httpx2.HTTPError, httpx2.InvalidURL:
        raise _SourceError("SOURCE_UNREACHABLE", retry=True) from None


def _parse_response(part: str, body: bytes, policy: Policy) -> Values:
    problems = ErrorCollector()
    try:
        payload = parse_untrusted_json(body)
        if not isinstance(payload, dict):
            raise _SourceError("SOURCE_INVALID_ANSWER")
        if str(payload.get("policyNo", policy.policy_no)) != policy.policy_no:
            raise _SourceError("SOURCE_WRONG_POLICY")
        identity = {"policyNo": policy.policy_no, "productCode": policy.product_code} if part == "policy" else {}
        values = parse_part(part, identity | payload, problems) or {}
        check_period(values, problems)
        validate_values(values, {}, part, problems)
        problems.raise_if_invalid()
    except Invalid:
        raise _SourceError("SOURCE_INVALID_ANSWER") from None
    if len(problems.ignored) == len(payload):  # No expected field: an error page, or another service.
        raise _SourceError("SOURCE_INVALID_ANSWER")
    if values.get("product_code", policy.product_code) != policy.product_code:
        raise _SourceError("SOURCE_WRONG_PRODUCT")
    return drop_blank_values(values)

"""Serves the tools over Streamable HTTP, for a caller that the Django view has already authenticated."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from common.errors import NotFound
from common.jsonio import dumps
from governance.access import audit_refusal
from governance.api.delegation import run_in_thread
from governance.api.problems import convert_to_desk_error
from governance.models import User
from governance.tracing import start_trace
from underwriting.book.response_masking import mask_rendered_text, requires_masking
from underwriting.mcp.tools import TOOLS

CALLER_SCOPE_KEY = "desk.caller"
UNMASKED_TOOLS = {"search_knowledge"}  # Guidelines are not about an insured.
TOOL_DEFINITIONS = [
    types.Tool(
        name=name,
        description=tool.description,
        input_schema=tool.build_input_schema(),
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False),
    )
    for name, tool in TOOLS.items()
]


@dataclass(frozen=True)
class Caller:
    actor: User
    trace_id: str
    language: str


async def handle_request(caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
    """Serve one MCP request for `caller`. The server is stateless, so any process on any host can serve the next."""
    manager = StreamableHTTPSessionManager(_server, stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request({**scope, CALLER_SCOPE_KEY: caller}, receive, send)


async def _list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=TOOL_DEFINITIONS)


async def _call_tool(context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.CallToolResult:
    caller: Caller = context.request.scope[CALLER_SCOPE_KEY]  # type: ignore[union-attr]
    return await run_in_thread(lambda: _execute_tool(caller, params.name.lower(), params.arguments or {}))


def _execute_tool(caller: Caller, name: str, arguments: Mapping[str, object]) -> types.CallToolResult:
    start_trace(caller.trace_id)
    with translation.override(caller.language):
        try:
            if name not in TOOLS:
                raise NotFound("TOOL_NOT_FOUND", _("There is no such tool."))
            text = dumps(TOOLS[name].call(caller.actor, arguments)).decode()
            if name not in UNMASKED_TOOLS and requires_masking(caller.actor):
                text = mask_rendered_text(caller.actor, text, "application/json")
            return _build_tool_result(text)
        except Exception as cause:
            error = convert_to_desk_error(cause)
    if error.status == 403:
        audit_refusal(caller.actor, error.code, path="/mcp", tool=name)
    problem = {"errorCode": error.code, "detail": error.message, "traceId": caller.trace_id} | error.extra
    return _build_tool_result(dumps(problem).decode(), is_error=True)


def _build_tool_result(text: str, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], structured_content=json.loads(text), is_error=is_error)


_server: Server[Any] = Server(
    "underwriting-desk",
    instructions="Commercial property underwriting. An evaluation only recommends: a person decides and binds.",
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)

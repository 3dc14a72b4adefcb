"""JSON parsing and rendering that preserve exact decimal amounts."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from django.http import Http404
from rest_framework import negotiation, parsers, renderers
from rest_framework.exceptions import NotAcceptable

from common.jsonio import dumps, parse_untrusted_json


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_untrusted_json(parser_context["request"].body)


class JSONRenderer(renderers.JSONRenderer):
    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, object] | None = None
    ) -> bytes:
        if data is None:
            return b""
        indent = (renderer_context or {}).get("indent")
        return msgspec.json.format(dumps(data), indent=indent) if indent and isinstance(indent, int) else dumps(data)


class Negotiation(negotiation.DefaultContentNegotiation):
    """Never rejects an `Accept` header, since the route determines the media type of a report, CSV file or stream."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except NotAcceptable, Http404:
            return renderers[0], renderers[0].media_type

"""A formatter that writes one JSON line per log record.

Logs must not contain questions, prompts or insureds' details.
"""

import logging
import traceback
from datetime import UTC, datetime
from typing import NotRequired, TypedDict

import msgspec
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from governance.tracing import trace_id

_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime", "request", "color_message"}
# Only these exceptions' messages are logged. Other messages may contain the data being processed.
_SAFE_MESSAGE_TYPES = (OperationalError, ImproperlyConfigured, ImportError, ConnectionError)


class ErrorLog(TypedDict):
    type: str
    stack: list[str]
    message: NotRequired[str]
    cause: NotRequired[ErrorLog]


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "traceId": trace_id.get(),
        } | {name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES}
        if record.exc_info and record.exc_info[1]:
            line["error"] = _serialize_error(record.exc_info[1])
        return msgspec.json.encode(line, enc_hook=str).decode()


def _serialize_error(error: BaseException, depth: int = 3) -> ErrorLog:
    error_log: ErrorLog = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "stack": [
            f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ],
    }
    if isinstance(error, _SAFE_MESSAGE_TYPES):
        error_log["message"] = str(error).partition("\n")[0]
    if depth and error.__cause__:
        error_log["cause"] = _serialize_error(error.__cause__, depth - 1)
    return error_log

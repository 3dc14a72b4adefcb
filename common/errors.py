"""The exceptions that actions raise to reject a request.

Every interface displays them, so their messages must be safe for the caller to read.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from django.utils.translation import gettext as _


class DeskError(Exception):
    status = 500

    def __init__(
        self, code: str, message: object, *, headers: Mapping[str, str] | None = None, **extra: object
    ) -> None:
        super().__init__(code, str(message))
        self.code = code
        self.message = str(message)
        self.headers = dict(headers or {})
        self.extra = extra  # Extension members of the problem document.

    def __str__(self) -> str:
        return self.message

    @property
    def message_with_code(self) -> str:
        """The message followed by the error code, for command-line output."""
        return f"{self.message} [{self.code}]"


class Invalid(DeskError):
    status = 400

    def __init__(self, code: str, message: object, violations: Sequence[Mapping[str, Any]] = (), **extra: Any) -> None:
        if code == "VALIDATION_FAILED" and not violations:
            violations = [{"field": "", "message": str(message)}]
        self.violations = list(violations)
        if violations:
            extra["violations"] = self.violations
        super().__init__(code, message, **extra)

    @classmethod
    def from_field_errors(cls, errors: object) -> Self:
        """Build a VALIDATION_FAILED error from `errors`, which are messages by field, nested as in DRF and Django."""
        violations = [{"field": field, "message": message} for field, message in _flatten_errors(errors, "")]
        summaries = [f"{violation['field']}: {violation['message']}".removeprefix(": ") for violation in violations[:5]]
        if len(violations) > len(summaries):
            summaries.append(_("And %(count)d more.") % {"count": len(violations) - len(summaries)})
        return cls("VALIDATION_FAILED", " ".join(summaries), violations[:200])


class Unauthenticated(DeskError):
    status = 401


class Forbidden(DeskError):
    status = 403


class NotFound(DeskError):
    status = 404


class RequestTimeout(DeskError):
    status = 408


class Conflict(DeskError):
    status = 409


class TooLarge(DeskError):
    status = 413


class Unavailable(DeskError):
    status = 503


def _flatten_errors(errors: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(errors, Mapping):
        for name, nested_errors in errors.items():
            path_segment = (
                f"[{name}]" if isinstance(name, int) else "" if name in ("non_field_errors", "__all__") else f".{name}"
            )
            yield from _flatten_errors(nested_errors, (path + path_segment).removeprefix("."))
    elif isinstance(errors, list):
        for index, nested_errors in enumerate(errors):
            yield from _flatten_errors(
                nested_errors, f"{path}[{index}]" if isinstance(nested_errors, Mapping | list) else path
            )
    else:
        yield path, str(errors)

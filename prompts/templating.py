"""Substitution of `{{name}}` variables. There is no logic and no default, and values are never parsed as templates."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext as _

from common.errors import Invalid
from common.jsonio import dumps

MAX_RENDERED_LENGTH = 2_000_000

_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_][A-Za-z0-9_]{0,63})\s*\}\}")


def list_variables(body: str) -> list[str]:
    return sorted(set(_VARIABLE.findall(body)))


def find_malformed_line(body: str) -> int | None:
    """Return the number of the first line of `body` with a `{{` that starts no valid variable, or None."""
    lines = body.splitlines()
    return next((number for number, line in enumerate(lines, 1) if "{{" in _VARIABLE.sub("", line)), None)


def render_template(body: str, values: Mapping[str, object]) -> str:
    names = _VARIABLE.findall(body)
    if missing := sorted({name for name in names if values.get(name) is None}):
        message = _("These variables have no value: %(names)s.") % {"names": ", ".join(missing)}
        raise Invalid("PROMPT_RENDER_FAILED", message, missingVariables=missing)
    texts = {name: _format_value(values[name]) for name in set(names)}
    if sum(len(texts[name]) for name in names) > MAX_RENDERED_LENGTH:
        message = _("The prompt would be longer than %(limit)d characters.") % {"limit": MAX_RENDERED_LENGTH}
        raise Invalid("PROMPT_RENDER_FAILED", message)
    return _VARIABLE.sub(lambda match: texts[match[1]], body)


def _format_value(value: object) -> str:
    return value if isinstance(value, str) else dumps(value).decode()

"""Rule sets as YAML or JSON files."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import yaml
from django.utils.translation import gettext as _

from common.errors import Invalid, TooLarge
from common.jsonio import dumps, parse_untrusted_json
from parsers.encoding import decode_text

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 8
MAX_VALUES = 20_000
NULLS = {"", "~", "null", "Null", "NULL"}


def parse_rules_file(data: bytes) -> object:
    """Parse `data` as JSON or YAML and return its content, not yet validated."""
    if len(data) > MAX_BYTES:
        raise TooLarge("RULES_FILE_TOO_LARGE", _("A rule file may be at most 1 MB."))
    text = decode_text(data)
    try:
        is_json = re.match(r'\s*\{\s*"', text)
        content = (
            json.loads(text, object_pairs_hook=_build_unique_key_dict) if is_json else _Loader(text).get_single_data()
        )
        return parse_untrusted_json(dumps(content))
    except json.JSONDecodeError as error:
        raise _build_parse_error(error.msg, error.lineno, error.colno) from None
    except yaml.MarkedYAMLError as error:
        hint = _("Indent with spaces, and put quotes around a value that begins with a sign or contains a colon.")
        raise _build_yaml_error(f"{error.problem}. {hint}", error.problem_mark) from None
    except yaml.YAMLError, RecursionError, ValueError:
        raise Invalid("VALIDATION_FAILED", _("This file is neither YAML nor JSON.")) from None


def dump_yaml(definition: Mapping[str, object]) -> str:
    return yaml.safe_dump(definition, allow_unicode=True, sort_keys=False, width=120)


class _Loader(yaml.BaseLoader):
    """A loader that reads every scalar as a string for its field to convert, so `no` and `010` are preserved."""

    depth = 0
    value_count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        self.value_count += 1
        if isinstance(event, yaml.AliasEvent):
            raise _build_yaml_error(_("Aliases are not accepted. Write the value out."), event.start_mark)
        if event.tag:
            # YAML would otherwise drop the beginning of a condition such as: !has(survey.conclusion)
            raise _build_yaml_error(
                _("Put quotes around a value that begins with an exclamation mark."), event.start_mark
            )
        if self.depth >= MAX_DEPTH or self.value_count > MAX_VALUES:
            raise _build_yaml_error(_("The file holds more than a rule set can."), event.start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in NULLS else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen_keys = set()
        for key, _value in node.value:
            if key.value in seen_keys:
                raise _build_yaml_error(_format_duplicate_key_message(key.value), key.start_mark)
            seen_keys.add(key.value)
        return mapping


def _build_unique_key_dict(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, count in Counter(key for key, _value in pairs).items():
        if count > 1:
            raise Invalid("VALIDATION_FAILED", _format_duplicate_key_message(key))
    return dict(pairs)


def _format_duplicate_key_message(key: str) -> str:
    return _("%(name)s is given twice.") % {"name": repr(key[:64])}


def _build_yaml_error(problem: str, mark: Any) -> Invalid:
    return _build_parse_error(problem, mark.line + 1, mark.column + 1)


def _build_parse_error(problem: str, line: int, column: int) -> Invalid:
    message = _("Line %(line)d, column %(column)d: %(problem)s")
    return Invalid("VALIDATION_FAILED", message % {"line": line, "column": column, "problem": problem})

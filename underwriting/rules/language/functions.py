"""The functions that a condition may call. Each may also be written as a method of its first argument."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from common.formatting import join_list
from common.suggestions import suggest_name
from underwriting.rules.language.program import Program
from underwriting.rules.language.runtime import wrap_strict
from underwriting.rules.language.syntax import ExpressionError, Node, Token
from underwriting.rules.language.values import CURRENT_DATE_NAMES, Type, Value, format_current_date_hint

BOOLEAN, NUMBER, TEXT, DATE, LIST = Type


@dataclass(frozen=True)
class Function:
    implementation: Callable[..., Any]
    parameter_types: tuple[tuple[Type, ...], ...]
    return_type: Type
    # Parses the last argument once, at compile time. That argument must be a literal.
    prepare: Callable[[str], Any] | None = None


def _compile_pattern(text: str) -> Any:
    # RE2, as in CEL itself: matching takes linear time in the length of the text, for any pattern.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        raise ValueError from error


def _parse_duration_days(text: str) -> Decimal:
    if not (match := re.fullmatch(r"([0-9]{1,9})([hd])", text)):
        raise ValueError
    return Decimal(match[1]) / (24 if match[2] == "h" else 1)


def _parse_iso_date(text: str) -> str:
    return datetime.fromisoformat(text).date().isoformat()


def _return_unchanged(value: Any) -> Any:
    return value


FUNCTIONS = {
    "size": Function(len, ((LIST, TEXT),), NUMBER),
    "contains": Function(str.__contains__, ((TEXT,), (TEXT,)), BOOLEAN),
    "startsWith": Function(str.startswith, ((TEXT,), (TEXT,)), BOOLEAN),
    "endsWith": Function(str.endswith, ((TEXT,), (TEXT,)), BOOLEAN),
    "matches": Function(
        lambda text, pattern: bool(pattern.search(text)), ((TEXT,), (TEXT,)), BOOLEAN, _compile_pattern
    ),
    "lowerAscii": Function(str.lower, ((TEXT,),), TEXT),
    "upperAscii": Function(str.upper, ((TEXT,),), TEXT),
    "trim": Function(str.strip, ((TEXT,),), TEXT),
    "abs": Function(abs, ((NUMBER,),), NUMBER),
    "min": Function(min, ((NUMBER,), (NUMBER,)), NUMBER),
    "max": Function(max, ((NUMBER,), (NUMBER,)), NUMBER),
    "int": Function(int, ((NUMBER,),), NUMBER),
    "double": Function(_return_unchanged, ((NUMBER,),), NUMBER),
    "timestamp": Function(_return_unchanged, ((TEXT, DATE),), DATE, _parse_iso_date),
    "duration": Function(_return_unchanged, ((TEXT,),), NUMBER, _parse_duration_days),
    "getFullYear": Function(lambda iso_date: int(iso_date[:4]), ((DATE,),), NUMBER),
    "getMonth": Function(lambda iso_date: int(iso_date[5:7]) - 1, ((DATE,),), NUMBER),
}
FUNCTION_NAMES = [*FUNCTIONS, "has", "exists", "exists_one", "all", "filter"]
# Equivalent names in other languages, used to suggest the CEL function.
FUNCTION_SYNONYMS = {
    **dict.fromkeys(("len", "length", "count", "isempty"), "size"),
    **dict.fromkeys(("known", "isknown", "isnull", "defined"), "has"),
    **dict.fromkeys(("lower", "tolowercase"), "lowerAscii"),
    **dict.fromkeys(("upper", "touppercase"), "upperAscii"),
    **dict.fromkeys(("any", "some"), "exists"),
    "includes": "contains",
    "date": "timestamp",
    "year": "getFullYear",
}


def compile_function_call(program: Program, node: Node, name: Token, arguments: list[Value]) -> Value:
    function = FUNCTIONS.get(name)
    if function is None:
        raise ExpressionError.at(name, _format_unknown_function_message(name))
    if len(arguments) != len(function.parameter_types):
        raise ExpressionError.at(name, _("%(name)s is given the wrong number of values.") % {"name": name})
    if name == "contains" and arguments[0].type is LIST:
        message = _('Ask whether a list holds something with in, such as "Roof leaks" in survey.openIssues.')
        raise ExpressionError.at(name, message)
    for argument, types in zip(arguments, function.parameter_types, strict=True):
        argument.require_type(*types)
    if function.prepare and arguments[-1].type is TEXT:
        arguments[-1] = _prepare_argument(program, name, arguments[-1], function.prepare)
    sources = ", ".join(argument.source for argument in arguments)
    return Value(node, f"{program.add_constant(wrap_strict(function.implementation))}({sources})", function.return_type)


def _format_unknown_function_message(name: str) -> str:
    if name.lower() in CURRENT_DATE_NAMES:
        return format_current_date_hint()
    suggestions = {function_name.lower(): function_name for function_name in FUNCTION_NAMES} | FUNCTION_SYNONYMS
    if close_matches := suggest_name(name, suggestions, min_similarity=0.8):
        return _("There is no function %(name)s. Did you mean %(near)s?") % {"name": name, "near": close_matches}
    return _("There is no function %(name)s. Choose from: %(names)s.") % {
        "name": name,
        "names": join_list(FUNCTION_NAMES),
    }


def _prepare_argument(program: Program, name: str, argument: Value, prepare: Callable[[str], Any]) -> Value:
    if argument.literal is None:
        raise ExpressionError.at(argument.node, _("%(name)s needs text in quotation marks here.") % {"name": name})
    try:
        return replace(argument, source=program.add_constant(prepare(argument.literal)))
    except ValueError:
        message = _("%(name)s cannot read %(text)s.") % {"name": name, "text": repr(argument.literal)}
        raise ExpressionError.at(argument.node, message) from None

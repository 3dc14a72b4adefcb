"""Parsing of a condition into a tree, with the position and cause of any syntax error."""

import re
from functools import cache
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from common.currencies import SYMBOLS

if TYPE_CHECKING:
    import lark

MAX_LENGTH = 4000
MAX_DEPTH = 32

# CEL's grammar and precedence, without maps, messages and bytes, which no fact uses.
GRAMMAR = r"""
?expression: either | either "?" either ":" expression -> conditional
?either: both ("||" both)*
?both: relation ("&&" relation)*
?relation: sum | relation COMPARISON sum -> comparison | relation "in" sum -> membership
?sum: product | sum (PLUS | MINUS) product -> arithmetic
?product: unary | product TIMES unary -> arithmetic
?unary: member | "!" unary -> negation | MINUS unary -> negative
?member: primary | member "." NAME -> field | member "." NAME "(" _items? ")" -> method
?primary: NAME -> name | NAME "(" _items? ")" -> function | "(" expression ")" | "[" _items? "]" -> sequence
    | NUMBER -> number | STRING -> string
_items: expression ("," expression)* ","?

COMPARISON: "==" | "!=" | "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/" | "%"
NAME: /[_a-zA-Z][_a-zA-Z0-9]*/
NUMBER: /([0-9]+(_[0-9]{3})*(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
STRING.2: /[rR]("[^"\n]*"|'[^'\n]*')|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'/
COMMENT.2: /\/\/[^\n]*/
%ignore COMMENT
%ignore /\s+/
"""

ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
KEYWORD_CORRECTIONS = {
    "and": "&&",
    "or": "||",
    "not": "!(…)",
    "is": "==",
    "between": "… >= … && … <= …",
    "if": "… ? … : …",
}
SYMBOL_CORRECTIONS = {
    "=>": ">=",
    "=<": "<=",
    "> =": ">=",
    "< =": "<=",
    "<>": "!=",
    "===": "==",
    "=": "==",
    "&": "&&",
    "|": "||",
    "≥": ">=",
    "≤": "<=",
    "≠": "!=",
    "\u00d7": "*",
    "÷": "/",
    "#": "//",
    **dict.fromkeys(("并且", "且"), "&&"),
    **dict.fromkeys(("或者", "或"), "||"),
    **dict.fromkeys("“”‘’", '"'),
    # Chinese input methods produce the full-width form of each symbol.
    **{chr(ord(symbol) + 0xFEE0): symbol for symbol in "()[]<>=!&|,+-*/?:"},
}

type Node = lark.Tree[lark.Token]
type Token = lark.Token


class ExpressionError(Exception):
    """A syntax or type error in a condition. `position` is a 1-based character position."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.position = offset + 1

    @classmethod
    def at(cls, element: Node | Token, message: str) -> ExpressionError:
        return cls(message, (element.start_pos or 0) if isinstance(element, str) else element.meta.start_pos)

    def __str__(self) -> str:
        return _("At character %(position)d: %(message)s") % {"position": self.position, "message": self.message}


def parse_condition(text: str) -> Node:
    from lark import Tree, UnexpectedInput

    if len(text) > MAX_LENGTH:
        raise ExpressionError(
            _("A condition may have at most %(limit)d characters.") % {"limit": MAX_LENGTH}, MAX_LENGTH
        )
    try:
        tree = _get_parser().parse(text)
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        is_end_of_input = token is not None and token.type == "$END"
        raise _build_syntax_error(text, len(text.rstrip()) if is_end_of_input else error.pos_in_stream or 0) from None
    _reject_shorthand(tree)
    nodes_at_depth = [tree]
    for _depth in range(MAX_DEPTH):
        nodes_at_depth = [child for node in nodes_at_depth for child in node.children if isinstance(child, Tree)]
    if nodes_at_depth:
        raise ExpressionError.at(
            nodes_at_depth[0], _("A condition may be nested at most %(limit)d deep.") % {"limit": MAX_DEPTH}
        )
    return tree


def _reject_shorthand(tree: Node) -> None:
    """Reject shorthand such as `a < b < c` and `a == "x" || "y"`, which has a different meaning in CEL."""
    for node in tree.iter_subtrees():
        child_rules = [getattr(child, "data", None) for child in node.children]
        if node.data == "comparison" and child_rules[0] == "comparison" and node.children[1] not in ("==", "!="):
            raise ExpressionError.at(node, _("Write each comparison in full, such as a < b && b < c."))
        if node.data == "either" and "string" in child_rules:
            raise ExpressionError.at(node, _format_membership_hint())


def _format_membership_hint() -> str:
    return _('To ask for one of several values, write in and square brackets: disaster.flood in ["RED", "EXTREME"].')


def decode_string_literal(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        if len(match[1]) > 1:
            return chr(int(match[1][1:], 16))
        if match[1] not in ESCAPES:
            raise ExpressionError.at(token, _("Write a backslash twice, or put r before the opening quotation mark."))
        return ESCAPES[match[1]]

    return token[2:-1] if token[0] in "rR" else ESCAPE.sub(unescape, token[1:-1])


@cache
def _get_parser() -> lark.Lark:
    from lark import Lark

    return Lark(
        GRAMMAR,
        start="expression",
        parser="lalr",
        lexer="basic",
        propagate_positions=True,
        lexer_callbacks={"NAME": _reject_operator_keyword},
    )


def _reject_operator_keyword(token: Token) -> Token:
    if correction := KEYWORD_CORRECTIONS.get(token.lower()):
        raise ExpressionError.at(token, _format_correction(correction, token))
    return token


def _format_correction(correction: str, mistake: str) -> str:
    return _("Write %(right)s instead of %(wrong)s.") % {"right": correction, "wrong": mistake}


def _build_syntax_error(text: str, offset: int) -> ExpressionError:
    before, rest = text[:offset], text[offset:]
    for mistake, correction in SYMBOL_CORRECTIONS.items():
        for start in range(max(offset - len(mistake) + 1, 0), offset + 1):
            if text.startswith(mistake, start) and not text.startswith(mistake * 2, start):
                return ExpressionError(_format_correction(correction, mistake), start)
    word = re.split(r"\W", rest, maxsplit=1)[0]
    if re.search(r"\d\s*%\s*$", before) or rest.startswith("‰"):
        message = _("Write a percentage as a fraction, such as 0.6 for sixty per cent.")
    elif not rest.strip():
        message = _("The condition ends too soon: a value or a closing bracket is missing.")
    elif word.lower() == "in" or re.search(r"\bin\s*\([^()]*$", before):
        message = _format_membership_hint()
    elif word in ("contains", "startsWith", "endsWith", "matches"):
        message = _format_correction(f'.{word}("…")', word)
    elif rest[0] == "[":
        message = _("Name a fact with dots, such as quotation.sumInsured, and test a list with in or exists().")
    elif rest[0] in f"{SYMBOLS}￥" or (before[-1:].isdigit() and re.match(r",\d|\w", rest)):
        message = _("Write a number in plain digits, such as 10000000, without commas, units or a currency.")
    elif rest[0] in "\"'" and rest.count(rest[0]) == 1:
        message = _("This quotation mark is never closed.")
    elif word and not word.isascii():
        message = _("Name a fact as the list of facts does, such as quotation.sumInsured, and put text in quotes.")
    else:
        message = _("%(text)s is not expected here.") % {"text": repr(rest.split()[0][:20])}
    return ExpressionError(message, offset)

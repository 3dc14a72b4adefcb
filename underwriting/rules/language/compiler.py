"""Type checking of a condition's parse tree against the fact catalog, and generation of its Python source."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from underwriting.book import catalog
from underwriting.book.vocabulary import KNOWN_RATINGS, Rating
from underwriting.rules.decisions import Scope
from underwriting.rules.language import functions, runtime
from underwriting.rules.language.program import LOCATION, Program
from underwriting.rules.language.syntax import ExpressionError, Node, Token, decode_string_literal, parse_condition
from underwriting.rules.language.values import TYPES_BY_KIND, Type, Value, build_unknown_fact_error, check_comparable

MAX_DIGITS = 24
MAX_NESTED_LOOPS = 2
RATING_RANKS = {rating: rank for rank, rating in enumerate(KNOWN_RATINGS)}
LIST_MACROS = {
    "exists": runtime.evaluate_exists,
    "all": runtime.evaluate_all,
    "exists_one": runtime.evaluate_exists_one,
    "filter": runtime.evaluate_filter,
}
# Generated source takes its operators from this table, never from user input.
OPERATORS = {operator: operator for operator in ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*")}


def compile_condition(program: Program, text: str, scope: str) -> tuple[str, tuple[str, ...]]:
    """Compile the condition `text` within `program`, and return its Python source and the fact paths that it reads.

    Raise `ExpressionError` if it is invalid.
    """
    compiler = _Compiler(program, scope)
    result = compiler.visit(parse_condition(text))
    if result.type is not Type.BOOLEAN:
        message = _("A condition must be true or false, but this is %(type)s. Compare it with something.")
        raise ExpressionError.at(result.node, message % {"type": result.type})
    if scope == Scope.LOCATION and not any(map(_is_location_fact, compiler.reads)):
        raise ExpressionError(_("A rule that tests each location must read a fact such as location.totalValue."), 0)
    return result.source, tuple(compiler.reads)


def _is_location_fact(path: str) -> bool:
    return path.partition(".")[0] == LOCATION


def _get_dotted_path(node: Any) -> str | None:
    if node.data == "name":
        return str(node.children[0])
    parent = _get_dotted_path(node.children[0]) if node.data == "field" else None
    return parent and f"{parent}.{node.children[1]}"


def _is_unknown_literal(node: Any, other: Node) -> bool:
    """Return whether `other` is a fact and `node` is null or, for a rating, "UNKNOWN".

    Comparing the two for equality is equivalent to `!has(fact)`.
    """
    fact = catalog.find_fact(_get_dotted_path(other) or "")
    if fact is None:
        return False
    if node.data == "string":
        return fact.choices == KNOWN_RATINGS and decode_string_literal(node.children[0]) == Rating.UNKNOWN
    return _get_dotted_path(node) == "null"


def _get_common_choices(*values: Value) -> tuple[str, ...]:
    """Return the choices that are valid for all of `values`, or an empty tuple."""
    choices = max(value.choices for value in values)
    return choices if all(value.choices == choices or value.literal in choices for value in values) else ()


class _Compiler:
    """A parse tree visitor that generates Python source.

    `visit` dispatches on `node.data`, so each node's method must have the name of its rule or alias in
    `syntax.GRAMMAR`.
    """

    def __init__(self, program: Program, scope: str) -> None:
        self.program = program
        self.scope = scope
        self.reads: dict[str, None] = {}
        self.loop_variables: list[tuple[str, Value]] = []

    def visit(self, node: Node) -> Value:
        value: Value = getattr(self, node.data)(node, *node.children)
        return value

    def compile_boolean(self, node: Node) -> str:
        return self.visit(node).require_type(Type.BOOLEAN).source

    def compile_literal(self, node: Node, value: object, type: Type) -> Value:
        return Value(node, self.program.add_constant(value), type, literal=value)

    def compile_call(self, function: object, *values: Value) -> str:
        return f"{self.program.add_constant(function)}({', '.join(value.source for value in values)})"

    def number(self, node: Node, digits: Token) -> Value:
        if re.match(r"0\d", digits):
            raise ExpressionError.at(node, _("Write a number without commas or leading zeros, or put it in quotes."))
        if len(digits) > 2 * MAX_DIGITS or re.search(r"[eE].?\d{3}", digits) or Decimal(digits) >= 10**MAX_DIGITS:
            raise ExpressionError.at(node, _("This number has too many digits."))
        return self.compile_literal(node, Decimal(digits), Type.NUMBER)

    def string(self, node: Node, quoted: Token) -> Value:
        return self.compile_literal(node, decode_string_literal(quoted), Type.TEXT)

    def sequence(self, node: Node, *children: Node) -> Value:
        members = tuple(
            self.visit(child).require_type(Type.TEXT, Type.NUMBER, Type.DATE, Type.BOOLEAN) for child in children
        )
        if not members:
            raise ExpressionError.at(node, _("This list is empty. To ask whether a list is empty, use size(…) == 0."))
        for member in members:
            member.require_type(members[0].type)
        return Value(node, f"[{', '.join(member.source for member in members)}]", Type.LIST, members=members)

    def name(self, node: Node, name: Token) -> Value:
        if name in ("true", "false"):
            return self.compile_literal(node, name == "true", Type.BOOLEAN)
        if member := dict(self.loop_variables).get(name):
            return replace(member, node=node)
        raise build_unknown_fact_error(node, name)

    def field(self, node: Node, _parent: Node, name: Token) -> Value:
        path = _get_dotted_path(node) or name
        fact = catalog.find_fact(path)
        if fact is None:
            raise build_unknown_fact_error(node, path)
        self.record_read(node, path)
        members = (Value(node, "", Type.TEXT),) if fact.kind is catalog.Kind.LIST else ()
        return Value(
            node, self.program.load_fact(path, fact.choices), TYPES_BY_KIND[fact.kind], fact.choices, members=members
        )

    def record_read(self, node: Node, path: str) -> None:
        if _is_location_fact(path) and self.scope != Scope.LOCATION:
            raise ExpressionError.at(node, _("Only a rule whose scope is location can read %(fact)s.") % {"fact": path})
        self.reads[path] = None

    def negation(self, node: Node, operand: Node) -> Value:
        return Value(node, f"({self.compile_boolean(operand)} ^ True)", Type.BOOLEAN)

    def negative(self, node: Node, _operator: Token, operand: Node) -> Value:
        return Value(node, f"(-{self.visit(operand).require_type(Type.NUMBER).source})", Type.NUMBER)

    def both(self, node: Node, *operands: Node) -> Value:
        return self.compile_logical_chain(node, operands, "&", "is not False and")

    def either(self, node: Node, *operands: Node) -> Value:
        return self.compile_logical_chain(node, operands, "|", "is True or")

    def compile_logical_chain(self, node: Node, operands: tuple[Node, ...], operator: str, short_circuit: str) -> Value:
        accumulator = self.program.allocate_variable()
        first, *middle, last = map(self.compile_boolean, operands)
        steps = [
            f"({accumulator} := {first})",
            *(f"({accumulator} := {accumulator} {operator} {step})" for step in middle),
        ]
        source = f" {short_circuit} ".join([*steps, f"{accumulator} {operator} {last}"])
        return Value(node, f"({source})", Type.BOOLEAN)

    def conditional(self, node: Node, test: Node, true_branch: Node, false_branch: Node) -> Value:
        test_source, true_value, false_value = (
            self.compile_boolean(test),
            self.visit(true_branch),
            self.visit(false_branch),
        )
        type, test_variable = check_comparable(true_value, false_value), self.program.allocate_variable()
        source = (
            f"({true_value.source} if ({test_variable} := {test_source}) is True"
            f" else {false_value.source} if {test_variable} is False else {test_variable})"
        )
        return Value(node, source, type, _get_common_choices(true_value, false_value))

    def comparison(self, node: Node, first: Node, operator: Token, second: Node) -> Value:
        for fact, other in ((first, second), (second, first)):
            if operator in ("==", "!=") and _is_unknown_literal(other, fact):
                has_fact = self.compile_has(node, (fact,))
                return has_fact if operator == "!=" else replace(has_fact, source=f"({has_fact.source} ^ True)")
        left, right = self.visit(first), self.visit(second)
        check_comparable(left, right)
        operand_sources = [left.source, right.source]
        if operator not in ("==", "!="):
            left.require_type(Type.NUMBER, Type.DATE, Type.TEXT)
            # Ratings compare by rank, never alphabetically, even if a list or a function call has dropped their
            # choices.
            if any(operand.choices or operand.literal in RATING_RANKS for operand in (left, right)):
                operand_sources = [self.compile_rating_rank(left), self.compile_rating_rank(right)]
        return Value(node, f"({operand_sources[0]} {OPERATORS[operator]} {operand_sources[1]})", Type.BOOLEAN)

    def compile_rating_rank(self, value: Value) -> str:
        if value.literal in RATING_RANKS:
            return self.program.add_constant(RATING_RANKS[value.literal])
        if value.choices != KNOWN_RATINGS:
            raise ExpressionError.at(value.node, _("Only hazard ratings have an order. Use == or in […] here."))
        rating_variable = self.program.allocate_variable()
        return (
            f"{self.program.add_constant(RATING_RANKS.get)}(({rating_variable} := {value.source}), {rating_variable})"
        )

    def membership(self, node: Node, first: Node, second: Node) -> Value:
        member_nodes: list[Any] = second.children if second.data == "sequence" else []
        value_nodes = [member for member in member_nodes if not _is_unknown_literal(member, first)]
        if len(value_nodes) == len(member_nodes):
            return self.compile_membership_test(node, self.visit(first), self.visit(second).require_type(Type.LIST))
        membership_source = (
            self.compile_membership_test(node, self.visit(first), self.sequence(second, *value_nodes)).source
            if value_nodes
            else "False"
        )
        return Value(node, f"(({self.compile_has(node, (first,)).source} ^ True) | {membership_source})", Type.BOOLEAN)

    def compile_membership_test(self, node: Node, value: Value, items: Value) -> Value:
        for member in items.members:
            check_comparable(value, member)
        if any(member.literal is None for member in items.members):
            return Value(node, self.compile_call(runtime.is_member, value, items), Type.BOOLEAN)
        value_variable, members_constant = (
            self.program.allocate_variable(),
            self.program.add_constant({member.literal for member in items.members}),
        )
        source = (
            f"({value_variable} if ({value_variable} := {value.source}).__class__ is Unknown"
            f" else {value_variable} in {members_constant})"
        )
        return Value(node, source, Type.BOOLEAN)

    def arithmetic(self, node: Node, first: Node, operator: Token, second: Node) -> Value:
        left, right = self.visit(first), self.visit(second)
        if operator == "-" and Type.DATE in (left.type, right.type) and right.type is not Type.NUMBER:
            return Value(
                node, self.compile_call(runtime.count_days_between, left.as_date(), right.as_date()), Type.NUMBER
            )
        if operator in ("+", "-") and left.type is Type.DATE:
            days = right.require_type(Type.NUMBER) if operator == "+" else replace(right, source=f"-{right.source}")
            return Value(node, self.compile_call(runtime.add_days, left, days), Type.DATE)
        left.require_type(Type.NUMBER, *([Type.TEXT] if operator == "+" else []))
        right.require_type(left.type)
        if operator in ("/", "%"):
            return Value(
                node,
                self.compile_call(
                    runtime.compute_quotient if operator == "/" else runtime.compute_remainder, left, right
                ),
                left.type,
            )
        return Value(node, f"({left.source} {OPERATORS[operator]} {right.source})", left.type)

    def function(self, node: Node, name: Token, *arguments: Node) -> Value:
        if name == "has":
            return self.compile_has(node, arguments)
        return functions.compile_function_call(
            self.program, node, name, [self.visit(argument) for argument in arguments]
        )

    def method(self, node: Node, receiver: Node, name: Token, *arguments: Node) -> Value:
        if name in LIST_MACROS:
            return self.compile_list_macro(node, self.visit(receiver).require_type(Type.LIST), name, arguments)
        return self.function(node, name, receiver, *arguments)

    def compile_has(self, node: Node, arguments: tuple[Node, ...]) -> Value:
        path = _get_dotted_path(arguments[0]) if len(arguments) == 1 else None
        if path is None or path in dict(self.loop_variables) or path in ("true", "false"):
            raise ExpressionError.at(node, _("has() takes the name of one fact, such as has(survey.surveyDate)."))
        source = f"({self.visit(arguments[0]).source}.__class__ is not Unknown)"
        if _is_location_fact(path):
            source = f"(NO_SCHEDULE if location is NO_LOCATION else {source})"
        return Value(node, source, Type.BOOLEAN)

    def compile_list_macro(self, node: Node, items: Value, name: Token, arguments: tuple[Node, ...]) -> Value:
        if len(arguments) != 2 or arguments[0].data != "name":
            message = _('%(name)s takes a name and a test, such as %(name)s(issue, issue.contains("roof")).')
            raise ExpressionError.at(name, message % {"name": name})
        if len(self.loop_variables) >= MAX_NESTED_LOOPS:
            message = _("Tests on lists may be nested at most %(limit)d deep.")
            raise ExpressionError.at(name, message % {"limit": MAX_NESTED_LOOPS})
        member = Value(
            node, self.program.allocate_variable(), items.members[0].type, _get_common_choices(*items.members)
        )
        self.loop_variables.append((str(arguments[0].children[0]), member))
        predicate_source = self.compile_boolean(arguments[1])
        self.loop_variables.pop()
        macro_constant = self.program.add_constant(LIST_MACROS[name])
        source = f"{macro_constant}({items.source}, lambda {member.source}: {predicate_source})"
        if name == "filter":
            return Value(node, source, Type.LIST, members=(member,))
        return Value(node, source, Type.BOOLEAN)

"""Assembly of type-checked conditions into one Python function.

User input never becomes source code. The source consists of fixed templates and numbered names; every literal and every
fact name is a value in the function's namespace.
"""

from collections.abc import Callable, Mapping
from itertools import count
from types import MappingProxyType
from typing import cast

from underwriting.rules.language.runtime import NO_SCHEDULE, OUT_OF_RANGE, UNREADABLE, Truth, Unknown

Facts = Mapping[str, object]
# The outcomes of the conditions that were not false, by rule index.
Fired = dict[int, Truth]

LOCATION = "location"
EMPTY: Facts = MappingProxyType({})
# A sentinel location for a policy that has no schedule. Even `has()` of one of its facts is unknown.
NO_LOCATION: Facts = MappingProxyType({})


class Program:
    def __init__(self) -> None:
        self._namespace: dict[str, object] = {
            "__builtins__": {},
            "Unknown": Unknown,
            "EMPTY": EMPTY,
            "NO_LOCATION": NO_LOCATION,
            "NO_SCHEDULE": NO_SCHEDULE,
            "OUT_OF_RANGE": OUT_OF_RANGE,
            "UNREADABLE": UNREADABLE,
            "RANGE_ERRORS": ArithmeticError,
            "TYPE_ERRORS": (TypeError, ValueError, AttributeError),
        }
        self._variable_counter = count()
        self._group_variables = {"": "facts", LOCATION: "location"}
        self._fact_variables: dict[str, str] = {}
        self._load_statements: list[str] = []
        self._test_statements: list[str] = []

    def allocate_variable(self) -> str:
        return f"v{next(self._variable_counter)}"

    def add_constant(self, value: object) -> str:
        name = self.allocate_variable()
        self._namespace[name] = value
        return name

    def _load_group(self, path: str) -> str:
        if path not in self._group_variables:
            self._group_variables[path] = self._emit_load(path, " or EMPTY")
        return self._group_variables[path]

    def load_fact(self, path: str, choices: tuple[str, ...] = ()) -> str:
        """Return the name of the variable for the fact `path`.

        At run time it is an `Unknown` if the fact is missing, null or outside `choices`.
        """
        if path not in self._fact_variables:
            name = self._fact_variables[path] = self._emit_load(path)
            missing_test = f"not in {self.add_constant(frozenset(choices))}" if choices else "is None"
            self._load_statements.append(f"if {name} {missing_test}: {name} = {self.add_constant(Unknown([path]))}")
        return self._fact_variables[path]

    def add_condition(self, rule_index: int, source: str) -> None:
        self._test_statements += [
            f"try: outcome = {source}",
            "except RANGE_ERRORS: outcome = OUT_OF_RANGE",
            "except TYPE_ERRORS: outcome = UNREADABLE",
            f"if outcome is not False: fired[{rule_index:d}] = outcome",
        ]

    def build(self) -> Callable[[Facts, Facts], Fired]:
        lines = [
            "def run(facts, location):",
            "fired = {}",
            *self._load_statements,
            *self._test_statements,
            "return fired",
        ]
        exec("\n    ".join(lines), self._namespace)
        return cast(Callable[[Facts, Facts], Fired], self._namespace["run"])

    def _emit_load(self, path: str, fallback: str = "") -> str:
        parent, _, key = path.rpartition(".")
        group, name = self._load_group(parent), self.allocate_variable()
        self._load_statements.append(f"{name} = {group}.get({self.add_constant(key)}){fallback}")
        return name

"""Access to facts by `group.name` path, for code that does not know the path statically."""

from collections.abc import Mapping

from underwriting.facts.types import PolicyFactGroups

# These change every day, so they count as drift only if they change a rule's result.
DATE_DEPENDENT_FACTS = ("daysToStart", "daysToEnd", "ageDays", "lossRunAgeDays")


def get_fact_group(facts: PolicyFactGroups, group: str) -> Mapping[str, object]:
    """Return the known facts of `group` by name."""
    values = facts.get(group)
    return values if isinstance(values, dict) else {}


def get_fact(facts: PolicyFactGroups, path: str) -> object:
    """Return the fact at `path`, or None if it is unknown."""
    group, _dot, name = path.partition(".")
    return get_fact_group(facts, group).get(name)


def flatten_facts(facts: PolicyFactGroups) -> dict[str, object]:
    """Return `facts` by path, without those that change every day."""
    return {
        f"{group}.{name}": value
        for group in facts
        for name, value in get_fact_group(facts, group).items()
        if name not in DATE_DEPENDENT_FACTS
    }

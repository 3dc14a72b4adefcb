"""The records that depend on a published version, which are shown to the user who retires it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.utils.module_loading import import_string

from governance.models import User, Versioned

MAX_NAMES = 20


@dataclass(frozen=True)
class Dependent:
    kind: str
    # What retiring the version does to these records.
    message: str
    count: int
    # At most MAX_NAMES of them, and only those that the actor may read.
    names: Sequence[str]


type DependentsFinder = Callable[[User, Versioned], Iterable[Dependent]]


def collect_dependents(actor: User, version: Versioned) -> list[Dependent]:
    """Return the non-empty results of `settings.DEPENDENTS_FINDER`. Call it before `version` is retired."""
    find_dependents: DependentsFinder = import_string(settings.DEPENDENTS_FINDER)
    return [dependent for dependent in find_dependents(actor, version) if dependent.count]

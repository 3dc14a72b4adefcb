from collections.abc import Iterator

from django.utils.translation import gettext as _

from governance.dependents import MAX_NAMES, Dependent
from governance.models import User, Versioned
from governance.roles import Perm
from knowledge.models import DocumentVersion
from reviews.models import QueueEntry
from reviews.vocabulary import UNDECIDED_STATES, State
from underwriting.rules.models import RuleSet


def find_dependents(actor: User, version: Versioned) -> Iterator[Dependent]:
    """Count the cases of every team, since retiring affects them all. Name only those that `actor` may read."""
    cases = QueueEntry.objects.all().live()
    if isinstance(version, DocumentVersion):
        cases = cases.filter(evaluation__document__contains={"evidence": [{"documentId": version.key}]})
    elif isinstance(version, RuleSet):
        cases = cases.filter(evaluation__rule_set__key=version.key)
    else:
        return
    groups = [
        ("OPEN_CASES", UNDECIDED_STATES, _("Open cases whose evaluation relies on it: %(count)d.")),
        (
            "APPROVALS",
            (State.TO_COUNTERSIGN, State.APPROVED),
            _("Unbound approvals that rely on it: %(count)d. Binding is refused if their result becomes worse."),
        ),
    ]
    for kind, states, message in groups:
        matching = cases.filter(state__in=states)
        readable = matching.visible_to(actor) if actor.can(Perm.READ_POLICIES) else matching.none()
        policy_numbers = readable.order_by("policy__policy_no").values_list("policy__policy_no", flat=True)[:MAX_NAMES]
        count = matching.count()
        yield Dependent(kind, message % {"count": count}, count, list(policy_numbers))

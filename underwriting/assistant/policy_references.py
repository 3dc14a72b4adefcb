"""Extraction of policy numbers from a message."""

import re
import unicodedata

from common.currencies import MAJOR_CODE_PATTERN
from governance.models import User
from governance.roles import Perm
from underwriting.book.models import Policy

_WORD = re.compile(r"[A-Za-z0-9](?:[\w./-]{0,62}[A-Za-z0-9])?", re.ASCII)
_POLICY_NUMBER_CANDIDATE = re.compile(
    rf"(?<![\w-])(?!(?:{MAJOR_CODE_PATTERN})\d)[a-z]{{1,8}}(?:[-/_][a-z]{{1,8}}){{0,3}}(?:[-/_]\d+|\d{{3,}})[\w-]*"
    r"|(?:(?<=policy )|(?<=保单))\d{3,}",
    re.ASCII | re.IGNORECASE,
)


def find_named_policies(actor: User, message: str) -> tuple[list[Policy], list[str]]:
    """Return the policies in `message` that `actor` may see, and the other tokens that look like policy numbers."""
    text = unicodedata.normalize("NFKC", message)
    words = {word for word in _WORD.findall(text) if not word.isalpha() and len(word) > 2}
    policies = []
    if words and actor.can(Perm.READ_POLICIES):
        case_variants = words | {word.upper() for word in words}
        policies = list(Policy.objects.visible_to(actor).filter(policy_no__in=case_variants).order_by("policy_no"))
    policy_numbers = [policy.policy_no.upper() for policy in policies]
    candidates = _POLICY_NUMBER_CANDIDATE.findall(text)
    return policies, [
        candidate for candidate in candidates if not any(candidate.upper() in number for number in policy_numbers)
    ]

"""Mask every response to a user who may read policies but not contact details, whichever view rendered it."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from django.http import HttpRequest

from common.masking.documents import FORMATS_BY_MEDIA_TYPE, mask_document
from governance.models import User
from governance.roles import Perm
from underwriting.book.models import Location, Loss, Policy

# Guidelines, prompts, rule sets and reference tables are not about an insured, and a curator edits them verbatim.
UNMASKED_PATHS = re.compile(
    r"/api/(schema|docs|v1/(knowledge|prompts|rulesets)(?!.*/backtests))"
    r"|/admin/(knowledge|prompts|rules(?!/ruleset/try/)|book/(hazardrating|postcodezone|exchangerate))/"
)


def requires_masking(user: object) -> bool:
    return isinstance(user, User) and user.can(Perm.READ_POLICIES) and not user.can(Perm.SEE_CONTACTS)


def mask_rendered_text(user: User, document: str, media_type: str) -> str:
    return mask_document(document, media_type, partial(_find_identifiers, user))


def build_masking_middleware(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    def mask_response(request: HttpRequest) -> Any:
        response = get_response(request)
        media_type = response.get("Content-Type", "").partition(";")[0]
        if response.status_code >= 500 or media_type not in FORMATS_BY_MEDIA_TYPE:
            return response
        user: Any = request.user  # DRF replaces it with the user of a token.
        if UNMASKED_PATHS.match(request.path_info) or not requires_masking(user):
            return response

        def mask_content(content: bytes) -> bytes:
            return mask_rendered_text(user, content.decode(), media_type).encode()

        if response.streaming:  # A streamed CSV download yields whole rows.
            response.streaming_content = map(mask_content, response.streaming_content)
        else:
            response.content = mask_content(response.content)
        return response

    return mask_response


def _find_identifiers(user: User, candidates: set[str]) -> set[str]:
    """Return the `candidates` that are usernames, or policy, claim or location numbers visible to `user`."""
    numbers = [candidate for candidate in candidates if candidate.isascii() and not re.search("[a-z]{2}", candidate)]
    columns: list[tuple[Any, str, Any]] = [
        (User.objects.all(), "username", [candidate for candidate in candidates if " " not in candidate]),
        (Policy.objects.visible_to(user), "policy_no", candidates),
        (Loss.objects.visible_to(user), "claim_number", numbers),
        (Location.objects.visible_to(user), "number", [number for number in numbers if number.isdecimal()]),
    ]
    return {
        identifier
        for rows, column, values in columns
        for identifier in rows.filter(**{f"{column}__in": values}).order_by().values_list(column, flat=True).distinct()
    }

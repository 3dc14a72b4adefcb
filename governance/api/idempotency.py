"""`Idempotency-Key` support for every POST. The view's writes commit in one transaction with the stored response."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import Model
from django.db.models.functions import Now
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import Invalid
from common.jsonio import dump_sorted_json, dumps, loads, parse_untrusted_json
from governance.form_digest import digest_form_data
from governance.idempotency import StoredResponse, run_idempotently
from governance.models import IdempotencyKey, User

KEY_PATTERN = "[A-Za-z0-9][A-Za-z0-9._:-]{0,127}"
REPLAYED_HEADER = "Idempotency-Replayed"


def run_with_idempotency_key(
    actor: User, request: Request, key: str, view: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    if not re.fullmatch(KEY_PATTERN, key):
        message = _("Use 1 to 128 letters, digits and . _ : - beginning with a letter or digit.")
        raise Invalid.from_field_errors({"Idempotency-Key": message})
    return run_idempotently(
        actor=actor,
        key=key,
        fingerprint=_compute_fingerprint(request),
        view=view,
        serialize=_serialize_response,
        replay=_replay_response,
        atomic=True,
    )


def _serialize_response(response: HttpResponseBase, audited: Sequence[Model]) -> StoredResponse | None:
    if not isinstance(response, Response) or response.status_code >= 300:
        return None
    headers = {name: value for name, value in response.items() if name != "Content-Type"}
    response[REPLAYED_HEADER] = "false"
    return StoredResponse(dumps(response.data), headers)


def _replay_response(stored_response: StoredResponse) -> HttpResponseBase:
    return Response(loads(stored_response.body), headers=stored_response.headers | {REPLAYED_HEADER: "true"})


def _compute_fingerprint(request: Request) -> str:
    """Hash the path and body of `request`, ignoring JSON whitespace, key order and the multipart boundary."""
    body: Any
    if request.content_type.startswith(("multipart/", "application/x-www-form-urlencoded")):
        body = digest_form_data(request.data)  # type: ignore[arg-type]
    elif request.content_type.startswith("application/json") and request.body:
        body = parse_untrusted_json(request.body)
    else:
        body = request.body
    return hashlib.sha256(dump_sorted_json([request.get_full_path(), body])).hexdigest()


def prune_expired_keys() -> None:
    IdempotencyKey.objects.filter(expires_at__lt=Now()).delete()

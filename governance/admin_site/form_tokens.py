"""One-time form tokens: a repeated submission of an admin form gets the response to the first one.

`{% csrf_token %}` also renders a random token, so every POST form has one, Django's and Unfold's included. The
idempotency key is an HMAC of the token, the URL and the data: a form sent again with changes is a new submission.
The token itself is never stored, and the response is encrypted under it because a page may show a new API token.
"""

import base64
import json
import secrets
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypedDict, cast

from cryptography.fernet import Fernet
from django import template
from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.template.defaulttags import CsrfTokenNode
from django.template.response import SimpleTemplateResponse
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.safestring import SafeString

from common.jsonio import dump_sorted_json
from governance.form_digest import digest_form_data
from governance.idempotency import ReplayRefused, RequestInProgress, StoredResponse, run_idempotently
from governance.models import User

TOKEN_FIELD = "form_token"
# Django's save buttons differ only in the page that follows.
IGNORED_FIELDS = ("csrfmiddlewaretoken", "_save", "_continue", "_addanother")

register = template.Library()


class FormTokenNode(CsrfTokenNode):
    def render(self, context: template.Context) -> SafeString:
        field = '{}<input type="hidden" name="{}" value="{}">'
        return format_html(field, super().render(context), TOKEN_FIELD, secrets.token_urlsafe(32))


@register.tag("csrf_token")
def compile_csrf_token(parser: Any, token: Any) -> FormTokenNode:
    return FormTokenNode()


def deduplicate_submissions(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Wrap `view` so that a repeated POST replays the first response. A POST without a form token always runs."""

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        run_view = partial(view, request, *args, **kwargs)
        if request.method != "POST" or not request.POST.get(TOKEN_FIELD) or hasattr(request, "form_submission"):
            return run_view()
        # An admin view may call another, which must not wait for its caller's key.
        submission = request.form_submission = FormSubmission(request)  # type: ignore[attr-defined]
        try:
            return run_idempotently(
                actor=cast(User, request.user),
                key=f"form/{submission.fingerprint}",  # No Idempotency-Key header contains a slash.
                fingerprint=submission.fingerprint,
                view=run_view,
                serialize=submission.serialize_response,
                replay=submission.replay_response,
                # Bulk actions commit row by row. One transaction would hold all their locks, in no fixed order.
                atomic=False,
            )
        except RequestInProgress as error:
            return render(request, "governance/in_progress.html", status=error.status)
        except ReplayRefused as error:
            messages.error(request, error.message)
            return redirect("admin:index")

    return wrapper


class _StoredRedirect(TypedDict):
    url: str
    messages: list[Message]


class _StoredPage(TypedDict):
    html: str


class FormSubmission:
    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        data = digest_form_data(request.POST) | digest_form_data(request.FILES)
        content = dump_sorted_json(
            [request.get_full_path(), {k: v for k, v in data.items() if k not in IGNORED_FIELDS}]
        )
        self.fingerprint = salted_hmac("form_tokens.fingerprint", content, algorithm="sha256").hexdigest()
        encryption_key = salted_hmac("form_tokens.encryption", request.POST[TOKEN_FIELD], algorithm="sha256").digest()
        self.cipher = Fernet(base64.urlsafe_b64encode(encryption_key))

    def serialize_response(self, response: HttpResponseBase, audited: Sequence[Model]) -> StoredResponse | None:
        """Return `response` encrypted for storage, if it redirects or reports a change and nothing was refused.

        Otherwise return None, which releases the token.
        """
        if getattr(self.request, "refusal", None):
            return None
        stored: _StoredRedirect | _StoredPage
        if isinstance(response, HttpResponseRedirect):
            stored = {"url": response.url, "messages": self._get_pending_messages()}
        elif isinstance(response, SimpleTemplateResponse) and response.status_code == 200 and audited:
            stored = {"html": response.render().text}
        else:
            return None
        return StoredResponse(self.cipher.encrypt(json.dumps(stored, cls=MessageEncoder).encode()), {})

    def replay_response(self, stored_response: StoredResponse) -> HttpResponseBase:
        stored = json.loads(self.cipher.decrypt(stored_response.body), cls=MessageDecoder)
        if "html" in stored:
            return HttpResponse(stored["html"])
        # The browser may or may not have stored the messages cookie of the response that it aborted.
        pending = self._get_pending_messages()
        for message in stored["messages"]:
            if message not in pending:
                messages.add_message(self.request, message.level, message.message, message.extra_tags)
        return HttpResponseRedirect(stored["url"])

    def _get_pending_messages(self) -> list[Message]:
        storage: Any = messages.get_messages(self.request)
        pending = list(storage)
        storage.used = False  # Iterating would otherwise consume them.
        return pending

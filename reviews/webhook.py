"""At-least-once delivery of a binding, signed according to the Standard Webhooks specification."""

import asyncio
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.jsonio import dumps
from governance import audit, desk, jobs
from governance.db import release_connection
from governance.models import Job, User
from reviews.models import Delivery
from reviews.vocabulary import DeliveryStatus

RETRY_DELAYS = [timedelta(seconds=seconds) for seconds in (2, 5, 15, 60, 300, 1800, 7200, 21600, 43200)]
MAX_RECEIPT_BYTES = 4096


class Receipt(NamedTuple):
    status: int | None = None
    body: str = ""
    error: str = ""


def enqueue_delivery(actor: User, delivery: Delivery) -> None:
    """Mark `delivery` pending and submit its job. Call this in the transaction that created or locked `delivery`."""
    delivery.status, delivery.next_attempt_at = DeliveryStatus.PENDING, timezone.now()
    delivery.ticket += 1
    delivery.save()
    jobs.submit_job(
        actor=actor,
        handler=deliver_webhook,
        payload={"binding": delivery.webhook_id, "ticket": delivery.ticket},
        lane="quick",
        title=_("Send bound policy %(number)s") % {"number": delivery.binding.policy},
    )


def _get_pending_deliveries(job: Job) -> QuerySet[Delivery]:
    return Delivery.objects.filter(
        pk=job.payload["binding"], ticket=job.payload["ticket"], status=DeliveryStatus.PENDING
    )


def deliver_webhook(job: Job) -> None:
    pending_deliveries = _get_pending_deliveries(job)
    delivery = pending_deliveries.select_related("binding").first()
    if delivery is None:
        return
    if not settings.BIND_WEBHOOK_URL:
        pending_deliveries.update(status=DeliveryStatus.NOT_CONFIGURED, next_attempt_at=None)
        return
    document = delivery.binding.record
    body = dumps({"type": "policy.bound", "timestamp": document.bound_at, "data": document})
    release_connection()
    receipt = asyncio.run(_post_webhook(delivery.webhook_id, body))

    retry_delay = RETRY_DELAYS[job.attempts - 1] if receipt.error and job.attempts <= len(RETRY_DELAYS) else None
    with transaction.atomic():
        if (delivery := pending_deliveries.select_for_update().first()) is None:
            return
        delivery.attempts += 1
        delivery.last_attempt_at = timezone.now()
        delivery.next_attempt_at = timezone.now() + retry_delay if retry_delay else None
        delivery.receipt_status, delivery.receipt, delivery.error = receipt
        if not retry_delay:
            delivery.status = DeliveryStatus.FAILED if receipt.error else DeliveryStatus.DELIVERED
            action = "binding.undelivered" if receipt.error else "binding.delivered"
            audit.record_event(
                desk.get_system_user(), action, delivery.binding, status=receipt.status, error=receipt.error
            )
        delivery.save()
    if retry_delay:
        raise jobs.RetryLater(retry_delay)


def record_delivery_failure(job: Job) -> None:
    _get_pending_deliveries(job).update(status=DeliveryStatus.FAILED, next_attempt_at=None, error=job.error_code)


async def _post_webhook(webhook_id: str, body: bytes) -> Receipt:
    """POST `body` with its signature, and return the receipt.

    The function is asynchronous only to apply one timeout to the whole request, which a slowly streamed response cannot
    extend.
    """
    import httpx2
    from standardwebhooks import Webhook

    now = timezone.now()
    headers = {
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(settings.BIND_WEBHOOK_KEY).sign(webhook_id, now, body.decode()),
    }
    received = b""
    try:
        async with (
            asyncio.timeout(settings.BIND_WEBHOOK_TIMEOUT),
            httpx2.AsyncClient(timeout=None, follow_redirects=False) as client,
            client.stream("POST", settings.BIND_WEBHOOK_URL, content=body, headers=headers) as response,
        ):
            async for chunk in response.aiter_raw():
                if len(received := received + chunk) >= MAX_RECEIPT_BYTES:
                    break
    except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        # Omit the exception's message, which can contain the URL and a secret in it.
        return Receipt(error=type(error).__name__)
    text = received[:MAX_RECEIPT_BYTES].decode(errors="replace").replace("\0", "\ufffd")
    return Receipt(response.status_code, text, "" if response.is_success else f"HTTP {response.status_code}")

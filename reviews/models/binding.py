from uuid import uuid7

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from common.structs import DecodedColumn
from governance.db import build_append_only_triggers
from governance.scope import ScopedQuerySet
from reviews.models.review import Review
from reviews.records import BindingCheck, BindingDocument
from reviews.vocabulary import DeliveryStatus


class Binding(models.Model):
    team_path = "policy__team"
    sealed = True

    id = models.UUIDField(primary_key=True, default=uuid7, editable=False)
    policy = models.OneToOneField("book.Policy", models.PROTECT, related_name="binding", verbose_name=_("policy"))
    review = models.OneToOneField(Review, models.PROTECT, related_name="binding", verbose_name=_("approval"))
    bound_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("bound by"))
    bound_at = models.DateTimeField(_("bound"), default=timezone.now, db_index=True)
    document = ExactJSONField()
    recheck = ExactJSONField()

    record = DecodedColumn[BindingDocument]("document", BindingDocument)
    recheck_record = DecodedColumn[BindingCheck]("recheck", BindingCheck)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("binding")
        verbose_name_plural = _("bindings")
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return str(self.policy)


class Delivery(models.Model):
    """The outbox row of a binding, and the latest receipt."""

    team_path = "binding__policy__team"

    binding = models.OneToOneField(
        Binding, models.PROTECT, primary_key=True, related_name="delivery", verbose_name=_("binding")
    )
    status = models.CharField(_("delivery"), max_length=16, choices=DeliveryStatus, db_index=True)
    # Each resend increments the ticket. A job whose payload has an older ticket does nothing.
    ticket = models.PositiveIntegerField(default=0)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    last_attempt_at = models.DateTimeField(_("last attempt"), null=True, blank=True)
    next_attempt_at = models.DateTimeField(_("next attempt"), null=True, blank=True)
    error = models.CharField(_("last error"), max_length=64, blank=True)
    receipt_status = models.PositiveSmallIntegerField(_("HTTP status"), null=True, blank=True)
    receipt = models.TextField(_("receipt"), blank=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")

    def __str__(self) -> str:
        return str(self.binding)

    @property
    def webhook_id(self) -> str:
        return str(self.binding_id)

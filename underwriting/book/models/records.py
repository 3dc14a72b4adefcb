"""A policy's append-only records: fact changes, attachments and its cancellation."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from governance.db import build_append_only_triggers
from underwriting.book.models.fields import CurrencyField, NumberField
from underwriting.book.models.policy import Policy, PolicyPart

MAX_REASON_LENGTH = 5000


class FactChange(PolicyPart):
    """One edit of one fact. Null is unknown. A whole schedule or loss run is recorded by its count and totals."""

    sealed = True

    policy = models.ForeignKey(Policy, models.PROTECT, related_name="changes", verbose_name=_("policy"))
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, verbose_name=_("changed by")
    )
    revision = models.PositiveIntegerField(_("revision"))
    path = models.TextField(_("fact"))
    before = ExactJSONField(_("before"), null=True, blank=True)
    after = ExactJSONField(_("after"), null=True, blank=True)
    # On a change to a schedule or loss run: the snapshot that restores it.
    replaced_snapshot = models.CharField(max_length=64, null=True, editable=False)  # noqa: DJ001  Seals omit nulls.
    from_file = models.BooleanField(null=True, editable=False)  # True if the value came from an imported file
    is_addition = models.BooleanField(null=True, editable=False)  # True if that file's rows were added to the list
    created_at = models.DateTimeField(_("changed at"), db_default=Now())

    class Meta:
        verbose_name = _("change of fact")
        verbose_name_plural = _("changes of fact")
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return self.path


class Attachment(PolicyPart):
    sealed = True

    class Kind(models.TextChoices):
        SURVEY_REPORT = "SURVEY_REPORT", _("Survey report")
        CORRESPONDENCE = "CORRESPONDENCE", _("Correspondence")
        OTHER = "OTHER", _("Other")

    policy = models.ForeignKey(Policy, models.PROTECT, related_name="attachments", verbose_name=_("policy"))
    kind = models.CharField(_("kind"), max_length=16, choices=Kind.choices, default=Kind.OTHER)
    file_name = models.CharField(_("file name"), max_length=255)
    dated = models.DateField(_("date of the paper"))
    size = models.PositiveIntegerField(_("size in bytes"))
    sha256 = models.CharField(_("SHA-256"), max_length=64)
    content = models.BinaryField()
    added_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, verbose_name=_("added by")
    )
    created_at = models.DateTimeField(_("added at"), db_default=Now())

    class Meta:
        verbose_name = _("attachment")
        verbose_name_plural = _("attachments")
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return self.file_name


class Cancellation(PolicyPart):
    sealed = True

    policy = models.OneToOneField(Policy, models.PROTECT, related_name="cancellation", verbose_name=_("policy"))
    effective_date = models.DateField(_("effective date"))
    reason = models.TextField(_("reason"), max_length=MAX_REASON_LENGTH, blank=True)
    return_premium = NumberField(_("return premium"))
    currency = CurrencyField(_("currency"))
    cancelled_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, verbose_name=_("cancelled by")
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("cancellation")
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return str(self.policy)

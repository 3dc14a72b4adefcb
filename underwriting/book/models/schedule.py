"""Locations and losses, their stored summaries, import gaps and bound values."""

from typing import ClassVar

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from governance.db import build_append_only_triggers
from underwriting.book.models.fields import MAX_AMOUNT, CurrencyField, NumberField
from underwriting.book.models.policy import Policy, PolicyPart, build_freeze_triggers, build_policy_primary_key
from underwriting.book.vocabulary import AreaUnit, LossStatus


class Location(PolicyPart):
    policy = models.ForeignKey(Policy, models.CASCADE, related_name="locations", verbose_name=_("policy"))
    number = models.CharField(_("location number"), max_length=200, blank=True)
    building_number = models.CharField(_("building number"), max_length=200, blank=True)
    name = models.CharField(_("name"), max_length=1000, blank=True)
    address = models.CharField(_("address"), max_length=1000, blank=True)
    city = models.CharField(_("city"), max_length=200, blank=True)
    county = models.CharField(_("county"), max_length=200, blank=True)
    state = models.CharField(_("state or province"), max_length=200, blank=True)
    postcode = models.CharField(_("postcode"), max_length=200, blank=True)
    country = models.CharField(_("country"), max_length=200, blank=True)
    zone = models.CharField(_("zone"), max_length=200, blank=True)
    latitude = NumberField(_("latitude"), minimum=-90, maximum=90, decimal_places=9)
    longitude = NumberField(_("longitude"), minimum=-180, maximum=180, decimal_places=9)
    construction = models.CharField(_("construction"), max_length=1000, blank=True)
    occupancy = models.CharField(_("occupancy"), max_length=1000, blank=True)
    protection = models.CharField(_("protection"), max_length=1000, blank=True)
    sprinklered = models.BooleanField(_("sprinklered"), null=True, blank=True)
    year_built = models.PositiveIntegerField(
        _("year built"), null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(2200)]
    )
    storeys = models.PositiveIntegerField(_("storeys"), null=True, blank=True, validators=[MaxValueValidator(1000)])
    area = NumberField(_("floor area"))
    area_unit = models.CharField(_("unit of area"), max_length=4, choices=AreaUnit.choices, blank=True)
    building_value = NumberField(_("building value"))
    contents_value = NumberField(_("contents value"))
    business_interruption_value = NumberField(_("business interruption value"))
    other_value = NumberField(_("other value"))
    total_value = NumberField(_("stated total"), help_text=_("The greater of this and the sum of the values counts."))
    value_incomplete = models.BooleanField(
        _("a value is still to come"), null=True, blank=True, help_text=_("The location's value is then unknown.")
    )
    currency = CurrencyField(_("currency"), blank=True)
    notes = models.TextField(_("notes"), max_length=50_000, blank=True)
    source = models.CharField(_("source"), max_length=500, blank=True)

    class Meta:
        verbose_name = _("location")
        verbose_name_plural = _("locations")
        triggers = build_freeze_triggers()

    def __str__(self) -> str:
        return self.number or self.name or f"#{self.pk}"


class ScheduledAddress(models.Model):
    """An address in a policy's schedule, as clearance compares it."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="scheduled_addresses")
    key = models.TextField()

    class Meta:
        indexes: ClassVar = [models.Index(name="scheduled_address", fields=["key"])]

    def __str__(self) -> str:
        return self.key


class Loss(PolicyPart):
    policy = models.ForeignKey(Policy, models.CASCADE, related_name="losses", verbose_name=_("policy"))
    claim_number = models.CharField(_("claim number"), max_length=200, blank=True)
    loss_date = models.DateField(_("date of loss"), null=True, blank=True)
    cause = models.CharField(_("cause"), max_length=1000, blank=True)
    description = models.TextField(_("description"), max_length=50_000, blank=True)
    status = models.CharField(_("status"), max_length=8, choices=LossStatus.choices, blank=True)
    location = models.CharField(_("location"), max_length=1000, blank=True)
    # Recoveries can make these amounts negative.
    paid = NumberField(_("paid"), minimum=-MAX_AMOUNT)
    reserve = NumberField(_("reserve"), minimum=-MAX_AMOUNT)
    incurred = NumberField(_("incurred"), minimum=-MAX_AMOUNT, help_text=_("Leave blank for paid plus reserve."))
    currency = CurrencyField(_("currency"), blank=True)
    source = models.CharField(_("source"), max_length=500, blank=True)

    class Meta:
        verbose_name = _("loss")
        verbose_name_plural = _("losses")

    def __str__(self) -> str:
        return self.claim_number or f"#{self.pk}"


class Schedule(PolicyPart):
    """The summary of a policy's locations. It exists while there are any."""

    policy = build_policy_primary_key("schedule")
    sha256 = models.CharField(max_length=64)  # Of the rows, which are stored in a `Snapshot`
    summary = models.JSONField()
    places = models.JSONField()
    stated_value = NumberField(_("value stated by the broker"))
    stated_currency = CurrencyField(_("currency"), blank=True)

    class Meta:
        triggers = build_freeze_triggers()

    def __str__(self) -> str:
        return self.sha256


class LossRun(PolicyPart):
    """The summary of a policy's losses. One without losses records that there were none."""

    policy = build_policy_primary_key("loss_run")
    sha256 = models.CharField(max_length=64)
    summary = models.JSONField()

    def __str__(self) -> str:
        return self.sha256


class Snapshot(models.Model):
    """Compressed JSON, stored once under its own hash."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    content = models.BinaryField()

    class Meta:
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return self.sha256


class Gap(PolicyPart):
    """A discrepancy between what an imported file states and its rows. An open gap causes a referral."""

    class Kind(models.TextChoices):
        LOCATIONS = "LOCATIONS", _("Schedule")
        LOSSES = "LOSSES", _("Loss run")

    class State(models.TextChoices):
        OPEN = "OPEN", pgettext_lazy("gap", "Open")
        FILLED = "FILLED", _("Filled")
        ACCEPTED = "ACCEPTED", _("Accepted")

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="gaps", verbose_name=_("policy"))
    kind = models.CharField(_("found in"), max_length=16, choices=Kind.choices)
    message = models.TextField(_("gap"))
    cell = models.TextField(_("cell"), blank=True)
    # Set for a shortfall only: the gap is filled while the rows reach `stated_value` and `stated_count`.
    stated_value = NumberField(_("stated value"))
    currency = CurrencyField(_("currency"), blank=True)
    stated_count = models.PositiveBigIntegerField(_("stated count"), null=True, blank=True)
    state = models.CharField(_("status"), max_length=16, choices=State.choices, default=State.OPEN)
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("accepted by")
    )
    accepted_at = models.DateTimeField(_("accepted at"), null=True, blank=True)
    reason = models.TextField(_("reason"), blank=True)

    class Meta:
        verbose_name = _("import gap")
        verbose_name_plural = _("import gaps")

    def __str__(self) -> str:
        return self.message


class BoundValue(models.Model):
    """A bound policy's value in one zone and currency. Accumulation sums these rows and reads nothing else."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="bound_values")
    # Set on a negative row, which offsets the days on which `policy` and its expiring policy are both in force.
    expiring = models.ForeignKey(Policy, models.CASCADE, null=True, related_name="+")
    key_kinds = models.PositiveSmallIntegerField(db_default=0)  # A bit mask of `allocation.KeyKind`
    zone = models.TextField()
    zone_name = models.TextField()  # The zone's original spelling in this policy
    currency = CurrencyField()
    value = NumberField()
    start_date = models.DateField()
    end_date = models.DateField()
    counted = models.BooleanField()  # true in one row for each policy and zone, whatever its currencies

    class Meta:
        indexes: ClassVar = [
            models.Index(
                name="bound_by_zone",
                fields=["zone", "end_date"],
                include=["start_date", "currency", "value", "counted", "key_kinds", "expiring"],
            ),
            models.Index(name="bound_by_key_kinds", fields=["key_kinds", "end_date"]),
        ]

    def __str__(self) -> str:
        return self.zone

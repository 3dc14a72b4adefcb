"""Tables that all teams share: hazard ratings, postcode zones and exchange rates."""

from decimal import Decimal
from typing import ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from underwriting.book.models.fields import CurrencyField, NumberField
from underwriting.book.models.table_edits import log_table_edits
from underwriting.book.vocabulary import AreaKind, Rating


class HazardRating(models.Model):
    kind = models.CharField(_("kind of area"), max_length=16, choices=AreaKind.choices)
    code = models.CharField(_("code"), max_length=200, blank=True, help_text=_("A county may have a name alone."))
    name = models.CharField(_("name"), max_length=200, blank=True)
    state = models.CharField(_("state or province"), max_length=200, blank=True)
    state_name = models.CharField(_("full name of the state"), max_length=200, blank=True)
    country = models.CharField(_("country"), max_length=200, blank=True)
    peril = models.CharField(_("peril"), max_length=40)
    rating = models.CharField(_("rating"), max_length=8, choices=Rating.choices)
    data_date = models.DateField(_("date of the hazard data"))
    key = models.TextField(editable=False)
    name_key = models.TextField(editable=False)

    class Meta:
        verbose_name = _("hazard rating")
        verbose_name_plural = _("hazard ratings")
        triggers = log_table_edits()
        constraints: ClassVar = [
            models.UniqueConstraint(name="one_rating", fields=["key", "kind", "country", "state", "peril", "data_date"])
        ]
        indexes: ClassVar = [models.Index(name="rating_by_name", fields=["name_key"])]

    def __str__(self) -> str:
        return f"{self.code or self.name} {self.peril}"


class PostcodeZone(models.Model):
    postcode = models.CharField(_("postcode"), max_length=200)
    zone = models.CharField(_("zone"), max_length=200)
    country = models.CharField(_("country"), max_length=200, blank=True)
    key = models.TextField(editable=False)

    class Meta:
        verbose_name = _("postcode zone")
        verbose_name_plural = _("postcode zones")
        triggers = log_table_edits()
        # A postcode may overlap several zones.
        constraints: ClassVar = [models.UniqueConstraint(name="one_postcode_zone", fields=["key", "country", "zone"])]

    def __str__(self) -> str:
        return self.postcode


class ExchangeRate(models.Model):
    from_currency = CurrencyField(_("from currency"))
    to_currency = CurrencyField(_("to currency"))
    rate = NumberField(
        _("exchange rate"),
        minimum=Decimal("1e-9"),
        maximum=10**9,
        decimal_places=15,
        null=False,
        blank=False,
        help_text=_("What one unit of the first currency is worth in the second."),
    )
    rate_date = models.DateField(_("date of the rate"))

    class Meta:
        verbose_name = _("exchange rate")
        verbose_name_plural = _("exchange rates")
        triggers = log_table_edits()
        constraints: ClassVar = [
            models.UniqueConstraint(name="one_rate", fields=["from_currency", "to_currency", "rate_date"])
        ]

    def __str__(self) -> str:
        return f"{self.from_currency}/{self.to_currency} {self.rate_date}"

"""A policy and its four typed parts. A blank or null column is an unknown fact."""

from typing import ClassVar

import pgtrigger
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models.functions import Lower, Now
from django.utils.translation import gettext_lazy as _

from governance.scope import ScopedQuerySet
from underwriting.book.models.fields import CurrencyField, NumberField
from underwriting.book.vocabulary import FireProtection, Status

FROZEN_STATUSES = (Status.BOUND.value, Status.CANCELLED.value)
_RAISE_FROZEN_ERROR = (
    "RAISE EXCEPTION 'The terms of a bound policy cannot be changed' USING ERRCODE = 'restrict_violation';"
)


def build_freeze_triggers() -> list[pgtrigger.Trigger]:
    """Return triggers that reject writes to the rows of a frozen policy.

    They run once per statement, so that a schedule of 100,000 rows costs one lookup.
    """
    return [
        pgtrigger.Trigger(
            name=f"frozen_{name}",
            level=pgtrigger.Statement,
            when=pgtrigger.After,
            operation=operation,
            referencing=pgtrigger.Referencing(**{side: "touched"}),  # type: ignore[no-untyped-call]
            func=f"""
                IF EXISTS (
                    SELECT FROM (SELECT DISTINCT policy_id FROM touched) t
                    WHERE (SELECT status FROM book_policy WHERE id = t.policy_id) IN {FROZEN_STATUSES}
                ) THEN {_RAISE_FROZEN_ERROR} END IF;
                RETURN NULL;
            """,
        )
        for name, operation, side in (
            ("insert", pgtrigger.Insert, "new"),
            ("update", pgtrigger.Update, "old"),
            ("move", pgtrigger.Update, "new"),
            ("delete", pgtrigger.Delete, "old"),
        )
    ]


class Policy(models.Model):
    team_path = "team"

    policy_no = models.CharField(_("policy number"), max_length=64, unique=True)
    product_code = models.CharField(_("product"), max_length=64)
    insured_name = models.CharField(_("insured"), max_length=500, blank=True)
    occupancy = models.CharField(_("occupancy"), max_length=500, blank=True)
    address = models.CharField(_("address"), max_length=1000, blank=True)
    start_date = models.DateField(_("start date"), null=True, blank=True)
    end_date = models.DateField(_("end date"), null=True, blank=True)

    team = models.ForeignKey(
        "governance.Team", models.PROTECT, null=True, blank=True, related_name="policies", verbose_name=_("team")
    )
    status = models.CharField(_("status"), max_length=16, choices=Status.choices, default=Status.OPEN)
    renewal_of = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="renewals", verbose_name=_("renewal of")
    )
    # How the policy was created. Unlike `renewal_of`, neither can be edited.
    copied_from = models.ForeignKey("self", models.PROTECT, null=True, editable=False, related_name="+", db_index=False)
    from_file = models.BooleanField(db_default=False, editable=False)
    # Incremented by every change to the submission's own facts, but not by a change of status or team.
    revision = models.PositiveIntegerField(_("revision"), db_default=1, editable=False)
    transition_count = models.PositiveIntegerField(db_default=0, editable=False)  # Changes of status or team
    # Exempts a number from `policy_number_ignoring_case`, if it was stored before that constraint existed.
    is_case_duplicate = models.BooleanField(db_default=False, editable=False)
    insured_key = models.TextField(editable=False)
    address_key = models.TextField(editable=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, verbose_name=_("created by")
    )
    created_at = models.DateTimeField(_("created"), db_default=Now(), editable=False)
    updated_at = models.DateTimeField(_("last changed"), db_default=Now(), editable=False)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("policy")
        verbose_name_plural = _("policies")
        indexes: ClassVar = [
            models.Index(name="policy_by_insured", fields=["insured_key"]),
            models.Index(name="policy_by_address", fields=["address_key"]),
        ]
        constraints: ClassVar = [
            models.UniqueConstraint(
                Lower("policy_no"), name="policy_number_ignoring_case", condition=models.Q(is_case_duplicate=False)
            )
        ]
        triggers: ClassVar = [
            pgtrigger.Trigger(
                name="frozen",
                when=pgtrigger.Before,
                operation=pgtrigger.Update | pgtrigger.Delete,
                condition=pgtrigger.Q(old__status__in=FROZEN_STATUSES),
                func=f"""
                    IF TG_OP = 'DELETE' OR NEW.status NOT IN (OLD.status, '{Status.CANCELLED}')
                       OR to_jsonb(NEW) - '{{revision,status,team_id,transition_count,updated_at}}'::text[]
                       <> to_jsonb(OLD) - '{{revision,status,team_id,transition_count,updated_at}}'::text[]
                    THEN {_RAISE_FROZEN_ERROR} END IF;
                    RETURN NEW;
                """,
            )
        ]

    def __str__(self) -> str:
        return self.policy_no

    @property
    def is_frozen(self) -> bool:
        return self.status in FROZEN_STATUSES


class PolicyPart(models.Model):
    """The base class of a policy's child records, which are visible to every user who may see the policy."""

    team_path = "policy__team"

    objects = ScopedQuerySet.as_manager()

    class Meta:
        abstract = True


def build_policy_primary_key(related_name: str) -> models.OneToOneField[Policy, Policy]:
    return models.OneToOneField(
        Policy, models.CASCADE, primary_key=True, related_name=related_name, verbose_name=_("policy")
    )


class Quotation(PolicyPart):
    policy = build_policy_primary_key("quotation")
    sum_insured = NumberField(_("sum insured"))
    currency = CurrencyField(_("currency"), blank=True)
    rate = NumberField(_("rate"), maximum=1, decimal_places=12, help_text=_("A fraction, such as 0.0012."))
    premium = NumberField(_("premium"))
    deductible = NumberField(_("deductible"))

    class Meta:
        verbose_name = _("quotation")
        triggers = build_freeze_triggers()

    def __str__(self) -> str:
        return str(self.policy)


class History(PolicyPart):
    policy = build_policy_primary_key("history")
    claim_count_three_years = models.PositiveIntegerField(
        _("claims in three years"), null=True, blank=True, validators=[MaxValueValidator(10_000_000)]
    )
    paid_loss_three_years = NumberField(_("paid in three years"))
    currency = CurrencyField(_("currency"), blank=True, help_text=_("Only if it is not the quotation's."))
    prior_decisions = ArrayField(
        models.CharField(max_length=2000), null=True, blank=True, verbose_name=_("prior decisions")
    )

    class Meta:
        verbose_name = _("typed history")

    def __str__(self) -> str:
        return str(self.policy)


class Survey(PolicyPart):
    policy = build_policy_primary_key("survey")
    fire_protection_status = models.CharField(
        _("fire protection"), max_length=16, choices=FireProtection.choices, blank=True
    )
    drainage_remediation_completed = models.BooleanField(_("drainage remediation completed"), null=True, blank=True)
    open_issues = ArrayField(models.CharField(max_length=5000), null=True, blank=True, verbose_name=_("open issues"))
    conclusion = models.TextField(_("conclusion"), max_length=50_000, blank=True)
    survey_date = models.DateField(_("survey date"), null=True, blank=True)

    class Meta:
        verbose_name = _("survey")

    def __str__(self) -> str:
        return str(self.policy)


class Hazard(PolicyPart):
    policy = build_policy_primary_key("disaster")
    risk_zone = models.CharField(_("risk zone"), max_length=200, blank=True)
    data_date = models.DateField(_("date of the hazard data"), null=True, blank=True)
    ratings = models.JSONField(_("ratings"), default=dict, blank=True)  # peril → rating

    class Meta:
        verbose_name = _("hazard")

    def __str__(self) -> str:
        return str(self.policy)

from functools import cached_property

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.errors import Forbidden
from common.formatting import join_list
from governance.roles import PERMS_BY_ROLE, Perm, Role

SYSTEM_USERNAME = "system"


class Team(models.Model):
    code = models.CharField(
        _("code"),
        primary_key=True,
        max_length=64,
        validators=[RegexValidator(r"^\w([\w .&-]*\w)?\Z", _("Use letters, digits, spaces and . & - _ only."))],
    )
    name = models.CharField(_("name"), max_length=200, blank=True)

    class Meta:
        verbose_name = _("team")
        verbose_name_plural = _("teams")
        ordering = ["code"]
        constraints = [models.UniqueConstraint(Lower("code"), name="team_code_in_any_case")]

    def __str__(self) -> str:
        return self.name or self.code


class User(AbstractBaseUser):
    username = models.CharField(_("username"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    full_name = models.CharField(_("full name"), max_length=200, blank=True)
    is_active = models.BooleanField(_("active"), default=True)
    roles = ArrayField(models.CharField(max_length=20, choices=Role), verbose_name=_("roles"), default=list, blank=True)
    teams = models.ManyToManyField(Team, verbose_name=_("teams"), blank=True, related_name="members")
    all_teams = models.BooleanField(
        _("all teams"), default=False, help_text=_("Sees every team's policies, and those that have no team.")
    )
    authority_limit = models.DecimalField(
        _("authority limit"),
        max_digits=17,
        decimal_places=2,
        default=0,
        validators=[MinValueValidator(0)],
        help_text=_("The greatest amount that this person may approve."),
    )
    authority_currency = models.CharField(
        _("authority currency"), max_length=3, validators=[RegexValidator(r"^[A-Z]{3}\Z")]
    )

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"
    is_superuser = False

    class Meta:
        verbose_name = _("user")
        verbose_name_plural = _("users")
        ordering = ["username"]
        constraints = [models.UniqueConstraint(Lower("username"), name="username_in_any_case")]

    def __str__(self) -> str:
        return self.username

    def get_full_name(self) -> str:
        return self.full_name or self.username

    @property
    def is_system(self) -> bool:
        """Whether this is the system user, which management commands act as. It can never log in."""
        return self.username == SYSTEM_USERNAME

    @property
    def is_staff(self) -> bool:
        return self.is_active

    @property
    def role_names(self) -> str:
        return join_list(Role(role).label for role in self.roles)

    @cached_property
    def team_codes(self) -> list[str]:
        return list(self.teams.values_list("code", flat=True))

    def can_access_team(self, code: str | None) -> bool:
        return self.all_teams or code in self.team_codes

    def can(self, *perms: Perm) -> bool:
        """Return whether any of the user's roles grants any of `perms`."""
        return self.is_system or (
            self.is_active and any(not PERMS_BY_ROLE[role].isdisjoint(perms) for role in self.roles)
        )

    def require(self, *perms: Perm) -> None:
        if not self.can(*perms):
            raise Forbidden("ACCESS_DENIED", gettext("Your roles do not allow this."))

    def has_perm(self, perm: str, obj: object = None) -> bool:
        """Return False: access is granted by roles, not by Django's per-model permissions."""
        return False

    def has_module_perms(self, app_label: str) -> bool:
        return False


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.PROTECT, verbose_name=_("user"), related_name="tokens")
    name = models.CharField(_("name"), max_length=200, blank=True)
    prefix = models.CharField(_("begins with"), max_length=12, editable=False)
    sha256 = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"))
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.prefix}…"

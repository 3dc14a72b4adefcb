from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.password_validation import validate_password
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from common.formatting import format_money
from governance import actions, desk
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor
from governance.admin.forms import ModelForm
from governance.models import ApiToken, Team, User
from governance.models.users import SYSTEM_USERNAME
from governance.roles import Perm, Role


class UserManagementAdmin(DeskAdmin):
    view_perm = Perm.READ_USERS
    change_perm = Perm.MANAGE_USERS


class UserForm(ModelForm[User]):
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=Role.choices, required=False, widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget
    )
    new_password = forms.CharField(
        label=_("New password"),
        required=False,
        strip=False,
        validators=[validate_password],
        widget=widgets.UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"}),
        help_text=_("Leave empty to keep the password, or for a program that uses tokens only."),
    )


@admin.register(User)
class UserAdmin(UserManagementAdmin):
    form = UserForm
    list_display = ["username", "full_name", "role_names", "all_teams", "authority", "is_active", "last_login"]
    search_fields = ["username", "full_name"]
    list_filter = ["is_active", "teams"]
    autocomplete_fields = ["teams"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        privilege_fields = ["roles", "teams", "all_teams", "authority_limit", "authority_currency", "is_active"]
        return [
            "username",
            "full_name",
            *privilege_fields,
            *(["new_password"] if self.has_change_permission(request) else []),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["username"] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).exclude(username=SYSTEM_USERNAME)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str]:
        return {"authority_currency": desk.get_currency()}

    @admin.display(description=_("roles"))
    def role_names(self, user: User) -> str:
        return user.role_names

    @admin.display(description=_("authority limit"), ordering="authority_limit")
    def authority(self, user: User) -> str:
        return format_money(user.authority_limit, user.authority_currency)

    def save_model(self, request: HttpRequest, obj: User, form: UserForm, change: bool) -> None:
        data = form.cleaned_data
        actions.save_user(
            actor=get_request_actor(request), user=obj, teams=data["teams"], password=data["new_password"] or None
        )


@admin.register(Team)
class TeamAdmin(UserManagementAdmin):
    list_display = ["code", "name"]
    search_fields = ["code", "name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["code"] if obj else []

    def save_model(self, request: HttpRequest, obj: Team, form: Any, change: bool) -> None:
        actions.save_team(actor=get_request_actor(request), team=obj)


class TokenForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True), label=_("User"), widget=widgets.UnfoldAdminSelectWidget
    )
    name = forms.CharField(label=_("Purpose"), max_length=200, widget=widgets.UnfoldAdminTextInputWidget)
    days = forms.IntegerField(
        label=_("Days until it expires"),
        initial=actions.DEFAULT_TOKEN_DAYS,
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )


@admin.register(ApiToken)
class ApiTokenAdmin(UserManagementAdmin):
    list_display = fields = ["prefix", "user", "name", "created_at", "expires_at", "revoked_at"]
    list_select_related = ["user"]
    search_fields = ["prefix", "user__username", "name"]
    actions = ["revoke"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        self.require(request, Perm.MANAGE_USERS)
        title, back_url = gettext("New API token"), build_admin_url(ApiToken, "changelist")

        def show_new_token(user: User, name: str, days: int) -> HttpResponse:
            secret = actions.issue_token(actor=get_request_actor(request), user=user, name=name, days=days)
            return self.render_page(request, "governance/token.html", title, secret=secret, back=back_url)

        return self.handle_action_form(
            request,
            title,
            lambda data: show_new_token(**data),
            back=back_url,
            form=TokenForm,
            submit=gettext("Issue the token"),
        )

    @admin.action(description=_("Revoke the selected tokens"), permissions=["add"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        for token in queryset:
            actions.revoke_token(actor=get_request_actor(request), token=token)

"""The sidebar menu. An entry is displayed only to users who may open its page."""

from typing import TYPE_CHECKING, TypedDict

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from governance.admin.base import build_admin_url, get_request_actor
from governance.roles import Perm

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class MenuItem(TypedDict):
    title: StrOrPromise
    icon: str
    link: str
    active: bool


class MenuGroup(TypedDict):
    title: StrOrPromise
    items: list[MenuItem]


# An entry is a title, an icon, and either a model label or a URL name with its required permission.
MENU_GROUPS: list[tuple[StrOrPromise, list[tuple[StrOrPromise, str, str | tuple[str, Perm | None]]]]] = [
    (
        "",
        [
            (_("Home"), "home", ("index", None)),
            (_("Queue"), "inbox", "reviews.queueentry"),
            (_("Evaluate"), "play_circle", ("evaluations_evaluation_evaluate", Perm.EVALUATE)),
            (_("Conditions"), "checklist", "reviews.condition"),
        ],
    ),
    (
        _("Records"),
        [
            (_("Evaluations"), "fact_check", "evaluations.evaluation"),
            (_("Decisions"), "signature", "reviews.review"),
            (_("Bound risks"), "verified", "reviews.binding"),
        ],
    ),
    (
        _("Book"),
        [
            (_("Policies"), "domain", "book.policy"),
            (_("Imports"), "upload_file", "book.importbatch"),
            (_("Import gaps"), "rule", "book.gap"),
            (_("Hazard ratings"), "flood", "book.hazardrating"),
            (_("Postcode zones"), "map", "book.postcodezone"),
            (_("Exchange rates"), "currency_exchange", "book.exchangerate"),
        ],
    ),
    (
        _("Library"),
        [
            (_("Search guidelines"), "search", ("knowledge_search", Perm.SEARCH)),
            (_("Guidelines"), "menu_book", "knowledge.documentversion"),
            (_("Rule sets"), "gavel", "rules.ruleset"),
            (_("Back-tests"), "science", "evaluations.backtest"),
            (_("Golden questions"), "quiz", "knowledge.goldenquestion"),
            (_("Prompts"), "chat", "prompts.promptversion"),
            (_("Prompt trials"), "compare", "evaluations.prompttrial"),
        ],
    ),
    (
        _("Administration"),
        [
            (_("Users"), "person", "governance.user"),
            (_("Teams"), "group", "governance.team"),
            (_("API tokens"), "key", "governance.apitoken"),
            (_("Audit log"), "history", "governance.auditevent"),
            (_("Background jobs"), "pending_actions", "governance.job"),
        ],
    ),
]


def _get_changelist_urls(request: HttpRequest) -> dict[str, str]:
    """Return the URL of each changelist that the user may view, by model label."""
    return {
        model._meta.label_lower: build_admin_url(model, "changelist")
        for model, model_admin in admin.site._registry.items()
        if model_admin.has_view_permission(request)
    }


def build_menu(request: HttpRequest) -> list[MenuGroup]:
    changelist_urls = _get_changelist_urls(request)

    def resolve_url(target: str | tuple[str, Perm | None]) -> str | None:
        if isinstance(target, str):
            return changelist_urls.get(target)
        name, perm = target
        return reverse(f"admin:{name}") if perm is None or get_request_actor(request).can(perm) else None

    groups: list[MenuGroup] = [
        {
            "title": title,
            "items": [
                {"title": name, "icon": icon, "link": url, "active": False}
                for name, icon, target in entries
                if (url := resolve_url(target))
            ],
        }
        for title, entries in MENU_GROUPS
    ]
    home, *items = (item for group in groups for item in group["items"])
    active_url = max(
        (item["link"] for item in items if request.path.startswith(item["link"])), key=len, default=request.path
    )
    for item in (home, *items):
        item["active"] = item["link"] == active_url
    return [group for group in groups if group["items"]]

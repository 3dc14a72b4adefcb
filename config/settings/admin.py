from django.utils.translation import gettext_lazy as _

# Unfold uses shade 500 for text in the dark theme and 600 in the light theme, so both are chosen for contrast.
_BLUE = {
    "50": "oklch(97% .014 250)",
    "100": "oklch(93.5% .03 250)",
    "200": "oklch(88% .055 250)",
    "300": "oklch(81% .09 250)",
    "400": "oklch(76% .115 250)",
    "500": "oklch(71% .135 250)",
    "600": "oklch(48% .15 256)",
    "700": "oklch(43% .14 257)",
    "800": "oklch(37% .115 258)",
    "900": "oklch(31% .09 259)",
    "950": "oklch(24% .065 260)",
}

UNFOLD = {
    "SITE_TITLE": _("Underwriting Desk"),
    "SITE_HEADER": _("Underwriting Desk"),
    "SITE_URL": None,
    "SITE_SYMBOL": "shield",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/governance/icon.svg"}],
    "SHOW_LANGUAGES": True,
    "COLORS": {"primary": _BLUE, "font": {"subtle-light": "var(--color-base-600)"}},
    "STYLES": ["/static/governance/desk.css", "/static/governance/chrome.css"],
    "DASHBOARD_CALLBACK": "workbench.admin.home.build_home_context",
    "SIDEBAR": {"navigation": "workbench.admin.navigation.build_menu"},
}

from django.contrib.admin.apps import SimpleAdminConfig


class DeskAdminConfig(SimpleAdminConfig):
    """Skip autodiscovery. `config.urls` imports `config.admin`, so commands do not load the admin pages."""

    default_site = "governance.admin_site.site.DeskAdminSite"

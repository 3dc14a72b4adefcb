from django.contrib import admin
from django.http import Http404
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

import config.admin  # noqa: F401
from config.monitoring.metrics import Metrics
from governance.api.problems import handle_not_found
from underwriting.mcp.view import Mcp

API_URL_MODULES = (
    "underwriting.evaluations.api.urls",
    "underwriting.assistant.api",
    "underwriting.backtests.api",
    "reviews.api.urls",
    "underwriting.intake.api",  # Before the book, whose last route matches every path below a policy.
    "underwriting.book.api.urls",
    "underwriting.rules.api.urls",
    "knowledge.api.urls",
    "prompts.api.urls",
)

urlpatterns = [
    *(path("api/v1/", include(module)) for module in API_URL_MODULES),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("mcp", Mcp.as_view()),
    path("metrics", Metrics.as_view()),
    # Disable Django's "view on site" route, which would look up any record for any authenticated user.
    path("admin/r/<path:record>", admin.site.admin_view(lambda request, record: handle_not_found(request, Http404()))),
    path("admin/", admin.site.urls),
    path("i18n/", include("django.conf.urls.i18n")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler400 = "governance.api.problems.handle_bad_request"
handler403 = "governance.api.problems.handle_forbidden"
handler404 = "governance.api.problems.handle_not_found"
handler500 = "governance.api.problems.handle_server_error"

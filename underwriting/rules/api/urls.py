from django.urls import path

from underwriting.rules.api import views

VERSIONS = "rulesets/<str:productCode>/versions"

urlpatterns = [
    path(VERSIONS, views.Versions.as_view()),
    path(f"{VERSIONS}/<int:version>", views.Version.as_view()),
    path(f"{VERSIONS}/<int:version>/publish", views.Publish.as_view()),
    path(f"{VERSIONS}/<int:version>/retire", views.Retire.as_view()),
]

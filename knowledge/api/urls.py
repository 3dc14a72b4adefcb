from django.urls import path

from knowledge.api import documents, retrieval

VERSION = "knowledge/documents/<str:id>/versions/<int:number>"

urlpatterns = [
    path("knowledge/documents", documents.Documents.as_view()),
    path("knowledge/documents/<str:id>", documents.Document.as_view()),
    path("knowledge/documents/<str:id>/versions", documents.Versions.as_view(), name="knowledge-versions"),
    path(VERSION, documents.Version.as_view()),
    path(f"{VERSION}/publish", documents.Publish.as_view()),
    path(f"{VERSION}/retire", documents.Retire.as_view()),
    path("knowledge/search", retrieval.Search.as_view()),
    path("knowledge/evaluations", retrieval.Evaluations.as_view()),
]

from django.urls import path

from underwriting.evaluations.api import evaluations, tools
from underwriting.evaluations.tasks import api as tasks

urlpatterns = [
    *tasks.urlpatterns,
    path("underwriting/evaluations", evaluations.Evaluations.as_view()),
    path("underwriting/evaluations/<str:id>", evaluations.EvaluationDetail.as_view()),
    path("underwriting/evaluations/<str:id>/replays", evaluations.Replays.as_view()),
    path("underwriting/evaluations/<str:id>/drift", evaluations.Drift.as_view()),
    path("underwriting/evaluations/<str:id>/reproduction", evaluations.Reproduction.as_view()),
    path("tools", tools.Tools.as_view()),
    path("tools/<str:name>/invoke", tools.Invocation.as_view()),
]

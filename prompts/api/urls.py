from django.urls import path

from prompts.api import views

urlpatterns = [
    path("prompts", views.Prompts.as_view()),
    path("prompts/<str:code>", views.ActivePrompt.as_view()),
    path("prompts/<str:code>/preview", views.PreviewPrompt.as_view()),
    path("prompts/<str:code>/versions", views.PromptVersions.as_view()),
    path("prompts/<str:code>/versions/<int:number>", views.PromptVersionDetail.as_view()),
    path("prompts/<str:code>/versions/<int:number>/activate", views.ActivatePrompt.as_view()),
    path("prompts/<str:code>/versions/<int:number>/preview", views.PreviewPromptVersion.as_view()),
]

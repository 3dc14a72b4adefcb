from django.contrib import admin

from prompts.models import PromptVersion
from underwriting.prompt_trials.admin import PromptWithTrialsAdmin


@admin.register(PromptVersion)
class WorkbenchPromptAdmin(PromptWithTrialsAdmin):
    """The prompt editor, with the preview and trial actions."""

from underwriting.prompt_trials.admin.prompts import PromptWithTrialsAdmin
from underwriting.prompt_trials.admin.trials import PromptTrialAdmin

__all__ = ["PromptTrialAdmin", "PromptWithTrialsAdmin"]

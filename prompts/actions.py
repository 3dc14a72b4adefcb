import re
from pathlib import Path

from django.utils.translation import gettext as _

from common.errors import Invalid
from governance import lifecycle
from governance.models import User
from governance.roles import Perm
from prompts.catalog import SUPPLIED_VARIABLES
from prompts.models import PromptVersion
from prompts.templating import find_malformed_line, list_variables

STARTERS_DIRECTORY = Path(__file__).parent / "starters"


def draft_prompt(*, actor: User, code: str, body: str, required_variables: list[str] | None = None) -> PromptVersion:
    """Create a draft of the prompt `code`. If given, `required_variables` must equal the variables in `body`."""
    actor.require(Perm.CURATE)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", code):
        raise Invalid.from_field_errors({"code": _("Use up to 128 letters, digits and . _ - only.")})
    body = _clean_body(body)
    if required_variables is not None and (mismatched_names := set(required_variables) ^ set(list_variables(body))):
        message = _("These variables are either listed or used, but not both: %(names)s.")
        raise Invalid.from_field_errors({"requiredVariables": message % {"names": ", ".join(sorted(mismatched_names))}})
    return lifecycle.create_draft(PromptVersion, actor=actor, key=code, body=body)


def edit_prompt(*, actor: User, prompt: PromptVersion, body: str) -> PromptVersion:
    return lifecycle.edit_draft(prompt, actor=actor, body=_clean_body(body))


def activate_prompt(*, actor: User, prompt: PromptVersion) -> PromptVersion:
    actor.require(Perm.CURATE)
    check_variables_are_supplied(prompt)
    return lifecycle.publish_version(prompt, actor=actor)


def check_variables_are_supplied(prompt: PromptVersion) -> None:
    supplied = SUPPLIED_VARIABLES.get(prompt.key)
    if supplied and (unknown_names := [name for name in prompt.required_variables if name not in supplied.names]):
        message = _("The desk does not supply %(unknown)s. This prompt can use: %(supplied)s.")
        message_parameters = {"unknown": ", ".join(unknown_names), "supplied": ", ".join(supplied.names)}
        raise Invalid("PROMPT_RENDER_FAILED", message % message_parameters, missingVariables=unknown_names)


def publish_starters(*, actor: User) -> None:
    for code in SUPPLIED_VARIABLES:
        body = (STARTERS_DIRECTORY / f"{code}.txt").read_text(encoding="utf-8")
        activate_prompt(actor=actor, prompt=draft_prompt(actor=actor, code=code, body=body))


def _clean_body(body: str) -> str:
    if line_number := find_malformed_line(body):
        message = _("Line %(line)d has {{ without a variable. Write a variable as {{name}}.") % {"line": line_number}
        raise Invalid.from_field_errors({"body": message})
    # Browsers send CRLF, which would change the hash of otherwise identical text.
    return body.replace("\r\n", "\n").strip()

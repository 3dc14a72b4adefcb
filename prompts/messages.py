"""The messages sent to a model: the instructions in a system message, and masked untrusted data in a user message."""

from collections.abc import Mapping
from dataclasses import dataclass

from common.jsonio import dumps, loads
from common.masking.text import mask_strings, mask_text
from prompts.catalog import SUPPLIED_VARIABLES
from prompts.models import PromptVersion
from prompts.templating import render_template

LANGUAGE_NAMES = {"en": "English", "zh-hans": "Simplified Chinese"}


@dataclass(frozen=True)
class ModelInput:
    instructions: str
    # The prompt's variables as masked JSON values. Their names depend on the prompt: see `catalog.SUPPLIED_VARIABLES`.
    data: dict[str, object]

    @property
    def messages(self) -> list[dict[str, str]]:
        # Some servers parse special tokens such as <|im_start|> as a role change, anywhere in a message.
        data = dumps(self.data).decode().replace("<|", "\\u003c|").replace("<｜", "\\u003c｜")
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": data}]


def build_model_input(prompt: PromptVersion, values: Mapping[str, object]) -> ModelInput:
    """Build the instructions and masked data for `prompt` from `values`, its supplied variables.

    `values["evidence"]` is a list of passages, each with a chunkId and an excerpt.
    """
    supplied = SUPPLIED_VARIABLES[prompt.key]
    language = LANGUAGE_NAMES.get(str(values["language"]), "English")
    json_values = loads(dumps({**values, "language": language}))
    trusted = {name: json_values[name] for name in supplied.trusted}
    field_references = {name: f'the "{name}" field of the data' for name in supplied.data}

    data = mask_strings({name: value for name, value in json_values.items() if name != "evidence"})
    data["evidence"] = [_mask_passage(evidence) for evidence in json_values["evidence"]]
    return ModelInput(render_template(prompt.body, trusted | field_references), data)


def _mask_passage(evidence: Mapping[str, str]) -> dict[str, str]:
    texts = {
        name: mask_text(evidence[name]) for name in ("documentId", "title", "section", "excerpt") if evidence.get(name)
    }
    return {"chunkId": evidence["chunkId"], "excerpt": ""} | texts

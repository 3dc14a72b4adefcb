"""Build hook: reject an unsupported interpreter, and compile the translations so that installing needs no gettext."""

import sys
from pathlib import Path
from typing import Any

import polib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.check_interpreter()
        for catalog in Path(self.root, "locale").rglob("*.po"):
            polib.pofile(str(catalog)).save_as_mofile(str(catalog.with_suffix(".mo")))

    def check_interpreter(self) -> None:
        """Exit with the command to run. pip's own `requires-python` error names none, and uv ignores upper bounds."""
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        required = Path(self.root, ".python-version").read_text().strip()
        if running != required:
            sys.exit(
                f"Underwriting Desk needs Python {required}, not {running}. In a clone, run `make install`. "
                f"Elsewhere, run `uv tool install --python {required} SOURCE`, where SOURCE is the path or URL."
            )

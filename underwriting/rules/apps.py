from typing import Any

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RulesConfig(AppConfig):
    name = "underwriting.rules"
    verbose_name = _("Rules")

    def ready(self) -> None:
        from governance.desk import first_setup

        first_setup.connect(publish_starters)


def publish_starters(actor: Any, **signal: Any) -> None:
    from underwriting.rules import starters

    starters.publish(actor=actor)

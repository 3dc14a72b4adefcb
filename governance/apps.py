from importlib import import_module

from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from governance.chain.records import register_triggers

        register_triggers()
        import_module("governance.logins")  # Connects its receivers.

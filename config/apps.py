from django.apps import AppConfig
from django.conf import settings


class DeskConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        from underwriting.evaluations import hooks, spans

        if settings.EXPORT_SPANS:
            hooks.evaluation_recorded.connect(spans.export_steps)

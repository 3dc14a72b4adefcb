from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class BookConfig(AppConfig):
    name = "underwriting.book"
    verbose_name = _("The book")

    def ready(self) -> None:
        from underwriting.book.actions.bound_values import rebuild_placeholders

        post_migrate.connect(rebuild_placeholders, sender=self)

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.queries import get_cached_published_version
from underwriting.rules.models import RuleSet


def get_published_ruleset(product_code: str) -> RuleSet | None:
    return get_cached_published_version(RuleSet, product_code.upper())


def list_versions(product_code: str) -> QuerySet[RuleSet]:
    return RuleSet.objects.filter(key=product_code.upper()).order_by("version")


def get_version(product_code: str, version: int) -> RuleSet:
    ruleset = list_versions(product_code).filter(version=version).first()
    if ruleset is None:
        message = _("%(product)s has no rule set version %(version)d.")
        raise NotFound("RULESET_NOT_FOUND", message % {"product": product_code, "version": version})
    return ruleset

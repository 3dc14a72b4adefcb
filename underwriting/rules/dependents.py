from collections.abc import Iterator

from django.db.models import Q
from django.utils.translation import gettext as _

from governance.dependents import MAX_NAMES, Dependent
from governance.models import Status, User, Versioned
from knowledge.models import DocumentVersion
from underwriting.rules.models import RuleSet


def find_dependents(actor: User, version: Versioned) -> Iterator[Dependent]:
    if isinstance(version, DocumentVersion):
        yield from _find_citations(version)
        yield _find_products_without_guidelines(version)
    elif isinstance(version, RuleSet):
        message = _("%(product)s will have no rule set, so all its cases will be referred until one is published.")
        yield Dependent("PRODUCTS", message % {"product": version.key}, 1, [version.key])


def _find_citations(document: DocumentVersion) -> Iterator[Dependent]:
    """Yield the rule sets and the rules that cite `document`.

    Drafts are included, because they would cite an unpublished guideline once they are published.
    """
    ruleset_names, rule_names = [], []
    for ruleset in RuleSet.objects.exclude(status=Status.RETIRED):
        if ruleset.compiled.guideline == document.key:
            ruleset_names.append(str(ruleset))
        rule_names += [f"{ruleset} {rule.code}" for rule in ruleset.compiled.rules if rule.guideline == document.key]
    message = _("Rule sets that this guideline governs: %(count)d. All their cases will be referred.")
    yield Dependent("RULE_SETS", message % {"count": len(ruleset_names)}, len(ruleset_names), ruleset_names[:MAX_NAMES])
    message = _("Rules that cite this guideline: %(count)d. Cases that hit them will be referred.")
    yield Dependent("RULES", message % {"count": len(rule_names)}, len(rule_names), rule_names[:MAX_NAMES])


def _find_products_without_guidelines(document: DocumentVersion) -> Dependent:
    other_documents = DocumentVersion.objects.filter(status=Status.PUBLISHED).exclude(pk=document.pk)
    other_documents = other_documents.filter(Q(team=None) | Q(team=document.team_id))
    covered_codes = {
        code.upper() for code in other_documents.order_by().values_list("product_code", flat=True).distinct()
    }
    products = [
        code
        for code in RuleSet.objects.filter(status=Status.PUBLISHED).values_list("key", flat=True)
        if document.product_code.upper() in ("", code) and covered_codes.isdisjoint(("", code))
    ]
    message = _("Products that have no other published guideline: %(count)d. Their cases will be referred.")
    return Dependent("PRODUCTS", message % {"count": len(products)}, len(products), products[:MAX_NAMES])

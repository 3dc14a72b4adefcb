"""The built-in explanation, generated from rule results and passages without a language model."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.formatting import format_money, format_money_totals, join_list, join_phrase, join_sentences
from underwriting.evaluations.case import Case
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.records import Evidence, Explanation, Floor
from underwriting.rules.decisions import Decision
from underwriting.rules.results import Hit


def build_explanation(case: Case, decision: Decision, floors: Sequence[Floor]) -> Explanation:
    return Explanation(
        summary=join_sentences(_iter_summary_sentences(case, decision, floors)),
        reasons=list(_iter_reasons(case, decision, floors)),
        recommended_actions=list(dict.fromkeys(_iter_recommended_actions(case, decision, floors))),
    )


def format_citation(passage: Evidence) -> str:
    page = passage.page and _("page %(page)s") % {"page": passage.page}
    return join_phrase([f"{passage.document_id} v{passage.knowledge_version}", passage.section, page])


def _iter_summary_sentences(case: Case, decision: Decision, floors: Sequence[Floor]) -> Iterator[str]:
    rules = case.rules
    yield {
        Decision.APPROVE: _("%(policy)s can be approved."),
        Decision.MANUAL_REVIEW: _("%(policy)s needs an underwriter's review."),
        Decision.REJECT: _("%(policy)s should be declined."),
    }[decision] % {"policy": case.facts.get("policy", {}).get("policyNo")}
    yield from _describe_exposure(case)
    if case.rule_set:
        exact_message = _("Its risk score is %(score)d (%(level)s).")
        lower_bound_message = _("Its risk score is at least %(score)d (%(level)s), and could reach %(worst)d.")
        values = {"score": rules.score, "level": rules.level.label, "worst": rules.worst_score}
        yield (lower_bound_message if rules.undetermined else exact_message) % values
    if deciding_hits := [hit for hit in rules.hits if hit.decision == decision != Decision.APPROVE]:
        yield deciding_hits[0].reason
        if other_hit_count := len(rules.hits) - 1:
            yield ngettext("%(count)d more rule hit.", "%(count)d more rules hit.", other_hit_count) % {
                "count": other_hit_count
            }
    elif floors and not rules.undetermined:
        yield floors[0].message
    if count := len(rules.undetermined):
        yield ngettext("%(count)d rule could not be tested.", "%(count)d rules could not be tested.", count) % {
            "count": count
        }
    yield _("No language model wrote this explanation.")


def _describe_exposure(case: Case) -> Iterator[str]:
    schedule = case.facts.get("locations", {})
    count, totals = schedule.get("count"), schedule.get("totals")
    if count and totals and not schedule.get("unvaluedCount"):
        yield ngettext(
            "Its schedule has %(count)s location, worth %(value)s.",
            "Its schedule has %(count)s locations, worth %(value)s.",
            count,
        ) % {"count": f"{count:,}", "value": format_money_totals(totals)}
    elif (amount := case.facts.get("exposure", {}).get("amount")) is not None:
        yield _("The amount at risk is %(amount)s.") % {"amount": format_money(amount, case.currency)}


def _iter_reasons(case: Case, decision: Decision, floors: Sequence[Floor]) -> Iterator[str]:
    for hit in case.rules.hits:
        yield join_sentences(_describe_hit(case, hit))
    for rule in case.rules.undetermined:
        if rule.error:
            yield _("Rule %(rule)s could not be tested: %(error)s") % {"rule": rule.code, "error": rule.error}
    if missing_paths := case.rules.missing_facts:
        yield _("Rules need these facts, which are not known: %(facts)s.") % {
            "facts": join_list(map(get_fact_label, missing_paths))
        }
        yield from dict.fromkeys(str(case.unknown[path]) for path in missing_paths if path in case.unknown)
    yield from dict.fromkeys(floor.message for floor in floors)
    if decision == Decision.APPROVE:
        yield _("Every rule could be tested, and none refers or declines the risk.")
        guideline_passage = next((passage for passage in case.evidence if not passage.supports), case.evidence[0])
        yield _("The guideline that applies is “%(title)s” (%(source)s).") % {
            "title": guideline_passage.title,
            "source": format_citation(guideline_passage),
        }


def _describe_hit(case: Case, hit: Hit) -> Iterator[str]:
    yield f"{hit.reason} [{hit.code}, {hit.score_impact:+d}]"
    if hit.locations:
        omitted_count = hit.location_count - len(hit.locations)
        omitted_text = omitted_count and _("and %(count)d more") % {"count": omitted_count}
        yield _("Locations: %(names)s.") % {"names": join_list([*hit.locations, omitted_text])}
    for passage in case.evidence:
        if hit.code in passage.supports:
            yield _("See %(source)s.") % {"source": format_citation(passage)}


def _iter_recommended_actions(case: Case, decision: Decision, floors: Sequence[Floor]) -> Iterator[str]:
    if decision == Decision.APPROVE:
        yield _("Check the terms, and sign within your authority.")
    if decision == Decision.REJECT:
        yield _("Decline, and tell the broker what would have to change.")
        yield _("An approval against this recommendation needs a senior's countersignature.")
        return
    missing_groups = {path.partition(".")[0] for path in case.rules.missing_facts}
    actions_by_group = {
        "policy": _("Ask the broker for the missing details of the policy, such as its period."),
        "quotation": _("Complete the quotation."),
        "history": _("Ask the broker for a loss run that covers at least three years."),
        "survey": _("Obtain a survey report."),
        "disaster": _("Obtain current hazard ratings for every location."),
        "exposure": _("Supply the missing values or exchange rates."),
        "location": _("Ask the broker to complete the schedule of locations."),
        "locations": _("Ask the broker to complete the schedule of locations."),
    }
    yield from (action for group, action in actions_by_group.items() if group in missing_groups)
    if any(hit.decision != Decision.APPROVE for hit in case.rules.hits):
        yield _("Weigh each rule that hit against its guideline, and consider conditions or other terms.")
    actions_by_floor = {
        "NO_RULE_SET": _("Ask a curator to publish a rule set for this product."),
        "NO_EVIDENCE": _("Ask a curator to publish a guideline for this product."),
        "GUIDELINE_NOT_PUBLISHED": _("Ask a curator to publish the cited guideline, or to change the rule set."),
        "IMPORT_GAP": _("Add what the file lacks, or have a senior accept the gap."),
        "PARTLY_RATED": actions_by_group["disaster"],
        "PREMIUM_DISAGREES_WITH_RATE": _("Correct the premium or the rate."),
    } | {degradation.code: _("Evaluate again once the service answers.") for degradation in case.degradations}
    yield from (actions_by_floor[floor.code] for floor in floors if floor.code in actions_by_floor)
    if decision == Decision.MANUAL_REVIEW:
        yield _("Record an underwriter's decision with its reason.")

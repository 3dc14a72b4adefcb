from dataclasses import replace
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid, NotFound
from common.structs import encode_builtins, extend_record
from governance import audit, jobs
from governance.models import Job, User
from governance.roles import Perm
from prompts import queries as prompts
from prompts.actions import check_variables_are_supplied
from prompts.catalog import ANALYSIS
from prompts.models import PromptVersion
from underwriting.evaluations.case import Case
from underwriting.evaluations.llm import is_model_enabled, request_explanation
from underwriting.evaluations.models import Evaluation, PromptTrial
from underwriting.evaluations.trial_records import TrialOutcome, TrialResult

MAX_TRIAL_CASES = 50


@transaction.atomic
def start_trial(*, actor: User, candidate: PromptVersion, cases: int) -> PromptTrial:
    """Queue a trial of `candidate` on the latest evaluation of up to `cases` policies in the teams of `actor`."""
    actor.require(Perm.CURATE)
    baseline = prompts.get_active_prompt(ANALYSIS)
    if candidate.key != ANALYSIS or baseline is None or candidate == baseline:
        raise Conflict("NOTHING_TO_COMPARE", _("Choose a version of the analysis prompt that is not the active one."))
    if not is_model_enabled():
        raise Conflict("NO_MODEL", _("A trial needs a language model, and this desk uses the built-in explainer."))
    if not 1 <= cases <= MAX_TRIAL_CASES:
        raise Invalid.from_field_errors({"cases": _("Try 1 to %(limit)d cases.") % {"limit": MAX_TRIAL_CASES}})
    check_variables_are_supplied(candidate)

    evaluations = Evaluation.objects.visible_to(actor).live()
    newer_evaluations = evaluations.filter(policy=OuterRef("policy"), sequence__gt=OuterRef("sequence"))
    evaluation_ids = [
        str(pk) for pk in evaluations.exclude(Exists(newer_evaluations)).values_list("pk", flat=True)[:cases]
    ]
    if not evaluation_ids:
        raise Conflict("NOTHING_TO_COMPARE", _("Your teams have no evaluations to try it on."))
    trial = PromptTrial.objects.create(
        candidate=candidate,
        candidate_body=candidate.body,
        baseline=baseline,
        model=settings.LLM_MODEL,
        created_by=actor,
    )
    title = _("Trial of %(prompt)s") % {"prompt": candidate}
    trial.job = jobs.submit_job(
        actor=actor, handler=run_trial, payload={"trial": trial.pk, "cases": evaluation_ids}, title=title
    )
    trial.save(update_fields=["job"])
    audit.record_event(actor, "prompt.tried", candidate, cases=len(evaluation_ids), revision=candidate.revision)
    return trial


def run_trial(job: Job) -> None:
    job.actor.require(Perm.CURATE)
    trial_queryset, evaluation_ids = PromptTrial.objects.filter(pk=job.payload["trial"]), job.payload["cases"]
    while (trial := trial_queryset.first()) and len(trial.results) < len(evaluation_ids):
        evaluation_id = evaluation_ids[len(trial.results)]
        case = _load_case_without_model_fallback(Evaluation.objects.get(pk=evaluation_id))
        prompts_by_variant = {
            "baseline": trial.baseline,
            "candidate": PromptVersion(key=ANALYSIS, body=trial.candidate_body),
        }
        # Alternate the order, because the second request may benefit from the model server's cache.
        order = sorted(prompts_by_variant, reverse=len(trial.results) % 2 == 1)
        result = TrialResult(
            UUID(evaluation_id), **{variant: _run_prompt(case, prompts_by_variant[variant]) for variant in order}
        )
        with transaction.atomic():
            trial_queryset.update(results=[*trial.results, encode_builtins(result)])
            job.done, job.total = len(trial.results) + 1, len(evaluation_ids)
            job.checkpoint()
    if trial is None:
        raise NotFound("PROMPT_NOT_FOUND", _("The draft was discarded."))


def _load_case_without_model_fallback(evaluation: Evaluation) -> Case:
    case = Case.from_evaluation(evaluation)
    return replace(
        case, degradations=[degradation for degradation in case.degradations if degradation.code != "MODEL_FALLBACK"]
    )


def _run_prompt(case: Case, prompt: PromptVersion) -> TrialOutcome:
    outcome = request_explanation(case, prompt)
    return extend_record(
        outcome.cost,
        TrialOutcome,
        decision=outcome.answer.decision if outcome.answer else None,
        summary=outcome.answer.summary if outcome.answer else None,
        error_code=outcome.error_code,
    )

from django.db import transaction

from governance import audit
from governance.models import User
from governance.roles import Perm
from knowledge.models import GoldenQuestion


@transaction.atomic
def save_question(question: GoldenQuestion, *, actor: User) -> GoldenQuestion:
    actor.require(Perm.CURATE)
    question.save()
    audit.record_event(actor, "golden_question.saved", question, expected=question.expected_document_ids)
    return question


@transaction.atomic
def delete_question(question: GoldenQuestion, *, actor: User) -> None:
    actor.require(Perm.CURATE)
    audit.record_event(actor, "golden_question.deleted", question, expected=question.expected_document_ids)
    question.delete()

from django.db import models

from common.jsonio import ExactJSONField
from governance.scope import ScopedQuerySet


class Task(models.Model):
    """A request for a background evaluation. It is pruned with its job; the evaluation is kept."""

    team_path = "policy__team"

    job = models.OneToOneField("governance.Job", models.CASCADE, primary_key=True, related_name="task")
    policy = models.ForeignKey("book.Policy", models.CASCADE, related_name="+")
    evaluation = models.ForeignKey("Evaluation", models.PROTECT, null=True, related_name="+", db_index=False)
    steps = ExactJSONField(default=list)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        ordering = ["-job_id"]

    def __str__(self) -> str:
        return str(self.policy)

from django.db import models


class Desk(models.Model):
    """A singleton row with the values stored at initial setup."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    currency = models.CharField(max_length=3)
    key_fingerprint = models.CharField(max_length=64)

    class Meta:
        constraints = [models.CheckConstraint(name="one_desk", condition=models.Q(id=1))]

    def __str__(self) -> str:
        return self.currency

from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

MAX_AMOUNT = Decimal(10) ** 15


class NumberField(models.DecimalField):
    """A nullable exact decimal. Postgres stores its scale, so 5000 is never returned as 5000.00."""

    def __init__(
        self, *args: Any, minimum: Decimal | int = 0, maximum: Decimal | int = MAX_AMOUNT, **kwargs: Any
    ) -> None:
        self.minimum, self.maximum = minimum, maximum
        validators = [MinValueValidator(minimum), MaxValueValidator(maximum)]
        defaults: dict[str, Any] = {
            "max_digits": 30,
            "decimal_places": 6,
            "null": True,
            "blank": True,
            "validators": validators,
        }
        super().__init__(*args, **defaults | kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"null": self.null, "blank": self.blank}

    def db_type(self, connection: Any) -> str:
        return "numeric"


class CurrencyField(models.CharField):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["max_length"] = 3
        super().__init__(*args, **kwargs)

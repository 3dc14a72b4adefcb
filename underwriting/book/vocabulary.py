"""The enumerations that policies, facts and rules share."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


class Status(TextChoices):
    OPEN = "OPEN", pgettext_lazy("policy status", "Open")
    BOUND = "BOUND", _("Bound")
    DECLINED = "DECLINED", _("Declined")
    NOT_TAKEN_UP = "NOT_TAKEN_UP", _("Not taken up")
    CANCELLED = "CANCELLED", _("Cancelled")


class Rating(TextChoices):
    """A hazard rating, from best to worst. UNKNOWN is stored, but never reaches a rule."""

    LOW = "LOW", _("Low")
    MEDIUM = "MEDIUM", _("Medium")
    HIGH = "HIGH", _("High")
    RED = "RED", _("Red")
    EXTREME = "EXTREME", _("Extreme")
    UNKNOWN = "UNKNOWN", _("Unknown")


class FireProtection(TextChoices):
    GOOD = "GOOD", _("Good")
    ADEQUATE = "ADEQUATE", _("Adequate")
    POOR = "POOR", _("Poor")
    CRITICAL_DEFECT = "CRITICAL_DEFECT", _("Critical defect")
    MISSING = "MISSING", pgettext_lazy("fire protection", "Missing")


class AreaUnit(TextChoices):
    SQFT = "SQFT", _("square feet")
    SQM = "SQM", _("square metres")


class LossStatus(TextChoices):
    OPEN = "OPEN", pgettext_lazy("claim status", "Open")
    CLOSED = "CLOSED", pgettext_lazy("claim status", "Closed")


class AreaKind(TextChoices):
    """The kind of area that a hazard table is keyed by."""

    ZONE = "ZONE", _("Zone")
    COUNTY = "COUNTY", _("County")
    POSTCODE = "POSTCODE", _("Postcode")


KNOWN_RATINGS = tuple(rating for rating in Rating.values if rating != Rating.UNKNOWN)

# An occupancy is free text. These common codes have display labels.
OCCUPANCIES = {"OFFICE": _("Office"), "RETAIL": _("Retail"), "WAREHOUSE": _("Warehouse"), "FACTORY": _("Factory")}

# The perils that have a display label. Any other name is also a valid peril.
PERILS = {
    "composite": _("All perils combined"),
    "rainstorm": _("Rainstorm"),
    "flood": _("Flood"),
    "fire": _("Fire"),
    "earthquake": _("Earthquake"),
    "wind": _("Wind"),
    "windstorm": _("Windstorm"),
    "storm": _("Storm"),
    "typhoon": _("Typhoon"),
    "hurricane": _("Hurricane"),
    "tornado": _("Tornado"),
    "hail": _("Hail"),
    "lightning": _("Lightning"),
    "wildfire": _("Wildfire"),
    "stormSurge": _("Storm surge"),
    "coastalFlood": _("Coastal flood"),
    "tsunami": _("Tsunami"),
    "landslide": _("Landslide"),
    "subsidence": _("Subsidence"),
    "snow": _("Snow"),
    "freeze": _("Freeze"),
    "drought": _("Drought"),
    "volcano": _("Volcano"),
}
PERIL_PATTERN = r"[a-z][A-Za-z0-9]{0,39}"

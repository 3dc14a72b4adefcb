"""Overrides of Django's Chinese formats, which do not group digits and zero-pad the month (01月6日)."""

MONTH_DAY_FORMAT = "n月j日"
NUMBER_GROUPING = 3
THOUSAND_SEPARATOR = ","

"""Mask free text according to the reader's permissions."""

from typing import Any

from common.masking.text import mask_strings
from governance.models import User
from governance.roles import Perm


def mask_for_reader(reader: User, value: Any) -> Any:
    """Return `value` with contact details masked, unless `reader` has `Perm.SEE_CONTACTS`."""
    return value if reader.can(Perm.SEE_CONTACTS) else mask_strings(value)

from underwriting.book.actions.attachments import attach_file
from underwriting.book.actions.bound_values import lock_zones
from underwriting.book.actions.cancellation import cancel_policy
from underwriting.book.actions.gaps import accept_gap
from underwriting.book.actions.locations_and_losses import remove_item, replace_locations, replace_losses, save_item
from underwriting.book.actions.reference import remove_reference, save_hazards, save_postcode_zones, save_rates
from underwriting.book.actions.renewal import renew_policy
from underwriting.book.actions.saving import SaveResult, save_policies, save_policy
from underwriting.book.actions.status import set_status

__all__ = [
    "SaveResult",
    "accept_gap",
    "attach_file",
    "cancel_policy",
    "lock_zones",
    "remove_item",
    "remove_reference",
    "renew_policy",
    "replace_locations",
    "replace_losses",
    "save_hazards",
    "save_item",
    "save_policies",
    "save_policy",
    "save_postcode_zones",
    "save_rates",
    "set_status",
]

from reviews.actions.binding import bind_policy, resend_binding
from reviews.actions.conditions import NewCondition, clear_condition, reassign_condition, withdraw_condition
from reviews.actions.countersignatures import countersign_approval
from reviews.actions.decisions import escalate_case, preview_approval, sign_clean_cases, submit_decision
from reviews.actions.proposals import Proposal
from reviews.actions.queue import assign_case, claim_case
from reviews.actions.reconfirmation import reconfirm_decision

__all__ = [
    "NewCondition",
    "Proposal",
    "assign_case",
    "bind_policy",
    "claim_case",
    "clear_condition",
    "countersign_approval",
    "escalate_case",
    "preview_approval",
    "reassign_condition",
    "reconfirm_decision",
    "resend_binding",
    "sign_clean_cases",
    "submit_decision",
    "withdraw_condition",
]

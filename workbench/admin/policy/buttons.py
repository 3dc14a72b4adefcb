"""The links on a policy's page and above the list of policies."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from governance.admin.base import build_admin_url
from governance.models import User
from governance.roles import Perm
from underwriting.book.models import ImportBatch, Policy
from underwriting.book.models.imports import ImportKind
from underwriting.book.vocabulary import Status
from workbench.admin.policy.evaluation_actions import build_evaluate_url


class Button(NamedTuple):
    label: str
    url: str
    primary: bool = False


def _build_upload_url(policy: Policy, kind: ImportKind) -> str:
    return f"{build_admin_url(ImportBatch, 'add')}?policy={policy.pk}&kind={kind}"


def list_policy_buttons(actor: User, policy: Policy) -> list[Button]:
    """Return the buttons that `actor` may use on `policy` in its current status."""
    can_write, is_editable = actor.can(Perm.WRITE_POLICIES), not policy.is_frozen
    candidates = [
        (actor.can(Perm.EVALUATE) and is_editable, Button(_("Evaluate"), build_evaluate_url(policy), primary=True)),
        (can_write, Button(_("Add an attachment"), build_admin_url(policy, "attach"))),
        (can_write, Button(_("Renew"), build_admin_url(policy, "renew"))),
        (can_write and is_editable, Button(_("Change status"), build_admin_url(policy, "status"))),
        (
            can_write and policy.status == Status.BOUND,
            Button(_("Cancel the policy"), build_admin_url(policy, "cancel")),
        ),
        (can_write and is_editable, Button(_("Import schedule"), _build_upload_url(policy, ImportKind.LOCATIONS))),
        (can_write, Button(_("Import loss run"), _build_upload_url(policy, ImportKind.LOSSES))),
    ]
    return [button for is_available, button in candidates if is_available]


def list_changelist_buttons(actor: User) -> list[tuple[str, str]]:
    """Return the label and URL of each link that `actor` may use above the list of policies."""
    if not actor.can(Perm.WRITE_POLICIES):
        return []
    return [
        (_("Add a policy"), build_admin_url(Policy, "add")),
        (_("Import a file"), build_admin_url(ImportBatch, "add")),
    ]

"""Actions that save policy documents, singly or in bulk."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden, Invalid
from common.formatting import format_with_label
from governance import audit
from governance.actions import get_or_create_team
from governance.db import acquire_advisory_lock, execute_prepared
from governance.models import Team, User
from governance.roles import Perm
from underwriting.book.actions.edits import Edit, commit_edits
from underwriting.book.actions.gaps import refresh_gap_states
from underwriting.book.actions.status import import_statuses
from underwriting.book.authority import require_authority
from underwriting.book.bulk import BATCH_SIZE, analyze_tables, use_immediate_constraints
from underwriting.book.documents.parsing import Document, check_period, parse_document
from underwriting.book.documents.plausibility import VALIDATED_GROUPS, validate_values
from underwriting.book.documents.schemas import LOCATION, LOSS, PARTS, ErrorCollector
from underwriting.book.models import Policy
from underwriting.book.queries import build_not_found_error
from underwriting.book.rows import STORED_SOURCES, read_rows


@dataclass
class SaveResult:
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    ignored: set[str] = field(default_factory=set)  # Fields in the documents that are not stored


@transaction.atomic
def save_policy(
    *,
    actor: User,
    document: Any,
    merge: bool = False,
    policy_no: str | None = None,
    ignored: set[str] | None = None,
    is_copy: bool = False,
) -> Policy:
    """Create or replace the policy in `document`. With `merge`, keep the parts and fields that it omits.

    The team, status, renewal link, locations and losses are always kept unless `document` includes them. If `policy_no`
    is given, `document` must have that number. The fields that were not stored are added to `ignored`. `is_copy` marks
    a document that was read from the book, whose values are not checked for plausibility again. Raise `Conflict` if
    `document` has a `revision` that is not current.
    """
    saver = _PolicySaver(actor, merge, is_copy=is_copy)
    parsed = parse_document(document, saver.errors)
    if policy_no not in (None, parsed.policy_no):
        raise Invalid.from_field_errors({"policy": {"policyNo": _("This is not the policy number in the URL.")}})
    acquire_advisory_lock(f"policy {parsed.policy_no}")
    saver.save([parsed])
    saver.finish()
    if ignored is not None:
        ignored |= saver.errors.ignored
    return Policy.objects.get(policy_no=parsed.policy_no)


@transaction.atomic
@use_immediate_constraints()
def save_policies(
    *,
    actor: User,
    documents: Iterable[Any],
    merge: bool = False,
    team: str | None = None,
    progress: Callable[[int], None] | None = None,
    from_file: bool = False,
) -> SaveResult:
    """Save all of `documents` in one transaction.

    `team` is the default for documents that have none. `progress` is called with the number saved so far. A document
    with a stale `revision` is rejected only if it would change the policy, so that an import can be repeated.
    """
    saver = _PolicySaver(actor, merge, is_import=True, from_file=from_file)
    first_positions: dict[str, int] = {}
    chunk: list[Document] = []
    for position, raw in enumerate(documents, 1):
        document = _parse_numbered_document(raw, position, saver.errors)
        if first_positions.setdefault(document.policy_no, position) != position:
            message = _("Policy %(number)s is given twice, as documents %(first)s and %(second)s.")
            details = {"number": document.policy_no, "first": first_positions[document.policy_no], "second": position}
            raise Invalid("VALIDATION_FAILED", message % details)
        if team and not document.settings.get("team"):
            document.settings["team"] = team
        chunk.append(document)
        if len(chunk) == BATCH_SIZE:
            saver.save(chunk)
            chunk = []
            if position == BATCH_SIZE:
                analyze_tables(Policy)  # The triggers look up a policy for each row of the remaining chunks.
            if progress:
                progress(position)
    saver.save(chunk)
    if saver.result.created >= BATCH_SIZE:
        analyze_tables(*(schema.model for schema in PARTS.values()))
    return saver.finish()


def _parse_numbered_document(raw: Any, position: int, errors: ErrorCollector) -> Document:
    try:
        return parse_document(raw, errors)
    except Invalid as error:
        policy = raw.get("policy") if isinstance(raw, dict) else None
        number = policy.get("policyNo", "?") if isinstance(policy, dict) else "?"
        message = _("Document %(position)s (policy %(number)s): %(problem)s")
        details = {"position": position, "number": repr(number)[:70].strip("'"), "problem": error.message}
        raise Invalid(error.code, message % details, error.violations) from None


def _is_stale(edit: Edit, document: Document) -> bool:
    """Return whether `document` is based on another revision of the locked policy. A new policy has no revision."""
    if edit.row is None or document.revision is None:
        return False
    return document.revision != edit.row.revision + edit.policy.transition_count


def _build_stale_error(document: Document) -> Conflict:
    message = _("Policy %(number)s has changed since revision %(revision)s. Read it again, and repeat your changes.")
    return Conflict("POLICY_CHANGED", message % {"number": document.policy_no, "revision": document.revision})


class _PolicySaver:
    def __init__(
        self, actor: User, merge: bool, *, is_copy: bool = False, is_import: bool = False, from_file: bool = False
    ) -> None:
        actor.require(Perm.WRITE_POLICIES)
        self.actor = actor
        self.merge = merge
        self.is_copy = is_copy
        self.is_import = is_import
        self.from_file = from_file
        self.errors = ErrorCollector()
        self.result = SaveResult(ignored=self.errors.ignored)
        self.teams: dict[str, str] = {}
        # Deferred to `finish`: a link may refer to a later document, and binding freezes a policy.
        self.renewal_links: dict[int, str | None] = {}
        self.statuses: dict[int, str] = {}

    def save(self, documents: list[Document]) -> None:
        edits = self._start_edits(documents)
        for edit, document in zip(edits, documents, strict=True):
            edit.from_file = self.from_file
            is_stale = _is_stale(edit, document)
            if is_stale and not self.is_import:
                raise _build_stale_error(document)
            try:
                self._set_facts(edit, document)
            except Invalid as error:
                message = format_with_label(document.policy_no, error.message) if self.is_import else error.message
                raise Invalid(error.code, message, error.violations) from None
            has_transition = self._apply_settings(edit, document.settings)
            if is_stale and (edit.changes or has_transition):
                raise _build_stale_error(document)
            if not edit.row:
                self.result.created += 1
            elif edit.changes or has_transition:
                self.result.updated += 1
            else:
                self.result.unchanged += 1
        try:
            commit_edits(self.actor, edits)
        except IntegrityError as error:
            if duplicate := re.search(r"policy_number_ignoring_case.*?\)=\((.*?)\) ", str(error), re.DOTALL):
                message = _("The policy number %(number)s is taken, in another letter case.")
                raise Conflict("POLICY_EXISTS", message % {"number": duplicate[1]}) from None
            if "policy_no" not in str(error):
                raise
            raise Conflict("POLICY_EXISTS", _("Someone has just added one of these policies. Try again.")) from None
        refresh_gap_states([edit.policy.pk for edit in edits if edit.row and edit.summaries])

    def finish(self) -> SaveResult:
        self._write_renewal_links()
        import_statuses(self.actor, self.statuses)
        return self.result

    def _start_edits(self, documents: list[Document]) -> list[Edit]:
        numbers = [document.policy_no for document in documents]
        existing_policies = Policy.objects.filter(policy_no__in=numbers).select_related("renewal_of").order_by("pk")
        policies = {
            policy.policy_no: policy for policy in existing_policies.select_for_update(of=["self"], no_key=True)
        }
        for policy in policies.values():
            if not self.actor.can_access_team(policy.team_id):
                raise build_not_found_error(policy.policy_no)
        rows = {row.id: row for row in read_rows([policy.pk for policy in policies.values()], STORED_SOURCES)}
        new_numbers = [number for number in numbers if number not in policies]
        ids = execute_prepared(
            "SELECT nextval('book_policy_id_seq') FROM generate_series(1, %s::int)", [len(new_numbers)]
        )
        # Building database default expressions is slow, and these instances are never saved with `save`.
        defaults = {
            "revision": 1,
            "transition_count": 0,
            "is_case_duplicate": False,
            "from_file": self.from_file,
            "created_at": None,
            "updated_at": None,
        }
        policies |= {
            number: Policy(pk=pk, policy_no=number, **defaults) for number, (pk,) in zip(new_numbers, ids, strict=True)
        }
        return [Edit(policies[number], rows.get(policies[number].pk)) for number in numbers]

    def _set_facts(self, edit: Edit, document: Document) -> None:
        for name in document.parts if self.merge else PARTS:
            values = document.parts.get(name)
            if self.merge and values is not None:
                values = (edit.get_part(name) or {}) | values
            if values and name in VALIDATED_GROUPS and not self.is_copy:
                validate_values(values, edit.get_part(name) or {}, name, self.errors)
            edit.set_part(name, values)
        if self.merge:
            check_period(edit.get_part("policy") or {}, self.errors)
        self.errors.raise_if_invalid()
        for name, schema in (("locations", LOCATION), ("losses", LOSS)):
            if rows := document.lists.get(name):
                edit.validate_rows(schema, rows, name)
        if "locations" in document.lists:
            edit.set_locations(document.lists["locations"] or [])
        if "losses" in document.lists:
            edit.set_losses(document.lists["losses"])

    def _apply_settings(self, edit: Edit, settings: dict[str, str | None]) -> bool:
        """Apply the team, renewal link and status in `settings`. Return whether the team or the status changes."""
        policy = edit.policy
        expiring_no = policy.renewal_of.policy_no if policy.renewal_of else None
        if settings.get("renewalOf", expiring_no) != expiring_no:
            edit.record_change("renewalOf", expiring_no, settings["renewalOf"])
            self.renewal_links[policy.pk] = settings["renewalOf"]
        if (status := settings.get("status")) and status != policy.status:
            self.statuses[policy.pk] = status

        if not edit.row:
            policy.team_id = self._resolve_team(settings.get("team"))
        elif "team" in settings and (team := self._resolve_team(settings["team"])) != policy.team_id:
            if policy.is_frozen:
                require_authority(self.actor, policy)
            Policy.objects.filter(pk=policy.pk).update(team=team, transition_count=F("transition_count") + 1)
            before, policy.team_id = policy.team_id, team
            audit.record_event(self.actor, "policy.moved", policy, before=before, after=team)
            return True
        return policy.pk in self.statuses

    def _resolve_team(self, code: str | None) -> str | None:
        if code is None:
            if self.actor.all_teams:
                return None
            if len(self.actor.team_codes) != 1:
                raise Invalid.from_field_errors({"team": _("Specify which of your teams this policy belongs to.")})
            return self.actor.team_codes[0]
        if code not in self.teams:
            team = Team.objects.filter(code__iexact=code).first()
            if not self.actor.can_access_team(team.code if team else None):
                raise Forbidden("ACCESS_DENIED", _("You are not in team %(team)s.") % {"team": code})
            self.teams[code] = (team or get_or_create_team(actor=self.actor, code=code)).code
        return self.teams[code]

    def _write_renewal_links(self) -> None:
        if not self.renewal_links:
            return
        visible_policies = Policy.objects.visible_to(self.actor).filter(policy_no__in=set(self.renewal_links.values()))
        ids: dict[str | None, int] = dict(visible_policies.values_list("policy_no", "pk"))
        for pk, number in self.renewal_links.items():
            if number is not None and ids.get(number, pk) == pk:
                message = _("There is no other policy %(number)s to renew.") % {"number": number}
                raise Invalid.from_field_errors({"renewalOf": message})
        execute_prepared(
            "UPDATE book_policy SET renewal_of_id = link.expiring"
            " FROM unnest(%s::bigint[], %s::bigint[]) link(id, expiring) WHERE book_policy.id = link.id",
            [list(self.renewal_links), [ids.get(number) for number in self.renewal_links.values()]],
        )

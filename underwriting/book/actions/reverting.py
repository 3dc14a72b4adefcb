"""Temporary reversal of one user's changes to a policy. Every write is rolled back when its `with` block ends."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.jsonio import convert_to_camel_case
from governance.models import User
from underwriting.book.actions.blanks import is_blank
from underwriting.book.actions.edits import (
    LISTS,
    Edit,
    commit_edits,
    get_list_name,
    load_replaced_losses,
    write_summaries,
)
from underwriting.book.documents.schemas import PARTS, Values
from underwriting.book.models import FactChange, Policy
from underwriting.book.rows import STORED_SOURCES, read_rows
from underwriting.book.summaries import LossDay
from underwriting.book.table_edits import TableEdits
from underwriting.geo.keys import build_insured_key

# `renew` sets these itself, so a copy inherits no change to them.
_UNCOPIED_TARGETS = ("policy.startDate", "policy.endDate", "renewalOf")


class Baseline(NamedTuple):
    """A state to revert to: the policy at `revision`, and the shared tables and earlier policies at `time`.

    None is the state that other sources supplied.
    """

    revision: int | None
    time: datetime | None


@dataclass(frozen=True)
class Reversal:
    """`changes` are undone. With `restores_blanks`, they include those that filled in a fact or updated a copy.

    Without it, the cells that were filled in a restored list are kept. `earlier_changes` are to other policies' losses.
    """

    changes: frozenset[FactChange]
    earlier_changes: frozenset[FactChange]
    table_edits: TableEdits | None
    restores_blanks: bool


@dataclass
class _History:
    """The changes to one field or list of `policy`, oldest first.

    `inherited` is the editor's change to the policy that `policy` was copied from, if it was made before the copy.
    """

    policy: Policy
    changes: list[FactChange] = field(default_factory=list)
    inherited: FactChange | None = None


class _Selection(NamedTuple):
    """A change to undo on `policy`. `was_supplied`: another source supplied, or an evaluation saw, what it replaced."""

    policy: Policy
    change: FactChange
    was_supplied: bool


def find_reversals(editor: User, policy: Policy, baselines: Iterable[Baseline]) -> set[Reversal]:
    """Return the distinct ways to undo the changes of `editor` back to `baselines`."""
    own_histories = _load_histories(editor, policy)
    histories = [*own_histories.values(), *_load_earlier_histories(editor, policy, own_histories)]
    has_table_edits = TableEdits.find(editor, None) is not None
    reversals: set[Reversal] = set()
    for baseline in set(baselines):
        if baseline.revision is None:
            selections = [_select_first_change(editor, history) for history in histories]
        else:
            selections = [_select_change_after(editor, history, baseline, policy) for history in histories]
        table_edits = TableEdits.find(editor, baseline.time) if has_table_edits else None
        reversals.update(_build_reversals(policy, selections, table_edits))
        corrections = (_select_corrections(editor, history, baseline, policy) for history in histories)
        for group in zip_longest(*corrections):
            reversals.update(_build_reversals(policy, group, None))
    return {reversal for reversal in reversals if reversal.changes or reversal.earlier_changes or reversal.table_edits}


def list_replaced_loss_days(editor: User, policy: Policy) -> list[LossDay]:
    """Return the claims that other sources had recorded on `policy` before `editor` changed its losses."""
    history = _History(policy, list(policy.changes.filter(path__startswith="losses").order_by("pk")))
    selections = [
        _select_first_change(editor, history),
        *_select_corrections(editor, history, Baseline(None, None), policy),
    ]
    hashes = {selection.change.replaced_snapshot for selection in selections if selection}
    summaries = (load_replaced_losses(sha256).summary for sha256 in hashes if sha256)
    return [day for summary in summaries if summary for day in summary.days]


def _get_target(change: FactChange) -> str:
    """Return the field that `change` set, or the list of which it changed a row."""
    return get_list_name(change.path) or change.path


def _is_replacement(change: FactChange) -> bool:
    """Return whether `change` set a field or a whole list, rather than some rows."""
    return change.path == _get_target(change) and not change.is_addition


def _load_histories(editor: User, policy: Policy) -> dict[str, _History]:
    """Return the history of each changed field and list of `policy`, by target."""
    lineage = [policy]
    # The facts of a bound policy have been signed, so its copy inherits no changes.
    while (source := lineage[-1].copied_from) and not source.is_frozen:
        lineage.append(source)
    histories: dict[str, _History] = {}
    for index in reversed(range(len(lineage))):
        current = lineage[index]
        histories = {
            target: _History(current, inherited=selection.change)
            for target, history in histories.items()
            if target not in _UNCOPIED_TARGETS and (selection := _select_inherited_change(editor, history))
        }
        changes = current.changes.order_by("pk")
        for change in changes.filter(created_at__lte=lineage[index - 1].created_at) if index else changes:
            histories.setdefault(_get_target(change), _History(current)).changes.append(change)
    return histories


def _select_inherited_change(editor: User, history: _History) -> _Selection | None:
    corrections = _select_corrections(editor, history, Baseline(None, None), history.policy)
    return _select_first_change(editor, history) or next(iter(corrections), None)


def _load_earlier_histories(editor: User, policy: Policy, histories: dict[str, _History]) -> list[_History]:
    """Return the loss history of each policy that `editor` changed and whose claims may count for `policy`.

    The candidates are a superset of those that `rows._EARLIER_LOSSES` reads, under any name or link that `policy` has
    had. Reverting a policy whose claims do not count changes no fact.
    """

    def list_former_values(target: str) -> list[str]:
        history = histories.get(target, _History(policy))
        return [change.before for change in (*history.changes, history.inherited) if change and change.before]

    insured_keys = {policy.insured_key, *map(build_insured_key, list_former_values("policy.insuredName"))} - {""}
    condition = (
        Q(insured_key__in=insured_keys)
        | Q(policy_no__in=list_former_values("renewalOf"))
        | Q(pk__in=[pk for pk in (policy.renewal_of_id, policy.copied_from_id) if pk])
    )
    candidate_ids = {policy.pk}
    links = dict(Policy.objects.filter(condition).values_list("pk", "renewal_of_id"))
    while links:
        candidate_ids |= links.keys()
        next_ids = {pk for pk in links.values() if pk} - candidate_ids
        links = dict(Policy.objects.filter(pk__in=next_ids).values_list("pk", "renewal_of_id"))
    loss_changes = FactChange.objects.filter(path__startswith="losses")
    edited = loss_changes.filter(policy__in=candidate_ids - {policy.pk}, actor=editor).values("policy")
    changes_by_policy: dict[Policy, list[FactChange]] = defaultdict(list)
    for change in loss_changes.filter(policy__in=edited).select_related("policy").order_by("pk"):
        changes_by_policy[change.policy].append(change)
    return [_History(earlier, changes) for earlier, changes in changes_by_policy.items()]


def _list_own_changes(editor: User, history: Sequence[FactChange]) -> list[FactChange]:
    """Return the changes of `editor` in `history` since someone else last replaced the whole value."""
    own_changes: list[FactChange] = []
    for change in history:
        if change.actor_id == editor.pk:
            own_changes.append(change)
        elif _is_replacement(change):
            own_changes.clear()
    return own_changes


def _is_after(change: FactChange, baseline: Baseline, policy: Policy) -> bool:
    """Return whether `change` was made after `baseline`, whose revision is that of `policy`."""
    if baseline.revision is None:
        return True
    if change.policy_id == policy.pk:
        return change.revision > baseline.revision
    return baseline.time is not None and change.created_at > baseline.time


def _select_change_after(editor: User, history: _History, baseline: Baseline, policy: Policy) -> _Selection | None:
    """Return the first change of `editor` after `baseline`."""
    changes = (change for change in _list_own_changes(editor, history.changes) if _is_after(change, baseline, policy))
    return next((_Selection(history.policy, change, was_supplied=True) for change in changes), None)


def _select_first_change(editor: User, history: _History) -> _Selection | None:
    """Return the first change of `editor` to a value that someone else supplied, or that was copied."""
    policy, own = history.policy, _list_own_changes(editor, history.changes)
    foreign = [change for change in history.changes if change.actor_id != editor.pk]
    if policy.created_by_id == editor.pk:
        supplied = [change for change in own if foreign and change.pk > foreign[0].pk]
    else:
        supplied = own
    if supplied:
        return _Selection(policy, supplied[0], was_supplied=True)
    if not policy.copied_from_id:
        return None
    if history.inherited and not any(_is_replacement(change) for change in foreign):
        return _Selection(policy, history.inherited, was_supplied=False)
    # The lists of a copy are written after it is created, as changes from None.
    updates = (change for change in own if not (change.path in LISTS and change.before is None))
    return next((_Selection(policy, change, was_supplied=False) for change in updates), None)


def _select_corrections(editor: User, history: _History, baseline: Baseline, policy: Policy) -> list[_Selection]:
    """Return each manual change of `editor` after `baseline` that directly follows a change by another source.

    An imported file is another source, whoever uploaded it. Replacing the whole value discards earlier corrections.
    """
    corrections: list[FactChange] = []
    follows_source = history.policy.from_file
    for change in history.changes:
        is_source = bool(change.from_file) or change.actor_id != editor.pk
        if is_source and _is_replacement(change):
            corrections.clear()
        elif follows_source and not is_source and _is_after(change, baseline, policy):
            corrections.append(change)
        follows_source = is_source
    return [_Selection(history.policy, change, was_supplied=True) for change in corrections]


def _is_strict(selection: _Selection) -> bool:
    """Return whether any worse result counts when `selection` is undone, rather than only a known adverse one."""
    change = selection.change
    if change.path == "renewalOf":  # A link is no missing fact: it exempts the expiring policy from accumulation.
        return True
    if change.path not in LISTS and change.replaced_snapshot:  # Later changes to any row are undone with this one.
        return selection.was_supplied
    return selection.was_supplied and not is_blank(change.before)


def _build_reversals(
    policy: Policy, selections: Iterable[_Selection | None], table_edits: TableEdits | None
) -> Iterator[Reversal]:
    def build_reversal(chosen: Collection[_Selection], edits: TableEdits | None, *, restores_blanks: bool) -> Reversal:
        changes = frozenset(selection.change for selection in chosen if selection.policy == policy)
        earlier_changes = frozenset(selection.change for selection in chosen if selection.policy != policy)
        return Reversal(changes, earlier_changes, edits, restores_blanks)

    lenient = [selection for selection in selections if selection]
    strict = list(filter(_is_strict, lenient))
    yield build_reversal(strict, table_edits, restores_blanks=False)
    if table_edits or lenient != strict or any(get_list_name(selection.change.path) for selection in lenient):
        all_edits = table_edits and table_edits._replace(includes_additions=True)
        yield build_reversal(lenient, all_edits, restores_blanks=True)


@contextmanager
def apply_reversal(actor: User, policy: Policy, reversal: Reversal) -> Iterator[Policy]:
    """Write the reverted facts in a savepoint that is always rolled back. The caller holds the policy's lock."""
    with transaction.atomic():
        edit = Edit(Policy.objects.get(pk=policy.pk), read_rows([policy.pk], STORED_SOURCES)[0])
        for change in reversal.changes:
            _undo_change(edit, change, keeps_filled_cells=not reversal.restores_blanks)
        commit_edits(actor, [edit])
        if reversal.earlier_changes:
            _undo_earlier_changes(reversal)
        yield Policy.objects.get(pk=policy.pk)
        transaction.set_rollback(True)


def _undo_earlier_changes(reversal: Reversal) -> None:
    changes = {change.policy_id: change for change in reversal.earlier_changes}
    # Recording a claim locks a policy and then its open renewal, so waiting for the lock here could deadlock.
    policies = Policy.objects.select_for_update(no_key=True, skip_locked=True).in_bulk(changes)
    if policies.keys() != changes.keys():
        raise Conflict("POLICY_CHANGED", _("An earlier policy of this risk is being changed. Try again."))
    edits = [Edit(policies[row.id], row) for row in read_rows(changes.keys(), STORED_SOURCES)]
    for edit in edits:
        _undo_change(edit, changes[edit.policy.pk], keeps_filled_cells=not reversal.restores_blanks)
    write_summaries(edits)


def _undo_change(edit: Edit, change: FactChange, *, keeps_filled_cells: bool) -> None:
    target = _get_target(change)
    if target in LISTS:
        edit.restore_list(target, change.replaced_snapshot, keeps_filled_cells=keeps_filled_cells)
    elif target == "renewalOf":
        expiring = Policy.objects.filter(policy_no=change.before).first() if change.before else None
        Policy.objects.filter(pk=edit.policy.pk).update(renewal_of=expiring)
    else:
        part, name = target.split(".")
        values: Values = {name: change.before}  # A peril has no column.
        for column in PARTS[part].fields:
            if convert_to_camel_case(column.name) == name:
                values = {column.name: column.to_python(change.before)}
        edit.set_part(part, (edit.get_part(part) or {}) | values)

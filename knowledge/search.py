"""Search over the published guidelines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from common.errors import Invalid
from governance.models import User
from governance.roles import Perm
from knowledge.hits import Hit
from knowledge.index.partitions import Scope

if TYPE_CHECKING:
    from knowledge.index.snapshot import Snapshot

MAX_TOP_K = 20
MAX_QUERY_LENGTH = 4000


@dataclass(frozen=True)
class EvidenceQuery:
    """A query for an evaluation's evidence.

    With `document_id`, it returns the best passages of that document. Otherwise it returns only passages about property
    insurance, which must be relevant to `text` unless `general` is true, meaning that `text` describes the whole risk.
    """

    text: str
    document_id: str | None = None
    top_k: int = 2
    general: bool = False


@dataclass(frozen=True)
class Evidence:
    hits: list[list[Hit]]
    published: frozenset[str]


def get_team_scope(actor: User) -> frozenset[str] | None:
    actor.require(Perm.SEARCH)
    return None if actor.all_teams else frozenset(actor.team_codes)


def search_passages(
    *, actor: User, query: str, top_k: int = 4, product_code: str | None = None, document_type: str | None = None
) -> list[Hit]:
    """Return the `top_k` best passages for `query`, however low they score. `Hit.relevant` marks the relevant ones."""
    from knowledge.index import snapshot
    from knowledge.index.ranking import Ranking

    scope = Scope(product_code, document_type, get_team_scope(actor))
    if not query.strip() or len(query) > MAX_QUERY_LENGTH:
        raise Invalid.from_field_errors({"query": _("Ask in 1 to %(limit)d characters.") % {"limit": MAX_QUERY_LENGTH}})
    if not 1 <= top_k <= MAX_TOP_K:
        raise Invalid.from_field_errors({"topK": _("Ask for 1 to %(limit)d passages.") % {"limit": MAX_TOP_K}})

    prefetch_query_embedding(query)

    def rank_passages(current_snapshot: Snapshot) -> list[Hit]:
        ranking = Ranking(current_snapshot, query, scope)
        return ranking.build_hits(ranking.slots[:top_k])

    return snapshot.read_snapshot(rank_passages, empty=[])


def prefetch_query_embedding(question: str) -> None:
    """Start embedding `question` in a background thread, so that a later search for it is faster."""
    from knowledge.index import prefetch

    prefetch.start_embedding(question)


def find_evidence(queries: Sequence[EvidenceQuery], *, product_code: str, team_id: str | None) -> Evidence:
    """Return the hits for each of `queries`, all from one generation of the index.

    If this process has cached all of them, the call runs a single SQL query.
    """
    from knowledge.index import snapshot

    teams = frozenset([team_id] if team_id else [])
    empty_hits: list[list[Hit]] = [[] for _query in queries]
    hits = snapshot.read_snapshot(
        lambda current_snapshot: [
            list(_run_evidence_query(current_snapshot, query, product_code, teams)) for query in queries
        ],
        empty=empty_hits,
    )
    published_ids = (
        query.document_id for query, query_hits in zip(queries, hits, strict=True) if query.document_id and query_hits
    )
    return Evidence(hits, frozenset(published_ids))


def _run_evidence_query(
    snapshot: Snapshot, query: EvidenceQuery, product_code: str, teams: frozenset[str]
) -> list[Hit]:
    from knowledge.index.ranking import Ranking

    key = (query, product_code, teams)
    if (cached := snapshot.evidence_cache.get(key)) is not None:
        return cached
    scope = Scope(team_ids=teams) if query.document_id else Scope(product_code, None, teams, on_subject_only=True)
    ranking = Ranking(snapshot, query.text[:MAX_QUERY_LENGTH], scope, query.document_id)
    slots = (slot for slot in ranking.slots if query.document_id or query.general or ranking.is_relevant(slot))
    return snapshot.evidence_cache.put(key, ranking.build_hits(list(islice(slots, query.top_k))))

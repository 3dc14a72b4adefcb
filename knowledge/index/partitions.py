"""Index partitions. Passages with the same filterable attributes share one, so a filter is a short list of partitions.

A passage's partition key is stored in the column `Entry.shelf`.
"""

from typing import NamedTuple


def build_partition_key(document_type: str, team_id: str | None, product_code: str, *, on_subject: bool) -> str:
    return f"{document_type}|{team_id or ''}|{int(on_subject)}|{product_code.upper()}"


class Scope(NamedTuple):
    """A search filter. A document without a product or a team matches every product or team."""

    product_code: str | None = None
    document_type: str | None = None
    team_ids: frozenset[str] | None = None
    on_subject_only: bool = False

    def matches_partition(self, partition_key: str) -> bool:
        document_type, team, on_subject, product_code = partition_key.split("|", 3)
        return (
            (not self.product_code or product_code in ("", self.product_code.upper()))
            and (not self.document_type or document_type == self.document_type)
            and (self.team_ids is None or not team or team in self.team_ids)
            and (not self.on_subject_only or on_subject == "1")
        )

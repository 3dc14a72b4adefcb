"""Tamper evidence: a hash chain over every model that sets `sealed = True`, and over published versions."""

from governance.chain.records import serialize_record
from governance.chain.sealing import get_head, list_seals, seal_pending_records

__all__ = ["get_head", "list_seals", "seal_pending_records", "serialize_record"]

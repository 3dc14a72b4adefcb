"""Facts, which rules read. `gather_facts` derives those of one policy, and `stream_facts` those of a whole book."""

from underwriting.facts.fact_snapshot import FactSnapshot, gather_facts
from underwriting.facts.schedule import load_locations
from underwriting.facts.streaming import stream_facts

__all__ = ["FactSnapshot", "gather_facts", "load_locations", "stream_facts"]

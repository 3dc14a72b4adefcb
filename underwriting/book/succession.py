"""Whether a renewal succeeds the policy in its `renewalOf`, or runs concurrently with it.

A successor starts at most `MAX_OVERLAP_DAYS` before the expiring policy ends, in the second half of its period, and
ends after it. With an unknown date it is not a successor. The Python and SQL forms must agree.
"""

from datetime import date

MAX_OVERLAP_DAYS = 31


def is_successor_period(
    start: date | None, end: date | None, expiring_start: date | None, expiring_end: date | None
) -> bool:
    if not (start and end and expiring_start and expiring_end):
        return False
    overlap_days = (expiring_end - start).days
    return overlap_days <= MAX_OVERLAP_DAYS and overlap_days < (start - expiring_start).days and end > expiring_end


def build_succession_condition(renewal: str, expiring: str) -> str:
    """Return the SQL condition that `renewal` succeeds `expiring`, both aliases of `book_policy`. It may be null."""
    overlap_days = f"{expiring}.end_date - {renewal}.start_date"
    return f"""({renewal}.renewal_of_id = {expiring}.id
        AND {renewal}.insured_key = {expiring}.insured_key AND {renewal}.insured_key <> ''
        AND {overlap_days} <= {MAX_OVERLAP_DAYS} AND {overlap_days} < {renewal}.start_date - {expiring}.start_date
        AND {renewal}.end_date > {expiring}.end_date)"""

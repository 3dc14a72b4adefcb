"""Rate limits. Counters are per process, so they need no query; they mitigate request floods and are not a quota."""

import math
import time

from django.utils.translation import gettext as _

from common.errors import DeskError

MAX_CALLERS = 100_000


class RateLimited(DeskError):
    status = 429


class RateLimiter:
    """A fixed-window counter of events per caller."""

    def __init__(self, window_seconds: int) -> None:
        self.window_seconds = window_seconds
        self.window_ends_at = 0.0
        self.counts: dict[object, int] = {}

    def try_acquire(self, caller: object, limit: int) -> bool:
        if time.monotonic() >= self.window_ends_at or len(self.counts) > MAX_CALLERS:
            self.window_ends_at, self.counts = time.monotonic() + self.window_seconds, {}
        count = self.counts[caller] = self.counts.get(caller, 0) + 1
        return count <= limit

    def require(self, caller: object, limit: int) -> None:
        if not self.try_acquire(caller, limit):
            retry_after = max(1, math.ceil(self.window_ends_at - time.monotonic()))
            message = _("There have been too many requests. Try again in %(seconds)d seconds.") % {
                "seconds": retry_after
            }
            raise RateLimited("RATE_LIMITED", message, headers={"Retry-After": str(retry_after)})


minute_limiter = RateLimiter(60)
hour_limiter = RateLimiter(3600)

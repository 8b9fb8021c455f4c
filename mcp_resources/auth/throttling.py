"""The limit on requests per caller and process."""

import math

from mcp_resources.core import conf
from mcp_resources.protocol.errors import Refusal


class RateLimit:
    """A token bucket per caller, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        settings = conf.current()
        self._rate = settings.RATE_LIMIT
        self._step = 1 / settings.RATE_LIMIT
        self._slack = (settings.RATE_BURST - 0.999) * self._step
        self._full_at: dict[object, float] = {}

    def throttle(self, caller: object, now: float) -> None:
        """Count one request, or raise ``Refusal`` with the seconds to wait."""
        full_at = self._full_at.get(caller, now)
        if full_at < now:
            full_at = now
        elif (wait := full_at - now - self._slack) > 0:
            raise Refusal(
                429,
                f"Too many requests: the limit is {self._rate:g} a second.",
                {"retryAfter": math.ceil(wait)},
            )
        self._full_at[caller] = full_at + self._step

    def forget_idle(self, now: float) -> None:
        """Drop the buckets that are full."""
        self._full_at = {caller: at for caller, at in self._full_at.items() if at > now}

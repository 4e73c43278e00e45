"""Which deals a response plays, and when it stops."""

import math
import time
from collections.abc import Iterator

import numpy as np

from piquet_agents.evaluation.arena import MOST_DEALS
from piquet_agents.evaluation.responder.intervals import FEWEST_DEALS, deals_needed, mean_of
from piquet_env._support.callbacks import Progress


class Schedule:
    """Hands out deals in order until there are enough or the time is up.

    All that was handed out is played to its end and counted, so stopping favours no quick games.
    """

    def __init__(self, deals: int | None, minutes: float, interval: float | None, size: int, progress: Progress):
        self.deals, self.interval, self.size, self.progress = deals, interval, size, progress
        self.seconds = 60 * (minutes or (5 if deals is None and interval is None else math.inf))
        self.started = time.monotonic()

    def _elapsed(self) -> float:
        return (time.monotonic() - self.started) / self.seconds

    def _parts(self, deals: int, until: float, size: int) -> Iterator[range]:
        """Until this share of the time. There is always a first part."""
        for first in range(0, deals, size):
            if first and self._elapsed() >= until:
                return
            yield range(first, min(deals, first + size))

    def parts(self) -> Iterator[range]:
        return self._parts(self.deals or MOST_DEALS, 1, self.size)

    def preparing(self, share: float, until: float, size: int | None = None) -> Iterator[range]:
        """Other deals, as many as this share of those that are reported."""
        deals = self.deals or (FEWEST_DEALS if self.seconds == math.inf else MOST_DEALS)
        return self._parts(math.ceil(share * deals), until, size or self.size)

    def show(self, status: str, share_done: float = 0.0) -> None:
        self.progress(min(1.0, max(self._elapsed(), share_done)), status)

    def _needed(self, values: np.ndarray) -> float:
        return deals_needed(values, self.interval) if self.interval else math.inf

    def show_figure(self, values: np.ndarray) -> None:
        deals, last = len(values), min(self.deals or MOST_DEALS, self._needed(values))
        self.show(f"{mean_of(values)} over {deals:,} deals", deals / last)

    def is_narrow_enough(self, values: np.ndarray) -> bool:
        return len(values) >= self._needed(values)

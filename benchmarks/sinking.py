"""What the shipped agents gain by sinking."""

from itertools import product
from typing import Any

import numpy as np
from common import PRESETS, main, margins, row

from piquet_agents import Estimate, arena, load
from piquet_env.actions import FIRST_DISCARD, FIRST_POINT

SEED, NETWORK_SEED = 41_015, 41_001
NETWORK_DEALS, CALLING_DEALS, SINKING_DEALS = 20_000, 250, 500
FREE_AND_FRANK = "expert-2", "expert-2:secrecy=-1"


class Caller:
    """Counts how often an agent sinks and, if `forced`, makes its best call instead."""

    def __init__(self, agent: Any, forced: bool = False, other_moves: Any = None):
        self.agent, self.forced, self.other_moves, self.calls, self.sunk = agent, forced, other_moves or agent, 0, 0

    def act(self, observations: np.ndarray, masks: np.ndarray, game_ids: np.ndarray) -> np.ndarray:
        actions = self.other_moves.act(observations, masks, game_ids)
        if len(rows := np.flatnonzero(masks[:, FIRST_POINT:FIRST_DISCARD].any(axis=1))):
            calls = self.agent.act(observations[rows], masks[rows], game_ids[rows])
            best = FIRST_DISCARD - 1 - masks[rows, :FIRST_DISCARD][:, ::-1].argmax(axis=1)
            self.calls, self.sunk = self.calls + len(rows), self.sunk + (calls != best).sum()
            actions[rows] = best if self.forced else calls
        return actions

    @property
    def share(self) -> str:
        return f"{self.sunk / self.calls:.1%}"


def frankness() -> None:
    """the share of each network's calls that are sunk, and what it wins from itself when forced to call in full"""
    for agent, rules in product(("selfplay-1", "selfplay-2"), PRESETS):
        free, forced = (Caller(load(agent, rules=rules), each) for each in (False, True))
        won = arena({"forced": forced, "free": free}, NETWORK_DEALS, NETWORK_SEED, rules=rules).versus()
        row(f"`{agent}`", f"`{rules}`", free.share, f"{won.mean:+.3f} ± {won.ci95:.3f}")


def sinking() -> None:
    """the share of expert's calls that it sinks, in the network's games; and what that gains it against pimc"""
    for rules in PRESETS:
        network = load("selfplay-1", rules=rules)
        caller = Caller(load("expert-2", rules=rules), other_moves=network)
        arena({"caller": caller, "network": network}, CALLING_DEALS, SEED, rules=rules)
        free, frank = (margins(each, "pimc", SINKING_DEALS, SEED, rules) for each in FREE_AND_FRANK)
        row(f"`{rules}`", caller.share, Estimate.of(np.subtract(free, frank)))


if __name__ == "__main__":
    main(frankness, sinking)

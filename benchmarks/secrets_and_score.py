"""What the shipped agents gain by sinking, and what `expert` gains by playing to the score."""

from functools import partial
from itertools import count, product
from typing import Any

import numpy as np
from common import PRESETS, kept, main, margins, row

from piquet_agents import Estimate, arena, load
from piquet_agents.base import fold_in_each
from piquet_agents.belief.hands import belief_from
from piquet_agents.positions import move_all, shown_to_movers
from piquet_agents.search.equity import outlook
from piquet_env import BatchEnv, Config
from piquet_env.actions import FIRST_DISCARD, FIRST_POINT
from piquet_env.engine.layout import OWN
from piquet_env.engine.state import BETWEEN_DEALS

SEED, NETWORK_SEED = 41_015, 41_001
NETWORK_DEALS, CALLING_DEALS, SINKING_DEALS = 20_000, 250, 500
FREE_AND_FRANK = "expert-2", "expert-2:secrecy=-1"
# By kind of decision, the Rubicons in which it is tried, for each of the six deals. The score matters most at the end.
RUBICONS = {"discards": (25, 25, 25, 50, 100, 200), "calls and cards": (100, 100, 100, 100, 150, 450)}
ENDINGS = {"discards": 256, "calls and cards": 64}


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


def _decisions(network: Any, match: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Both players' unforced ones, in a Rubicon of the network against itself."""
    batch = BatchEnv(1, SEED, autoreset=False, first_slot=match, config=network.config)
    step, found = batch.reset(), []
    while not step.terminated.all():
        if np.count_nonzero(step.action_mask) > 1:
            found.append((step.observation[0], step.action_mask[0]))
        step = batch.step(network.act(step.observation, step.action_mask, [match]))
    return found


def _equity(network: Any, observation: np.ndarray, worlds: np.ndarray, action: int) -> float:
    """The mover's, at the end of the deal, if after this action the network finishes each game for both."""
    games, actions = worlds.copy(), np.full(len(worlds), action)
    for move in count():
        move_all(games, actions, True)
        if not len(rows := np.flatnonzero(games["phase"] < BETWEEN_DEALS)):
            break
        actions = np.full(len(games), -1)
        actions[rows] = network.choose(*shown_to_movers(games.take(rows), network.config), fold_in_each(rows, move))
    gains, utility = games["points"] - worlds["points"], outlook(observation, network.config)
    return float(utility[*gains.clip(0, len(utility) - 1).T].mean())  # in a sampled game the mover is player 0


def _gains(config: Config, kind: str, deal: int, matches: range) -> list[float]:
    """For a player in each match: the sum over his decisions of this kind in this deal."""
    network, found = load("selfplay-1", config=config), []
    minding, blind = (load(f"expert-2:to_the_score={each}", config=config) for each in (True, False))
    for match in matches:
        gain = 0.0
        for observation, mask in _decisions(network, match):
            if observation[OWN.deal + 2] == deal and mask[FIRST_DISCARD:].any() == (kind == "discards"):
                change = (minding.probabilities([observation], [mask]) - blind.probabilities([observation], [mask]))[0]
                if len(actions := np.flatnonzero(np.abs(change) > 0.01)):
                    worlds = belief_from(observation, config, True).worlds(ENDINGS[kind], SEED + match).games
                    values = np.array([_equity(network, observation, worlds, each) for each in actions.tolist()])
                    gain += change[actions] @ (values - values.mean())
        found.append(gain / 2)
    return found


def _in_deal(rules: str, kind: str, deal: int) -> Estimate:
    """No two deals or kinds share a match, so their errors are independent."""
    config, first = Config.of(rules=rules, match="rubicon"), 10**5 * (2 * deal + (kind == "discards"))
    blocks = [range(at, at + 5) for at in range(first, first + RUBICONS[kind][deal], 5)]
    gains = [kept(f"rubicon {rules} {each.start}", partial(_gains, config, kind, deal, each)) for each in blocks]
    return Estimate.of(np.concatenate(gains))


def _sum(parts: list[Estimate]) -> Estimate:
    return Estimate(sum(each.mean for each in parts), float(np.linalg.norm([each.ci95 or 0 for each in parts])))


def rubicon() -> None:
    """points a Rubicon by playing to the score: in discards, in calls and cards, and in all"""
    for rules in PRESETS:
        kinds = [[_in_deal(rules, kind, deal) for deal in range(6)] for kind in RUBICONS]
        row(f"`{rules}`", *map(_sum, kinds), _sum(kinds[0] + kinds[1]))


if __name__ == "__main__":
    main(frankness, sinking, rubicon)

"""What `expert` gains in a Rubicon by playing to the score.

It plays single deals of a Rubicon against `selfplay-1`. Wherever it and `expert:to_the_score=false` would choose
differently, the network finishes the deal for both players after each choice, and the end is valued by match equity.
The hidden cards are the referee's, as for a bound on exploitability.

The network may not follow up a card that starts a plan. So once the two have played different cards, each finishes its
own game, and is credited with what its later cards gain over the network's. That makes the sum their true difference.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from common import kept, main, row

from piquet_agents import Entrant, Estimate, load
from piquet_agents.belief.resampling import systematic_sample
from piquet_agents.evaluation.games import dealt_games, play_games
from piquet_agents.evaluation.responder.lookalikes import Lookalikes, RealGame, lookalikes
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.posterior import dealt_from
from piquet_agents.evaluation.responder.referee import finished, replayed
from piquet_agents.evaluation.responder.tree import Rows
from piquet_agents.oracles import together
from piquet_agents.positions import PHASES
from piquet_agents.search.equity import outlook
from piquet_env import Config, State
from piquet_env.engine.state import PLAY

SEED = 41_017
GAMES = (960, 480, 800, 1120, 1200, 2240)  # of each of the six deals. The score matters most at the end
BLOCK, LOOKALIKES, PLAYOUTS = 20, (512, 512), 256


class Difference(NamedTuple):
    """A decision that counts, with the chance of each action less that of the play that it is set against."""

    number: int
    change: np.ndarray
    utility: np.ndarray


def _totals(model: Model, deals_played: int, first: int) -> np.ndarray:
    """[BLOCK, seats]: after the network has played so many deals against itself."""
    deals = range(6 * first, 6 * (first + BLOCK))
    played = play_games([Entrant("network", model.actor.player)] * 2, model.config, SEED, deals)
    games = replayed(dealt_games(model.config, SEED, deals), played.actions, 0)
    points = np.array([each.games["points"][-1] for each in games]).reshape(BLOCK, 6, 2)
    as_younger = slice(1 - deals_played % 2, None, 2)  # the deals in which the next elder dealt
    points[:, as_younger] = points[:, as_younger, ::-1]
    return points[:, :deals_played].sum(axis=1)


class Line:
    """One game, in the match and as a single deal, which the network and the referee take."""

    def __init__(self, match: State, single: State):
        self.match, self.single, self.differences = match, single, list[Difference]()

    def chances(self, agent: Any) -> np.ndarray:
        game = self.single if agent.config.match == "deal" else self.match
        return agent.probabilities([game.observe(game.player)], [game.action_mask()])[0]

    def note(self, change: np.ndarray) -> None:
        if np.abs(change).max() > 0.002:
            utility = outlook(self.match.observe(self.match.player), self.match.config)
            self.differences.append(Difference(len(self.single.history), change, utility))

    def drawn(self, chances: np.ndarray) -> int:
        """By a number that depends on the game so far, so that two agents differ as seldom as they can."""
        return int(np.random.default_rng([*self.single.history, SEED]).choice(len(chances), p=chances))

    def step(self, action: int) -> None:
        self.match.step(action)
        self.single.step(action)

    def finish(self, expert: Any, network: Any, seat: int, sign: int) -> None:
        while not self.single.is_over():
            chances = usual = self.chances(network)
            if self.single.player == seat:
                chances = self.chances(expert)
                self.note(sign * (chances - usual))
            self.step(self.drawn(chances))


def _played(line: Line, minding: Any, blind: Any, network: Any, seat: int) -> list[Line]:
    while not line.single.is_over():
        if line.single.player != seat:
            line.step(line.drawn(line.chances(network)))
            continue
        chances = line.chances(minding), line.chances(blind)
        line.note(chances[0] - chances[1])
        action, instead = map(line.drawn, chances)
        if action != instead and line.single.games["phase"].item() == PLAY:
            other = Line(line.match.clone(), line.single.clone())
            for each, card, expert, sign in ((line, action, minding, 1), (other, instead, blind, -1)):
                each.step(card)
                each.finish(expert, network, seat, sign)
            return [line, other]
        line.step(action)
    return [line]


def _gain(real: RealGame, found: Difference, alike: Lookalikes, model: Model, key: int) -> float:
    actions = np.flatnonzero(np.abs(found.change) > 0.002)
    size = int(np.ceil(PLAYOUTS * np.abs(found.change).max()))
    worlds = Rows.of(alike.games.take(systematic_sample(alike.weights, size, key)))
    (ends,) = together(
        [finished(worlds.after(np.tile(np.arange(size), len(actions)), actions.repeat(size)), model, key)]
    )
    points = (ends["points"] - real.games["points"][found.number]).clip(0, len(found.utility) - 1)
    values = found.utility[points[:, real.seat], points[:, 1 - real.seat]].reshape(len(actions), size).mean(axis=1)
    return float(found.change[actions] @ (values - values.mean()))


def _gains(line: Line, dealt: np.ndarray, seat: int, model: Model, key: int) -> np.ndarray:
    (real,), gains = replayed(dealt, np.array([line.single.history]), seat), np.zeros(len(PHASES))
    (sets,) = together([lookalikes(real, [each.number for each in line.differences], LOOKALIKES, model, key)])
    for each, alike in zip(line.differences, sets, strict=True):
        gains[real.kind(each.number)] += _gain(real, each, alike, model, key + each.number)
    return gains


def _block(agent: str, rules: str, deal: int, first: int) -> list[list[float]]:
    """Each game's gain, by kind of decision."""
    config = Config.of(rules=rules, elder=0)
    rubicon, network = config.but(match="rubicon"), load("selfplay-1", config=config)
    model, gains = Model(network, config), np.zeros((BLOCK, len(PHASES)))
    minding, blind = (load(f"{agent}:to_the_score={each},threads=1", config=rubicon) for each in (True, False))
    for place, totals in enumerate(_totals(model, deal, first)):
        generator = np.random.default_rng([SEED, first + place])
        pack, seat, key = generator.permutation(32), place % 2, int(generator.integers(2**62))
        start = {"deals": [pack.tolist()], "scores": totals.tolist()} | ({"deals_played": deal} if deal else {})
        game = Line(State.dealt(rubicon, 0, start=start), State(deals=start["deals"], config=config))
        dealt = dealt_from(pack[None], config, generator)
        gains[place] = sum(
            _gains(line, dealt, seat, model, key) for line in _played(game, minding, blind, network, seat)
        )
    return gains.tolist()


def _sum(parts: list[Estimate]) -> Estimate:
    return Estimate(sum(each.mean for each in parts), float(np.linalg.norm([each.ci95 or 0 for each in parts])))


def _measure(agent: str, rules: str) -> None:
    by_deal = []
    for deal, games in enumerate(GAMES):
        firsts = range(10**5 * deal, 10**5 * deal + games, BLOCK)  # no two deals share a game, so their errors add
        blocks = [
            kept(f"score {agent} {rules} {first}", partial(_block, agent, rules, deal, first)) for first in firsts
        ]
        by_deal.append(np.concatenate(blocks))
    kinds = [_sum([Estimate.of(gains[:, kind]) for gains in by_deal]) for kind in range(len(PHASES))]
    row(f"`{agent}`", f"`{rules}`", *kinds, _sum([Estimate.of(gains.sum(axis=1)) for gains in by_deal]))


def club() -> None:
    """points a Rubicon: by discards, calls and cards, and in all"""
    _measure("expert-2", "club")


def regency() -> None:
    """the same"""
    _measure("expert-2", "regency")


if __name__ == "__main__":
    main(club, regency)

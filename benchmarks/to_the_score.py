"""What `expert` gains in a Rubicon by playing to the score.

It plays single deals of a Rubicon against `selfplay-1`. Wherever it and `expert:to_the_score=false` would choose
differently, the network finishes the deal for both players after each choice, and the end is valued by match equity.
The hidden cards are the referee's, as for a bound on exploitability. The games are the expert's own, so a plan that
takes several cards gets the credit of its later ones.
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
from piquet_agents.search.equity import outlook
from piquet_env import Config, State
from piquet_env.engine.state import EXCHANGE, PLAY

SEED, AGENT = 41_016, "expert-2"
GAMES = (100, 100, 100, 200, 300, 800)  # of each of the six deals. The score matters most at the end
KINDS = ("discards", "calls", "the first three cards", "later cards")
BLOCK, LOOKALIKES, PLAYOUTS = 20, 512, 256


class Difference(NamedTuple):
    """A decision at which playing to the score changes the chances of the actions."""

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


def _played(experts: list[Any], network: Any, match: State, single: State, seat: int) -> list[Difference]:
    """Plays both games, which differ only in that one has the match's score."""
    found = []
    while not single.is_over():
        if single.player != seat:
            action = network.act([single.observe(single.player)], [single.action_mask()])[0]
        else:
            shown = [match.observe(seat)], [match.action_mask()]
            minding, blind = (each.probabilities(*shown)[0] for each in experts)
            if np.abs(minding - blind).max() > 0.01:
                found.append(Difference(len(single.history), minding - blind, outlook(shown[0][0], match.config)))
            action = np.random.default_rng([*single.history, SEED]).choice(len(minding), p=minding)
        match.step(int(action))
        single.step(int(action))
    return found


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


def _kind(game: Any) -> int:
    if game.phase == PLAY:
        return 2 if game.trick < 3 else 3
    return 0 if game.phase == EXCHANGE else 1


def _block(rules: str, deal: int, first: int) -> list[list[float]]:
    """Each game's gain, by kind of decision."""
    config = Config.of(rules=rules, elder=0)
    rubicon, network = config.but(match="rubicon"), load("selfplay-1", config=config)
    model, gains = Model(network, config), np.zeros((BLOCK, len(KINDS)))
    experts = [load(f"{AGENT}:to_the_score={each},threads=1", config=rubicon) for each in (True, False)]
    for place, totals in enumerate(_totals(model, deal, first)):
        generator = np.random.default_rng([SEED, first + place])
        pack, seat, key = generator.permutation(32), place % 2, int(generator.integers(2**62))
        start = {"deals": [pack.tolist()], "scores": totals.tolist()} | ({"deals_played": deal} if deal else {})
        single = State(deals=start["deals"], config=config)
        differences = _played(experts, network, State.dealt(rubicon, 0, start=start), single, seat)
        (real,) = replayed(dealt_from(pack[None], config, generator), np.array([single.history]), seat)
        for exchanged in (False, True):
            stage = [each for each in differences if (real.games["phase"][each.number] > EXCHANGE) == exchanged]
            (sets,) = together([lookalikes(real, np.array([each.number for each in stage]), LOOKALIKES, model, key)])
            for each, alike in zip(stage, sets, strict=True):
                gains[place, _kind(real.games[each.number])] += _gain(real, each, alike, model, key + each.number)
    return gains.tolist()


def _sum(parts: list[Estimate]) -> Estimate:
    return Estimate(sum(each.mean for each in parts), float(np.linalg.norm([each.ci95 or 0 for each in parts])))


def _measure(rules: str) -> None:
    by_deal = []
    for deal, games in enumerate(GAMES):
        firsts = range(10**5 * deal, 10**5 * deal + games, BLOCK)  # no two deals share a game, so their errors add
        blocks = [kept(f"score {AGENT} {rules} {first}", partial(_block, rules, deal, first)) for first in firsts]
        by_deal.append(np.concatenate(blocks))
    kinds = [_sum([Estimate.of(gains[:, kind]) for gains in by_deal]) for kind in range(len(KINDS))]
    row(f"`{rules}`", *kinds, _sum([Estimate.of(gains.sum(axis=1)) for gains in by_deal]))


def club() -> None:
    """points a Rubicon: by discards, calls, the first three cards and later cards, and in all"""
    _measure("club")


def regency() -> None:
    """the same"""
    _measure("regency")


if __name__ == "__main__":
    main(club, regency)

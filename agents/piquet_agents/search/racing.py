"""Judging discards and calls by playing sampled games out with the heuristic."""

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.belief.observation import discard_bounds, own_seat
from piquet_agents.heuristic import choose_discards, keeping_value
from piquet_agents.search.playouts import call_in_full, lead_of, play_out, sensible_move
from piquet_agents.threads import in_pieces
from piquet_env._compile.jit import kernel
from piquet_env.config import Config
from piquet_env.engine.bits import bit, count, gather, lowest, wide
from piquet_env.engine.exchange import discarded_by, draw, put_out
from piquet_env.engine.holdings import point_suit
from piquet_env.engine.layout import OWN
from piquet_env.engine.state import ELDER, EXCHANGE, PLAY, Game, side_of
from piquet_env.engine.step import apply, ask

A_POINT_EACH = np.zeros((0, 0))
_A_DRAW = 5.0  # roughly what a card must be worth to be kept


@kernel
def _static_merits(
    observation: np.ndarray, blank: Game, legal: np.ndarray, sets: np.ndarray, merits: np.ndarray
) -> None:
    hand, elder = gather(observation, OWN.hand), own_seat(observation, blank) == ELDER
    fewest, most = discard_bounds(observation, blank)
    usual = choose_discards(hand, 0, fewest, most, elder)
    for place in range(len(legal)):
        cards = sets[place] = discarded_by(blank.hand_size, hand, legal[place])
        merit, point, gone = _A_DRAW * count(cards), point_suit(hand & ~cards), 0
        while gone != cards:
            card = lowest(cards & ~gone)
            merit -= keeping_value(card, hand & ~gone, gone, point, elder)
            gone |= bit(card)
        merits[place] = np.inf if cards == usual else merit + 2 * count(hand & ~cards & point)


def likely_discards(observation: np.ndarray, blank: Game, legal: np.ndarray, most: int) -> np.ndarray:
    """The sets of cards that are worth trying, the heuristic's own first. Nothing is put out yet."""
    sets, merits = np.empty(len(legal), np.int64), np.empty(len(legal))
    _static_merits(observation, blank, legal, sets, merits)
    return sets[np.argsort(-merits, kind="stable")[:most]]


@kernel
def take(game: Game, choice: int) -> None:
    """A choice is an action or, in the exchange, all the cards to put out."""
    if game.phase == EXCHANGE:
        put_out(game, choice)
        draw(game)
        ask(game)
    else:
        apply(game, choice)


@kernel
def outcome(game: Game, choice: int, scratch: np.ndarray) -> int:
    """Make the choice and play the deal out: the points that its maker gains."""
    seat = wide(game.turn)
    before = lead_of(game, seat)
    take(game, choice)
    play_out(game, scratch)
    return lead_of(game, seat) - before


@kernel
def _unheard_outcome(game: Game, frank: Game, call: int, scratch: np.ndarray) -> int:
    """As `outcome`, but with the cards that are played in `frank`, a copy in which both call in full."""
    seat = wide(game.turn)
    before = lead_of(game, seat)
    apply(game, call)
    call_in_full(game)
    call_in_full(frank)
    while game.phase == PLAY and frank.phase == PLAY:
        card = sensible_move(frank, scratch)
        apply(frank, card)
        apply(game, card)
    play_out(game, scratch)  # a game to 100 may have ended sooner in the copy
    return lead_of(game, seat) - before


@kernel
def _outcomes(
    worlds: np.ndarray,
    choice: int,
    heard: bool,
    spare: np.ndarray,
    scratch: np.ndarray,
    utility: np.ndarray,
    out: np.ndarray,
) -> None:
    game = spare[0]
    for world in range(len(worlds)):
        spare[0] = before = worlds[world]
        if heard:
            out[world] = outcome(game, choice, scratch)
        else:
            spare[1] = before
            out[world] = _unheard_outcome(game, spare[1], choice, scratch)
        if len(utility):
            own = side_of(before, before.turn)
            gains = game.points[own] - before.points[own], game.points[1 - own] - before.points[1 - own]
            out[world] = utility[min(gains[0], len(utility) - 1), min(gains[1], len(utility) - 1)]


def outcomes(
    belief: Belief, choices: np.ndarray, games: int, key: int, utility: np.ndarray = A_POINT_EACH, heard: bool = True
) -> np.ndarray:
    """[choices, games]: the points still to come after each choice, all on the same sampled games.

    If there is a table of `utility`, by the points to come for the mover and for the other, it gives that instead.
    A call that is not `heard` changes the score and not the play: `heuristic` believes calls, and is too easily fooled.
    """
    return outcomes_in(belief.worlds(games, key).games, choices, belief.config, utility, heard)


def outcomes_in(
    worlds: np.ndarray, choices: np.ndarray, config: Config, utility: np.ndarray = A_POINT_EACH, heard: bool = True
) -> np.ndarray:
    out = np.empty((len(choices), len(worlds)))
    spare, scratch = np.empty(2, worlds.dtype), np.empty(config.observation_size, np.int8)
    for choice, results in zip(choices, out, strict=True):
        for piece in in_pieces(len(worlds), 10_000):
            _outcomes(worlds[piece], choice, heard, spare, scratch, utility, results[piece])
    return out


def race(
    belief: Belief, choices: np.ndarray, playouts: int, key: int, finalists: int = 2, utility: np.ndarray = A_POINT_EACH
) -> tuple[np.ndarray, np.ndarray]:
    """Successive halving (Karnin et al. 2013): the finalists and their mean outcomes, from about `playouts`."""
    rounds = 1 + max(0, int(np.ceil(np.log2(len(choices) / finalists))))
    totals, games = np.zeros(len(choices)), 0
    for round_ in range(rounds):
        if round_:
            kept = np.sort(np.argsort(-totals, kind="stable")[: max(finalists, (len(choices) + 1) // 2)])
            choices, totals = choices[kept], totals[kept]
        more = max(1, playouts // rounds // len(choices))
        totals, games = totals + outcomes(belief, choices, more, key ^ round_, utility).sum(axis=1), games + more
    return choices, totals / games

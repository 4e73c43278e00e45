"""Whole games that agree with an observation. Each is dealt and replayed through the engine, so it is real.

The observer is player 0 in every one.
"""

from typing import NamedTuple

import numpy as np

from piquet_agents.belief.deduction import (
    discard_chance,
    explain_calls,
    may_have_discarded,
    must_have_drawn,
    read_clues,
    unplaced,
)
from piquet_agents.belief.observation import (
    ASKED_BLANCHE,
    NOT_ASKED,
    card_at,
    entry,
    heard_calls,
    number,
    own_seat,
    plane,
    play_order,
    question,
)
from piquet_agents.heuristic import choose_discards
from piquet_agents.positions import shows
from piquet_env._compile.jit import kernel
from piquet_env.actions import CARTE_BLANCHE, CHALLENGE, PASS, Action
from piquet_env.cards import COURT_CARDS, CardMask
from piquet_env.config import Config
from piquet_env.engine.bits import bit, count, gather, lowest, nth, wide
from piquet_env.engine.chance import below, fold_in, fraction
from piquet_env.engine.declare import rounds_of
from piquet_env.engine.holdings import first_call, point_suit
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.retrace import UNKNOWN, discard_move
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    BLANCHE,
    ELDER,
    EXCHANGE,
    PLAY,
    PROOF,
    Game,
    blank_games,
)
from piquet_env.engine.step import apply, begin, count_legal, is_legal

MOST_MOVES = 64  # in one deal


class Worlds(NamedTuple):
    games: np.ndarray
    packs: np.ndarray
    moves: np.ndarray  # padded with -1

    @staticmethod
    def blank(config: Config, n: int) -> "Worlds":
        return Worlds(blank_games(config, n), np.zeros((n, 32), np.int8), np.full((n, MOST_MOVES), -1, np.int16))


class Earlier(NamedTuple):
    """A row for each decision, in order within each game."""

    games: np.ndarray  # as they stood
    actions: np.ndarray
    world: np.ndarray  # a row of the `Worlds`


@kernel
def _some(cards: CardMask, size: int, key: int) -> CardMask:
    chosen = 0
    for draw in range(min(size, count(cards))):
        chosen |= bit(nth(cards & ~chosen, below(fold_in(key, draw), count(cards & ~chosen))))
    return chosen


@kernel
def _likely(cards: CardMask, size: int, kept: bool, hand: CardMask, elder: bool, key: int) -> CardMask:
    """Some of these cards, favouring those that he would put out."""
    chosen, point = 0, point_suit(hand)
    for draw in range(min(size, count(cards))):
        left, total, pick = cards & ~chosen, 0.0, 0
        while left:
            chance = discard_chance(lowest(left), hand, point, elder)
            odds = 1 / (1 - chance) if kept else chance
            total += odds
            if fraction(fold_in(key, 32 * draw + lowest(left))) * total < odds:
                pick = lowest(left)
            left &= left - 1
        chosen |= bit(pick)
    return chosen


@kernel
def _his_exchange(
    observation: np.ndarray, blank: Game, hand: CardMask, weighted: bool, key: int
) -> tuple[CardMask, CardMask]:
    """His discards and his draws, given the hand that he ended with."""
    draws, elder = entry(observation, 1, SEAT.draws), own_seat(observation, blank) != ELDER
    drawn, out = must_have_drawn(hand, observation), may_have_discarded(hand, observation, unplaced(observation, blank))
    if weighted:
        drawn |= _likely(hand & ~drawn, draws - count(drawn), True, hand, elder, fold_in(key, 0))
        return _likely(out, draws, False, hand, elder, fold_in(key, 1)), drawn
    return _some(out, draws, fold_in(key, 1)), drawn | _some(hand & ~drawn, draws - count(drawn), fold_in(key, 0))


@kernel
def _dealt_afresh(observation: np.ndarray, blank: Game, key: int) -> tuple[CardMask, CardMask, CardMask]:
    """His hand, discards and draws before anything is called: deal to him, and let him exchange sensibly."""
    pool, draws = unplaced(observation, blank), entry(observation, 1, SEAT.draws)
    barred = COURT_CARDS if entry(observation, 1, SEAT.carte_blanche) else 0
    dealt = _some(pool & ~barred, wide(blank.hand_size), fold_in(key, 0))
    out, drawn = choose_discards(dealt, 0, draws, draws, True), _some(pool & ~dealt, draws, fold_in(key, 1))
    return dealt & ~out | drawn, out, drawn


@kernel
def _lay(pack: np.ndarray, at: int, cards: CardMask, key: int) -> int:
    """Put cards into the pack, shuffled unless the key is 0."""
    while cards and at < 32:
        pack[at] = nth(cards, below(fold_in(key, at), count(cards))) if key else lowest(cards)
        cards &= ~bit(pack[at])
        at += 1
    return at


@kernel
def _stack_pack(
    observation: np.ndarray, blank: Game, dealt: CardMask, drawn: CardMask, key: int, pack: np.ndarray
) -> None:
    my_drawn = gather(observation, OWN.drawn)
    mine = (
        gather(observation, OWN.hand) | gather(observation, OWN.discards) | plane(observation, 0, SEAT.played)
    ) & ~my_drawn
    peeked, taken = gather(observation, OWN.peeked), gather(observation, OWN.peeked_taken)
    if own_seat(observation, blank) == ELDER:
        groups = (mine, dealt, my_drawn, taken, drawn & ~taken, peeked & ~taken)
    else:
        groups = (dealt, mine, drawn, my_drawn, 0, 0)
    at, rest = 0, wide(blank.pack_cards)
    for group in groups:
        at = _lay(pack, at, group & rest, 0)
        rest &= ~group
    _lay(pack, at, rest, key | 1)


@kernel
def _known_move(
    game: Game, observation: np.ndarray, clues: np.ndarray, his_discards: CardMask, sinks: float, key: int
) -> Action:
    """What the player to move did here, as far as the observation goes."""
    who = 0 if game.turn == game.elder else 1
    if game.phase == PLAY:
        known = game.trick < count(plane(observation, who, SEAT.played))
        return card_at(play_order(observation, who), game.trick) if known else UNKNOWN
    if game.phase == BLANCHE:
        elder_waits = (
            question(observation) == NOT_ASKED and game.turn != ELDER and not entry(observation, 0, SEAT.exchanged)
        )
        if question(observation) == ASKED_BLANCHE if who == 0 else elder_waits and not observation[OWN.over]:
            return UNKNOWN
        return CARTE_BLANCHE if entry(observation, who, SEAT.carte_blanche) else PASS
    if game.phase == EXCHANGE:
        cards = his_discards if who else gather(observation, OWN.discards)
        return discard_move(game, cards, entry(observation, who, SEAT.exchanged) != 0)
    if game.phase == PROOF:
        declined = entry(observation, who, SEAT.declined)
        return CHALLENGE if entry(observation, who, SEAT.challenged) else PASS if declined else UNKNOWN
    calls = clues[game.call_round].calls if who else heard_calls(observation, 0, game.call_round)
    if calls & (calls - 1) == 0:
        return first_call(calls) if calls else UNKNOWN
    made = explain_calls(game.phase, game.hands[game.turn], observation, clues, game, sinks, fold_in(key, game.phase))[
        1
    ]
    return made >> 8 * (wide(game.call_round) - rounds_of(game.phase)[0]) & 255


@kernel
def replay_with(
    game: Game,
    observation: np.ndarray,
    his: tuple[CardMask, CardMask, CardMask],
    clues: np.ndarray,
    sinks: float,
    key: int,
    script: np.ndarray,
    moves: np.ndarray,
    scratch: np.ndarray,
) -> bool:
    """Play a blank game in which `his` are the other's hand after the exchange, his discards and his draws.

    It writes the pack to `script[0]`, and the actions to `moves`. False if it does not give the observation back.
    """
    hand, out, drawn = his
    _stack_pack(observation, game, hand & ~drawn | out, drawn, fold_in(key, 1), script[0])
    for who in range(2):
        game.totals[who] = max(0, number(observation, who, SEAT.total, 4) - number(observation, who, SEAT.points, 3))
    game.stream, game.scripted = fold_in(key, 2), 1
    begin(game, own_seat(observation, game), script)
    game.deal = (
        100 * wide(observation[OWN.deal]) + 10 * wide(observation[OWN.deal + 1]) + wide(observation[OWN.deal + 2])
    )
    for move in range(MOST_MOVES):
        if game.phase >= BETWEEN_DEALS:
            break
        action = _known_move(game, observation, clues, out, sinks, fold_in(key, 3))
        if not is_legal(game, action):
            break
        moves[move] = action
        apply(game, action)
    return shows(game, game.elder, observation, scratch)


@kernel
def imagine(
    observation: np.ndarray,
    hands: np.ndarray,
    exchanges: np.ndarray,
    weighted: bool,
    sinks: float,
    key: int,
    clues: np.ndarray,
    scratch: np.ndarray,
    games: np.ndarray,
    packs: np.ndarray,
    moves: np.ndarray,
) -> bool:
    """Fill blank `games`, one for each of his `hands` (0: deal him one), with their packs and moves.

    `exchanges` has his discards and draws, or -1 to make them up.
    False if a game does not give the observation back, which means that no real game gave it.
    """
    for row in range(len(games)):
        game, own_key = games[row], fold_in(key, row)
        if row == 0:
            read_clues(observation, game, clues)
        hand = hands[row]
        if exchanges[row, 0] >= 0:
            out, drawn = exchanges[row, 0], exchanges[row, 1]
        elif hand:
            out, drawn = _his_exchange(observation, game, hand, weighted, fold_in(own_key, 0))
        else:
            hand, out, drawn = _dealt_afresh(observation, game, fold_in(own_key, 0))
        script = packs[row : row + 1]
        if not replay_with(game, observation, (hand, out, drawn), clues, sinks, own_key, script, moves[row], scratch):
            return False
    return True


@kernel
def _earlier(worlds: Worlds, own: bool, scratch: np.ndarray, out: Earlier) -> int:
    game, found = scratch[0], 0
    for row in range(len(worlds.games)):
        scratch[0] = worlds.games[row]
        observer = wide(game.elder)
        for side in range(2):
            game.totals[side] -= game.points[side]
        begin(game, observer, worlds.packs[row : row + 1])
        for action in worlds.moves[row]:
            if action < 0:
                break
            if (game.turn == observer) == own and count_legal(game) > 1:
                out.games[found], out.actions[found], out.world[found] = game, action, row
                found += 1
            apply(game, action)
    return found


def earlier_decisions(worlds: Worlds, own: bool) -> Earlier:
    """The unforced decisions that the observer, or else his opponent, has made in these games."""
    capacity = int(np.count_nonzero(worlds.moves >= 0))
    out = Earlier(np.empty(capacity, worlds.games.dtype), np.empty(capacity, np.int64), np.empty(capacity, np.int64))
    found = _earlier(worlds, own, np.empty(1, worlds.games.dtype), out)
    return Earlier(*(each[:found] for each in out))

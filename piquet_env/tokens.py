"""An observation as the sequence of events that led to it. docs/own-network.md has the tokens."""

from typing import Any

import numpy as np

from piquet_env._compile.jit import inlined, kernel
from piquet_env.cards import CardMask
from piquet_env.config import Config
from piquet_env.engine.bits import bit, gather, has, lowest, wide
from piquet_env.engine.layout import (
    ACCOUNT,
    OWN,
    POINT_ROUND,
    QUESTIONS,
    ROUNDS,
    SEAT,
    TOKEN_FIELDS,
    TOKEN_KINDS,
    offsets,
)
from piquet_env.engine.play import beats
from piquet_env.view import checked_observations

_KIND = offsets(padding=1, **{name.replace("pass", "passed"): 1 for name in TOKEN_KINDS})
_NOBODY = _NO_CARD = -1
_QUESTIONS = len(QUESTIONS)


@inlined
def _put(out: np.ndarray, at: int, kind: int, who: int, card: int, number: int, size: int, height: int) -> int:
    """Write a token if there is room, so that with none the tokens are only counted. Gives the next place."""
    if at < len(out):
        out[at, 0] = kind
        out[at, 1] = who + 1
        out[at, 2] = card + 1
        out[at, 3] = number
        out[at, 4] = size
        out[at, 5] = height
    return at + 1


@inlined
def _put_cards(out: np.ndarray, at: int, kind: int, who: int, cards: CardMask, number: int) -> int:
    while cards:
        at = _put(out, at, kind, who, lowest(cards), number, 0, 0)
        cards &= cards - 1
    return at


@inlined
def _put_digits(out: np.ndarray, at: int, kind: int, who: int, thousands: int, digits: np.ndarray, first: int) -> int:
    return _put(out, at, kind, who, thousands - 1, digits[first], digits[first + 1], digits[first + 2])


@inlined
def _block(who: int) -> int:
    """Where a player's public facts start."""
    return OWN.end + who * SEAT.end


@kernel
def _exchange(observation: np.ndarray, seats: int, elder: int, out: np.ndarray, at: int) -> int:
    discards, drawn = gather(observation, OWN.discards), gather(observation, OWN.drawn)
    ever_held = gather(observation, OWN.hand) | discards | gather(observation, _block(0) + SEAT.played)
    at = _put_cards(out, at, _KIND.dealt, 0, ever_held & ~drawn, 0)
    for seat in range(seats):
        who = (elder + seat) % seats
        if observation[_block(who) + SEAT.carte_blanche]:
            at = _put(out, at, _KIND.carte_blanche, who, _NO_CARD, 0, 0, 0)
        at = _put_cards(out, at, _KIND.shown_blanche, who, gather(observation, _block(who) + SEAT.shown_blanche), 0)
    for seat in range(seats):
        who = (elder + seat) % seats
        if who == 0:
            at = _put_cards(out, at, _KIND.discard, 0, discards, 0)
            at = _put_cards(out, at, _KIND.drawn, 0, drawn, 0)
            peeked, taken = gather(observation, OWN.peeked), gather(observation, OWN.peeked_taken)
            while peeked:
                at = _put(out, at, _KIND.peeked, 0, lowest(peeked), 0, int(has(taken, lowest(peeked))), 0)
                peeked &= peeked - 1
        if observation[_block(who) + SEAT.exchanged]:
            at = _put(out, at, _KIND.exchanged, who, _NO_CARD, 0, observation[_block(who) + SEAT.draws], 0)
    return at


@inlined
def _height(observation: np.ndarray, block: int, round_: int) -> int:
    if round_ != POINT_ROUND:
        return wide(observation[block + SEAT.height + round_])
    pips = 10 * wide(observation[block + SEAT.pips]) + wide(observation[block + SEAT.pips + 1])
    return max(0, min(9, pips - 10 * wide(observation[block + SEAT.size]) + 7)) if pips else 0


@kernel
def _declarations(observation: np.ndarray, seats: int, elder: int, out: np.ndarray, at: int) -> int:
    for round_ in range(ROUNDS):
        who = elder
        for _ in range(seats):
            block = _block(who)
            size = observation[block + SEAT.size + round_]
            if size:
                at = _put(out, at, _KIND.call, who, _NO_CARD, round_, size, _height(observation, block, round_))
            elif observation[block + SEAT.passed + round_]:
                at = _put(out, at, _KIND.passed, who, _NO_CARD, round_, 0, 0)
            who = who + 1 if who + 1 < seats else 0
        for who in range(seats):
            if observation[_block(who) + SEAT.scored + round_]:
                at = _put(out, at, _KIND.scored, who, _NO_CARD, round_, 0, 0)
    for seat in range(seats):
        who = (elder + seat) % seats
        block = _block(who)
        if observation[block + SEAT.challenged] or observation[block + SEAT.declined]:
            at = _put(out, at, _KIND.challenge, who, _NO_CARD, 0, observation[block + SEAT.challenged], 0)
        for category in range(3):
            shown = gather(observation, block + SEAT.shown_point + 32 * category)
            at = _put_cards(out, at, _KIND.shown, who, shown, category)
    return at


@kernel
def _tricks(observation: np.ndarray, seats: int, elder: int, table: np.ndarray, out: np.ndarray, at: int) -> int:
    """`table` is scratch: by trick and player, the card."""
    tricks = 0
    for who in range(seats):
        for trick in range(len(table)):
            table[trick, who] = _NO_CARD
        played = gather(observation, _block(who) + SEAT.played)
        while played:
            card = lowest(played)
            trick = wide(observation[OWN.trick_number + card])
            table[trick, who] = card
            tricks = max(tricks, trick)
            played &= ~bit(card)
    leader = elder
    for trick in range(1, tricks + 1):
        who, best = leader, wide(table[trick, leader])
        for _ in range(seats):
            card = wide(table[trick, who])
            if card != _NO_CARD:
                at = _put(out, at, _KIND.play, who, card, trick, 0, 0)
                if beats(card, max(best, 0)):
                    leader, best = who, card
            who = who + 1 if who + 1 < seats else 0
    return at


@kernel
def _standing(observation: np.ndarray, seats: int, out: np.ndarray, at: int) -> int:
    leader = _NOBODY
    for who in range(seats):
        points, total = _block(who) + SEAT.points, _block(who) + SEAT.total
        at = _put_digits(out, at, _KIND.points, who, 0, observation, points)
        differs = observation[total] != 0
        for digit in range(3):
            differs |= observation[total + 1 + digit] != observation[points + digit]
        if differs:
            at = _put_digits(out, at, _KIND.total, who, observation[total], observation, total + 1)
        if observation[_block(who) + SEAT.leads]:
            leader = who
    for who in range((len(observation) - _block(seats)) // ACCOUNT.end):
        account = _block(seats) + who * ACCOUNT.end
        balance, bouts = account + ACCOUNT.balance, account + ACCOUNT.bouts
        at = _put_digits(out, at, _KIND.balance, who, observation[balance], observation, balance + 1)
        owes = observation[account + ACCOUNT.owes]
        at = _put(out, at, _KIND.bouts, who, _NO_CARD, owes, observation[bouts], observation[bouts + 1])
    question = 0
    for asked in range(_QUESTIONS):
        if observation[OWN.asked + asked]:
            question = asked + 1
    return _put(out, at, _KIND.asked, leader, _NO_CARD, question, observation[OWN.over], 0)


@kernel
def _tokenize(observations: np.ndarray, seats: int, table: np.ndarray, tokens: np.ndarray, lengths: np.ndarray) -> None:
    for row in range(len(observations)):
        observation, out = observations[row], tokens[row]
        at = elder = 0
        for who in range(seats):
            if observation[_block(who) + SEAT.elder]:
                at, elder = _put(out, at, _KIND.elder, who, _NO_CARD, 0, 0, 0), who
        if observation[OWN.deal] or observation[OWN.deal + 1] or observation[OWN.deal + 2]:
            at = _put_digits(out, at, _KIND.deal, _NOBODY, 0, observation, OWN.deal)
        at = _exchange(observation, seats, elder, out, at)
        at = _declarations(observation, seats, elder, out, at)
        at = _tricks(observation, seats, elder, table, out, at)
        lengths[row] = _standing(observation, seats, out, at)


def history(observations: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The deal so far as [a sequence of tokens](../own-network.md#sequences), for a recurrent network or a transformer.

    It is a function of the observation alone, and loses nothing of it.

    Args:
        observations: One for each game.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        The tokens, int8 of shape `[n, longest, 6]` and padded at the end with zeros; and each row's length.

    Raises:
        PiquetError: They are not observations of this game.

    Examples:
        >>> from piquet_env import State
        >>> tokens, lengths = history([State(0, pack="tiny").observe(0)], pack="tiny")
        >>> tokens.shape, lengths.tolist()
        ((1, 6, 6), [6])
    """
    config = Config.of(**options)
    observations = checked_observations(observations, config)
    rows, table = len(observations), np.empty((13, config.seats), np.int8)
    lengths = np.empty(rows, np.int64)
    _tokenize(observations, config.seats, table, np.empty((rows, 0, len(TOKEN_FIELDS)), np.int8), lengths)
    tokens = np.zeros((rows, lengths.max(initial=0), len(TOKEN_FIELDS)), np.int8)
    _tokenize(observations, config.seats, table, tokens, lengths)
    return tokens, lengths

"""Shuffling, dealing and carte blanche."""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import CARTE_BLANCHE, Action
from piquet_env.cards import COURT_CARDS
from piquet_env.engine.bits import bit, has, wide
from piquet_env.engine.chance import below, fold_in
from piquet_env.engine.layout import ROUNDS
from piquet_env.engine.score import award
from piquet_env.engine.state import (
    BLANCHE,
    ELDER,
    EXCHANGE,
    FOR_BLANCHE,
    Game,
    pass_turn,
)

BLANCHE_POINTS = 10


@kernel
def game_key(game: Game) -> int:
    return fold_in(game.stream, game.episode)


@kernel
def shuffle(game: Game, deal: int, pack: np.ndarray) -> None:
    """The pack for this deal of this game, whatever has been played."""
    key = fold_in(game_key(game), 1 + deal)
    size = 0
    for card in range(32):
        if has(wide(game.pack_cards), card):
            place = below(fold_in(key, card), size + 1)
            pack[size] = pack[place]
            pack[place] = card
            size += 1


@kernel
def clear_deal(game: Game) -> None:
    for seat in range(len(game.hands)):
        game.hands[seat] = game.discards[seat] = game.drawn[seat] = game.played[seat] = 0
        game.points[seat] = game.heard[seat] = game.scored[seat] = game.unused[seat] = 0
        game.pips[seat] = game.tricks[seat] = game.blanche[seat] = game.answers[seat] = 0
        for category in range(3):
            game.standing[seat, category] = 0
        for round_ in range(ROUNDS):
            game.calls[seat, round_] = 0
        for reason in range(game.awarded.shape[1]):
            game.awarded[seat, reason] = 0
    for card in range(32):
        game.trick_number[card] = 0
    game.exchanged = game.call_round = game.showing = game.trick = game.best = 0
    game.turn = game.leader = game.winner = ELDER
    game.led = game.scorer = -1
    game.phase = BLANCHE


@kernel
def deal_cards(game: Game, pack: np.ndarray) -> None:
    """Deal a pack that is in dealing order. It may be the record's own scratch, `trick_number`."""
    size = wide(game.hand_size)
    seats = len(game.hands)
    for place in range(wide(game.stock_size)):
        game.stock[place] = pack[seats * size + place]
    first = second = third = fourth = 0
    for place in range(size):
        first |= bit(pack[place])
        second |= bit(pack[size + place])
        third |= bit(pack[2 * size + place]) if seats > 2 else 0
        fourth |= bit(pack[3 * size + place]) if seats > 3 else 0
    clear_deal(game)
    for seat in range(seats):
        game.hands[seat] = (first, second, third, fourth)[seat]


@kernel
def is_blanche(hand: int) -> bool:
    return hand & COURT_CARDS == 0


@kernel
def answer_blanche(game: Game, action: Action) -> None:
    if action == CARTE_BLANCHE:
        game.blanche[game.turn] = True
        award(game, wide(game.turn), FOR_BLANCHE, BLANCHE_POINTS)
    if pass_turn(game):
        game.phase = EXCHANGE

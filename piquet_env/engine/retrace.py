"""Playing a deal again from what is known of it. Any input is safe: only legal actions are taken."""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import CARTE_BLANCHE, CHALLENGE, PASS, Action
from piquet_env.cards import CardMask
from piquet_env.engine.bits import count, has, lowest, wide
from piquet_env.engine.deal import deal_cards
from piquet_env.engine.exchange import discard_id, discard_limits
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    BLANCHE,
    CHALLENGED,
    DECLINED,
    EXCHANGE,
    OVER,
    PLAY,
    PROOF,
    Game,
)
from piquet_env.engine.step import apply, ask, is_legal

UNKNOWN = -1


@kernel
def discard_move(game: Game, cards: CardMask, finished: bool) -> Action:
    """The next action towards putting these cards out. If not `finished`, more may follow them."""
    hand = wide(game.hands[game.turn])
    if game.by_cards and cards & hand:
        return lowest(cards & hand)
    if not finished or count(cards) > discard_limits(game)[1]:
        return UNKNOWN
    return PASS if game.by_cards else discard_id(game.hand_size, hand, cards & hand)


@kernel
def _told_move(game: Game, told: Game) -> Action:
    seat = wide(game.turn)
    if game.phase == BLANCHE:
        # A pass leaves no trace, so it shows only by what came after it.
        later = told.turn != seat or told.exchanged != 0 or told.discards[0] != 0 or told.phase == EXCHANGE
        for other in range(seat + 1, len(game.hands)):
            later |= told.blanche[other] != 0
        return CARTE_BLANCHE if told.blanche[seat] else PASS if later else UNKNOWN
    if game.phase == EXCHANGE:
        return discard_move(game, told.discards[seat], seat < told.exchanged)
    if game.phase == PROOF:
        return CHALLENGE if told.answers[seat] == CHALLENGED else PASS if told.answers[seat] == DECLINED else UNKNOWN
    if game.phase != PLAY:
        return wide(told.calls[seat, game.call_round])
    for card in range(32):
        if has(told.played[seat], card) and told.trick_number[card] == game.trick + 1:
            return card
    return UNKNOWN


@kernel
def retrace(games: np.ndarray, told: np.ndarray, packs: np.ndarray) -> None:
    """Deal each game its whole pack, and make the moves that its record in `told` shows."""
    for slot in range(len(games)):
        game = games[slot]
        deal_cards(game, packs[slot])
        ask(game)
        while game.phase < BETWEEN_DEALS:
            action = _told_move(game, told[slot])
            if not is_legal(game, action):
                break
            apply(game, action)
        if told[slot].forfeited:
            game.forfeited, game.phase, game.legal = True, OVER, 0

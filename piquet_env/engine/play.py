"""Tricks, the last trick, the cards and capot."""

from piquet_env._compile.jit import inlined, kernel
from piquet_env.cards import Card, CardMask
from piquet_env.engine.bits import above, bit, has, highest, suit_of, wide
from piquet_env.engine.score import award
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    FOR_CAPOT,
    FOR_CAPTURE,
    FOR_CARDS,
    FOR_LAST_TRICK,
    FOR_LEAD,
    Game,
    Seat,
    counting_cards,
    has_partners,
    partner_of,
    side_of,
    sides,
)

LAST_TRICK, THE_CARDS, CAPOT = 1, 10, 40


@kernel
def playable(hand: CardMask, led: Card) -> CardMask:
    """`led` is -1 for the player who leads."""
    following = hand & suit_of(led) if led >= 0 else 0
    return following if following else hand


@kernel
def beats(card: Card, best: Card) -> bool:
    return has(above(best), card)


@kernel
def masters(mine: CardMask, theirs: CardMask) -> CardMask:
    """Those of my cards of one suit that none of theirs can beat."""
    return mine & above(highest(theirs)) if theirs else mine


@kernel
def trick_bonus(mine: int, second: int, third: int) -> int:
    """What a side's tricks earn beside those of the others; `third` is -1 where there are two sides."""
    if mine == 0:
        return 0
    if second == 0 and third <= 0:
        return CAPOT
    if second == 0 or third == 0:
        return CAPOT // 2
    return THE_CARDS if mine > max(second, third) else 0


@kernel
def _side_tricks(game: Game, seat: Seat) -> int:
    seat %= sides(game)
    return wide(game.tricks[seat]) + (wide(game.tricks[partner_of(seat)]) if has_partners(game) else 0)


@kernel
def _count_the_cards(game: Game) -> None:
    for seat in range(sides(game)):
        third = _side_tricks(game, seat + 2) if sides(game) == 3 else -1
        points = trick_bonus(_side_tricks(game, seat), _side_tricks(game, seat + 1), third)
        if points:
            award(game, seat, FOR_CARDS if points == THE_CARDS else FOR_CAPOT, points)


@kernel
def _point_for(game: Game, card: Card) -> int:
    """1 or 0. Awarding nothing is quicker than a branch that cannot be predicted."""
    return counting_cards(game) >> card & 1


@inlined
def _take_trick(game: Game) -> None:
    winner = wide(game.winner)
    captured = side_of(game, winner) != side_of(game, game.leader)
    award(game, winner, FOR_CAPTURE, _point_for(game, game.best) * captured)
    game.tricks[winner] += 1
    game.trick += 1
    game.turn = game.leader = winner
    game.led = -1
    if game.hands[winner] == 0:
        award(game, winner, FOR_LAST_TRICK, LAST_TRICK)
        _count_the_cards(game)
        game.phase = BETWEEN_DEALS


@inlined
def play_card(game: Game, card: Card) -> None:
    seat = wide(game.turn)
    game.hands[seat] &= ~bit(card)
    game.played[seat] |= bit(card)
    game.trick_number[card] = game.trick + 1
    if game.led < 0:
        game.led = game.best = card
        game.winner = seat
        award(game, seat, FOR_LEAD, _point_for(game, card))
    else:
        game.best, game.winner = (card, seat) if beats(card, game.best) else (wide(game.best), wide(game.winner))
    game.turn = (seat + 1) % len(game.hands)
    if game.turn == game.leader:
        _take_trick(game)

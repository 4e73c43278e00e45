"""What one player knows, and what he may do, as vectors. piquet_env.layout names the fields."""

import numpy as np

from piquet_env.actions import FIRST_DISCARD, PASS
from piquet_env.engine.bits import bit, count, has, highest, lowest, spread, wide
from piquet_env.engine.declare import is_shown
from piquet_env.engine.exchange import discard_range, peeked, stock_used
from piquet_env.engine.holdings import HEIGHT, SIZE
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    CHALLENGED,
    DECLINED,
    ELDER,
    OVER,
    PLAY,
    ROUND_TABLE,
    STOCK_SIZE,
    YOUNGER,
    Game,
    Seat,
    dealt_hand,
    seat_of,
    side_of,
)
from piquet_env.engine.step import legal_base, wants_set
from piquet_env.layout import ACCOUNT, OWN, ROUNDS, SEAT

# Hundreds, tens and units, looked up because dividing is slower.
_DIGITS = np.array([(n // 100, n // 10 % 10, n % 10) for n in range(1000)], np.int8)


@kernel
def fill(out: np.ndarray, first: int, end: int, value: int) -> None:
    # Unsigned indices cannot wrap round, which lets this become one memset.
    for place in range(np.uint64(first), np.uint64(end)):
        out[place] = value


@kernel
def _write_digits(out: np.ndarray, at: int, places: int, number: int) -> None:
    if places == 4:
        out[at] = min(15, number // 1000)
        number %= 1000
    for place in range(1, min(places, 3) + 1):
        out[at + places - place] = _DIGITS[number, 3 - place]


@kernel
def _write_calls(game: Game, seat: Seat, own: bool, out: np.ndarray, at: int) -> None:
    heard = -1 if own else wide(game.heard[seat])
    for round_ in range(ROUNDS):
        call = game.calls[seat, round_]
        out[at + SEAT.passed + round_] = call == PASS
        if call > PASS:
            out[at + SEAT.size + round_] = SIZE[call]
            out[at + SEAT.scored + round_] = has(game.scored[seat], round_)
            if round_ > 0 and has(heard, round_):
                out[at + SEAT.height + round_] = HEIGHT[call] + 1
    if has(heard, 0):
        _write_digits(out, at + SEAT.pips, 2, game.pips[seat])


@kernel
def _write_seat(game: Game, seat: Seat, own: bool, out: np.ndarray, at: int) -> None:
    spread(out, at + SEAT.played, game.played[seat])
    if is_shown(game, seat):
        spread(out, at + SEAT.shown_blanche, dealt_hand(game, seat) if game.blanche[seat] else 0)
        for category in range(3):
            spread(out, at + SEAT.shown_point + 32 * category, game.standing[seat, category])
    if game.calls[seat, 0]:
        _write_calls(game, seat, own, out, at)
    out[at + SEAT.elder] = seat == ELDER
    out[at + SEAT.carte_blanche] = game.blanche[seat]
    out[at + SEAT.exchanged] = seat < game.exchanged
    out[at + SEAT.draws] = count(game.drawn[seat])
    out[at + SEAT.challenged] = game.answers[seat] == CHALLENGED
    out[at + SEAT.declined] = game.answers[seat] == DECLINED
    out[at + SEAT.leads] = seat == game.leader
    out[at + SEAT.tricks] = game.tricks[seat]
    side = side_of(game, seat)
    _write_digits(out, at + SEAT.points, 3, game.points[side])
    _write_digits(out, at + SEAT.total, 4, game.totals[side])


@kernel
def on_table(game: Game) -> int:
    """The cards of the unfinished trick."""
    if game.led < 0:
        return 0
    if len(game.hands) == 2:
        return bit(game.led)
    cards = 0
    for card in range(32):
        if game.trick_number[card] > game.trick:
            cards |= bit(card)
    return cards


@kernel
def observe_seat(game: Game, seat: Seat, out: np.ndarray) -> None:
    seats = len(game.hands)
    fill(out, 0, len(out), 0)
    spread(out, OWN.hand, game.hands[seat])
    spread(out, OWN.discards, game.discards[seat])
    spread(out, OWN.drawn, game.drawn[seat])
    if seat == ELDER and game.elder_peeks:
        seen = peeked(game)
        spread(out, OWN.peeked, seen)
        spread(out, OWN.peeked_taken, seen & wide(game.drawn[YOUNGER]))
    spread(out, OWN.trick, on_table(game))
    for card in range(32):
        out[OWN.trick_number + card] = game.trick_number[card]
    # Off turn he is not told the phase: that another is asked for carte blanche would betray a hand.
    if game.turn == seat and game.phase < BETWEEN_DEALS:
        out[OWN.asked + wide(game.phase) + (1 if game.phase == PLAY and game.led >= 0 else 0)] = 1
    out[OWN.over] = game.phase == OVER
    _write_digits(out, OWN.deal, 3, wide(game.deal) - 2 * wide(game.bout))
    for step in range(seats):
        _write_seat(game, (seat + step) % seats, step == 0, out, OWN.end + step * SEAT.end)


@kernel
def _write_accounts(game: Game, player: int, out: np.ndarray) -> None:
    players = wide(game.players)
    finished = wide(game.bout) + (1 if game.phase == OVER and not game.forfeited else 0)
    for step in range(players):
        other, at = (player + step) % players, OWN.end + 2 * SEAT.end + step * ACCOUNT.end
        out[at + ACCOUNT.owes] = game.balances[other] < 0
        _write_digits(out, at + ACCOUNT.balance, 4, abs(game.balances[other]))
        as_first = (finished + players - 1 - other) // players
        as_second = (finished + players - 1 - (other - 1) % players) // players
        _write_digits(out, at + ACCOUNT.bouts, 2, as_first + as_second)


@kernel
def observe(game: Game, player: int, out: np.ndarray) -> None:
    seat = seat_of(game, player)
    if seat >= 0:
        observe_seat(game, seat, out)
    else:
        fill(out, 0, len(out), 0)
        out[OWN.over] = game.phase == OVER
    if game.match == ROUND_TABLE:
        _write_accounts(game, player, out)


@kernel
def write_mask(game: Game, mask: np.ndarray) -> None:
    """Mark the legal actions in a mask whose discard sets are all 0."""
    fill(mask, 0, FIRST_DISCARD, 0)
    if wants_set(game):
        first, end = discard_range(game)
        fill(mask, first, end, 1)
        return
    legal, base = wide(game.legal), legal_base(game)
    spread(mask, base, legal)
    if legal >> 32:
        for place in range(32 + lowest(legal >> 32), highest(legal) + 1):
            mask[base + place] = has(legal, place)


@kernel
def write_state(game: Game, out: np.ndarray) -> None:
    """Every player's observation, then each card's place in what is left of the stock."""
    size = (len(out) - 32) // wide(game.players)
    for player in range(game.players):
        observe(game, player, out[player * size : (player + 1) * size])
    fill(out, len(out) - 32, len(out), 0)
    top = stock_used(game)
    for place in range(top, STOCK_SIZE[game.pack]):
        out[len(out) - 32 + wide(game.stock[place])] = place - top + 1

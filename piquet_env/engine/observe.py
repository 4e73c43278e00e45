"""What one player knows, and what he may do, as vectors. piquet_env.engine.layout names the fields."""

import numpy as np

from piquet_env._compile.jit import inlined, kernel
from piquet_env.actions import FIRST_DISCARD, PASS
from piquet_env.engine.bits import bit, copy_plane, count, fill, lowest, spread, store_word, wide
from piquet_env.engine.declare import is_shown
from piquet_env.engine.exchange import discard_range, peeked, stock_used
from piquet_env.engine.holdings import HEIGHT, SIZE
from piquet_env.engine.layout import ACCOUNT, OWN, SEAT, SEQUENCE_ROUND, SET_ROUND
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    CHALLENGED,
    DECLINED,
    ELDER,
    NEVER,
    OVER,
    YOUNGER,
    Game,
    Seat,
    at_round_table,
    dealt_hand,
    seat_of,
    side_of,
)
from piquet_env.engine.step import legal_base, wants_set

# Hundreds, tens and units as three bytes of a word, looked up because dividing is slower.
_DIGITS = np.array([n // 100 | n // 10 % 10 << 8 | n % 10 << 16 for n in range(1000)], np.int32)
# By call: its size, 16 if it is a pass, and in the upper half of the word its height.
_SAID = SIZE | (np.arange(FIRST_DISCARD) == PASS) << 4 | np.where(SIZE, HEIGHT + 1, 0) << 32
_AS_BYTES = np.array([sum((bits >> place & 1) << 8 * place for place in range(8)) for bits in range(256)])
_ONES, _HALF = int(_AS_BYTES[255]), 2**32 - 1


@inlined
def _digits(places: int, number: int) -> int:
    """Two to four decimal digits as the bytes of a word, the leading one lowest."""
    if places < 4:
        return wide(_DIGITS[np.uint64(number)]) >> 8 * (3 - places)
    if number < 1000:
        return wide(_DIGITS[np.uint64(number)]) << 8
    return wide(_DIGITS[np.uint64(number % 1000)]) << 8 | min(15, number // 1000)


@inlined
def _write_digits(out: np.ndarray, at: int, places: int, number: int) -> None:
    digits = _digits(places, number)
    for place in range(places):
        out[at + place] = digits >> 8 * place & 255


@inlined
def _at(field: int, first: int, value: int) -> int:
    """A field's value, in the word that starts at the field `first`."""
    return value << 8 * (field - first)


@inlined
def _four_rounds(game: Game, seat: Seat, first: int) -> int:
    word = 0
    for place in range(4):
        word |= wide(_SAID[np.uint8(game.calls[seat, first + place])]) << 8 * place
    return word


@inlined
def _write_calls(game: Game, seat: Seat, own: bool, out: np.ndarray, at: int) -> None:
    heard = -1 if own else wide(game.heard[seat])
    point, scored = np.uint8(game.calls[seat, 0]), wide(game.scored[seat])
    out[at + SEAT.passed], out[at + SEAT.size], out[at + SEAT.scored] = point == PASS, SIZE[point], scored & 1
    # The other eight rounds go a word at a time, which is much quicker than byte by byte.
    sequences, sets = _four_rounds(game, seat, SEQUENCE_ROUND), _four_rounds(game, seat, SET_ROUND)
    said, heights = sequences & _HALF | (sets & _HALF) << 32, sequences >> 32 | sets & ~_HALF
    store_word(out, at + SEAT.passed + 1, said >> 4 & _ONES)
    store_word(out, at + SEAT.size + 1, said & 15 * _ONES)
    store_word(out, at + SEAT.height + 1, heights & 15 * _AS_BYTES[heard >> 1 & 255])
    store_word(out, at + SEAT.scored + 1, _AS_BYTES[scored >> 1 & 255])


@inlined
def _write_seat(game: Game, seat: Seat, own: bool, out: np.ndarray, at: int) -> None:
    spread(out, at + SEAT.played, game.played[seat])
    if game.proof != NEVER:
        shown = is_shown(game, seat)
        spread(out, at + SEAT.shown_blanche, dealt_hand(game, seat) if shown and game.blanche[seat] else 0)
        for category in range(3):
            spread(out, at + SEAT.shown_point + 32 * category, wide(game.standing[seat, category]) if shown else 0)
    _write_calls(game, seat, own, out, at)
    pips = wide(game.pips[seat]) * (1 if own else game.heard[seat] & 1)
    word = _digits(2, pips) | _at(SEAT.elder, SEAT.pips, int(seat == ELDER))
    word |= _at(SEAT.carte_blanche, SEAT.pips, game.blanche[seat])
    word |= _at(SEAT.exchanged, SEAT.pips, int(seat < game.exchanged))
    word |= _at(SEAT.draws, SEAT.pips, count(game.drawn[seat]))
    word |= _at(SEAT.challenged, SEAT.pips, int(game.answers[seat] == CHALLENGED))
    word |= _at(SEAT.declined, SEAT.pips, int(game.answers[seat] == DECLINED))
    store_word(out, at + SEAT.pips, word)
    out[at + SEAT.leads] = seat == game.leader
    side = side_of(game, seat)
    word = wide(game.tricks[seat]) | _at(SEAT.points, SEAT.tricks, _digits(3, game.points[side]))
    store_word(out, at + SEAT.tricks, word | _at(SEAT.total, SEAT.tricks, _digits(4, game.totals[side])))


@kernel
def trick_cards(game: Game) -> int:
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


@inlined
def _write_deal(game: Game, seat: Seat, out: np.ndarray) -> None:
    """Planes that these rules never use are left as they are."""
    seats = len(game.hands)
    spread(out, OWN.hand, game.hands[seat])
    spread(out, OWN.discards, game.discards[seat])
    spread(out, OWN.drawn, game.drawn[seat])
    if game.elder_peeks:
        glimpsed = peeked(game) if seat == ELDER else 0
        spread(out, OWN.peeked, glimpsed)
        spread(out, OWN.peeked_taken, glimpsed & wide(game.drawn[YOUNGER]))
    spread(out, OWN.trick, trick_cards(game))
    copy_plane(out, OWN.trick_number, game.trick_number)
    # Off turn he is not told the phase: that another is asked for carte blanche would betray a hand.
    asked = game.turn == seat and game.phase < BETWEEN_DEALS
    store_word(out, OWN.asked, bit(8 * (wide(game.phase) + (game.led >= 0))) if asked else 0)
    out[OWN.over] = game.phase == OVER
    _write_digits(out, OWN.deal, 3, wide(game.deal) - 2 * wide(game.bout))
    _write_seat(game, seat, True, out, OWN.end)
    for step in range(1, seats):
        _write_seat(game, (seat + step) % seats, False, out, OWN.end + step * SEAT.end)


@kernel
def observe_seat(game: Game, seat: Seat, out: np.ndarray) -> None:
    fill(out, 0, len(out), 0)
    _write_deal(game, seat, out)


@kernel
def _write_accounts(game: Game, player: int, out: np.ndarray) -> None:
    players = wide(game.players)
    finished = wide(game.bout) + (1 if game.phase == OVER and not game.forfeited else 0)
    tours, bouts = divmod(finished, players)
    for step in range(players):
        other = player + step if player + step < players else player + step - players
        at = OWN.end + 2 * SEAT.end + step * ACCOUNT.end
        out[at + ACCOUNT.owes] = game.balances[other] < 0
        _write_digits(out, at + ACCOUNT.balance, 4, abs(game.balances[other]))
        # In a tour he plays the bout of his own number and the one before; player 0 plays the last instead.
        _write_digits(out, at + ACCOUNT.bouts, 2, 2 * tours + int(other < bouts) + int(0 < other <= bouts))


@inlined
def observe_again(game: Game, player: int, out: np.ndarray) -> None:
    """`out` is zero or, for a seated player, may hold any observation under these rules."""
    seat = seat_of(game, player)
    if seat >= 0:
        _write_deal(game, seat, out)
    else:
        out[OWN.over] = game.phase == OVER
    if at_round_table(game):
        _write_accounts(game, player, out)


@kernel
def observe(game: Game, player: int, out: np.ndarray) -> None:
    fill(out, 0, len(out), 0)
    observe_again(game, player, out)


@inlined
def write_mask(game: Game, mask: np.ndarray) -> None:
    """Mark the legal actions in a mask whose discard sets are all 0."""
    fill(mask, 0, FIRST_DISCARD, 0)
    if wants_set(game):
        first, end = discard_range(game)
        fill(mask, first, end, 1)
        return
    legal, base = wide(game.legal), legal_base(game)
    spread(mask, base, legal)
    beyond = legal & -bit(32)
    while beyond:
        mask[base + lowest(beyond)] = 1
        beyond &= beyond - 1


@kernel
def write_state(game: Game, out: np.ndarray) -> None:
    """Every player's observation, then each card's place in what is left of the stock."""
    size = (len(out) - 32) // wide(game.players)
    for player in range(game.players):
        observe(game, player, out[player * size : (player + 1) * size])
    fill(out, len(out) - 32, len(out), 0)
    top = stock_used(game)
    for place in range(top, wide(game.stock_size)):
        out[len(out) - 32 + wide(game.stock[place])] = place - top + 1

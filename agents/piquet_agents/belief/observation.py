"""Reading an observation inside a kernel. `who` is 0 for the observer and counts to his left.

`blank` is a game record that was never dealt: it gives the options and the number of seats, and no cards.
Every number in an observation is within the observation space, but nothing here assumes that a real game gave it.
"""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD, FIRST_POINT, FIRST_SEQUENCE, FIRST_SET, PASS, Action
from piquet_env.cards import Card, CardMask
from piquet_env.engine.bits import bit, count, gather, lowest, suit_cards, suit_of, wide
from piquet_env.engine.exchange import FIRST_OF_SIZE, discard_id, exchange_limits
from piquet_env.engine.holdings import HEIGHT, SIZE
from piquet_env.engine.layout import OWN, POINT_ROUND, QUESTIONS, SEAT, SET_ROUND
from piquet_env.engine.play import beats
from piquet_env.engine.state import Game, Seat

ASKED_BLANCHE, ASKED_DISCARD, ASKED_POINT, ASKED_SEQUENCE, ASKED_SET, ASKED_PROOF, ASKED_LEAD, ASKED_FOLLOW = range(8)
NOT_ASKED = len(QUESTIONS)


@kernel
def entry(observation: np.ndarray, who: int, field: int) -> int:
    return wide(observation[OWN.end + who * SEAT.end + field])


@kernel
def plane(observation: np.ndarray, who: int, field: int) -> CardMask:
    return gather(observation, OWN.end + who * SEAT.end + field)


@kernel
def number(observation: np.ndarray, who: int, field: int, places: int) -> int:
    total = 0
    for place in range(places):
        total = 10 * total + entry(observation, who, field + place)
    return total


@kernel
def question(observation: np.ndarray) -> int:
    for asked in range(NOT_ASKED):
        if observation[OWN.asked + asked]:
            return asked
    return NOT_ASKED


@kernel
def flagged(observation: np.ndarray, blank: Game, field: int) -> int:
    """The first player who has this flag."""
    for who in range(len(blank.hands)):
        if entry(observation, who, field):
            return who
    return 0


@kernel
def own_seat(observation: np.ndarray, blank: Game) -> Seat:
    return -flagged(observation, blank, SEAT.elder) % len(blank.hands)


@kernel
def declared(observation: np.ndarray, who: int) -> CardMask:
    """The cards that he has shown for his calls."""
    shown = plane(observation, who, SEAT.shown_point) | plane(observation, who, SEAT.shown_sequences)
    return shown | plane(observation, who, SEAT.shown_sets)


@kernel
def known_held(observation: np.ndarray, who: int) -> CardMask:
    """The cards that he is seen to have held after the exchange, played or not."""
    drawn = gather(observation, OWN.peeked_taken) if who == 1 else 0
    return declared(observation, who) | drawn | plane(observation, who, SEAT.played)


@kernel
def outstanding(observation: np.ndarray, blank: Game) -> CardMask:
    """The cards that another player may still hold or draw."""
    gone = gather(observation, OWN.hand) | gather(observation, OWN.discards)
    gone |= gather(observation, OWN.peeked) & ~gather(observation, OWN.peeked_taken)
    for who in range(len(blank.hands)):
        gone |= plane(observation, who, SEAT.played)
    return wide(blank.pack_cards) & ~gone


@kernel
def play_order(observation: np.ndarray, who: int) -> int:
    """His played cards, five bits for each trick; read them with `card_at`."""
    cards, order = plane(observation, who, SEAT.played), 0
    while cards:
        card = lowest(cards)
        order |= card << 5 * max(0, wide(observation[OWN.trick_number + card]) - 1)
        cards &= cards - 1
    return order


@kernel
def card_at(order: int, trick: int) -> Card:
    return order >> 5 * trick & 31


@kernel
def failed_suits(observation: np.ndarray, blank: Game, who: int) -> CardMask:
    """All the cards of the suits that he has failed to follow."""
    seats = len(blank.hands)
    orders = (
        play_order(observation, 0),
        play_order(observation, 1),
        play_order(observation, 2) if seats > 2 else 0,
        play_order(observation, 3) if seats > 3 else 0,
    )
    leader, failed = flagged(observation, blank, SEAT.elder), 0
    for trick in range(min(12, count(plane(observation, who, SEAT.played)))):
        best = card_at(orders[leader], trick)
        if suit_of(card_at(orders[who], trick)) != suit_of(best):
            failed |= suit_of(best)
        for other in range(seats):
            if beats(card_at(orders[other], trick), best):
                leader, best = other, card_at(orders[other], trick)
    return failed


@kernel
def led_and_winning(observation: np.ndarray, blank: Game) -> tuple[Card, Card]:
    """The card led to this trick and the one that is winning it; -1 before the lead."""
    trick = gather(observation, OWN.trick)
    led = trick & plane(observation, flagged(observation, blank, SEAT.leads), SEAT.played)
    if led == 0:
        return -1, -1
    rivals = trick & suit_of(lowest(led))
    while rivals & (rivals - 1):
        rivals &= rivals - 1
    return lowest(led), lowest(rivals)


@kernel
def point_suits(observation: np.ndarray, who: int, possible: CardMask) -> CardMask:
    """All the cards of the suits in which his point may be, if `possible` is what he can have held."""
    size, shown = entry(observation, who, SEAT.size), plane(observation, who, SEAT.shown_point)
    if shown:
        return suit_of(lowest(shown))
    suits = 0
    for suit in range(4):
        if size > 0 and count(possible & suit_cards(suit)) >= size:
            suits |= suit_cards(suit)
    return suits


@kernel
def discard_bounds(observation: np.ndarray, blank: Game) -> tuple[int, int]:
    drawn = 0
    for who in range(len(blank.hands)):
        drawn += entry(observation, who, SEAT.draws)
    fewest, most = exchange_limits(blank, own_seat(observation, blank), drawn)
    return fewest, max(fewest, most)


@kernel
def discard_actions(observation: np.ndarray, blank: Game) -> tuple[Action, Action]:
    """The range of legal discard sets, whichever `discard` the game has."""
    fewest, most = discard_bounds(observation, blank)
    return FIRST_OF_SIZE[blank.hand_size, fewest], FIRST_OF_SIZE[blank.hand_size, most + 1]


@kernel
def calls_of_size(round_: int, size: int) -> int:
    first = FIRST_POINT if round_ == POINT_ROUND else FIRST_SEQUENCE if round_ < SET_ROUND else FIRST_SET
    end = FIRST_SEQUENCE if round_ == POINT_ROUND else FIRST_SET if round_ < SET_ROUND else FIRST_DISCARD
    calls = 0
    for call in range(first, end):
        calls |= bit(call - PASS) if SIZE[call] == size else 0
    return calls


@kernel
def heard_calls(observation: np.ndarray, who: int, round_: int) -> int:
    """The calls that sound like his in this round; none if he has not spoken."""
    if entry(observation, who, SEAT.passed + round_):
        return 1
    calls = calls_of_size(round_, entry(observation, who, SEAT.size + round_))
    height = entry(observation, who, SEAT.height + round_) - 1
    if height >= 0:
        for call in range(FIRST_SEQUENCE, FIRST_DISCARD):
            calls &= ~bit(call - PASS) if HEIGHT[call] != height else -1
    return calls


@kernel
def legal_calls_in(mask: np.ndarray) -> int:
    calls = 0
    for action in range(PASS, FIRST_DISCARD):
        if mask[action]:
            calls |= bit(action - PASS)
    return calls


@kernel
def discarding(observation: np.ndarray, blank: Game, cards: CardMask) -> Action:
    """The next action towards putting these cards out, with either `discard`."""
    hand = gather(observation, OWN.hand)
    if blank.by_cards:
        return lowest(cards & hand) if cards & hand else PASS
    if count(hand) != wide(blank.hand_size) or count(cards) > discard_bounds(observation, blank)[1]:
        return PASS
    return discard_id(blank.hand_size, hand, cards & hand)

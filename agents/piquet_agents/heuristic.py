"""A club player's rules of thumb, compiled. It is also the searchers' model of a sensible opponent."""

import numpy as np

from piquet_agents.base import Policy, certain
from piquet_agents.belief.observation import (
    ASKED_DISCARD,
    ASKED_LEAD,
    discard_bounds,
    discarding,
    failed_suits,
    known_held,
    led_and_winning,
    legal_calls_in,
    outstanding,
    own_seat,
    plane,
    point_suits,
    question,
)
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD, PASS, Action
from piquet_env.cards import ACE, ALL_CARDS, KING, QUEEN, TEN, Card, CardMask
from piquet_env.engine.bits import (
    above,
    bit,
    count,
    gather,
    has,
    highest,
    lowest,
    rank_index,
    rank_of,
    suit_cards,
    suit_of,
)
from piquet_env.engine.exchange import discarded_by
from piquet_env.engine.holdings import best_call, point_suit
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.play import masters, playable
from piquet_env.engine.state import ELDER, Game, counting_cards, has_partners, partner_of

# What it is worth to keep a card, in rough points.
_BY_RANK = (0.0, 0.2, 0.5, 1.0, 1.6, 2.6, 4.6, 9.0)
_IN_POINT = (0.0, 0.0, 0.0, 1.5, 3.5, 5.5, 6.0, 6.0, 6.0)  # by the point's length
_TOWARDS_QUINT = (0.0, 0.0, 0.0, 1.0, 5.0, 14.0)  # by cards held of the five
_TOWARDS_QUATORZE = (0.0, 0.0, 0.4, 4.5, 14.0)  # by cards held of the four
_WORTH_A_DRAW = (6.5, 5.0)  # to elder, to younger


@kernel
def keeping_value(card: Card, hand: CardMask, gone: CardMask, point: CardMask, elder: bool) -> float:
    """`hand` holds the card, `gone` is what has been put out, and `point` the suit kept for the point."""
    rank, suit = rank_index(card), hand & suit_of(card)
    length = count(suit)
    value = _BY_RANK[rank] + (_IN_POINT[length] if has(point, card) else 0.25 * length)
    towards = 0
    for bottom in range(max(0, rank - 4), min(rank, 3) + 1):
        quint = 0b11111 << card - rank + bottom
        if quint & gone == 0:
            towards = max(towards, count(hand & quint))
    value += _TOWARDS_QUINT[towards]
    tierces = suit & suit >> 1 & suit >> 2
    if has(tierces | tierces << 1 | tierces << 2, card):
        value += 1.5
    if rank >= TEN and gone & rank_of(card) == 0:
        value += _TOWARDS_QUATORZE[count(hand & rank_of(card))] * (1 + 0.1 * (rank - TEN))
    top = rank_index(highest(suit))
    if not elder and top >= QUEEN and rank < top and length == ACE - top + 1:
        value += 4.0 if top == KING else 1.5
    return value


@kernel
def choose_discards(hand: CardMask, out: CardMask, fewest: int, most: int, elder: bool) -> CardMask:
    """Add to `out` the cards least worth keeping, while a draw is worth more."""
    while count(out) < most and hand:
        point, least, worst = point_suit(hand), np.inf, 0
        cards = hand
        while cards:
            value = keeping_value(lowest(cards), hand, out, point, elder)
            if value < least:
                least, worst = value, lowest(cards)
            cards &= cards - 1
        if count(out) >= fewest and least > _WORTH_A_DRAW[0 if elder else 1]:
            break
        hand &= ~bit(worst)
        out |= bit(worst)
    return out


@kernel
def _lead(hand: CardMask, theirs: CardMask, feared: CardMask, counting: CardMask) -> Card:
    best, choice = -np.inf, 0
    for suit in range(4):
        mine, others = hand & suit_cards(suit), theirs & suit_cards(suit)
        if mine == 0:
            continue
        top, sure = highest(mine), count(masters(mine, others))
        merit = 2.0 * count(mine) - 0.5 * count(others) + min(sure, 2) + 0.1 * rank_index(top)
        if sure >= count(others):
            merit += 20
        elif feared & mine:
            merit -= 5
        if merit > best:
            in_sequence = count(mine) > 1 and others & above(highest(mine & ~bit(top))) & ~above(top) == 0
            best = merit
            choice = top if sure or in_sequence else lowest(mine & counting if mine & counting else mine)
    return choice


@kernel
def _throw(hand: CardMask, theirs: CardMask, feared: CardMask, counting: CardMask) -> Card:
    """The card that can best be spared: not a guard, and not a winner."""
    least, choice = np.inf, 0
    for suit in range(4):
        mine, others = hand & suit_cards(suit), theirs & suit_cards(suit)
        if mine == 0:
            continue
        card, higher = lowest(mine), count(others & above(highest(mine)))
        value = 0.1 * rank_index(card) + (0.3 if has(counting, card) else 0.0)
        if count(others) > higher and count(mine) == higher + 1:
            value += 4.0 + (count(others) - higher) * (1.5 if feared & mine else 0.5)
        elif count(masters(mine, others)) >= count(others):
            value += 2.5
        elif count(mine) > higher:
            value += 1.0
        if value < least:
            least, choice = value, card
    return choice


@kernel
def choose_card(observation: np.ndarray, blank: Game, allowed: CardMask) -> Card:
    hand, counting = gather(observation, OWN.hand) & allowed, counting_cards(blank)
    led, best = led_and_winning(observation, blank)
    legal = playable(hand, led)
    if legal & (legal - 1) == 0:
        return lowest(legal) if legal else PASS
    if led >= 0 and legal & suit_of(led):
        partner_wins = has_partners(blank) and has(plane(observation, partner_of(0), SEAT.played), best)
        winners = 0 if partner_wins else legal & above(best)
        return lowest(winners if winners else legal)
    theirs = feared = 0
    for who in range(1, len(blank.hands)):
        if not (has_partners(blank) and who == partner_of(0)):
            possible = outstanding(observation, blank) & ~failed_suits(observation, blank, who)
            theirs |= possible
            feared |= point_suits(observation, who, possible | known_held(observation, who))
    return _lead(hand, theirs, feared, counting) if led < 0 else _throw(hand, theirs, feared, counting)


@kernel
def _sensible_discards(observation: np.ndarray, blank: Game) -> CardMask:
    fewest, most = discard_bounds(observation, blank)
    hand, out = gather(observation, OWN.hand), gather(observation, OWN.discards)
    return choose_discards(hand, out, fewest, most, own_seat(observation, blank) == ELDER)


@kernel
def sensible_action(observation: np.ndarray, blank: Game, calls: int) -> Action:
    """`calls` is the legal calls, if he is asked for one."""
    asked = question(observation)
    if asked >= ASKED_LEAD:
        return choose_card(observation, blank, ALL_CARDS)
    if asked != ASKED_DISCARD:
        return best_call(calls)
    return discarding(observation, blank, _sensible_discards(observation, blank))


@kernel
def nearest_discard(observation: np.ndarray, blank: Game, plan: CardMask, mask: np.ndarray) -> Action:
    """The allowed action that comes nearest to putting these cards out: the fewest changes, then the least lost."""
    hand, out, elder = (
        gather(observation, OWN.hand),
        gather(observation, OWN.discards),
        own_seat(observation, blank) == ELDER,
    )
    least, choice = np.inf, PASS
    for action in range(len(mask)):
        if mask[action]:
            cards = discarded_by(blank.hand_size, hand, action) if action >= FIRST_DISCARD else bit(action) & ALL_CARDS
            cost = 100.0 * count((out | cards) ^ plan)
            while cards:
                cost += keeping_value(lowest(cards), hand, out, point_suit(hand), elder)
                cards &= cards - 1
            if cost < least:
                least, choice = cost, action
    return choice


@kernel
def _choose_all(observations: np.ndarray, masks: np.ndarray, blank: Game, out: np.ndarray) -> None:
    for row in range(len(out)):
        observation, mask = observations[row], masks[row]
        out[row] = sensible_action(observation, blank, legal_calls_in(mask))
        if not mask[out[row]] and question(observation) == ASKED_DISCARD:
            out[row] = nearest_discard(observation, blank, _sensible_discards(observation, blank), mask)
        elif not mask[out[row]]:
            out[row] = choose_card(observation, blank, gather(mask, 0))


class HeuristicAgent(Policy):
    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)
        _choose_all(observations, masks.view(np.int8), self.blank, actions)
        return actions

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return certain(self.choose(observations, masks), masks.shape[1])

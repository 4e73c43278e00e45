"""Exact open-hand play: null-window alpha-beta over whole tricks, on an explicit stack.

A node is the start of a trick: the leader's cards `a` and the other's `b`, the tricks that each has won,
and the leader's tally (see tally.py). Its value is what the points still to come are worth to him.
"""

from typing import Any, NamedTuple

import numpy as np

from piquet_agents.solver.suit_facts import place_of, suit_facts
from piquet_agents.solver.tally import (
    FOR_POINTS,
    Stakes,
    bonus,
    earn,
    earn_bonus,
    is_decided,
    pique_of,
    to_the_score,
    turned,
    without_lost_pique,
)
from piquet_env._compile.jit import inlined, kernel
from piquet_env.cards import Card, CardMask
from piquet_env.engine.bits import above, bit, count, has, lowest, rank_index, suit_index, suit_of, wide
from piquet_env.engine.chance import fold_in
from piquet_env.engine.play import LAST_TRICK, beats, playable
from piquet_env.engine.score import PIQUE, PIQUE_AT

Node = tuple[CardMask, CardMask, int, int, int]  # a, b, tricks of each, tally
_FAR = 10**8
_SUIT_KEY_BITS, _AHEAD_BITS, _PIQUE_BITS, _MOST_AHEAD = 12, 5, 6, 13
_FRAME = (
    *("a", "b", "won_a", "won_b", "tally"),  # the node
    "target",  # the value that it is tested against
    "key",
    *("lower", "upper"),  # the bounds known on entry
    "leads",  # the cards still to try leading
    "lead",  # the one being tried
    "replies",  # those to it that are still to try
    "best",  # of the leads tried
    "worst",  # of the replies tried
    "gain",  # the leader's, in the trick being tried
    "keeps_lead",
)
_ENTRY = np.dtype((np.record, [("key", "i8"), ("lower", "i4"), ("upper", "i4")]))


class Workspace(NamedTuple):
    """One thread's solver. Its transposition table holds only true bounds, so it is kept between positions."""

    suits: np.ndarray
    transpositions: np.ndarray
    frames: np.ndarray
    nodes: np.ndarray  # [1]: trick-start nodes visited, those answered by a bound or the table included
    counting: CardMask
    stakes: Stakes = FOR_POINTS

    @staticmethod
    def new(counting: CardMask, bits: int = 16) -> "Workspace":
        frames = np.zeros(14, np.dtype((np.record, [(name, "i8") for name in _FRAME])))
        return Workspace(
            suit_facts(counting), np.zeros(1 << bits, _ENTRY), frames, np.zeros(1, np.int64), int(counting)
        )


@inlined
def _answer(node: Node, lead: Card, reply: Card, counting: CardMask, stakes: Stakes) -> tuple[int, bool, Node]:
    """The leader's gain from a reply, whether he keeps the lead, and the next node. The lead is already scored."""
    a, b, won_a, won_b, tally = node
    a, b = a & ~bit(lead), b & ~bit(reply)
    keeps_lead, gain = not beats(reply, lead), 0
    if keeps_lead:
        won_a += 1
    else:
        a, b, won_a, won_b = b, a, won_b + 1, won_a
        gain, tally = earn(turned(tally, stakes), has(counting, reply), stakes)
    if a == 0:
        last, tally = earn(tally, True, stakes)
        gain += last + earn_bonus(tally, won_a, won_b, stakes)
    if is_decided(tally, stakes):
        a = 0  # a node without cards is an end
    tally = without_lost_pique(tally, count(a & counting), count(b & counting), stakes)
    return (gain if keeps_lead else -gain), keeps_lead, (a, b, won_a, won_b, tally)


@inlined
def _trick(node: Node, lead: Card, reply: Card, counting: CardMask, stakes: Stakes) -> tuple[int, bool, Node]:
    led, tally = earn(node[4], has(counting, lead), stakes)
    gain, keeps_lead, after = _answer((node[0], node[1], node[2], node[3], tally), lead, reply, counting, stakes)
    return led + gain, keeps_lead, after


@kernel
def _key(node: Node, one: int, two: int, three: int, four: int) -> int:
    """From the four suits' keys. It is the same for nodes that differ only in which suit is which.

    The node ends with a pique, and not with a tally.
    """
    a, _, won_a, won_b, pique = node
    p, q, r, s = min(one, two), max(one, two), min(three, four), max(three, four)
    inner, outer = max(p, r), min(q, s)
    key = 0
    for suit in (min(p, r), min(inner, outer), max(inner, outer), max(q, s)):
        key = (key << _SUIT_KEY_BITS) | suit
    ahead = max(-count(a) - 1, min(count(a) + 1, won_a - won_b))  # a lead that cannot be overtaken is cut short
    key = (key << _AHEAD_BITS) | (ahead + _MOST_AHEAD)
    key = (key << _PIQUE_BITS) | (pique + PIQUE_AT + 1)
    return (key << 2) | ((won_a == 0) << 1) | (won_b == 0)  # who can still be capotted


@inlined
def _survey(node: Node, suits: np.ndarray, counting: CardMask, stakes: Stakes) -> tuple[int, int, int]:
    """The node's key, and bounds from the tricks that each side is sure of."""
    a, b, won_a, won_b, tally = node
    one, two = suits[place_of(a, b, 0)], suits[place_of(a, b, 1)]
    three, four = suits[place_of(a, b, 2)], suits[place_of(a, b, 3)]
    if to_the_score(stakes):  # the bounds are on the difference in points, which says little of a match
        key = _key((a, b, won_a, won_b, 0), one.key, two.key, three.key, four.key)
        return fold_in(fold_in(key, tally), stakes.salt), -_FAR, _FAR
    pique = pique_of(tally, stakes)
    left, mine = count(a), count(a & counting)

    cash = wide(one.cash) + two.cash + three.cash + four.cash
    cashed = wide(one.cash_points) + two.cash_points + three.cash_points + four.cash_points
    if cash == left:
        value = mine + LAST_TRICK + bonus(won_a + left, won_b) + (PIQUE if pique > 0 else 0)
        return 0, value, value
    cashed += 1 if mine > cashed else 0  # he leads once more
    lower = cashed - min(left - cash, count(b & counting)) - LAST_TRICK + bonus(won_a + cash, won_b + left - cash)
    lower += PIQUE if 0 < pique <= cashed else -PIQUE if pique < 0 and cashed == 0 else 0

    sure = max(
        wide(one.sure) + two.sure + three.sure + four.sure, one.stopped | two.stopped | three.stopped | four.stopped
    )
    upper = min(mine, left - max(0, sure - 1)) + LAST_TRICK + bonus(won_a + left - sure, won_b + sure)
    upper -= wide(one.sure_points) + two.sure_points + three.sure_points + four.sure_points
    upper += PIQUE if pique > 0 else 0

    return _key((a, b, won_a, won_b, pique), one.key, two.key, three.key, four.key), lower, upper


@kernel
def _distinct(mine: CardMask, theirs: CardMask, suits: np.ndarray) -> CardMask:
    cards = 0
    for suit in range(4):
        cards |= wide(suits[place_of(mine, theirs, suit)].distinct) << 8 * suit
    return cards


@kernel
def _first_of(cards: CardMask, mine: CardMask, theirs: CardMask, throwing: bool, suits: np.ndarray) -> Card:
    best, first = -_FAR, 0
    while cards:
        card = lowest(cards)
        suit = suits[place_of(mine, theirs, suit_index(card))]
        merit = wide((suit.throw_order if throwing else suit.lead_order)[rank_index(card)])
        if merit > best:
            best, first = merit, card
        cards &= cards - 1
    return first


@kernel
def _next_reply(replies: CardMask, a: CardMask, b: CardMask, lead: Card, suits: np.ndarray) -> Card:
    if replies & suit_of(lead) == 0:
        return _first_of(replies, b, a, True, suits)
    winners = b & above(lead)
    cheapest = winners & -winners & replies
    return lowest(cheapest if cheapest else replies)


@kernel
def _entry(transpositions: np.ndarray, key: int) -> Any:
    return transpositions[fold_in(key, 0) & len(transpositions) - 1]


@kernel
def _test(node: Node, target: int, workspace: Workspace) -> int:
    """A lower bound on the node's value that reaches `target`, or an upper bound below it."""
    suits, transpositions, frames, nodes, counting, stakes = workspace
    depth = 0
    while True:
        # Enter `node`: answer it at once, or give it a frame.
        value, answered = 0, True
        if node[0]:
            nodes[0] += 1
            key, lower, upper = _survey(node, suits, counting, stakes)
            if lower < target <= upper:
                known = _entry(transpositions, key)
                if known.key == key:
                    lower, upper = max(lower, wide(known.lower)), min(upper, wide(known.upper))
            value, answered = (lower if lower >= target else upper), not lower < target <= upper
            if not answered:
                frame = frames[depth]
                frame.a, frame.b, frame.won_a, frame.won_b, frame.tally = node
                frame.target, frame.key, frame.lower, frame.upper = target, key, lower, upper
                frame.leads, frame.replies, frame.best = _distinct(node[0], node[1], suits), 0, -_FAR
                depth += 1
        # Hand answers up, until a frame has another trick to try.
        while answered:
            if depth == 0:
                return value
            frame = frames[depth - 1]
            frame.worst = min(frame.worst, frame.gain + (value if frame.keeps_lead else -value))
            if frame.worst >= frame.target and frame.replies:
                break
            frame.best, frame.replies = max(frame.best, frame.worst), 0
            if frame.best < frame.target and frame.leads:
                break
            value, known = frame.best, _entry(transpositions, frame.key)
            known.key = frame.key
            known.lower, known.upper = (value, frame.upper) if value >= frame.target else (frame.lower, value)
            depth -= 1
        frame = frames[depth - 1]
        a, b = frame.a, frame.b
        if frame.replies == 0:
            frame.lead = _first_of(frame.leads, a, b, False, suits)
            frame.leads &= ~bit(frame.lead)
            frame.replies, frame.worst = playable(b, frame.lead) & _distinct(b, a, suits), _FAR
        reply = _next_reply(frame.replies, a, b, frame.lead, suits)
        frame.replies &= ~bit(reply)
        gain, keeps_lead, node = _trick(
            (a, b, frame.won_a, frame.won_b, frame.tally), frame.lead, reply, counting, stakes
        )
        frame.gain, frame.keeps_lead = gain, keeps_lead
        target = frame.target - gain if keeps_lead else gain - frame.target + 1


@kernel
def node_value(node: Node, guess: int, workspace: Workspace) -> int:
    """MTD(f) (Plaat et al. 1996): null windows, closing in from a guess."""
    lower, upper = -_FAR, _FAR
    while lower < upper:
        target = max(guess, lower + 1)
        guess = _test(node, target, workspace)
        lower, upper = (guess, upper) if guess >= target else (lower, guess)
    return lower


@kernel
def _lead_value(node: Node, lead: Card, guess: int, workspace: Workspace) -> int:
    a, b = node[0], node[1]
    replies, worst = playable(b, lead) & _distinct(b, a, workspace.suits), _FAR
    while replies:
        reply = _next_reply(replies, a, b, lead, workspace.suits)
        replies &= ~bit(reply)
        gain, keeps_lead, after = _trick(node, lead, reply, workspace.counting, workspace.stakes)
        sign = 1 if keeps_lead else -1
        if worst < _FAR:
            target = worst - gain if keeps_lead else gain - worst + 1
            guess = gain + sign * _test(after, target, workspace)
            if guess >= worst:
                continue
        worst = gain + sign * node_value(after, sign * (guess - gain), workspace)
    return worst


@kernel
def card_values(mover: Node, led: Card, workspace: Workspace, out: np.ndarray) -> None:
    """The value to the player to move of each legal card. `mover` is from his side; `led` is -1 if he leads."""
    mine, theirs, my_tricks, their_tricks, tally = mover
    theirs |= bit(led) if led >= 0 else 0
    legal, distinct, value = playable(mine, led), _distinct(mine, theirs, workspace.suits), 0
    while legal:
        card = lowest(legal)
        if has(distinct, card) and led < 0:
            value = _lead_value(mover, card, value, workspace)
        elif has(distinct, card):
            node = (theirs, mine, their_tricks, my_tricks, turned(tally, workspace.stakes))
            gain, keeps_lead, after = _answer(node, led, card, workspace.counting, workspace.stakes)
            sign = 1 if keeps_lead else -1
            value = -gain - sign * node_value(after, sign * (-value - gain), workspace)
        out[card] = value
        legal &= legal - 1

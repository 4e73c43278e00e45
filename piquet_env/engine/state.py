"""The record that holds one game, rules included.

A *seat* counts from elder in this deal. A *chair* is a fixed place, which the deal moves round. A *side*
keeps one score: a chair, or two partners. A *player* has the chair of his number, except at the round table.
"""

from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.cards import ALL_CARDS, TEN_OR_HIGHER, CardMask
from piquet_env.config import MATCHES, PARTNERED_SEATS, REWARDS, Config
from piquet_env.engine.bits import wide
from piquet_env.engine.layout import ROUNDS
from piquet_env.rules import PROOFS

Game: TypeAlias = Any  # one record of `game_dtype`
Seat: TypeAlias = int

# Phases. Up to PLAY they are in the order of layout.QUESTIONS.
BLANCHE, EXCHANGE, POINT, SEQUENCES, SETS, PROOF, PLAY, BETWEEN_DEALS, OVER = range(9)
ELDER, YOUNGER = 0, 1
ONE_DEAL, HUNDRED, RUBICON, ROUND_TABLE = range(4)
POINTS, DENSE, WIN = range(3)
NEVER, ALWAYS, ON_CHALLENGE = range(3)
UNASKED, DECLINED, CHALLENGED = range(3)
BY_LOT = -1
MOST_PLAYERS = 7

REASONS = (
    "carte blanche", "the point", "a sequence", "a set", "repique",
    "the lead", "the capture", "the last trick", "pique", "the cards", "capot",
)  # fmt: skip
(
    FOR_BLANCHE, FOR_POINT, FOR_SEQUENCE, FOR_SET, FOR_REPIQUE,
    FOR_LEAD, FOR_CAPTURE, FOR_LAST_TRICK, FOR_PIQUE, FOR_CARDS, FOR_CAPOT,
) = range(len(REASONS))  # fmt: skip

_PROGRESS = (
    "phase",
    "turn",  # the seat to move
    "elder",  # the chair that is elder in this deal
    "bout",  # at the round table, how many are finished
    "exchanged",  # how many seats have had their turn to exchange
    "call_round",  # an index of `calls`
    "scorer",  # the seat that won this category and now calls alone; -1 while all may call
    "showing",  # how many seats' proofs are due: elder's at his first lead, and the others' after it
    "trick",  # how many are finished
    "leader",  # the seat that leads to this trick
    "led",  # the card that he led; -1 before he has
    "best",  # the card that is winning this trick
    "winner",  # the seat that played it
    "decided",  # a total has reached 100, so nothing more scores
    "forfeited",  # the game ended by an illegal action
)
_OPTIONS = (
    "players",
    "tours",
    "hand_size",  # this and the next three are the pack's
    "stock_size",
    "elder_draws",
    "most_discards",
    "match",  # ONE_DEAL, HUNDRED, RUBICON or ROUND_TABLE
    "reward",  # POINTS, DENSE or WIN
    "first_elder",  # a chair, or BY_LOT
    "by_cards",  # discard="cards"
    "auto_calls",  # declarations="auto"
    "asks_all",  # nobody is skipped for having nothing to declare; see fixed_turns.py
    "younger_min_discard",
    "small_cards_count",
    "pairwise",  # melds="pairwise"
    "elder_peeks",
    "proof",  # NEVER, ALWAYS or ON_CHALLENGE
    "double_under_fifty",
)


@cache
def game_dtype(seats: int, players: int) -> np.dtype:
    """Each number of seats has its own record, so that the number of seats is a constant to the compiler."""
    money = "i4" if players > seats else "i2"  # away from the round table the most is a forfeit, of 2 * (250 + 15,999)
    fields: list[tuple] = [
        ("stream", "i8"),  # with `episode` and `deal`, fixes the shuffle
        ("legal", "i8"),  # a bit for each legal card or call; see step.is_legal
        ("hands", "i8", seats),  # this and the next five are masks of cards, by seat
        ("discards", "u4", seats),
        ("drawn", "u4", seats),  # from the stock
        ("played", "u4", seats),
        ("unused", "u4", seats),  # cards from which he may still call in this category
        ("standing", "u4", (seats, 3)),  # by category: the cards of his calls that scored or tied
        ("pack_cards", "u4"),  # a mask of the cards in use
        ("episode", "i4"),  # how many games this slot has finished
        ("balances", money, players),  # settled so far
        ("paid", money, players),  # given out as rewards so far
        ("totals", "i2", seats),  # by side
        ("points", "i2", seats),  # by side, in this deal
        ("heard", "i2", seats),  # a bit for each round in which his height was heard
        ("scored", "i2", seats),  # a bit for each round in which his call scored
        ("deal", "i2"),  # how many of this match are finished
        ("scripted", "i2"),  # how many deals the user gave
        ("head_start", "i2"),  # the greatest starting total
        ("trick_number", "i1", 32),  # by card: the trick, from 1, in which it was played
        ("stock", "i1", 8),  # as dealt, top card first
        ("calls", "i1", (seats, ROUNDS)),  # action ids; 0 where he has not spoken
        ("awarded", "i1", (seats, len(REASONS))),  # by side and reason, in this deal
        ("pips", "i1", seats),  # of the point that he called
        ("tricks", "i1", seats),  # that he has taken
        ("blanche", "i1", seats),  # he declared carte blanche
        ("answers", "i1", seats),  # to "do you challenge?"
    ]
    fields += [(name, "i1") for name in (*_PROGRESS, *_OPTIONS)]
    return np.dtype((np.record, np.dtype(fields, align=True)))


def blank_games(config: Config, number: int = 1) -> np.ndarray:
    """Records that hold these options and no deal yet."""
    return _blank(config).take(np.zeros(number, np.intp))  # `take` moves a record as one block, unlike `repeat`


def blank_game(config: Config) -> Game:
    """One such record, which is how a kernel is told the options."""
    return blank_games(config)[0]


@lru_cache(maxsize=64)
def _blank(config: Config) -> np.ndarray:
    games = np.zeros(1, game_dtype(config.seats, MOST_PLAYERS if config.is_round_table else config.seats))
    rules, two = config.rules, config.seats == 2
    values = {
        "players": config.players,
        "tours": config.tours,
        "pack_cards": config.dealt.cards,
        "hand_size": config.dealt.hand,
        "stock_size": config.dealt.stock,
        "elder_draws": config.dealt.elder_draws,
        "most_discards": config.dealt.most_discards,
        "match": ROUND_TABLE if config.is_round_table else MATCHES.index(config.match),
        "reward": REWARDS.index(config.reward),
        "first_elder": BY_LOT if config.elder == "random" else config.elder,
        "by_cards": config.discard == "cards",
        "auto_calls": config.declarations == "auto",
        "younger_min_discard": rules.younger_min_discard if two else 0,
        "small_cards_count": rules.small_cards_count,
        "pairwise": two and rules.melds == "pairwise",
        "elder_peeks": two and rules.elder_peeks,
        "proof": PROOFS.index(rules.proof),
        "double_under_fifty": rules.double_under_fifty,
    }
    for name, value in values.items():
        games[name] = value
    return games


@kernel
def has_partners(game: Game) -> bool:
    return len(game.hands) == PARTNERED_SEATS


@kernel
def partner_of(seat: Seat) -> Seat:
    """The seat opposite, where there are partners."""
    return seat ^ 2


@kernel
def sides(game: Game) -> int:
    return 2 if has_partners(game) else len(game.hands)


@kernel
def at_round_table(game: Game) -> bool:
    """A constant to the compiler."""
    return len(game.balances) > len(game.hands)


@kernel
def players(game: Game) -> int:
    """A constant to the compiler, except at the round table."""
    return wide(game.players) if at_round_table(game) else len(game.hands)


@kernel
def side_of(game: Game, seat: Seat) -> int:
    return (wide(game.elder) + seat) % sides(game)


@kernel
def player_in(game: Game, seat: Seat) -> int:
    chair = (wide(game.elder) + seat) % len(game.hands)
    if not at_round_table(game):
        return chair
    return (wide(game.bout) + chair) % wide(game.players)


@kernel
def seat_of(game: Game, player: int) -> Seat:
    """-1 for one who waits at the round table."""
    for seat in range(len(game.hands)):
        if player_in(game, seat) == player:
            return seat
    return -1


@kernel
def dealt_hand(game: Game, seat: Seat) -> CardMask:
    return (wide(game.hands[seat]) | wide(game.played[seat]) | wide(game.discards[seat])) & ~wide(game.drawn[seat])


@kernel
def counting_cards(game: Game) -> CardMask:
    return ALL_CARDS if game.small_cards_count else TEN_OR_HIGHER


@kernel
def pass_turn(game: Game) -> bool:
    """Turn to the next seat, and say whether everyone has now spoken."""
    game.turn = (game.turn + 1) % len(game.hands)
    return game.turn == ELDER

"""The table as plain data, which text, pictures and web pages all draw.

From one side it is built from that player's observation alone, so no drawing can show a hidden card.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from piquet_env.cards import Card
from piquet_env.config import Config
from piquet_env.engine.drive import observe_many
from piquet_env.engine.state import player_in
from piquet_env.text.speech import conversation, sentence
from piquet_env.view import Trick, View, winning_place

_MOST_TALK = 6  # lines
PROMPTS = {
    "carte_blanche": "declare carte blanche, or pass",
    "discard": "exchange",
    "point": "call the point",
    "sequence": "call a sequence",
    "set": "call a set",
    "challenge": "challenge, or pass",
    "lead": "lead",
    "follow": "play",
}


@dataclass
class Place:
    name: str
    role: str
    cards: list[Card]  # face up
    hidden: int  # face down
    discards: list[Card]
    points: int
    total: int
    tricks: int
    words: str = ""  # his latest


@dataclass
class Scene:
    title: str
    status: str
    places: list[Place] = field(default_factory=list)  # from the bottom of the table, to the left
    trick: list[tuple[int, Card]] = field(default_factory=list)  # a place and its card
    last_trick: list[tuple[int, Card]] = field(default_factory=list)
    stock: int = 0
    stock_cards: list[Card] = field(default_factory=list)  # those of the stock that are known
    speech: list[str] = field(default_factory=list)
    talk: list[tuple[int, str]] = field(default_factory=list)  # a place and its words, since the viewer last answered
    balances: list[tuple[str, float]] = field(default_factory=list)  # with the stake
    taker: int = 0  # the place that took the last trick
    # A `Narrator` adds these: a finished deal's score by reason, the match's score sheet, and the result in words.
    summary: list[list[str]] = field(default_factory=list)
    sheet: list[list[str]] = field(default_factory=list)
    news: list[str] = field(default_factory=list)


def view_of(games: np.ndarray, config: Config, player: int) -> View:
    observation = np.empty((1, config.observation_size), np.int8)
    observe_many(games, np.array([player]), observation)
    return View(observation[0], config=config)


def default_names(config: Config) -> list[str]:
    return [f"Player {player}" for player in range(config.players)]


def players_around(games: np.ndarray, view: View) -> list[int]:
    """The number of each of `view.players`."""
    return [int(player_in(games[0], each.seat)) for each in view.players]


def for_display(cards: Sequence[Card]) -> list[Card]:
    """High to low, with the colours alternating: spades, hearts, clubs, diamonds."""
    return sorted(cards, key=lambda card: ((2, 3, 1, 0)[card // 8], -card))


def _place(view: View, who: int, name: str, own: View | None) -> Place:
    player, seats = view.players[who], len(view.players)
    role = {0: "elder", seats - 1: "younger" if seats == 2 else "dealer"}.get(player.seat, "")
    if own is not None:
        cards, hidden, discards = list(own.hand), 0, list(own.discards)
    else:
        shown = {card for group, proof in player.shown.items() if group != "blanche" for card in proof}
        cards, discards = list(shown.union(view.peeked_taken) - set(player.played)), []
        hidden = view.config.dealt.hand - len(player.played) - len(cards)
    return Place(
        name, role, for_display(cards), hidden, for_display(discards), player.points, player.total, player.tricks
    )


def _laid(trick: Trick, seats: int) -> list[tuple[int, Card]]:
    return [((trick.leader + place) % seats, card) for place, card in enumerate(trick.cards)]


def scene_of(
    games: np.ndarray, config: Config, side: int | str, names: Sequence[str] | None = None, old_lines: int = 0
) -> Scene:
    """`side` is a player, "turn" for the one to move, or "open" for all the cards. Latest words follow `old_lines`."""
    game, names = games[0], names or default_names(config)
    seated = [int(player_in(game, seat)) for seat in range(config.seats)]
    viewer = min(seated) if side == "open" else seated[game["turn"]] if side == "turn" else int(side)
    view = view_of(games, config, viewer)
    preset = config.rules.plain()
    kind = {"deal": "one deal", "hundred": "game to 100", "rubicon": "Rubicon"}[config.match]
    title = f"{config.variant.replace('_', ' ').capitalize()}, {preset if isinstance(preset, str) else 'mixed'} rules"
    scene = Scene(title + ("" if config.is_round_table else f", {kind}"), "Game over" if view.over else "Waiting")
    balances = enumerate(view.balances, start=viewer)
    scene.balances = sorted((names[player % config.players], each * config.stake) for player, each in balances)
    if not view.players:
        return scene
    around = players_around(games, view)
    own = [view] + [view_of(games, config, player) if side == "open" else None for player in around[1:]]
    scene.places = [_place(view, who, names[player], own[who]) for who, player in enumerate(around)]
    for place, each in zip(scene.places, own, strict=True):
        if each is not None and each.asked:
            scene.status = f"{place.name} to {PROMPTS[each.asked]}"
    if config.match != "deal":
        scene.status = f"Deal {view.deal + 1}: {scene.status}"
    finished = view.tricks[:-1] if view.trick else view.tricks
    scene.trick = _laid(view.tricks[-1], config.seats) if view.trick else []
    scene.last_trick = _laid(finished[-1], config.seats) if finished else []
    scene.taker = scene.last_trick[winning_place(finished[-1].cards)][0] if finished else 0
    scene.stock, scene.stock_cards = view.stock, [card for card in view.peeked if card not in view.peeked_taken]
    if side == "open":
        scene.stock_cards = game["stock"][config.dealt.stock - view.stock : config.dealt.stock].tolist()
    said = conversation(view)
    scene.speech = [sentence(line, scene.places[line.who].name) for line in said]
    if len(view.tricks) < 2:
        spoken = [(at, line) for at, line in enumerate(said) if not line.points]
        latest = [line for at, line in spoken if at >= min(old_lines, spoken[-1][0])]
        scene.talk = [(line.who, line.words) for line in latest[-_MOST_TALK:]]
        for _, line in spoken:
            scene.places[line.who].words = line.words
    return scene

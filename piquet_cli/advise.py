"""`piquet advise`"""

import argparse
from dataclasses import fields
from typing import Any

from rich.console import Group
from rich.text import Text

from piquet_agents.play.advice import ODDS_ASSUME, advise, percent
from piquet_agents.play.story import Story
from piquet_cli.shared import add_json, add_options, add_seed, console, options_of, table_of
from piquet_env.cards import RANKS, SUIT_NAMES, Card, parse_card

_CARDS = {
    "discarded": "the cards that you put out ('' for none); leave it out for advice on the exchange",
    "drew": "the cards that you drew, if --hand is as dealt",
    "peeked": "the cards that you saw and left in the stock, from the top",
    "shown": "cards that your opponent has shown",
    "play": "both players' cards so far, in order",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seat", required=True, help="elder, or younger, who is the dealer")
    parser.add_argument(
        "--hand", required=True, metavar="CARDS", help="as dealt, or after the exchange: 'AS KS 10h ...'"
    )
    for name, summary in _CARDS.items():
        parser.add_argument(f"--{name}", metavar="CARDS", help=summary)
    parser.add_argument("--they-drew", type=int, metavar="N", help="how many cards your opponent exchanged")
    parser.add_argument("--blanche", metavar="WHO", help="me or them, if carte blanche was declared")
    parser.add_argument("--calls", help="yours, in order: 'five cards, quart major, no set'")
    parser.add_argument("--their-calls", metavar="CALLS", help="as you heard them: 'good, not good, quint, good'")
    parser.add_argument("--scores", type=int, nargs=2, metavar=("YOURS", "THEIRS"), help="the totals before this deal")
    parser.add_argument("--deals-played", type=int, metavar="N", help="of a Rubicon, before this one (default 0)")
    parser.add_argument("--samples", type=int, default=256, metavar="N", help="the search's budget (default 256)")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="how many choices to list (default 5)")
    add_seed(parser)
    add_json(parser)
    add_options(parser, "rules", "match", "pack", "reward")


def odds_table(odds: dict[Card, float]) -> Group:
    ranks = range(7, -1, -1)
    rows = [
        [SUIT_NAMES[suit], *(percent(odds[card]) if (card := suit * 8 + rank) in odds else "-" for rank in ranks)]
        for suit in (3, 2, 0, 1)
    ]
    table = table_of(["", *RANKS[::-1]], *rows)
    return Group(table, Text(ODDS_ASSUME))


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    told = {each.name: value for each in fields(Story) if (value := getattr(arguments, each.name)) is not None}
    advice = advise(Story(**told), arguments.samples, arguments.top, arguments.seed, **options_of(arguments))
    if not arguments.json:
        out = console()
        out.print("You have {} and your opponent {} in this deal.".format(*advice["points"]))
        rows = [[each["name"], f"{each['points']:+.1f}"] for each in advice["choices"]]
        headings = ["choice", "expected gain from here"]
        if "equity" in advice["choices"][0]:
            headings.append("expected result of the game")
            rows = [[*row, f"{each['equity']:+.2f}"] for row, each in zip(rows, advice["choices"], strict=True)]
        out.print(table_of(headings, *rows))
        out.print(f"Hands that your opponent can have: {advice['hands']:,}. The odds that he holds each card, %:")
        out.print(odds_table({parse_card(name): chance for name, chance in advice["odds"].items()}))
    return advice

"""`piquet advise`"""

import argparse
from dataclasses import fields
from typing import Any

from piquet_agents.play.advice import advise
from piquet_agents.play.story import Story
from piquet_cli.shared import add_json, add_options, add_seed, console, odds_table, options_of, table_of
from piquet_env.cards import parse_card

_CARDS = {
    "discarded": "the cards that you put out ('' for none); leave it out for advice on the exchange",
    "drew": "the cards that you drew, if --hand is as dealt",
    "peeked": "the cards that you saw and left in the stock, from the top",
    "shown": "cards that your opponent has shown",
    "play": "both players' cards so far, in order",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seat", required=True, help="elder or younger")
    parser.add_argument(
        "--hand", required=True, metavar="CARDS", help="as dealt, or after the exchange: 'AS KS 10h ...'"
    )
    for name, summary in _CARDS.items():
        parser.add_argument(f"--{name}", metavar="CARDS", help=summary)
    parser.add_argument("--they-drew", type=int, metavar="N", help="how many cards your opponent exchanged")
    parser.add_argument("--blanche", metavar="WHO", help="me or them, if carte blanche was declared")
    parser.add_argument("--calls", help="yours, in order: 'point 5, quart to the ace, no set'")
    parser.add_argument("--their-calls", metavar="CALLS", help="as you heard them: 'point 5 making 48, tierce'")
    parser.add_argument("--scores", type=int, nargs=2, metavar=("YOURS", "THEIRS"), help="the totals before this deal")
    parser.add_argument("--samples", type=int, default=256, metavar="N", help="the search's budget (default 256)")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="how many choices to list (default 5)")
    add_seed(parser)
    add_json(parser)
    add_options(parser, "rules", "match", "pack")


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    told = {each.name: value for each in fields(Story) if (value := getattr(arguments, each.name)) is not None}
    advice = advise(Story(**told), arguments.samples, arguments.top, arguments.seed, **options_of(arguments))
    if not arguments.json:
        out = console()
        out.print("You have {} and your opponent {} in this deal.".format(*advice["points"]))
        rows = [[each["name"], f"{each['points']:+.1f}"] for each in advice["choices"]]
        out.print(table_of(["choice", "expected gain from here"], *rows))
        out.print(f"Your opponent has one of {advice['hands']:,} hands. The odds that he holds each card, %:")
        out.print(odds_table({parse_card(name): chance for name, chance in advice["odds"].items()}))
    return advice

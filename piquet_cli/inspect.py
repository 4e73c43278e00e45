"""`piquet inspect`"""

import argparse
from typing import Any

from piquet_agents.evaluation.inspection import inspect_policy
from piquet_agents.loading import game_for
from piquet_agents.play.story import seat_named
from piquet_cli.shared import add_json, add_options, add_seed, options_of, progress_bar
from piquet_env.engine.layout import QUESTIONS
from piquet_env.text.games import game_name

_ACTIONS_SHOWN = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="a name, a file or module:factory")
    parser.add_argument("--hand", default="", metavar="CARDS", help="only where he holds all these, as in '9C TC'")
    parser.add_argument("--seat", type=seat_named, help="only elder or younger")
    parser.add_argument("--question", type=str.lower, metavar="X", help=f"only one of {', '.join(QUESTIONS)}")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="positions to show (default 20; 0 for all)")
    parser.add_argument(
        "--deals", type=int, default=20, metavar="N", help="to take positions from, on a large pack (default 20)"
    )
    add_seed(parser)
    add_json(parser)
    add_options(parser, "pack", "rules", "discard", "declarations", "reward", "match")


def _chances(actions: dict[str, float]) -> str:
    chances = list(actions.items())
    parts = [f"{name} {chance:.1%}" for name, chance in chances[:_ACTIONS_SHOWN] if chance >= 0.0005]
    if rest := [chance for _, chance in chances[len(parts) :]]:
        parts.append(f"{len(rest):,} more {sum(rest):.1%}")
    return ", ".join(parts)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    config = game_for([arguments.agent], options_of(arguments))
    filters = arguments.hand, arguments.seat, arguments.question
    with progress_bar("inspect") as progress:
        budget = arguments.limit, arguments.deals, arguments.seed
        found = inspect_policy(arguments.agent, *filters, *budget, progress, config=config)
    if not arguments.json:
        for each in found["positions"]:
            print(f"{each['knows']}\n    {_chances(each['actions'])}")
        among = f"met in {found['deals']:,} deals against itself" if found["deals"] else "that its own play can reach"
        print(f"{len(found['positions']):,} shown of {found['match']:,} that match, among the choices {among}.")
        print(f"The game is {game_name(config)}.")
        if found["repeats"]:
            print(f"It has no probabilities, so these are its choices in {found['repeats']} tries.")
    return {"piquet_inspect": 1, "agent": arguments.agent, "options": config.options()} | found

"""`piquet review`"""

import argparse
from typing import Any

from piquet_agents import Estimate, Processes, review_all
from piquet_agents.play.review import review
from piquet_cli.replay import game_in, player_named
from piquet_cli.shared import add_json, add_seed, progress_bar
from piquet_env import Config, PiquetError
from piquet_env._support.checks import check_int, printable
from piquet_env._support.files import check_writable
from piquet_env.render.replay import replay, write_html
from piquet_env.text.games import game_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, or a saved game")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="sum up every game of his: the points lost a deal")
    which.add_argument("--game", type=int, default=1, metavar="N", help="which game, from 1 (default 1)")
    parser.add_argument(
        "--player", "--side", help="0, 1, or his name in the record (default: the first game's player 0)"
    )
    parser.add_argument("--samples", type=int, metavar="N", help="hands for each cost (default 256, or 32 with --all)")
    parser.add_argument("--html", metavar="FILE", help="write the replay page, with the review in it")
    add_seed(parser)
    add_json(parser)


def _sum_up(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.html:
        raise PiquetError("--html shows one game, so it does not go with --all")
    player = arguments.player
    if player is None:  # by name, as an arena's agents change seats
        names = game_in(arguments.file, 1)[0].notes.get("agents")
        player = str(names[0]) if isinstance(names, list) and names else "0"
    samples = 32 if arguments.samples is None else arguments.samples
    with Processes() as workers, progress_bar("reviewing") as progress:
        found = review_all(
            arguments.file, {"0": 0, "1": 1}.get(player, player), samples, arguments.seed, workers, progress
        )
    if not arguments.json:
        print(printable(f"With {game_name(Config.of(**found['options']))}, over {found['deals']:,} deals of {player}."))
        print(f"Points lost a deal beside the adviser, with 95% intervals: {Estimate(**found['cost'])}")
        for part, cost in found["parts"].items():
            print(f"  by {part}: {Estimate(**cost)}")
    return found


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.all:
        return _sum_up(arguments)
    samples = 256 if arguments.samples is None else arguments.samples
    check_writable(arguments.html, source=arguments.file)
    record, _ = game_in(arguments.file, check_int("--game", arguments.game, 1))
    player = player_named(record, arguments.player or "0")
    with progress_bar("reviewing") as progress:
        found = review(record, player, samples, arguments.seed, watch=progress)
    if arguments.html:
        write_html(replay(record, player), arguments.html, review=found)
    if not arguments.json:
        print(found["headline"])
        for each in found["decisions"]:
            if not each["as_good"] and not arguments.html:
                print(f"\n{each['where']} (move {each['move']}). {each['comment']}\n  {each['position']}")
        print(f"\n{found['method']}")
    return found | {"game": arguments.game}

"""`piquet review`"""

import argparse
from typing import Any

from piquet_agents.play.review import review
from piquet_cli.replay import game_in, player_named
from piquet_cli.shared import add_json, add_seed, progress_bar
from piquet_env._support.checks import check_int
from piquet_env._support.files import check_writable
from piquet_env.render.replay import replay, write_html


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, or a saved game")
    parser.add_argument("--game", type=int, default=1, metavar="N", help="which game, from 1 (default 1)")
    parser.add_argument("--player", "--side", default="0", help="0 (default), 1, or his name in the record")
    parser.add_argument("--samples", type=int, default=256, metavar="N", help="hands for each cost (default 256)")
    parser.add_argument("--html", metavar="FILE", help="write the replay page, with the review in it")
    add_seed(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    check_writable(arguments.html, source=arguments.file)
    record, _ = game_in(arguments.file, check_int("--game", arguments.game, 1))
    player = player_named(record, arguments.player)
    with progress_bar("reviewing") as progress:
        found = review(record, player, arguments.samples, arguments.seed, watch=progress)
    if arguments.html:
        write_html(replay(record, player), arguments.html, review=found)
    if not arguments.json:
        print(found["headline"])
        for each in found["decisions"]:
            if not each["as_good"] and not arguments.html:
                print(f"\n{each['where']} (move {each['move']}). {each['comment']}\n  {each['position']}")
        print(f"\n{found['method']}")
    return found | {"game": arguments.game}

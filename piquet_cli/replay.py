"""`piquet replay`"""

import argparse
from typing import Any

from piquet_cli.shared import add_json
from piquet_env._support.checks import brief, check_int
from piquet_env._support.files import check_writable
from piquet_env.errors import PiquetError
from piquet_env.record import Record, read_records
from piquet_env.render.replay import as_text, names_in, replay, write_gif, write_html


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, one a line")
    parser.add_argument("--game", type=int, default=1, metavar="N", help="which game to show, from 1 (default 1)")
    parser.add_argument(
        "--side", "--player", metavar="PLAYER", help="show only what he saw: a number from 0, or a name"
    )
    parser.add_argument("--gif", metavar="FILE", help="write an animation")
    parser.add_argument("--html", metavar="FILE", help="write a page that steps through the game")
    parser.add_argument("--check", action="store_true", help="only check the file")
    add_json(parser)


def game_in(path: str, wanted: int, check_all: bool = False) -> tuple[Record, int]:
    """The game with this number, and how many were read."""
    chosen, games = None, 0
    for games, record in enumerate(read_records(path), start=1):
        chosen = record if games == wanted else chosen
        if check_all:
            record.replay()
        elif chosen:
            break
    if chosen is None:
        raise PiquetError(f"{path} has no game {wanted}: it holds {games}")
    return chosen, games


def player_named(record: Record, given: str) -> int:
    """By his number, or by his name in the record."""
    names = names_in(record, record.replay().config)
    if given.isdecimal() and len(given) < 9:
        return int(given)
    if given not in names:
        raise PiquetError(f"the player must be a number from 0, {' or '.join(names)}, not {brief(given)}")
    return names.index(given)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    wanted = check_int("--game", arguments.game, 1)
    check_writable(arguments.gif, arguments.html, source=arguments.file)
    chosen, games = game_in(arguments.file, wanted, check_all=True)
    shown = replay(chosen, None if arguments.side is None else player_named(chosen, arguments.side))
    if arguments.gif:
        write_gif(shown, arguments.gif)
    if arguments.html:
        write_html(shown, arguments.html)
    if not arguments.json:
        if not (arguments.check or arguments.gif or arguments.html):
            print(as_text(shown), end="\n\n")
        print(f"{games:,} game{'' if games == 1 else 's'} checked against the engine.")
    return {"piquet_replay": 1, "games": games, "game": wanted, "result": chosen.result, "lines": shown.lines}

"""`piquet play`"""

import argparse
import os
import sys
import webbrowser
from contextlib import suppress

from piquet_agents.play.server import Server
from piquet_agents.play.session import Session, latest_save
from piquet_cli.shared import add_options, options_of
from piquet_cli.terminal import Terminal
from piquet_env.errors import PiquetError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", nargs="?", metavar="AGENT", help="your opponent (default: the strongest that fits)")
    parser.add_argument("--web", action="store_true", help="play in a browser")
    parser.add_argument("--port", type=int, default=0, help="for --web (default: any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="print the address, and open nothing")
    parser.add_argument("--seed", type=int, help="fixes the deals (default: fresh ones)")
    parser.add_argument("--save", metavar="FILE", help="where the game is kept as it goes")
    parser.add_argument("--resume", nargs="?", const="", metavar="FILE", help="go on with this game, or the latest")
    parser.add_argument("--record", metavar="FILE", help="add each finished game to this file")
    add_options(parser, "rules", "match", "pack", "declarations", "elder", "stake", "variant", "players", "tours")


def _session(arguments: argparse.Namespace) -> Session:
    options = options_of(arguments)
    if arguments.resume is None:
        return Session.start(arguments.agent, arguments.seed, arguments.save, arguments.record, **options)
    if options or arguments.seed is not None or arguments.save:
        raise PiquetError("a resumed game keeps its own options, seed and file")
    return Session.resume(arguments.resume or latest_save(), arguments.agent, arguments.record)


def _serve(session: Session, arguments: argparse.Namespace) -> None:
    with Server(session, arguments.port) as server:
        print(f"Play at {server.url} (Ctrl-C stops)", flush=True)
        screen = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if screen and not arguments.no_browser:
            webbrowser.open(server.url)
        server.serve_forever()


def run(arguments: argparse.Namespace) -> None:
    session = _session(arguments)
    with suppress(KeyboardInterrupt, EOFError):
        if arguments.web:
            _serve(session, arguments)
        else:
            Terminal(session).run()
    if not session.game.is_over():
        print(f"\nSaved. Go on with: piquet play --resume {session.save}")

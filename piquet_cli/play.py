"""`piquet play`"""

import argparse
import os
import shlex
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


def _serve(session: Session, arguments: argparse.Namespace) -> str:
    """Until Ctrl-C. It gives the command that goes on."""
    with Server(session, arguments.port, ["--no-browser"] if arguments.no_browser else []) as server:
        with suppress(KeyboardInterrupt):
            print(f"Play at {server.url} (Ctrl-C stops)")
            # Now, as a process that is killed outright can say nothing.
            server.on_new_game = lambda: print(f"If it stops, go on with: {server.command}", flush=True)
            server.on_new_game()
            screen = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            if screen and not arguments.no_browser:
                webbrowser.open(server.url)
            server.serve_forever()
        return server.command


def run(arguments: argparse.Namespace) -> None:
    session = _session(arguments)
    if arguments.web:
        command = _serve(session, arguments)
    else:
        with suppress(KeyboardInterrupt, EOFError):
            Terminal(session).run()
        command = session.command()
    if session.warning and not session.game.is_over():
        session.keep()
    if session.warning:
        raise PiquetError(session.warning)
    if not session.game.is_over():
        print(f"\nSaved. Go on with: {command}")
    elif session.config.players == 2:
        print(f"\nGo through your decisions with: {shlex.join(['piquet', 'review', str(session.save)])}")

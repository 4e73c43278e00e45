"""The entry point: a module for each command, and one line for each mistake."""

import argparse
import importlib
import io
import json
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Any, NoReturn

from piquet_env._support.checks import printable, unknown
from piquet_env._support.memory import keep_freed_memory
from piquet_env._support.version import __version__
from piquet_env.errors import PiquetError, UserCodeError

COMMANDS = {
    "train": "train an agent by self-play or CFR",
    "sweep": "train algorithms, settings and seeds from one file",
    "tune": "search for an algorithm's settings, as the baselines' were searched",
    "compare": "draw runs beside the shipped baselines, and make their table",
    "arena": "play agents against each other on duplicate deals",
    "exploit": "measure how much a best response wins from an agent",
    "benchmark": "run the fixed protocol, and write a JSON file and an HTML report",
    "inspect": "print a policy in words",
    "export": "write a reduced pack's game for other solvers, or a network as ONNX",
    "advise": "the best discard, call or card, and the odds of each hidden card",
    "play": "play against an agent, in the terminal or a browser",
    "replay": "check recorded games, and show one as text, a GIF or a web page",
    "review": "go through one player's decisions in a recorded game, and say what each cost",
    "warm": "compile every kernel ahead of use, for an image or a cluster",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **named: Any):
        named["allow_abbrev"] = False
        super().__init__(*arguments, **named)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra and extra[0].startswith("--"):
            raise unknown(
                "flag", extra[0].split("=")[0], [name for name in self._option_string_actions if name != "-h"]
            )
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        raise PiquetError(f"{message} (see {self.prog} --help)")


def _parser(words: Sequence[str]) -> Parser:
    parser = Parser(prog="piquet", description="Train, measure and play Piquet agents.")
    parser.add_argument("--version", action="version", version=f"piquet-env {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name in words[:1]:
            module = importlib.import_module(f"piquet_cli.{name}")
            command.set_defaults(run=module.run, words=list(words))
            module.add_arguments(command)
    return parser


def _tell(kind: str, message: object) -> None:
    print(f"piquet: {kind}: {printable(message)}", file=sys.stderr)


def _show_users_frames(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("piquet_", "contextlib", "importlib")):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _as_ctrl_c(number: int, frame: Any) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    keep_freed_memory()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _as_ctrl_c)
    # As `python -m` does, so that a user's modules are found here by workers too.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: _tell("warning", message)
            arguments = _parser(words).parse_args(words or ["--help"])
            as_json = getattr(arguments, "json", False)
            # Whatever an agent or a library prints must not get into the JSON.
            with redirect_stdout(sys.stderr) if as_json else nullcontext():
                result = arguments.run(arguments)
        if as_json:
            print(json.dumps(result, indent=1))
        return 0 if not result else 130 if result.get("interrupted") else 1 if result.get("failed") else 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PiquetError, OSError, MemoryError) as error:
        if isinstance(error, UserCodeError):
            _show_users_frames(error.__cause__ or error)
        _tell("error", str(error) or "out of memory")
        return 2
    except KeyboardInterrupt:
        return 130

"""`piquet arena`"""

import argparse
from typing import Any

from piquet_agents.evaluation.arena import Estimate, arena
from piquet_agents.evaluation.counts import in_words
from piquet_agents.evaluation.games import EVENTS
from piquet_agents.evaluation.reports.arena import ratings_plot, write_csv
from piquet_agents.evaluation.reports.plots import check_plot_path
from piquet_cli.shared import (
    add_json,
    add_options,
    add_seed,
    add_workers,
    console,
    options_of,
    progress_bar,
    saving,
    table_of,
    workers_of,
)
from piquet_env._support.checks import printable
from piquet_env._support.files import check_writable
from piquet_env.config import Config
from piquet_env.text.games import game_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help="two or more: a name, a file or module:factory")
    parser.add_argument(
        "--deals", type=int, default=1000, metavar="N", help="duplicate deals or matches (default 1000)"
    )
    parser.add_argument("--first-deal", type=int, default=0, metavar="N", help="start from this deal of the seed")
    parser.add_argument("--batch-size", type=int, default=500, metavar="N", help="games at once; changes no result")
    parser.add_argument("--csv", metavar="FILE", help="write a row for each pair")
    parser.add_argument("--plot", metavar="FILE", help="draw the ratings: .png, .svg or .pdf")
    parser.add_argument("--record", metavar="FILE", help="add every game to this file")
    parser.add_argument("--record-probabilities", action="store_true", help="with the chance of each action")
    add_seed(parser)
    add_json(parser)
    add_workers(parser)
    add_options(parser)


def show(report: dict[str, Any]) -> None:
    out, options = console(), report["options"]
    unit = "tour" if options.get("variant") == "round_table" else "match" if "match" in options else "deal"
    reward = "Wins less losses" if options.get("reward") == "win" else "Points"
    names = [agent["name"] for agent in report["agents"]]
    cells = {(pair["agent"], pair["opponent"]): str(Estimate(pair["mean"], pair["ci95"])) for pair in report["pairs"]}
    cross, rates = [], []
    for agent in report["agents"]:
        row = [cells.get((agent["name"], name), "") for name in names]
        cross.append([agent["name"], *row, str(Estimate(**agent["rating"])), f"{agent['ms_per_decision']:.3f}"])
        for seat, events in agent["rates"].items():
            rates.append([agent["name"], seat, *(f"{rate:.1%}" for rate in events.values())])
    out.print(f"With {game_name(Config.of(**options))}")
    out.print("Share of deals with each event")
    out.print(table_of(["", "seat", *EVENTS], *rates))
    out.print(
        f"{reward} a {unit} for the row, with 95% intervals ({report['deals']:,} duplicate, seed {report['seed']})"
    )
    out.print(table_of(["", *names, "rating", "ms a decision"], *cross))
    for agent in report["agents"]:
        if "counts" in agent:
            print(printable(f"{agent['name']}: {in_words(agent['counts'])}."))


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.plot:
        check_plot_path(arguments.plot)
    check_writable(arguments.plot, arguments.csv, source=arguments.record)
    with workers_of(arguments) as workers, progress_bar("arena") as progress:
        report = arena(
            arguments.agents,
            arguments.deals,
            arguments.seed,
            arguments.first_deal,
            arguments.batch_size,
            workers,
            arguments.record,
            progress,
            arguments.record_probabilities,
            **options_of(arguments),
        ).report()
    if not arguments.json:
        show(report)
    with saving(report):
        if arguments.csv:
            write_csv(report, arguments.csv)
        if arguments.plot:
            ratings_plot(report, arguments.plot)
    return report

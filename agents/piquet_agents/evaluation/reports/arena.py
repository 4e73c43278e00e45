"""Arena results as CSV, and as a picture."""

from os import PathLike
from typing import Any

from piquet_agents.evaluation.reports.plots import Bar, interval_bars, label, new_figure, save_figure
from piquet_agents.evaluation.reports.tables import csv_text
from piquet_env._support.files import write_text
from piquet_env.config import Config
from piquet_env.text.games import game_name


def write_csv(report: dict[str, Any], path: str | PathLike) -> None:
    """A row for each agent and opponent, with the agent's own figures beside it."""
    agents, rows = {agent["name"]: agent for agent in report["agents"]}, []
    for pair in report["pairs"]:
        agent = agents[pair["agent"]]
        row = pair | {"deals": report["deals"], "seed": report["seed"], "rating": agent["rating"]["mean"]}
        row |= {"rating_ci95": agent["rating"]["ci95"], "ms_per_decision": agent["ms_per_decision"]}
        for seat, events in agent["rates"].items():
            row |= {f"{seat.replace(' ', '_')}_{event}": rate for event, rate in events.items()}
        rows.append(row | {"version": report["piquet_arena"], "game": game_name(Config.of(**report["options"]))})
    write_text(path, csv_text(rows))


def ratings_plot(report: dict[str, Any], path: str | PathLike) -> None:
    agents = sorted(report["agents"], key=lambda agent: -agent["rating"]["mean"])
    figure, (axes,) = new_figure(width=7, height=1.4 + 0.45 * len(agents))
    title = f"rating, with its 95% interval over {report['deals']:,} duplicate games"
    bars = {agent["name"]: Bar.around(agent["rating"]["mean"], agent["rating"]["ci95"]) for agent in agents}
    interval_bars(axes, bars, title)
    axes.set_title(label(game_name(Config.of(**report["options"])), 80), fontsize=10)
    save_figure(figure, path)

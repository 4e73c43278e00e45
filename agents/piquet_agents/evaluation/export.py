"""Arena results as CSV."""

from os import PathLike
from typing import Any

from piquet_agents.evaluation.tables import csv_text
from piquet_env.files import write_text


def write_csv(report: dict[str, Any], path: str | PathLike) -> None:
    """A row for each agent and opponent, with the agent's own figures beside it."""
    agents, rows = {agent["name"]: agent for agent in report["agents"]}, []
    for pair in report["pairs"]:
        agent = agents[pair["agent"]]
        row = pair | {"deals": report["deals"], "seed": report["seed"], "rating": agent["rating"]["mean"]}
        row |= {"rating_ci95": agent["rating"]["ci95"], "ms_per_decision": agent["ms_per_decision"]}
        for seat, events in agent["rates"].items():
            row |= {f"{seat.replace(' ', '_')}_{event}": rate for event, rate in events.items()}
        rows.append(row | {"version": report["piquet_arena"]})
    write_text(path, csv_text(rows))

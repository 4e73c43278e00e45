"""Arena results as CSV."""

import csv
import io
from os import PathLike
from typing import Any

from piquet_env.files import write_text


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def write_csv(report: dict[str, Any], path: str | PathLike) -> None:
    """A row for each agent and opponent, with the agent's own figures beside it."""
    agents, rows = {agent["name"]: agent for agent in report["agents"]}, []
    for pair in report["pairs"]:
        agent = agents[pair["agent"]]
        row = pair | {"agent": _as_text(pair["agent"]), "opponent": _as_text(pair["opponent"])}
        row |= {"deals": report["deals"], "seed": report["seed"], "rating": agent["rating"]["mean"]}
        row |= {"rating_ci95": agent["rating"]["ci95"], "ms_per_decision": agent["ms_per_decision"]}
        for seat, events in agent["rates"].items():
            row |= {f"{seat.replace(' ', '_')}_{event}": rate for event, rate in events.items()}
        rows.append(row | {"version": report["piquet_arena"]})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())

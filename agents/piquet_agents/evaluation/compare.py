"""A comparison's figure and table, in each format."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.entries import FIGURES, VERSION, Baselines, Panel, names_in, panels
from piquet_agents.evaluation.reports import tables
from piquet_agents.evaluation.reports.curves import Look, drawn
from piquet_agents.evaluation.reports.plots import save_figure
from piquet_env._support.checks import require
from piquet_env._support.files import check_writable, write_text

SUFFIXES = ("pdf", "png", "csv", "md", "tex")


def _csv_rows(panel: Panel) -> Iterable[dict[str, Any]]:
    for entry in panel.entries:
        about = {"game": panel.title, "name": entry.name, "shipped": entry.shipped, "seeds": len(entry.curves)}
        about |= {"budget": entry.first.steps, "minutes": entry.first.minutes, "finished": entry.first.finished}
        for figure in (*FIGURES, "random", *entry.figures):
            final = {"end": mean} if (mean := entry.final(figure)) else {}
            for steps, mean in (entry.line(figure) | final).items():
                yield about | {"figure": figure, "steps": steps} | mean._asdict() | {"version": VERSION}


def _entries(panel: Panel) -> list[dict[str, Any]]:
    ranked = zip(panel.entries, panel.ahead_of_the_next, strict=True)
    return [entry.to_dict() | {"ahead_of_the_next": ahead} for entry, ahead in ranked]


def write_comparison(found: list[Panel], out: str | PathLike, look: Look) -> dict[str, Any]:
    files = {suffix: Path(out, f"comparison.{suffix}") for suffix in SUFFIXES}
    check_writable(*files.values())
    require("matplotlib", "plots")
    figure = drawn(found, look)
    for suffix in ("pdf", "png"):
        save_figure(figure, files[suffix])
    write_text(files["csv"], tables.csv_text(row for panel in found for row in _csv_rows(panel)))
    for suffix, writer in (("md", tables.markdown), ("tex", tables.latex)):
        write_text(files[suffix], "\n".join(writer(panel.title, panel.rows(), panel.note) for panel in found))
    games = [{"options": each.config.options(), "entries": _entries(each)} for each in found]
    return {"piquet_compare": VERSION, "files": list(map(str, files.values())), "games": games}


def look_for(baselines: Baselines, figure: str | None, seeds: bool) -> Look:
    return Look(figure, seeds, every_track="open" in names_in(baselines))


def compare(
    *runs: str | PathLike,
    out: str | PathLike = "comparison",
    baselines: Baselines = True,
    figure: str | None = None,
    seeds: bool = False,
) -> dict[str, Any]:
    """Set runs [beside the shipped baselines](../comparing.md#a-figure-and-a-table), as `piquet compare` does.

    Args:
        *runs: Folders that hold curves, at any depth. With none, the baselines alone are shown.
        out: The folder for `comparison.pdf`, and the same in `.png`, `.csv`, `.md` and `.tex`.
        baselines: Whether to add the shipped results for the same games; or which, by algorithm or track, as in
            `["mmd", "ppo", "plain"]`.
        figure: What to draw, such as an evaluator's figure. By default it is exploitability, where that was measured.
        seeds: Whether to draw each seed too.

    Returns:
        The `files`, and for each of the `games` its `entries`, the best first, with their final figures.

    Raises:
        PiquetError: A folder has no curve, a curve is damaged, or two runs are the same but for their folder.
    """
    return write_comparison(panels(runs, baselines), out, look_for(baselines, figure, seeds))

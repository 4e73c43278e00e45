"""Learning curves, side by side."""

from itertools import cycle
from typing import Any

import numpy as np

from piquet_agents.evaluation.entries import FIGURES, Entry, Panel
from piquet_agents.evaluation.reports.plots import label, new_figure

_BASELINES = ("ppo", "mmd", "nashpg", "rnad", "nfsp", "psro", "escher")  # each keeps its colour from panel to panel
_OWN_COLOURS = ("black", "#e6007e", "#17becf", "#bcbd22", "#7f7f7f", "#003f88", "#004d26")
_SMALLEST = 1e-6  # on a logarithmic axis


def _draw(axes: Any, entry: Entry, figure: str, style: dict[str, Any]) -> None:
    """A faint line for each seed, and their mean with its interval."""
    least = _SMALLEST if figure == "exploitability" else -np.inf
    for curve in entry.curves:
        points = np.array([(each["steps"] / 1e6, each[figure]) for each in curve.points if figure in each]).reshape(
            -1, 2
        )
        axes.plot(points[:, 0], points[:, 1].clip(least), color=style["color"], alpha=0.3, lw=0.6, marker=".", ms=3)
    line = entry.line(figure)
    steps, means = np.array(list(line)) / 1e6, np.array([each.mean for each in line.values()]).clip(least)
    axes.plot(steps, means, label=label(entry.name, 60), ms=4, **style)
    limits = axes.get_ylim()  # an interval over a few seeds can dwarf the curves
    axes.errorbar(steps, means, [each.ci95 or 0 for each in line.values()], fmt="none", color=style["color"], lw=0.8)
    axes.set_ylim(limits, auto=True)


def _ends(axes: Any, panel: Panel, styles: list[dict[str, Any]]) -> None:
    """Where there are only last points, a row for each entry shows more than a curve would."""
    for place, (entry, style) in enumerate(zip(panel.entries, styles, strict=True)):
        if mean := entry.final(panel.figure):
            seeds = [each.points[-1][panel.figure] for each in entry.curves]
            axes.plot(seeds, [place] * len(seeds), "|", color=style["color"], ms=10)
            axes.errorbar(mean.mean, place, xerr=mean.ci95, fmt="o", color=style["color"], lw=0.8, ms=4)
    axes.set_yticks(range(len(styles)), [label(each.name, 60) for each in panel.entries], fontsize=8)
    axes.invert_yaxis()
    axes.set(title=label(panel.title, 80), xlabel=f"{FIGURES[panel.figure]} at the end")


def _styles(panel: Panel) -> list[dict[str, Any]]:
    own = zip(cycle(_OWN_COLOURS), cycle("osD^v"))
    return [
        {"color": f"C{_BASELINES.index(each.first.algorithm)}", "ls": "--" if each.track == "open" else "-", "lw": 1.4}
        | {"marker": "."}
        if each.shipped
        else dict(zip(("color", "marker"), next(own), strict=True)) | {"lw": 2.2, "zorder": 3}
        for each in panel.entries
    ]


def drawn(found: list[Panel]) -> Any:
    figure, every = new_figure(1, 9, max(3.6, 0.22 * max(len(each.entries) for each in found)), len(found))
    for axes, panel in zip(every, found, strict=True):
        if all(len(curve.points) == 1 for each in panel.entries for curve in each.curves):
            _ends(axes, panel, _styles(panel))
            continue
        axes.set_yscale("log" if panel.figure == "exploitability" else "linear")
        for entry, style in zip(panel.entries, _styles(panel), strict=True):
            _draw(axes, entry, panel.figure, style)
        axes.set(title=label(panel.title, 80), xlabel="millions of decisions", ylabel=FIGURES[panel.figure])
        # Given outright, as matplotlib drops a label that starts with an underscore.
        lines = [line for line in axes.lines if line.get_alpha() is None]
        names = [line.get_label() for line in lines]
        axes.legend(lines, names, frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure

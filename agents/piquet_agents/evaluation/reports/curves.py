"""Learning curves, side by side."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from piquet_agents.evaluation.entries import FIGURES, Entry, Panel
from piquet_agents.evaluation.reports.plots import label, logarithmic, new_figure
from piquet_env._support.checks import unknown

# Each keeps its colour from panel to panel. They are Paul Tol's muted scheme, which suits colour-blind readers.
_BASELINES = {
    "ppo": "#332288", "mmd": "#44aa99", "nashpg": "#117733", "rnad": "#999933",
    "nfsp": "#88ccee", "psro": "#cc6677", "escher": "#aa4499",
}  # fmt: skip
_OWN_COLOURS = ("black", "#ee3311", "#0077bb", "#ee7733", "#882255", "#777777", "#004d26")
_MOST_OWN = 14  # entries in one panel, the best; more could not be told apart
_SMALLEST = 1e-6  # on a logarithmic axis


@dataclass(frozen=True)
class Look:
    """What to draw. With `every_track`, baselines of the open track are drawn even if no run is on it."""

    figure: str | None = None
    seeds: bool = False
    every_track: bool = False


def _shown(panel: Panel, figure: str, look: Look) -> list[Entry]:
    measured = [each for each in panel.entries if any(each.by_seed(figure))]
    own = [each for each in measured if not each.shipped][:_MOST_OWN]
    tracks = {"plain", *(each.track for each in own)}
    return own + [each for each in measured if each.shipped and (look.every_track or each.track in tracks)]


def _styles(entries: list[Entry]) -> list[dict[str, Any]]:
    own = zip(cycle(_OWN_COLOURS), cycle("osD^v"))
    return [
        {"color": _BASELINES[each.first.algorithm], "ls": "--" if each.track == "open" else "-", "lw": 1.2, "zorder": 2}
        if each.shipped
        else dict(zip(("color", "marker"), next(own), strict=True)) | {"lw": 2.4, "zorder": 4}
        for each in entries
    ]


def _draw(axes: Any, entry: Entry, figure: str, style: dict[str, Any], look: Look) -> Any:
    """The median, in a band from the lowest seed to the highest. Gives the median's line."""
    least, colour = _SMALLEST if figure == "exploitability" else -np.inf, style["color"]
    seeds = [(np.array(list(each)) / 1e6, np.maximum(list(each.values()), least)) for each in entry.by_seed(figure)]
    # Runs that are measured by the clock have their points at different steps, and are joined up.
    measured = [each for each in seeds if len(each[0])]
    marks = np.unique(np.concatenate([steps for steps, _ in measured]))
    marks = marks[marks >= max(steps[0] for steps, _ in measured)]
    values = np.array([np.interp(marks, *each) for each in measured])
    for each in seeds if look.seeds else ():
        axes.plot(*each, color=colour, alpha=0.4, lw=0.6)
    opacity, depth = 0.1 if entry.shipped else 0.2, style["zorder"] - 1
    axes.fill_between(marks, values.min(axis=0), values.max(axis=0), color=colour, alpha=opacity, lw=0, zorder=depth)
    return axes.plot(marks, np.median(values, axis=0), ms=4, **({"marker": "." * (len(marks) == 1)} | style))[0]


def _ends(axes: Any, entries: list[Entry], figure: str, look: Look) -> None:
    """Where there are only last points, a row for each entry shows more than a curve would."""
    for place, (entry, style) in enumerate(zip(entries, _styles(entries), strict=True)):
        seeds = [value for each in entry.by_seed(figure) for value in each.values()]
        axes.plot([min(seeds), max(seeds)], [place] * 2, color=style["color"], alpha=0.3, lw=6, solid_capstyle="butt")
        axes.plot(np.median(seeds), place, "o", color=style["color"], ms=4 if entry.shipped else 7)
        if look.seeds:
            axes.plot(seeds, [place] * len(seeds), "|", color=style["color"], ms=10)
    axes.set_yticks(range(len(entries)), [label(each.name, 60) for each in entries], fontsize=8)
    axes.invert_yaxis()


def _panel(axes: Any, panel: Panel, look: Look) -> None:
    figure = look.figure or panel.figure
    entries, name = _shown(panel, figure, look), label(FIGURES.get(figure, figure), 40)
    left_out = sum(not each.shipped for each in panel.entries) > _MOST_OWN
    axes.set_title(label(panel.title + f" (your best {_MOST_OWN})" * left_out, 80), fontsize=10)
    if all(len(curve.points) == 1 for each in entries for curve in each.curves):
        _ends(axes, entries, figure, look)
        axes.set_xlabel(f"{name} at the end: the median and the range of the seeds")
        return
    lines = [_draw(axes, entry, figure, style, look) for entry, style in zip(entries, _styles(entries), strict=True)]
    if figure == "exploitability":
        logarithmic(axes)
    axes.set(xlabel="millions of decisions", ylabel=name)
    names = [label(each.name.replace("shipped, ", "") if each.shipped else each.name, 48) for each in entries]
    where = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "alignment": "left"}
    axes.legend(lines, names, title="median and range of seeds", title_fontsize=8, fontsize=8, frameon=False, **where)


def drawn(found: list[Panel], look: Look) -> Any:
    known = [*FIGURES, "random", *(name for panel in found for each in panel.entries for name in each.figures)]
    if look.figure and look.figure not in known:
        raise unknown("figure", look.figure, dict.fromkeys(known))
    most = max(len(_shown(each, look.figure or each.figure, look)) for each in found)
    figure, every = new_figure(1, 7.5, max(3.6, 0.22 * most), len(found))
    for axes, panel in zip(every, found, strict=True):
        _panel(axes, panel, look)
    return figure

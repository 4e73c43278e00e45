"""Pictures of results. They need the `plots` extra."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from piquet_env._support.checks import check_choice, printable, require
from piquet_env._support.files import replacing

FORMATS = (".png", ".svg", ".pdf")
_MOST_WITH_MULTIPLES = 1000  # an axis's top over its bottom; past that, three labels a decade would crowd it


def new_figure(columns: int = 1, width: float = 5.5, height: float = 3.6, rows: int = 1) -> tuple[Any, list[Any]]:
    size = width * columns, height * rows
    figure = require("matplotlib.figure", "plots").Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.25)
        each.set_axisbelow(True)
    return figure, axes


def check_plot_path(path: str | PathLike) -> None:
    """Fail before long work, and not after it."""
    check_choice("kind of plot file", Path(path).suffix.lower(), FORMATS)
    require("matplotlib", "plots")


def save_figure(figure: Any, path: str | PathLike) -> None:
    check_plot_path(path)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)


def label(name: str, most: int = 32) -> str:
    """A user's name, kept from being read as mathematics, and from crowding the plot out."""
    name = printable(name)
    return (name if len(name) <= most else "…" + name[1 - most :]).replace("$", r"\$")


def logarithmic(axes: Any) -> None:
    """Put what has been drawn on a logarithmic y axis, labelled 0.2, 0.5, 1 and not in powers of ten."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    multiples = (1, 2, 5) if high < _MOST_WITH_MULTIPLES * low else (1,)
    axes.yaxis.set_major_locator(require("matplotlib.ticker", "plots").LogLocator(subs=multiples, numticks=10))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


class Bar(NamedTuple):
    value: float
    low: float
    high: float

    @staticmethod
    def around(mean: float, half_width: float | None) -> "Bar":
        return Bar(mean, mean - (half_width or 0), mean + (half_width or 0))


def interval_bars(axes: Any, bars: Mapping[str, Bar], title: str, longest: int = 32, marked: str | None = None) -> None:
    """The one that is `marked` stands out."""
    places, (values, lows, highs) = np.arange(len(bars)), np.reshape(list(bars.values()), (-1, 3)).T
    colours = ["#e0701a" if name == marked else "#2f7d5b" for name in bars]
    axes.barh(places, values, 0.6, xerr=[values - lows, highs - values], color=colours, capsize=3)
    axes.set_yticks(places, [label(name, longest) for name in bars])
    for name, tick in zip(bars, axes.get_yticklabels(), strict=True):
        tick.set_fontweight("bold" if name == marked else "normal")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel(title)


def band(axes: Any, xs: Any, means: Any, widths: Any, name: str) -> None:
    (line,) = axes.plot(xs, means, marker="o", markersize=3, label=name)
    axes.fill_between(xs, np.subtract(means, widths), np.add(means, widths), color=line.get_color(), alpha=0.2, lw=0)


def learning_curve(points: list[dict[str, float]], title: str, path: str | PathLike) -> None:
    played, exact = ([point for point in points if key in point] for key in ("random", "exploitability"))
    if not played and not exact:
        return
    figure, panels = new_figure(bool(played) + bool(exact))
    if played:
        for name in ("random", "heuristic"):
            times, means, widths = ([point[key] for point in played] for key in ("steps", name, f"{name}_ci95"))
            band(panels[0], times, means, widths, f"against {name}")
        panels[0].axhline(0, color="black", linewidth=0.8)
        panels[0].set_ylabel("reward a game, with its 95% interval")
        panels[0].legend(frameon=False)
    if exact:
        panels[-1].plot(*([point[key] for point in exact] for key in ("steps", "exploitability")), marker="o")
        logarithmic(panels[-1])
        panels[-1].set_ylabel("exploitability")
    for axes in panels:
        axes.set(xlabel="steps of training", title=label(title, 60))
    save_figure(figure, path)

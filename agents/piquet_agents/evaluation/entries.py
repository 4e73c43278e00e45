"""Runs gathered into entries, each of which has seeds that differ in nothing else."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.evaluation.curves import CURVE_FILE, EARLIER, POINT_KEYS, Curve, read_curves, shipped_curves
from piquet_agents.evaluation.seeds import OverSeeds, is_lower
from piquet_env._support.checks import unknown
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.text.games import game_name

VERSION = 1
FIGURES = {"exploitability": "exploitability", "lower_bound": "lower bound", "heuristic": "against heuristic"}
HISTORY_CRITIC = "† has a critic that sees every card, as part of the algorithm."
_NOT_THE_GAME = ("discard", "elder", "on_illegal", "render_mode", "render_side")
_AHEAD = {True: "yes", False: "cannot be told", None: ""}
_MOST_RUNS = 10_000
_ABOUT_THE_BUDGET = 0.05
Baselines = bool | str | Sequence[str]


@dataclass
class Entry:
    """Runs with one game, budget and set of settings. An unfinished run is an entry by itself."""

    curves: list[Curve]
    shipped: bool
    distinctions: dict[str, Any] = field(default_factory=dict)  # what tells it from others of its kind in a panel

    @property
    def first(self) -> Curve:
        return self.curves[0]

    @property
    def track(self) -> str:
        return str(self.first.settings.get("track", "open" if "suit_width" in self.first.settings else ""))

    @property
    def has_history_critic(self) -> bool:
        return bool(self.first.settings.get("history_critic", self.first.algorithm == "escher" and self.track))

    @property
    def kind(self) -> tuple[str, str]:
        """Its own name or its algorithm's; and, unless it is named, its own network or its track."""
        settings = self.first.settings
        if settings.get("name"):
            return str(settings["name"]), ""
        return self.first.algorithm, str(settings.get("network") or self.track)

    @property
    def figures(self) -> list[str]:
        """Those of the user's own evaluators."""
        return [name for name in self.first.points[-1] if name not in POINT_KEYS]

    def label(self, *notes: str) -> str:
        """Its name, with those of these notes that are not empty."""
        name = f"{self.kind[0]}†" if self.has_history_critic else self.kind[0]
        return f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name

    @property
    def name(self) -> str:
        distinctions = [f"{name}={value}" for name, value in self.distinctions.items()]
        return self.label("shipped" if self.shipped else "", self.kind[1], *distinctions)

    @property
    def budget(self) -> str:
        limits = []
        if self.first.steps:
            limits.append(f"{self.first.steps:,}")
        if self.first.minutes:
            limits.append(f"{self.first.minutes:g} min")
        budget = " or ".join(limits)
        ends: list[Any] = [each.points[-1].get("decisions", each.points[-1]["steps"]) for each in self.curves]
        if not self.first.finished:
            return f"unfinished: {self.first.points[-1]['steps']:,} of {budget}"
        if not self.first.steps or all(abs(end / self.first.steps - 1) <= _ABOUT_THE_BUDGET for end in ends):
            return budget
        return f"{budget} (ended at {' to '.join(f'{end:,.0f}' for end in sorted({min(ends), max(ends)}))})"

    def ends(self, figure: str) -> list[Any]:
        """Each seed's last figure, or None."""
        return [each.points[-1].get(figure) for each in self.curves]

    def final(self, figure: str) -> OverSeeds | None:
        return _over_seeds(self.ends(figure), figure)

    def by_seed(self, figure: str) -> list[dict[int, float]]:
        """Each seed's figure, by steps."""
        return [{point["steps"]: point[figure] for point in each.points if figure in point} for each in self.curves]

    def line(self, figure: str) -> dict[int, OverSeeds]:
        """At the steps at which every seed was measured."""
        seeds = self.by_seed(figure)
        means = {steps: _over_seeds([each.get(steps) for each in seeds], figure) for steps in seeds[0]}
        return {steps: mean for steps, mean in means.items() if mean}

    def to_dict(self) -> dict[str, Any]:
        about = {"name": self.name, "algorithm": self.first.algorithm, "shipped": self.shipped}
        about |= {name: getattr(self.first, name) for name in ("options", "settings", "steps", "minutes", "finished")}
        figures = {name: mean._asdict() for name in (*FIGURES, "random") if (mean := self.final(name))}
        own = {name: mean._asdict() for name in self.figures if (mean := self.final(name))}
        return about | {"seeds": [each.seed for each in self.curves]} | figures | ({"figures": own} if own else {})


def _over_seeds(values: list[Any], figure: str) -> OverSeeds | None:
    return None if None in values else OverSeeds.of(values, figure)


@dataclass
class Panel:
    """The entries of one game, the best first."""

    config: Config
    entries: list[Entry]

    @property
    def title(self) -> str:
        name = game_name(self.config)
        return name[0].upper() + name[1:]

    @cached_property
    def figure(self) -> str:
        """The one that is ranked and, unless another is asked for, drawn."""
        own = [each for each in self.entries if not each.shipped] or self.entries
        return "exploitability" if any(each.final("exploitability") for each in own) else "heuristic"

    def rank(self) -> None:
        figure, sign = self.figure, 1 if self.figure == "exploitability" else -1
        self.entries.sort(key=lambda each: sign * final.median if (final := each.final(figure)) else np.inf)

    def is_ahead(self, entry: Entry, following: Entry) -> bool:
        """Whether their seeds tell them apart."""
        ends = entry.ends(self.figure), following.ends(self.figure)
        if any(None in each for each in ends):
            return False
        return is_lower(*ends) if self.figure == "exploitability" else is_lower(*reversed(ends))

    @cached_property
    def ahead_of_the_next(self) -> list[bool | None]:
        return [*(self.is_ahead(*pair) for pair in pairwise(self.entries)), None]

    def rows(self) -> list[list[str]]:
        figures = [name for name in FIGURES if any(each.final(name) for each in self.entries)]
        figures += dict.fromkeys(name for each in self.entries for name in each.figures)
        forms = [(2, "+") if name in ("lower_bound", "heuristic") else (3, "") for name in figures]
        rows = [
            ["algorithm", "decisions", "seeds", *(FIGURES.get(name, name) for name in figures), "ahead of the next"]
        ]
        for each, ahead in zip(self.entries, self.ahead_of_the_next, strict=True):
            finals = zip(map(each.final, figures), forms, strict=True)
            cells = [final.text(*form) if final else "not measured" for final, form in finals]
            rows.append([each.name, each.budget, str(len(each.curves)), *cells, _AHEAD[ahead]])
        return rows

    @property
    def note(self) -> str:
        note = (
            "Medians over seeds at the end, with the seeds' range. "
            "A row is ahead of the next by a one-sided Mann-Whitney test at 5%."
        )
        return f"{note} {HISTORY_CRITIC}" if any(each.has_history_critic for each in self.entries) else note


def _game_of(curve: Curve) -> Config:
    config = Config.of(**{name: each for name, each in curve.options.items() if name not in _NOT_THE_GAME})
    return config.but(reward="points") if config.reward == "dense" else config  # they have the same sum


def _entries(curves: Iterable[tuple[str, Curve]], shipped: bool) -> list[Entry]:
    groups: dict[str, dict[int, tuple[str, Curve]]] = defaultdict(dict)
    for source, each in curves:
        kind = [each.algorithm, each.options, each.steps, each.minutes, each.settings, each.finished or source]
        if each.seed in (group := groups[json.dumps(kind, sort_keys=True)]):
            raise PiquetError(f"{group[each.seed][0]} and {source} are one run twice: both have seed {each.seed}")
        group[each.seed] = source, each
    return [Entry([group[seed][1] for seed in sorted(group)], shipped) for group in groups.values()]


def _traits(entry: Entry) -> dict[str, Any]:
    first = entry.first
    traits = {"algorithm": first.algorithm, "discard": "set"} | first.options
    traits |= first.settings
    traits |= {"decisions": first.steps, "minutes": first.minutes}
    return traits if first.finished else traits | {"seed": first.seed}


def _tell_apart(entries: list[Entry]) -> None:
    """Give each entry those of its traits that vary among the entries of its kind."""
    kinds = defaultdict(list)
    for entry in entries:
        kinds[entry.kind, entry.shipped].append(entry)
    for alike in kinds.values():
        traits = [_traits(entry) for entry in alike]
        varied = {name for each in traits for name in each | traits[0] if each.get(name) != traits[0].get(name)}
        for entry, own in zip(alike, traits, strict=True):
            entry.distinctions = {name: value for name, value in own.items() if name in varied or name == EARLIER}


def _files(runs: Iterable[str | PathLike]) -> list[Path]:
    files: dict[Path, Path] = {}
    for run in map(Path, runs):
        if not (found := sorted(run.rglob(CURVE_FILE)) if run.is_dir() else [run]):
            raise PiquetError(f"there is no {CURVE_FILE} in or under {run}: a run needs at least one measured point")
        files |= {path.resolve(): path for path in found}
        if len(files) > _MOST_RUNS:
            raise PiquetError(f"a comparison may have {_MOST_RUNS:,} runs at most")
    return list(files.values())


def names_in(baselines: Baselines) -> list[str]:
    if isinstance(baselines, bool):
        return []
    words = [baselines] if isinstance(baselines, str) else baselines
    return [name for each in words for name in str(each).lower().replace(",", " ").split()]


def _chosen(baselines: Baselines) -> list[Entry]:
    shipped = _entries((("", each) for each in shipped_curves() if baselines), True)
    names = names_in(baselines)
    known = [dict.fromkeys(each.kind[part] for each in shipped) for part in range(2)]  # algorithms, and tracks
    for name in names:
        if name not in known[0] | known[1]:
            raise unknown("baseline", name, [*known[0], *known[1]])
    algorithms, tracks = (each.keys() & names or each for each in known)
    return [each for each in shipped if each.first.algorithm in algorithms and each.track in tracks]


def panels(runs: Iterable[str | PathLike] = (), baselines: Baselines = True) -> list[Panel]:
    """One for each game that a run played; with no runs, for each that the baselines did."""
    own = [(str(path), curve) for path in _files(runs) for curve in read_curves(path) if curve.points]
    entries = _entries(own, False) + _chosen(baselines)
    games: dict[Config, list[Entry]] = defaultdict(list)
    for each in entries:
        if not (own and each.shipped) or _game_of(each.first) in games:
            games[_game_of(each.first)].append(each)
    if not games:
        raise PiquetError("there is nothing to compare: name some runs")
    found = sorted((Panel(*each) for each in games.items()), key=lambda panel: panel.config.dealt.deals)
    for panel in found:
        _tell_apart(panel.entries)
        panel.rank()
    return found

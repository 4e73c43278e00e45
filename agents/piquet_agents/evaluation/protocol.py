"""The benchmark's fixed protocol. Changing any constant here makes a new version."""

import json
from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.loading import load
from piquet_env import __version__
from piquet_env.errors import PiquetError, one_of
from piquet_env.plugins import plugin

VERSION = 1
PACKS = ("full", "small", "tiny")
PROTOCOL: dict[str, Any] = {
    "version": VERSION,
    "rules": "regency",
    "seed": 20_261_225,
    "deals": 500,
    "opponents": {"full": ["random", "heuristic", "selfplay"], "small": ["heuristic"], "tiny": ["heuristic"]},
    "repeats": 4,  # tries at each information state, for an agent without probabilities
    # Decisions for which a response trains. Search agents are a hundred times as slow to play against.
    "response_steps": {"policy": 500_000, "search": 40_000},
}
_PINNED = {"selfplay": "selfplay-1"}  # results keep the plain name


def baselines() -> list[dict[str, Any]]:
    """The shipped agents' results under this protocol."""
    return json.loads(Path(__file__).with_name("baselines.json").read_text("utf-8"))


def _measure(spec: str, pack: str, bound: bool, progress: Callable[..., None]) -> dict[str, Any]:
    options, seed, deals = {"rules": PROTOCOL["rules"], "pack": pack}, PROTOCOL["seed"], PROTOCOL["deals"]
    agent = load(spec, seed, **options)
    kind = "policy" if is_cheap(agent) else "search"
    result: dict[str, Any] = {"agent": spec, "kind": kind, "versus": {}}
    for opponent in PROTOCOL["opponents"][pack]:
        pair = [spec, _PINNED.get(opponent, opponent)]
        played = arena(pair, deals, seed, progress=lambda done: progress(done, f"{pack}: arena"), **options)
        result["versus"][opponent] = played.versus()._asdict()
    result["ms_per_decision"] = played.report()["agents"][0]["ms_per_decision"]
    if pack == "tiny" or (pack == "small" and kind == "policy"):
        game = ExactGame(lambda done: progress(done, f"{pack}: building the game"), **options)
        exact = game.evaluate(agent, PROTOCOL["repeats"], lambda done: progress(done, f"{pack}: exploitability"))
        result |= {"exact": exact._asdict()} | exact.how()  # version 1 has the key "exact" for a sampled figure too
    elif bound:
        result["bound"] = plugin("piquet_agents", "lower_bound")(
            spec,
            PROTOCOL["response_steps"][kind],
            0,
            deals,
            seed,
            lambda done: progress(done, f"{pack}: response"),
            **options,
        )
    return result


def benchmark(
    agent: str | PathLike,
    name: str | None = None,
    packs: tuple[str, ...] = PACKS,
    for_pack: dict[str, str] | None = None,
    bound: bool = True,
    progress: Callable[..., None] = lambda done, status: None,
) -> dict[str, Any]:
    """`for_pack` gives other agents for some packs. A pack that `agent` cannot play is skipped, with the reason."""
    specs = {one_of("pack", pack, PACKS): fspath(agent) for pack in packs} | (for_pack or {})
    skipped = {}
    for pack, spec in specs.items():
        try:
            load(spec, 0, rules=PROTOCOL["rules"], pack=pack)
        except PiquetError as error:
            if pack in (for_pack or {}):
                raise
            skipped[pack] = str(error)
    if len(skipped) == len(specs):
        raise PiquetError(next(iter(skipped.values()), "no pack is asked for"))
    if bound:
        plugin("piquet_agents", "lower_bound")  # so that a missing extra stops the run now
    results = {pack: _measure(spec, pack, bound, progress) for pack, spec in specs.items() if pack not in skipped}
    about = {"piquet_benchmark": VERSION, "release": __version__, "protocol": PROTOCOL}
    return about | {"name": name or fspath(agent), "packs": results, "skipped": skipped}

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
from piquet_agents.old_names import released_responder
from piquet_env import __version__
from piquet_env.config import Config
from piquet_env.errors import PiquetError, one_of

Responder = Callable[..., dict[str, Any]]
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
    """The shipped results of this protocol.

    Returns:
        One for each baseline, in the form that `benchmark` returns.
    """
    return json.loads(Path(__file__).with_name("baselines.json").read_text("utf-8"))


def _measure(spec: str, config: Config, responder: Responder | None, progress: Callable[..., None]) -> dict[str, Any]:
    pack, seed, deals = config.pack, PROTOCOL["seed"], PROTOCOL["deals"]

    def doing(part: str) -> Callable[[float], None]:
        return lambda done: progress(done, f"{pack}: {part}")

    agent = load(spec, seed, config=config)
    kind = "policy" if is_cheap(agent) else "search"
    result: dict[str, Any] = {"agent": spec, "kind": kind, "versus": {}}
    for opponent in PROTOCOL["opponents"][pack]:
        played = arena([spec, _PINNED.get(opponent, opponent)], deals, seed, progress=doing("arena"), config=config)
        result["versus"][opponent] = played.versus()._asdict()
    result["ms_per_decision"] = played.report()["agents"][0]["ms_per_decision"]
    if pack == "tiny" or (pack == "small" and kind == "policy"):
        game = ExactGame(doing("building the game"), config=config)
        exact = game.evaluate(agent, PROTOCOL["repeats"], doing("exploitability"))
        result |= {"exact": exact._asdict()} | exact.how()  # version 1 has the key "exact" for a sampled figure too
    elif responder:
        steps = PROTOCOL["response_steps"][kind]
        result["bound"] = responder(spec, steps, 0, deals, seed, doing("response"), config=config)
    return result


def benchmark(
    agent: str | PathLike,
    name: str | None = None,
    packs: tuple[str, ...] = PACKS,
    for_pack: dict[str, str] | None = None,
    bound: bool | Responder = True,
    progress: Callable[..., None] = lambda done, status: None,
) -> dict[str, Any]:
    """Run version 1 of the [benchmark protocol](../benchmark.md#the-protocol) on an agent.

    Args:
        agent: A name, a file or `module:factory`. A pack that it cannot play is skipped, with the reason.
        name: What the result calls it.
        packs: Which of `"full"`, `"small"` and `"tiny"` to measure on.
        for_pack: Other agents for some packs, such as `{"tiny": "runs/tiny"}`.
        bound: The responder that gives a lower bound where there is no exact figure, which for a comparable result
            is `piquet_train.response.lower_bound`. `True` stands for that one, and `False` for none.
        progress: Called with the fraction done and what is being done.

    Returns:
        What `piquet benchmark` writes to `benchmark.json`.

    Raises:
        PiquetError: The agent plays none of the packs, or the responder needs the `train` extra.
    """
    specs = {one_of("pack", pack, PACKS): fspath(agent) for pack in packs} | (for_pack or {})
    configs, skipped = {pack: Config.of(rules=PROTOCOL["rules"], pack=pack) for pack in specs}, {}
    for pack, spec in specs.items():
        try:
            load(spec, 0, config=configs[pack])
        except PiquetError as error:
            if pack in (for_pack or {}):
                raise
            skipped[pack] = str(error)
    if len(skipped) == len(specs):
        raise PiquetError(next(iter(skipped.values()), "no pack is asked for"))
    responder = bound if callable(bound) else released_responder() if bound else None
    measured = [pack for pack in specs if pack not in skipped]
    results = {pack: _measure(specs[pack], configs[pack], responder, progress) for pack in measured}
    about = {"piquet_benchmark": VERSION, "release": __version__, "protocol": PROTOCOL}
    return about | {"name": name or fspath(agent), "packs": results, "skipped": skipped}

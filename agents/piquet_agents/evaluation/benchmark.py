"""The benchmark's protocol. Changing any constant here makes a new version."""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.base import is_cheap, require_game
from piquet_agents.evaluation.arena import Estimate, arena
from piquet_agents.evaluation.consistency import require_one_policy
from piquet_agents.evaluation.counts import counts_of, with_shares
from piquet_agents.evaluation.entries import Entry, panels
from piquet_agents.evaluation.exact import ExactGame, with_opponents
from piquet_agents.evaluation.exploit import Imitate, exploit
from piquet_agents.evaluation.seeds import OverSeeds
from piquet_agents.loading import as_agent, own_game
from piquet_agents.specs import name_of, shipped
from piquet_agents.workers import Workers
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import check_bool, check_choice, check_int
from piquet_env._support.version import __version__
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec
from piquet_env.text.games import game_name

VERSION = 3
EXACT_PACKS = ("tiny", "eight", "small")
PACKS = (*EXACT_PACKS, "twenty", "full")
PROTOCOL: dict[str, Any] = {
    "version": VERSION,
    "rules": "regency",
    "opponents": {pack: ["random", "heuristic"] for pack in PACKS} | {"full": ["random", "heuristic", "selfplay-1"]},
    "deals": 2000,  # where a result cannot be exact
    "repeats": 8,  # tries at each information state of the tiny pack, for an agent without probabilities
    "responder": {"deals": 300, "samples": 8},
}
EXPLOITABILITY = "exploitability"
Figure = dict[str, Any]  # `mean`, `ci95` and `method`, and over seeds all of `OverSeeds`; or `missing`, which says why


def _figure(mean: Estimate | OverSeeds, method: str, **more: Any) -> Figure:
    return mean._asdict() | {"method": method} | more


@dataclass
class _Referee:
    bound: bool
    imitate: Imitate | None
    workers: Workers | None
    progress: Progress
    games: dict[Config, ExactGame] = field(default_factory=dict)

    def _doing(self, config: Config, part: str) -> Callable[..., object]:
        return lambda done, *ignored: self.progress(done, f"{config.pack}: {part}")

    def _game(self, config: Config) -> ExactGame:
        if config not in self.games:
            self.games.clear()  # one at a time, as the small pack's is large
            self.games[config] = ExactGame(self._doing(config, "listing the game"), config=config)
        return self.games[config]

    def _exact(self, agent: AgentLike, config: Config) -> dict[str, Figure]:
        opponents = PROTOCOL["opponents"][config.pack]
        exact, won = with_opponents(self._game(config), agent, opponents, self._doing(config, "exact figures"))
        figures = {
            name: _figure(Estimate((elder + younger) / 2, None), "exact", as_elder=elder, as_younger=younger)
            for name, (elder, younger) in won.items()
        }
        return figures | {EXPLOITABILITY: _figure(Estimate(exact.exploitability, None), "exact")}

    def _exploitability(self, agent: AgentLike, config: Config, seed: int) -> Figure:
        watch = self._doing(config, EXPLOITABILITY)
        if config.pack == "tiny":
            found = self._game(config).evaluate(agent, PROTOCOL["repeats"], watch)
            return _figure(Estimate(found.exploitability, None), **found.how())
        if config.pack in EXACT_PACKS:
            return {"missing": "it has no `probabilities` or is not `cheap`, so it cannot be asked about every state"}
        if not self.bound:
            return {"missing": "the responder was turned off"}
        if not is_cheap(agent) and self.imitate is None:
            return {"missing": "the responder has to imitate this agent, which needs the `train` extra and `imitate`"}
        given: dict[str, Any] = {"seed": seed, "imitate": self.imitate, "workers": self.workers, "progress": watch}
        bound = exploit(agent, **PROTOCOL["responder"], **given, config=config)
        if bound.interrupted:
            raise KeyboardInterrupt
        return _figure(bound.bound, "bound")

    def measure(self, agent: AgentLike, config: Config, seed: int) -> dict[str, Figure]:
        if config.pack in EXACT_PACKS and is_cheap(agent):
            return self._exact(agent, config)
        figures = {}
        for name in PROTOCOL["opponents"][config.pack]:
            watch = self._doing(config, f"against {name}")
            played = arena([agent, shipped(name)], PROTOCOL["deals"], seed, progress=watch, config=config)
            figures[name] = _figure(played.versus(), "sampled")
        return figures | {EXPLOITABILITY: self._exploitability(agent, config, seed)}


def _fitted(given: AgentOrSpec, pack: str, discard: str, seed: int) -> tuple[AgentLike, Config]:
    """The agent, once it has played a few deals of this pack, and its game."""
    config = Config.of(rules=PROTOCOL["rules"], pack=pack, discard=discard)
    own = own_game(given)
    if own and (own.rules, own.declarations) != (config.rules, config.declarations):
        raise PiquetError(f"it is for {game_name(own)}, and the protocol for {game_name(config)}")
    if own and not isinstance(given, str | PathLike):
        config = config.but(discard=own.discard)
    agent = as_agent(given, seed, config=config)
    require_game(agent, config)
    arena({"being checked": agent, "random": shipped("random")}, 2, config=config)
    return agent, config


def _over_seeds(figures: list[Figure], key: str) -> Figure:
    if len(figures) == 1 or any("missing" in each for each in figures):
        return next((each for each in figures if "missing" in each), figures[0])
    method = next((each["method"] for each in figures if each["method"] != "exact"), "exact")
    return _figure(OverSeeds.of([each["mean"] for each in figures], key), method)


def _seed_for(seed: int, place: int, use: int) -> int:
    """Each of an entry's agents has deals of its own, so that the interval over them covers the cards' luck too."""
    return fold_in(fold_in(seed_key(seed), place), use) >> 32


def _candidates(agents: Any, packs: Sequence[str]) -> dict[str, list[Any]]:
    by_pack = dict(agents) if isinstance(agents, Mapping) else dict.fromkeys(packs, agents)
    listed = {
        check_choice("pack", pack, PACKS): each if isinstance(each, list | tuple) else [each]
        for pack, each in by_pack.items()
    }
    for given in listed.values():
        same = [_same(each) for each in given]
        if twice := [each for each, key in zip(given, same, strict=True) if same.count(key) > 1]:
            raise PiquetError(f"{name_of(twice[0])} is given twice: the agents of an entry are independent seeds")
    return {pack: list(listed[pack]) for pack in PACKS if pack in listed and pack in packs}


def _same(agent: AgentLike) -> Any:
    with suppress(OSError, ValueError):
        return Path(agent).resolve() if isinstance(agent, str | PathLike) else id(agent)
    return agent


def _sorted_out(candidates: dict[str, list[Any]], discard: str, seed: int) -> tuple[dict[str, list], dict[str, str]]:
    """For each pack, the agents that play it, as given and as loaded, with their game; or else why none does."""
    fitting, reasons = defaultdict[str, list](list), defaultdict[int, dict[str, str]](dict)
    for pack, given in candidates.items():
        for place, each in enumerate(given):
            try:
                fitted = _fitted(each, pack, discard, _seed_for(seed, place, 0))
            except Exception as error:  # a network of the wrong shape can raise anything
                kind = "" if isinstance(error, PiquetError) else f"{type(error).__name__}: "
                reasons[id(each)][pack] = f"{kind}{error}"
            else:
                fitting[pack].append((each, *fitted))
    playing = {id(each) for entrants in fitting.values() for each, *_ in entrants}
    for each in chain(*candidates.values()):
        if id(each) not in playing:
            raise PiquetError(f"{name_of(each)} plays none of its packs: {next(iter(reasons[id(each)].values()))}")
    if not fitting:
        raise PiquetError("no agent is given for any pack that is asked for")
    return fitting, {pack: why for each in reasons.values() for pack, why in each.items() if pack not in fitting}


def _measured(referee: _Referee, entrants: list[tuple[AgentOrSpec, AgentLike, Config]], seed: int) -> dict[str, Any]:
    runs: list[dict[str, Any]] = [
        {"agent": name_of(given), "figures": referee.measure(agent, config, _seed_for(seed, place, 1))}
        | ({"counts": with_shares(counts_of(agent))} if counts_of(agent) else {})
        for place, (given, agent, config) in enumerate(entrants)
    ]
    figures = {key: _over_seeds([each["figures"][key] for each in runs], key) for key in runs[0]["figures"]}
    return {"seeds": len(runs), "figures": figures, "runs": runs}


def benchmark(
    agents: Any,
    name: str | None = None,
    packs: Sequence[str] = PACKS,
    seed: int | None = None,
    discard: str = "set",
    bound: bool = True,
    imitate: Imitate | None = None,
    workers: Workers | None = None,
    progress: ProgressCallback = None,
) -> dict[str, Any]:
    """Run [the protocol](../benchmark.md#the-protocol) on one entry.

    Args:
        agents: An agent or its spec; a list of them, which are an algorithm's seeds; or a dict of either, by pack.
            Each is measured on the packs that it can play.
        name: What the result calls the entry.
        packs: Which of `"tiny"`, `"eight"`, `"small"`, `"twenty"` and `"full"` to measure on.
        seed: Reproduces a result. By default a fresh one is drawn, so that no agent can foretell the cards.
        discard: The `discard` option that an agent of your own plays with.
        bound: Whether to run the responder on the two large packs, which takes minutes for each agent.
        imitate: As for `exploit`.
        workers: Where the responder plays; by default in this process.
        progress: Called with the fraction done and what is being done.

    Returns:
        What `piquet benchmark` writes to `benchmark.json`. A pack on which an agent fails is under `failed`, with the
            reason. After Ctrl-C it is `interrupted`, and has the packs that were finished.

    Raises:
        PiquetError: An agent plays none of the packs, is given twice, or fails `check_agent`.
    """
    seed = secrets.randbits(53) if seed is None else check_int("seed", seed)
    candidates = _candidates(agents, [check_choice("pack", pack, PACKS) for pack in packs])
    fitting, skipped = _sorted_out(candidates, Config.of(discard=discard).discard, seed)
    referee, results = _Referee(check_bool("bound", bound), imitate, workers, as_progress(progress)), dict[str, Any]()
    for _, agent, config in chain(*fitting.values()):
        require_one_policy(agent, config)
    failed: dict[str, PiquetError] = {}
    interrupted = False
    for pack, entrants in fitting.items():
        try:
            results[pack] = _measured(referee, entrants, seed)
        except PiquetError as error:
            failed[pack] = error
        except KeyboardInterrupt:
            interrupted = True
            break
    if not results:
        raise KeyboardInterrupt if interrupted else next(iter(failed.values()))
    about = {"piquet_benchmark": VERSION, "release": __version__, "protocol": PROTOCOL, "seed": seed}
    name = name or next(iter(results.values()))["runs"][0]["agent"]
    left_out = {"skipped": skipped, "failed": {pack: str(error) for pack, error in failed.items()}}
    return about | {"name": name, "packs": results, **left_out, "interrupted": interrupted}


def _learner(entry: Entry, pack: str) -> dict[str, Any]:
    """The end of its shipped curves. The exact figures are this protocol's, and the rest estimate the same means."""
    method, figures = "exact" if pack in EXACT_PACKS else "sampled", {}
    for key in (*PROTOCOL["opponents"][pack], EXPLOITABILITY):
        mean = entry.final(key)
        figures[key] = _figure(mean, method) if mean else {"missing": "the shipped runs were not measured in this way"}
    if bound := entry.final("lower_bound"):
        figures[EXPLOITABILITY] = _figure(bound, "bound")
    name = entry.label(entry.track, f"{entry.first.steps / 1e6:g} M decisions")
    packs = {pack: {"seeds": len(entry.curves), "figures": figures}}
    return {"name": name, "history_critic": entry.has_history_critic, "packs": packs}


def baselines() -> list[dict[str, Any]]:
    """The shipped results: fixed agents under this protocol, and the learners at the end of their curves.

    Returns:
        One for each, with `name` and `packs` as `benchmark` returns them.
    """
    fixed = json.loads(Path(__file__).with_name("baselines.json").read_text("utf-8"))
    return fixed + [_learner(entry, panel.config.pack) for panel in panels() for entry in panel.entries]

"""Duplicate play: every pair of agents meets on the same cards, with the seats rotated."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations, product
from os import PathLike
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import require_game
from piquet_agents.evaluation.consistency import require_one_policy
from piquet_agents.evaluation.counts import counts_of, with_shares
from piquet_agents.evaluation.games import EVENTS, Entrant, Played, Words, play_games
from piquet_agents.evaluation.recording import NewRecords, chances_of, records_of
from piquet_agents.isolation import Supply, is_stateless
from piquet_agents.loading import game_for
from piquet_agents.specs import name_of, shipped
from piquet_agents.workers import Workers
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import check_bool, check_int
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentOrSpec, actor_of

VERSION = 1
MOST_DEALS = 10_000_000


def students_t(freedom: float) -> float:
    """The standard errors in half a 95% interval, by an expansion about the normal (Abramowitz and Stegun 26.7.5)."""
    if freedom <= 4:
        return (12.706, 4.303, 3.182, 2.776)[int(freedom) - 1]
    z = NormalDist().inv_cdf(0.975)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return t + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)


class Estimate(NamedTuple):
    """A mean with its 95% confidence interval.

    Attributes:
        mean: The mean.
        ci95: Half the width of the interval, which `of` takes to be Student's; `None` for a single sample.
    """

    mean: float
    ci95: float | None  # the half-width; None for a single sample

    @staticmethod
    def of(samples: np.ndarray) -> "Estimate":
        """Estimate a mean.

        Args:
            samples: Independent samples.

        Returns:
            Their mean and its interval.
        """
        if len(samples) < 2:
            return Estimate(float(samples.mean()), None)
        error = samples.std(ddof=1) / np.sqrt(len(samples))
        return Estimate(float(samples.mean()), float(students_t(len(samples) - 1) * error))

    def is_above_zero(self) -> bool:
        """Whether the whole interval is above zero.

        Returns:
            True if it is.
        """
        return self.ci95 is not None and self.mean > self.ci95

    def __str__(self) -> str:
        return f"{self.mean:+.2f}" + ("" if self.ci95 is None else f" ± {self.ci95:.2f}")


@dataclass
class Results:
    """What `arena` returns.

    Attributes:
        config: The game that was played.
        names: The agents', in order.
        margins: By agent, opponent and deal: the agent's reward, averaged over the seats.
        events: By agent and seat: its deals, and then its piques, repiques, capots and wins of the cards.
        seconds: The time that each agent took.
        decisions: How many each made.
        counts: For each, what its own `counts` grew by, such as a language model's tokens.
    """

    config: Config
    seed: int
    first_deal: int
    names: list[str]
    margins: np.ndarray  # [agent, opponent, deal]: the agent's mean reward over the rotations
    events: np.ndarray  # [agent, seat, (deals, *EVENTS)]
    seconds: np.ndarray
    decisions: np.ndarray
    counts: list[Counter] = field(default_factory=list)

    def versus(self, agent: int = 0, opponent: int = 1) -> Estimate:
        """What one agent won from another.

        Args:
            agent: An index of `names`.
            opponent: Another.

        Returns:
            The mean reward a game.
        """
        return Estimate.of(self.margins[agent, opponent])

    def ratings(self) -> list[Estimate]:
        """Fit each margin by a difference of ratings, by least squares. Each deal gives one fit, and their spread the
        interval.

        Returns:
            A rating for each agent, in points. Their mean is 0.
        """
        skew = (self.margins - self.margins.transpose(1, 0, 2)) / 2
        return [Estimate.of(each) for each in skew.mean(axis=1)]

    def report(self) -> dict[str, Any]:
        """The results as JSON data.

        Returns:
            What `piquet arena --json` prints. `mean` and `ci95` are the first agent's against the second.
        """
        seats = ("elder", "younger") if self.config.seats == 2 else [f"seat {n}" for n in range(self.config.seats)]
        agents = [
            {
                "name": name,
                "rating": rating._asdict(),
                "ms_per_decision": 1000 * self.seconds[at] / max(1, self.decisions[at]),
                "rates": {
                    seat: dict(zip(EVENTS, (counts[1:] / max(1, counts[0])).tolist(), strict=True))
                    for seat, counts in zip(seats, self.events[at], strict=True)
                },
            }
            | ({"counts": with_shares(self.counts[at])} if self.counts and self.counts[at] else {})
            for at, (name, rating) in enumerate(zip(self.names, self.ratings(), strict=True))
        ]
        pairs = [
            {"agent": self.names[agent], "opponent": self.names[opponent], **self.versus(agent, opponent)._asdict()}
            for agent, opponent in permutations(range(len(self.names)), 2)
        ]
        return {
            "piquet_arena": VERSION,
            **self.versus()._asdict(),
            "deals": self.margins.shape[2],
            "seed": self.seed,
            "first_deal": self.first_deal,
            "options": self.config.options(),
            "agents": agents,
            "pairs": pairs,
        }


def _lineups(config: Config) -> list[list[int]]:
    """Who sits in each chair, in each rotation: 0 for the agent, and 1 for its opponent."""
    if config.variant in ("piquet", "voleur"):
        return [[(chair + turn) % 2 for chair in range(config.players)] for turn in range(2)]
    return [[int(chair != turn) for chair in range(config.players)] for turn in range(config.players)]


def _named(agents: Sequence[AgentOrSpec] | Mapping[str, AgentOrSpec]) -> dict[str, AgentOrSpec]:
    if isinstance(agents, Mapping):
        return {str(name): agent for name, agent in agents.items()}
    named: dict[str, AgentOrSpec] = {}
    for agent in agents:
        name, copies = name_of(agent), 1
        while name in named:
            copies += 1
            name = f"{name_of(agent)} ({copies})"
        named[name] = agent
    return named


def _copies_among(agents: dict[str, AgentOrSpec]) -> dict[str, str]:
    """For each name, the first under which the same spec or object was given."""
    firsts: dict[Any, str] = {}
    return {
        name: firsts.setdefault(agent if isinstance(agent, str | PathLike) else id(agent), name)
        for name, agent in agents.items()
    }


def _supply(agent: AgentOrSpec, config: Config, seed: int) -> Supply:
    # Not the arena's own seed, from which an agent could deal itself the hidden cards.
    supply = Supply(agent, fold_in(seed_key(seed), 1) >> 32, config)
    require_game(supply.sample, config)
    actor_of(supply.sample)
    return supply


def _seated(pair: dict[str, Supply], config: Config) -> list[list[Entrant]]:
    """For each rotation, an agent of its own in each chair."""
    names = list(pair)
    return [[Entrant(names[side], pair[names[side]].take()) for side in lineup] for lineup in _lineups(config)]


class _Meeting(NamedTuple):
    rotations: list[Played]
    words: list[Words]  # for each rotation
    counts: dict[str, Counter]  # what each agent's own `counts` grew by


def _meet(seatings: list[list[Entrant]], config: Config, seed: int, deals: range) -> _Meeting:
    meeting = _Meeting([], [{} for _ in seatings], defaultdict(Counter))
    for rotation, lineup in enumerate(seatings):
        entrants = {id(each.agent): each for each in lineup}.values()  # one that keeps no notes can have several chairs
        before = [counts_of(each.agent) for each in entrants]
        meeting.rotations.append(play_games(lineup, config, seed, deals, rotation, meeting.words[rotation]))
        for each, earlier in zip(entrants, before, strict=True):
            meeting.counts[each.name] += counts_of(each.agent) - earlier
    return meeting


def _load_and_meet(pair: dict[str, AgentOrSpec], config: Config, seed: int, deals: range) -> _Meeting:
    supplies = {name: _supply(agent, config, seed) for name, agent in pair.items()}
    return _meet(_seated(supplies, config), config, seed, deals)


def _meetings(
    pairs: list[dict[str, Supply]], config: Config, seed: int, parts: list[range], workers: Workers
) -> Iterator[_Meeting]:
    """Of each pair, on each part of the deals."""
    if workers.remote:
        given = [{name: supply.given for name, supply in pair.items()} for pair in pairs]
        yield from workers.map(_load_and_meet, ((pair, config, seed, part) for pair, part in product(given, parts)))
        return
    for pair in pairs:
        seatings = _seated(pair, config)  # once, so that an agent's own generator runs on from part to part
        yield from (_meet(seatings, config, seed, part) for part in parts)


def _add(results: Results, pair: tuple[int, ...], deals: range, rotations: list[Played]) -> None:
    lineups = _lineups(results.config)
    margins = np.mean([each.returns[:, lineup.index(0)] for each, lineup in zip(rotations, lineups, strict=True)], 0)
    columns = slice(deals.start - results.first_deal, deals.stop - results.first_deal)
    results.margins[pair[0], pair[1], columns] = margins
    if len(lineups) == 2:
        results.margins[pair[1], pair[0], columns] = -margins
    for played, lineup in zip(rotations, lineups, strict=True):
        sitting = [pair[side] for side in lineup]
        np.add.at(results.events, sitting, played.events)
        np.add.at(results.seconds, sitting, played.seconds)
        np.add.at(results.decisions, sitting, played.decisions)


def arena(
    agents: Sequence[AgentOrSpec] | Mapping[str, AgentOrSpec],
    deals: int = 1000,
    seed: int = 0,
    first_deal: int = 0,
    batch_size: int = 500,
    workers: Workers | None = None,
    record: str | PathLike | None = None,
    progress: ProgressCallback = None,
    record_probabilities: bool = False,
    **options: Any,
) -> Results:
    """Play every pair of agents on the same cards, once from each seat.

    Each seating has [its own copy](../agents.md#your-own-agent) of an agent, so an object is left as it was.

    Args:
        agents: Specs or agents, or a dict of them by name.
        deals: How many deals, or matches, each pair plays from each seat.
        seed: Fixes the cards.
        first_deal: Which of the seed's deals to start from.
        batch_size: How many games are played at once. It changes no result.
        workers: Where to play; by default in this process.
        record: A file to add every game to, unless it holds that game already.
        progress: Called with the fraction done.
        record_probabilities: Whether records keep the chance of each action, for agents with `probabilities`.
        **options: The game's [options](../environment.md#options), or `config=`. Agents bring their own for the rest.

    Returns:
        The results.

    Raises:
        AgentFailure: An agent raised, or chose an illegal action.
        PiquetError: An argument is out of range, or an agent cannot play this game.
    """
    named = _named(agents)
    config = game_for(named.values(), options)
    if len(named) < 2:
        raise PiquetError("the arena needs at least two agents")
    deals, seed = check_int("deals", deals, 1, MOST_DEALS), check_int("seed", seed)
    first_deal, batch_size = check_int("first_deal", first_deal, 0, 2**50), check_int("batch_size", batch_size, 1)
    supplies = {name: _supply(agent, config, seed) for name, agent in named.items()}
    if check_bool("record_probabilities", record_probabilities):
        if record is None:
            raise PiquetError("probabilities are kept in records: name a file to record to")
        for supply in supplies.values():
            require_one_policy(supply.sample, config)
    recorder = None if record is None else NewRecords(record, _copies_among(named))
    names, size, lineups = list(named), len(named), _lineups(config)
    results = Results(
        config,
        seed,
        first_deal,
        names,
        margins=np.zeros((size, size, deals)),
        events=np.zeros((size, config.seats, 1 + len(EVENTS)), np.int64),
        seconds=np.zeros(size),
        decisions=np.zeros(size),
        counts=[Counter() for _ in names],
    )
    for supply in supplies.values():  # a slow agent asks for small batches, so that a stop loses few games
        batch_size = min(batch_size, check_int("games_at_once", getattr(supply.sample, "games_at_once", batch_size), 1))
    every = range(first_deal, first_deal + deals)
    parts = [every[at : at + batch_size] for at in range(0, deals, batch_size)]
    pairs = list((combinations if len(lineups) == 2 else permutations)(range(size), 2))
    for name in names[2:]:  # these would otherwise fail only after the others' games
        if not is_stateless(supplies[name].sample):
            _meet(
                _seated({name: supplies[name], "a check": _supply(shipped("random"), config, seed)}, config),
                config,
                seed,
                every[:1],
            )
    report = as_progress(progress)
    meetings = _meetings(
        [{names[at]: supplies[names[at]] for at in pair} for pair in pairs], config, seed, parts, workers or Workers()
    )
    for done, ((pair, part), meeting) in enumerate(zip(product(pairs, parts), meetings, strict=True), start=1):
        _add(results, pair, part, meeting.rotations)
        for name, counts in meeting.counts.items():
            results.counts[names.index(name)] += counts
        if recorder:
            for played, words, lineup in zip(meeting.rotations, meeting.words, lineups, strict=True):
                sitting, chances = [names[pair[side]] for side in lineup], None
                if record_probabilities:
                    chances = chances_of(played, [supplies[name].take() for name in sitting], config, seed, part)
                recorder.write(records_of(played, sitting, config, seed, part, chances, words))
        report(done / (len(pairs) * len(parts)))
    return results

"""Exact values and best responses on the reduced packs."""

from collections.abc import Callable
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Policy, certain, require_game
from piquet_agents.discards import CardsFromSets, in_mode
from piquet_agents.evaluation.sequence_form import SequenceForm, positions, sequence_form
from piquet_agents.infosets import EMPTY_SEQUENCES, exact_config
from piquet_agents.loading import load
from piquet_agents.tabular import TabularAgent
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import ELDER, YOUNGER, blank_games
from piquet_env.errors import PiquetError, as_array, whole
from piquet_env.render.text import one_line
from piquet_env.seat import actor_of, checked_actions
from piquet_env.view import View

_STATES_AT_ONCE = 4096
_COUNTS = 5  # independent ones, of an agent without probabilities
_TOLERANCE = 1e-5  # float32 probabilities come this close


class _Figures(NamedTuple):
    value: float
    best_response_as_elder: float
    best_response_as_younger: float
    nash_conv: float
    exploitability: float


class Evaluation(_Figures):
    """A named tuple of five figures, in points a deal, with attributes that say how far to trust them.

    Attributes:
        value: What elder wins with the agent in both seats.
        best_response_as_elder: What a best response wins from the agent as elder.
        best_response_as_younger: What it wins as younger.
        nash_conv: The sum of those two.
        exploitability: Their mean.
        method: `"exact"`, or `"sampled"` if the policy was counted from an agent's choices and they varied.
        repeats: For a sampled figure, the tries at each information state.
        spread: For a sampled figure, the standard deviation of `exploitability` over five independent counts.
    """

    method = "exact"
    repeats: int | None = None
    spread: float | None = None

    def how(self) -> dict[str, Any]:
        """`method` and, for a sampled figure, `repeats` and `spread`, as JSON data."""
        return {"method": self.method} | vars(self)

    def __repr__(self) -> str:
        return f"Evaluation({', '.join(f'{name}={each!r}' for name, each in (self._asdict() | self.how()).items())})"


@kernel
def realise(form: SequenceForm, seat: int, behaviour: np.ndarray, reach: np.ndarray) -> None:
    """The chance that this player plays each of his sequences."""
    reach[seat] = 1
    for state in range(len(form.keys)):
        if form.seat[state] == seat:
            for sequence in range(form.first[state], form.first[state + 1]):
                reach[sequence] = reach[form.parent[state]] * behaviour[sequence]


@kernel
def payoffs(form: SequenceForm, seat: int, reach: np.ndarray, out: np.ndarray) -> None:
    """What this player gets from the games that end with each of his sequences, against the other's `reach`."""
    for sequence in range(len(out)):
        out[sequence] = 0
    own, other = (form.elder, form.younger) if seat == ELDER else (form.younger, form.elder)
    scale = (1 if seat == ELDER else -1) / len(form.packs)
    for entry in range(len(own)):
        out[np.uint32(own[entry])] += scale * form.points[entry] * reach[np.uint32(other[entry])]


@kernel
def _best_response(form: SequenceForm, seat: int, worth: np.ndarray) -> float:
    for state in range(len(form.keys) - 1, -1, -1):
        if form.seat[state] == seat:
            best = -np.inf
            for sequence in range(form.first[state], form.first[state + 1]):
                best = max(best, worth[sequence])
            worth[form.parent[state]] += best
    return worth[seat]


class _Checked(Policy):
    """Anyone's `probabilities`, refused unless they are a distribution over the legal actions."""

    def __init__(self, agent: Any, config: Config):
        super().__init__(config)
        self.agent = agent

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        given = as_array("probabilities", self.agent.probabilities(observations.copy(), masks.astype(np.int8)))
        if given.shape != masks.shape or given.dtype.kind not in "fiub":
            raise PiquetError(
                f"probabilities must be numbers of shape {masks.shape}, not {given.dtype} of {given.shape}"
            )
        given = given.astype(np.float64, copy=False)
        totals = given.sum(axis=1)
        faults = {
            "are NaN or infinite": ~np.isfinite(totals),
            "are negative": (given < 0).any(axis=1),
            "are off the mask": ((given != 0) & ~masks).any(axis=1),
            "do not sum to one": np.abs(totals - 1) > _TOLERANCE,
        }
        for fault, rows in faults.items():
            if rows.any():
                row = int(rows.argmax())
                view, shown = (
                    View(observations[row], **self.config.options()),
                    np.flatnonzero(masks[row] | (given[row] != 0)),
                )
                listed = ", ".join(
                    f"{action_name(at, view.hand, self.config.pack)}: {given[row, at]:g}" for at in shown[:10]
                )
                raise PiquetError(f"the agent's probabilities {fault} at [{one_line(view)}]: {listed}")
        return given / totals[:, None]


class Frequencies:
    """A policy for an agent that has none: how often it takes each action in `repeats` tries.

    Sampling error adds to its exploitability, so the figure leans high for an agent that mixes.
    """

    def __init__(self, agent: Any, repeats: int = 8, first_id: int = 0):
        self.act, self.repeats, self.first_id = actor_of(agent), whole("repeats", repeats, 1), first_id

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        total = np.zeros(masks.shape)
        for repeat in range(self.repeats):
            actions = self.act(observations.copy(), masks.copy(), np.full(len(masks), self.first_id + repeat))
            total += certain(checked_actions(actions, masks, "the agent"), masks.shape[1])
        return total / self.repeats


class ExactGame:
    """One deal of a reduced pack. `options` are the environment's, and those that its agents play under."""

    def __init__(self, progress: Callable[[float], None] | None = None, **options: Any):
        self.played = Config.of(**options)
        self.config = exact_config(self.played)
        self.form = sequence_form(self.config, progress)
        self.sequences = int(self.form.first[-1])

    def table(self, weights: np.ndarray, seed: int | None = 0) -> TabularAgent:
        """The agent that plays each sequence in proportion to its weight, with `discard="set"`."""
        weights = as_array("weights", weights)
        if (
            weights.shape != (self.sequences,)
            or weights.dtype.kind not in "biuf"
            or not (np.isfinite(weights).all() and (weights >= 0).all())
        ):
            raise PiquetError(f"a table needs {self.sequences} finite weights, none negative")
        kind = np.float32 if weights.dtype == np.float32 else np.float64
        return TabularAgent(self.config, self.form.keys, self.form.first, np.ascontiguousarray(weights, kind), seed)

    def behaviour(self, agent: Any, repeats: int = 8, progress: Callable[[float], None] | None = None) -> np.ndarray:
        """The probability of each sequence's last action. States that the agent never reaches are not asked."""
        form, sizes = self.form, np.diff(self.form.first)
        behaviour = np.ones(self.sequences)
        require_game(agent, self.played)
        # Only these very classes are known to play just as their table says.
        table = agent.inner if type(agent) is CardsFromSets else agent
        if type(table) is TabularAgent:
            behaviour[EMPTY_SEQUENCES:] = table.look_up(form.keys, sizes)
            return behaviour
        if not hasattr(agent, "probabilities"):
            if self.config.pack != "tiny":
                raise PiquetError(
                    "this agent has no `probabilities`, and only the tiny pack is small enough to count its "
                    "choices: use --pack tiny, or --bound for a lower bound"
                )
            agent = Frequencies(agent, repeats)
        policy = in_mode(_Checked(agent, self.played), self.played.but(discard="set"))
        reached, done = np.ones(self.sequences, bool), 0
        for depth in range(int(form.depth.max()) + 1):
            level = form.depth == depth
            asked = np.flatnonzero(level & reached[form.parent])
            reached[EMPTY_SEQUENCES:][np.repeat(level, sizes)] = False
            for at in range(0, len(asked), _STATES_AT_ONCE):
                states = asked[at : at + _STATES_AT_ONCE]
                observations = np.empty((len(states), self.config.observation_size), np.int8)
                masks = np.zeros((len(states), self.config.num_actions), np.int8)
                positions(form, states, blank_games(self.config), observations, masks)
                starts = np.cumsum(sizes[states]) - sizes[states]
                places = np.repeat(form.first[states] - starts, sizes[states]) + np.arange(sizes[states].sum())
                behaviour[places] = policy.policy(observations, masks.view(bool))[masks.view(bool)]
                reached[places] = behaviour[places] > 0
                if progress:
                    progress((done + level.sum() * (at + len(states)) / len(asked)) / len(sizes))
            done += level.sum()
        return behaviour

    def evaluate(self, agent: Any, repeats: int = 8, progress: Callable[[float], None] | None = None) -> Evaluation:
        if hasattr(agent, "probabilities"):
            return self._evaluation(self.behaviour(agent, repeats, progress))
        # The first count gives the figure, and the others show how far chance moves it.
        show = progress or (lambda done: None)
        counts = [self.behaviour(agent, repeats, lambda done: show(done / _COUNTS))]
        for count in range(1, _COUNTS):
            counts.append(self.behaviour(Frequencies(agent, repeats, count * repeats)))
            show((count + 1) / _COUNTS)
        first, *others = map(self._evaluation, counts)
        if not all(np.array_equal(each, counts[0].round()) for each in counts):
            spread = np.std([each.exploitability for each in (first, *others)], ddof=1)
            vars(first).update(method="sampled", repeats=repeats, spread=float(spread))
        return first

    def _evaluation(self, behaviour: np.ndarray) -> Evaluation:
        reach, worth, responses = np.zeros(self.sequences), np.empty(self.sequences), []
        for seat in (ELDER, YOUNGER):
            realise(self.form, seat, behaviour, reach)
        for seat in (ELDER, YOUNGER):
            payoffs(self.form, seat, reach, worth)
            if seat == ELDER:
                value = float(worth @ reach) * self.played.stake
            responses.append(float(_best_response(self.form, seat, worth)) * self.played.stake)
        return Evaluation(value, responses[0], responses[1], sum(responses), sum(responses) / 2)


def exploitability(
    agent: Any, seed: int = 0, repeats: int = 8, progress: Callable[[float], None] | None = None, **options: Any
) -> Evaluation:
    """The exact figures for an agent, given as a spec or an object."""
    exact_config(Config.of(**options))
    loaded = load(agent, seed, **options) if isinstance(agent, str | PathLike) else agent
    return ExactGame(progress, **options).evaluate(loaded, repeats, progress)

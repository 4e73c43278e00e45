"""Exact values and best responses on the reduced packs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Policy, is_cheap, require_game
from piquet_agents.discard_modes import CardsFromSets, in_mode
from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.evaluation.consistency import require_one_policy
from piquet_agents.evaluation.frequencies import CountsInPlay, Frequencies, may_remember
from piquet_agents.evaluation.matrices import Matrices
from piquet_agents.isolation import own_copy
from piquet_agents.loading import as_agent, game_for
from piquet_agents.random import RandomAgent
from piquet_agents.specs import name_of, shipped
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.information_states import EMPTY_SEQUENCES
from piquet_agents.tabular.sequence_form import sequence_form, shown
from piquet_agents.tabular.size import exact_config
from piquet_agents.tabular.values import best_actions, best_response, payoffs, realise
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import as_array
from piquet_env.config import Config
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec
from piquet_env.text.games import game_name

_STATES_AT_ONCE = 4096
FEW_STATES = 250_000  # that an agent which searches can be asked about
TOO_SLOW = (
    "this agent has no `probabilities` or is not `cheap`, and only a pack like tiny is small enough to ask "
    "it about every position: use --pack tiny, or --responder search for a lower bound"
)
_COUNTS = 5  # independent ones, of an agent without probabilities
_Chances = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of each action, given states and their player's own reach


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
        config: The game that the figures are of.
    """

    method = "exact"
    repeats: int | None = None
    spread: float | None = None
    config: Config | None = None

    def how(self) -> dict[str, Any]:
        """Say how the figures were found.

        Returns:
            `method` and, for a sampled figure, `repeats` and `spread`, as JSON data.
        """
        sampled = {"repeats": self.repeats, "spread": self.spread} if self.method == "sampled" else {}
        return {"method": self.method} | sampled

    def __repr__(self) -> str:
        fields = self._asdict() | self.how() | ({"game": game_name(self.config)} if self.config else {})
        return f"Evaluation({', '.join(f'{name}={each!r}' for name, each in fields.items())})"


class ExactGame:
    """One deal of a reduced pack, with every information state listed. It is built once and cached on disk.

    Args:
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), or `config=`.

    Attributes:
        states: How many information states there are, not counting those with one legal action.
        games: How many whole games there are, over all the deals.
        sequences: How many pairs of an information state and an action there are, and two for the empty sequences.

    Raises:
        PiquetError: The game would not fit in memory, or the match is not one deal.
    """

    def __init__(self, progress: ProgressCallback = None, **options: Any):
        self.played = Config.of(**options)
        self._options = options
        self.config = exact_config(self.played)
        self.form = sequence_form(self.config, as_progress(progress))
        self.states, self.sequences, self.games = len(self.form.keys), int(self.form.first[-1]), int(self.form.games[0])
        self.unit = 1.0 if self.played.reward == "win" else self.played.stake
        self._opponents: dict[str, np.ndarray] = {}  # their reach, which every point of a curve needs

    def table(self, weights: np.ndarray, seed: int | None = 0) -> TabularAgent:
        """Build a tabular policy, for `discard="set"`.

        Args:
            weights: One for each sequence. An action's probability is in proportion to its weight.
            seed: Fixes its random choices.

        Returns:
            The agent.

        Raises:
            PiquetError: The weights are of the wrong length, negative or not finite.
        """
        return TabularAgent(self.config, self.form.keys, self.form.first, self._checked(weights), seed)

    def _checked(self, weights: np.ndarray) -> np.ndarray:
        weights = as_array("weights", weights)
        if (
            weights.shape != (self.sequences,)
            or weights.dtype.kind not in "biuf"
            or not (np.isfinite(weights).all() and (weights >= 0).all())
        ):
            raise PiquetError(f"a table needs {self.sequences} finite weights, none negative")
        return np.ascontiguousarray(weights, np.float32 if weights.dtype == np.float32 else np.float64)

    def _loaded(self, agent: AgentOrSpec) -> Any:
        own = game_for([agent], self._options)
        if own.but(discard="set") != self.played.but(discard="set"):
            raise PiquetError(
                f"{name_of(agent)} is for {game_name(own)}, and this is {game_name(self.played)}: "
                "give ExactGame each option in which they differ"
            )
        loaded = as_agent(agent, 0, config=self.played)
        require_game(loaded, self.played)
        return loaded

    def behaviour(self, agent: AgentOrSpec, repeats: int = 8, progress: ProgressCallback = None) -> np.ndarray:
        """Ask an agent for its policy, at the states that it can reach.

        Args:
            agent: An agent or its spec.
            repeats: For an agent without `probabilities`, how often it is asked at each information state.
            progress: Called with the fraction done.

        Returns:
            The probability of each sequence's last action.

        Raises:
            PiquetError: The agent is for another game, is too slow for this pack, or gives bad probabilities.
        """
        return next(self._behaviours(self._loaded(agent), repeats, as_progress(progress)))

    def _behaviours(self, agent: AgentLike, repeats: int, report: Progress) -> Iterator[np.ndarray]:
        """Its stated policy once, or else one independent count of its choices after another."""
        sizes, behaviour = np.diff(self.form.first), np.ones(self.sequences)
        # Only these very classes are known to play just as their table says.
        table = agent.inner if type(agent) is CardsFromSets else agent
        if type(agent) is RandomAgent and self.played.discard == "set":
            behaviour[EMPTY_SEQUENCES:] = np.repeat(1 / sizes, sizes)
            yield behaviour
        elif type(table) is TabularAgent:
            behaviour[EMPTY_SEQUENCES:] = table.look_up(self.form.keys, sizes)
            yield behaviour
        elif not is_cheap(agent) and self.states > FEW_STATES:
            raise PiquetError(TOO_SLOW)
        elif hasattr(agent, "probabilities"):
            require_one_policy(agent, self.played)
            yield self._level_by_level(self._asking(CheckedPolicy(agent, self.played)), report)
        else:
            in_play = CountsInPlay(agent, self.form, self.played, repeats) if may_remember(agent) else None
            agent = own_copy(agent)
            for count in range(_COUNTS):
                counted = CheckedPolicy(Frequencies(agent, repeats, count), self.played, repeatable=False)
                share = as_progress(lambda done, *, count=count: report((count + done) / _COUNTS))  # type: ignore[misc]
                yield self._level_by_level(in_play or self._asking(counted), share)

    def _asking(self, checked: Policy) -> _Chances:
        policy = in_mode(checked, self.played.but(discard="set"))

        def chances(states: np.ndarray, reach: np.ndarray) -> np.ndarray:
            observations, masks = shown(self.form, states, self.config)
            return policy.policy(observations, masks)[masks]

        return chances

    def _level_by_level(self, chances: _Chances, report: Progress) -> np.ndarray:
        """A behaviour, from the states that it can reach."""
        form, sizes, behaviour = self.form, np.diff(self.form.first), np.ones(self.sequences)
        reach, done = np.ones(self.sequences), 0
        for depth in range(int(form.depth.max()) + 1):
            level = form.depth == depth
            asked = np.flatnonzero(level & (reach[form.parent] > 0))
            reach[EMPTY_SEQUENCES:][np.repeat(level, sizes)] = 0
            for at in range(0, len(asked), _STATES_AT_ONCE):
                states = asked[at : at + _STATES_AT_ONCE]
                starts, before = np.cumsum(sizes[states]) - sizes[states], reach[form.parent[states]]
                places = np.repeat(form.first[states] - starts, sizes[states]) + np.arange(sizes[states].sum())
                behaviour[places] = chances(states, before)
                reach[places] = behaviour[places] * np.repeat(before, sizes[states])
                report((done + level.sum() * (at + len(states)) / len(asked)) / len(sizes))
            done += level.sum()
        return behaviour

    def evaluate(self, agent: AgentOrSpec, repeats: int = 8, progress: ProgressCallback = None) -> Evaluation:
        """Compute an agent's value and its exploitability.

        Args:
            agent: An agent or its spec.
            repeats: For an agent without `probabilities`, how often it is asked at each information state.
            progress: Called with the fraction done.

        Returns:
            The figures, which say whether they are exact or sampled.

        Raises:
            PiquetError: As for `behaviour`.
        """
        agent = self._loaded(agent)
        counts = self._behaviours(agent, repeats, as_progress(progress))
        first = next(counts)
        found = self._evaluation(first)
        if hasattr(agent, "probabilities"):
            return found
        # The first count gives the figure, and the others show how far chance moves it.
        others = list(counts)
        if not all(np.array_equal(each, first.round()) for each in (first, *others)):
            figures = [found.exploitability] + [self._evaluation(each).exploitability for each in others]
            found.method, found.repeats, found.spread = "sampled", repeats, float(np.std(figures, ddof=1))
        return found

    def value(self, elder: AgentOrSpec, younger: AgentOrSpec) -> float:
        """Compute what one agent wins from another.

        Args:
            elder: An agent with `probabilities` or, on the tiny pack, one whose choices never vary.
            younger: Another.

        Returns:
            Elder's expected points.

        Raises:
            PiquetError: As for `behaviour`, or an agent's choices vary and it has no `probabilities`.
        """
        return self._won(*(self.reach(self._known(each)) for each in (elder, younger)))

    def _won(self, elder: np.ndarray, younger: np.ndarray) -> float:
        payoffs(self.form, ELDER, younger, values := np.empty(self.sequences))
        return float(values @ elder) * self.unit

    def _known(self, agent: AgentOrSpec) -> np.ndarray:
        agent = self._loaded(agent)
        behaviour = self.behaviour(agent)
        if not hasattr(agent, "probabilities") and (behaviour % 1).any():
            raise PiquetError("an exact answer needs `probabilities` from an agent whose choices vary")
        return behaviour

    def best_response(self, agent: AgentOrSpec) -> Policy:
        """Compute the policy that wins most from an agent.

        Args:
            agent: As for `value`.

        Returns:
            An agent for both seats, whose choices never vary. Where actions are equally good it takes the first.

        Raises:
            PiquetError: As for `value`.
        """
        reach, (values, chosen) = self.reach(self._known(agent)), np.zeros((2, self.sequences))
        for seat in (ELDER, YOUNGER):
            payoffs(self.form, seat, reach, values)
            best_response(self.form, seat, values)
            best_actions(self.form, seat, values, chosen)
        return in_mode(self.table(chosen.astype(np.float32)), self.played)

    def matrices(self) -> Matrices:
        """Give the game in sequence form, for a solver of your own.

        Returns:
            The sparse payoff matrix, and each player's constraints and names.

        Raises:
            MissingExtra: The `exact` extra is not installed.
        """
        return Matrices(self)

    def reach(self, behaviour: np.ndarray) -> np.ndarray:
        """Multiply a policy's probabilities along each player's own decisions.

        Args:
            behaviour: As `behaviour` gives it.

        Returns:
            For each sequence, the chance that its player makes all of its moves.

        Raises:
            PiquetError: There is not one number for each sequence.
        """
        behaviour = self._checked(behaviour).astype(np.float64, copy=False)
        reach = np.zeros(self.sequences)
        for seat in (ELDER, YOUNGER):
            realise(self.form, seat, behaviour, reach)
        return reach

    def _evaluation(self, behaviour: np.ndarray) -> Evaluation:
        reach, values, responses = self.reach(behaviour), np.empty(self.sequences), []
        for seat in (ELDER, YOUNGER):
            payoffs(self.form, seat, reach, values)
            if seat == ELDER:
                value = float(values @ reach) * self.unit
            responses.append(float(best_response(self.form, seat, values)) * self.unit)
        found = Evaluation(value, responses[0], responses[1], sum(responses), sum(responses) / 2)
        found.config = self.played
        return found


def with_opponents(
    game: ExactGame, agent: AgentOrSpec, opponents: Sequence[str], progress: ProgressCallback = None
) -> tuple[Evaluation, dict[str, tuple[float, float]]]:
    """Ask an agent once, for its evaluation and what it wins from each named agent in each seat."""
    behaviour, won = game.behaviour(agent, progress=progress), {}
    for name in opponents:
        if name not in game._opponents:
            game._opponents[name] = game.reach(game.behaviour(shipped(name)))
        own, other = game.reach(behaviour), game._opponents[name]
        won[name] = game._won(own, other), -game._won(other, own)
    return game._evaluation(behaviour), won


def exploitability(
    agent: AgentOrSpec, seed: int = 0, repeats: int = 8, progress: ProgressCallback = None, **options: Any
) -> Evaluation:
    """`ExactGame(...).evaluate`, for an agent or its spec.

    Args:
        agent: The agent or its spec.
        seed: For loading a spec.
        repeats: For an agent without `probabilities`, how often it is asked at each information state.
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), or `config=`. An agent brings its own for the rest.

    Returns:
        The figures.

    Raises:
        PiquetError: The game is too large, or the agent cannot be evaluated on it.

    Examples:
        >>> round(exploitability("random", pack="tiny").exploitability, 3)
        14.488
    """
    config = game_for([agent], options)
    exact_config(config)
    loaded = as_agent(agent, seed, **config.options() | options)
    return ExactGame(progress, config=config).evaluate(loaded, repeats, progress)

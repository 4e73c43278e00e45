"""A policy for an agent that states none, by counting its choices."""

import numpy as np

from piquet_agents.base import certain, fold_in_each
from piquet_agents.evaluation.checked_policy import BySets
from piquet_agents.isolation import is_stateless, own_copy
from piquet_agents.positions import deal_all, move_by_place, shown_to_movers
from piquet_agents.tabular.sequence_form import SequenceForm
from piquet_env._support.checks import check_int
from piquet_env.config import Config
from piquet_env.engine.drive import count_many
from piquet_env.engine.state import blank_games
from piquet_env.opponents import AgentLike, actor_of, checked_actions, takes_game_ids

_GAMES_AT_ONCE = 8192
_SPARE_GAMES = 1024  # for each repeat, shared among a level's states. The first levels have few, and matter most
_DOUBLINGS = 10  # of the tries at a state. One that a thousand games do not reach is taken to be played at random


def may_remember(agent: AgentLike) -> bool:
    """Whether its choices may depend on earlier ones in the same game, so that only real games show them."""
    return takes_game_ids(agent) and not is_stateless(agent)


class Frequencies:
    """How often an agent that remembers nothing takes each action, in `repeats` tries at a position.

    Sampling error adds to its exploitability, so the figure leans high for an agent that mixes.
    """

    def __init__(self, agent: AgentLike, repeats: int = 8, count: int = 0):
        self.act = actor_of(agent)
        self.repeats = check_int("repeats", repeats, 1)
        self.first_key = count * self.repeats

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        total = np.zeros(masks.shape)
        for repeat in range(self.repeats):
            actions = self.act(observations.copy(), masks.copy(), np.full(len(masks), self.first_key + repeat))
            total += certain(checked_actions(actions, masks, "the agent"), masks.shape[1])
        return total / self.repeats


class CountsInPlay:
    """The same for any agent. It is led to each state through a real game, in which it makes all its own moves.

    By Kuhn's theorem its frequencies in the games that get there are a policy that wins and loses just what the agent
    does, whatever it remembers within a game.
    """

    def __init__(self, agent: AgentLike, form: SequenceForm, config: Config, repeats: int):
        self.form = form
        self.player = BySets(own_copy(agent), config)
        self.repeats = check_int("repeats", repeats, 1)
        self.played = 0

    def _choices(self, states: np.ndarray) -> np.ndarray:
        """Which of its legal actions it takes at each state; -1 if it leaves the way there."""
        form, config, rows = self.form, self.player.config, np.arange(len(states))
        ids = fold_in_each(self.played + rows, 0) >> 1
        self.played += len(states)
        games, paths = blank_games(config, len(states)), np.pad(form.path[states], ((0, 0), (0, 1)), constant_values=-1)
        deal_all(games, form.packs[form.deal[states]])
        chosen, made = np.full(len(states), -1), np.zeros(len(states), np.int64)
        while len(rows):
            counts = np.empty(len(rows), np.int64)
            count_many(games, counts)
            wanted = np.where(counts > 1, paths[rows, made[rows]], 0).astype(np.int64)
            made[rows] += counts > 1
            taken, own = wanted.copy(), np.flatnonzero(games["turn"] == form.seat[states[rows]])
            if len(own):
                observations, masks = shown_to_movers(games.take(own), config)
                actions = self.player.act(observations, masks, ids[rows[own]])
                taken[own] = masks.cumsum(axis=1)[np.arange(len(own)), actions] - 1
            chosen[rows[wanted < 0]] = taken[wanted < 0]
            on_the_way = np.flatnonzero(taken == wanted)
            games, rows = games.take(on_the_way), rows[on_the_way]
            move_by_place(games, wanted[on_the_way])
        return chosen

    def __call__(self, states: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The share of each action of each state. One that the agent seldom reaches is worth fewer visits."""
        sizes = np.diff(self.form.first)[states]
        starts, counts = np.cumsum(sizes) - sizes, np.zeros(sizes.sum())
        wanted = np.ceil(self.repeats * (reach**0.25 + _SPARE_GAMES * reach / len(states)))
        visits = np.zeros(len(states))
        for effort in 2 ** np.arange(_DOUBLINGS):
            tries = np.repeat(np.arange(len(states)), (effort * np.maximum(wanted - visits, 0)).astype(np.int64))
            for part in (tries[at : at + _GAMES_AT_ONCE] for at in range(0, len(tries), _GAMES_AT_ONCE)):
                chosen = self._choices(states[part])
                np.add.at(counts, (starts[part] + chosen)[chosen >= 0], 1)
            visits = np.add.reduceat(counts, starts)
        return (counts + np.repeat(visits == 0, sizes)) / np.repeat(np.where(visits, visits, sizes), sizes)

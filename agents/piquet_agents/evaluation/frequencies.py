"""A policy for an agent that states none, by counting its choices."""

import numpy as np

from piquet_agents.base import certain, digests
from piquet_agents.evaluation.checked_policy import BySets
from piquet_agents.evaluation.games import Entrant, dealt_games, moves_in, play_games
from piquet_agents.isolation import is_stateless, own_copy
from piquet_agents.positions import shown_to_movers
from piquet_agents.random import RandomAgent
from piquet_agents.tabular.information_states import EMPTY_SEQUENCES
from piquet_agents.tabular.sequence_form import SequenceForm
from piquet_agents.tabular.values import realise
from piquet_env._support.checks import check_int
from piquet_env.config import Config
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, actor_of, checked_actions, takes_game_ids

_GAMES_AT_ONCE, _MOST_GAMES = 8192, 2**23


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
    """The same for any agent, from real games against random play, which reaches every state.

    By Kuhn's theorem the frequencies at each information state are a policy that wins and loses just what the agent
    does, whatever it remembers within a game.
    """

    def __init__(self, agent: AgentLike, form: SequenceForm, config: Config):
        self.form = form
        self.config = config.but(discard="set", elder=0)
        self.players = [BySets(own_copy(agent), config) for _ in (ELDER, YOUNGER)]
        self.order = np.argsort(form.keys)
        self.played = 0

    def _sequences_played(self, seat: int, deals: range) -> np.ndarray:
        lineup = [Entrant("random", RandomAgent(self.config))] * 2
        lineup[seat] = Entrant("being counted", self.players[seat])
        actions = play_games(lineup, self.config, 0, deals).actions
        moves = moves_in(dealt_games(self.config, 0, deals), actions, seat)
        observations, masks = shown_to_movers(moves.games, self.config)
        states = self.order[np.searchsorted(self.form.keys, digests(observations), sorter=self.order)]
        return self.form.first[states] + masks.cumsum(axis=1)[np.arange(len(states)), moves.actions] - 1

    def behaviour(self, repeats: int) -> np.ndarray:
        """Play until each state is met `repeats` times its own reach, or once if it never varies."""
        form, sizes = self.form, np.diff(self.form.first)
        counts, behaviour, reach = np.zeros((3, form.first[-1]))
        for _ in range(_MOST_GAMES // _GAMES_AT_ONCE):
            deals = range(self.played, self.played + _GAMES_AT_ONCE)
            self.played = deals.stop
            for seat in (ELDER, YOUNGER):
                np.add.at(counts, self._sequences_played(seat, deals), 1)
            visits = np.add.reduceat(counts, form.first[:-1])
            weights = counts[EMPTY_SEQUENCES:] + np.repeat(visits == 0, sizes)
            behaviour[:EMPTY_SEQUENCES] = 1
            behaviour[EMPTY_SEQUENCES:] = weights / np.repeat(np.where(visits, visits, sizes), sizes)
            for seat in (ELDER, YOUNGER):
                realise(form, seat, behaviour, reach)
            varies = (counts * (behaviour % 1)).any()
            if (visits >= np.floor(reach[form.parent] * (repeats if varies else 1))).all():
                if not varies:  # it is certain also where it never goes
                    behaviour[EMPTY_SEQUENCES:][np.repeat(visits == 0, sizes)] = 0
                    behaviour[form.first[:-1][visits == 0]] = 1
                return behaviour
        raise PiquetError("real games do not reach all of this agent's positions: give it `probabilities`")

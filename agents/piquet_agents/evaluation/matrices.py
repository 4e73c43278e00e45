"""The sequence form as SciPy's sparse matrices, with a name for each row and column."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.discard_modes import in_mode
from piquet_agents.tabular.information_states import EMPTY_SEQUENCES
from piquet_agents.tabular.sequence_form import SequenceForm, shown
from piquet_agents.threads import in_pieces
from piquet_env._support.checks import as_array, require
from piquet_env._support.memory import require_memory
from piquet_env.actions import FIRST_DISCARD, FIRST_POINT, action_name
from piquet_env.config import Config
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_env.errors import PiquetError
from piquet_env.text.positions import one_line
from piquet_env.view import View

_BYTES_A_NAME = 1500  # as Python's text, and then as numpy's


class ListedGame(Protocol):
    """What the matrices need of an `ExactGame`."""

    form: SequenceForm
    config: Config
    played: Config
    sequences: int
    unit: float

    def table(self, weights: np.ndarray) -> Policy: ...


def _sparse(*arguments: Any) -> Any:
    return require("scipy.sparse", "exact").csr_array(*arguments)


class Side:
    """One player's part of the sequence form.

    A sequence is an information state with an action, and stands for all his moves up to and with that one. A plan
    gives the chance that he makes all those moves, and is any `x >= 0` with `constraints @ x == totals`.

    Attributes:
        constraints: A row for each information state and a column for each sequence. Row 0 and column 0 are the start.
        totals: 1 for row 0, and 0 for the rest.
        rows: For each sequence, the row of its information state.
    """

    def _build(self, game: ListedGame, seat: int) -> np.ndarray:
        """Give the number that each of the game's sequences has here, if it is this player's."""
        form, self._game = game.form, game
        self._states, sizes = np.flatnonzero(form.seat == seat), np.diff(form.first)
        own = np.flatnonzero(np.repeat(form.seat == seat, sizes)) + EMPTY_SEQUENCES
        self._sequences, numbers = np.append(seat, own), np.zeros(game.sequences, np.int32)
        numbers[self._sequences] = columns = np.arange(len(self._sequences), dtype=np.int32)
        later = np.arange(1, len(self._states) + 1, dtype=np.int32)
        self.rows = np.append(np.int32(0), np.repeat(later, sizes[self._states]))
        places = np.append(self.rows, later), np.append(columns, numbers[form.parent[self._states]])
        self.constraints = _sparse((np.repeat([1.0, -1.0], [len(columns), len(later)]), places))
        self.totals = np.append(1.0, np.zeros(len(later)))
        return numbers

    def _shown(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in in_pieces(len(self._states), 4096):
            yield shown(self._game.form, self._states[part], self._game.config)

    @cached_property
    def actions(self) -> np.ndarray:
        """Each sequence's last action, as an id for `discard="set"`; -1 for the start."""
        return np.concatenate([[-1], *(masks.nonzero()[1] for _, masks in self._shown())])

    @cached_property
    def sinks(self) -> np.ndarray:
        """Whether each sequence's last action calls less than he could have, or passes though he could call."""
        best = self.actions[np.searchsorted(self.rows, self.rows, "right") - 1]
        return (FIRST_POINT <= best) & (best < FIRST_DISCARD) & (self.actions != best)

    @cached_property
    def _names(self) -> tuple[list[str], list[str]]:
        require_memory(_BYTES_A_NAME * len(self._states), "the names of this game's states", "do without them")
        config, states, actions = self._game.config, ["start"], ["start"]
        for observations, masks in self._shown():
            for observation, mask in zip(observations, masks, strict=True):
                states.append(one_line(view := View(observation, config=config)))
                actions += [action_name(each, view.hand, config.pack) for each in np.flatnonzero(mask).tolist()]
        return states, actions

    @property
    def state_names(self) -> list[str]:
        """For each row, all that he knows there."""
        return self._names[0]

    @property
    def action_names(self) -> list[str]:
        """For each sequence, its last action in words."""
        return self._names[1]


class Matrices:
    """A game in sequence form (von Stengel 1996), from `ExactGame.matrices`. Forced decisions are left out.

    Args:
        game: The game.

    Attributes:
        payoff: A row for each of elder's sequences and a column for each of younger's. With the plans `x` and `y`,
            elder expects `x @ payoff @ y`.
        elder: His `Side`.
        younger: The dealer's.

    Raises:
        PiquetError: They would not fit in memory.
    """

    def __init__(self, game: ListedGame):
        form, self._game, self.elder, self.younger = game.form, game, Side(), Side()
        require_memory(40 * (len(form.points) + game.sequences), "this game's matrices", "use a smaller pack")
        places = self.elder._build(game, ELDER)[form.elder], self.younger._build(game, YOUNGER)[form.younger]
        shape = len(self.elder.rows), len(self.younger.rows)
        self.payoff = _sparse((form.points * (game.unit / len(form.packs)), places), shape)

    def agent(self, elder: Any, younger: Any) -> Policy:
        """Turn a solver's answer into an agent.

        Args:
            elder: A plan of elder's.
            younger: One of younger's.

        Returns:
            The agent that follows them, and plays at random where they never go.

        Raises:
            PiquetError: A plan has not one number for each sequence.
        """
        weights = np.zeros(self._game.sequences)
        for side, given in ((self.elder, elder), (self.younger, younger)):
            if (plan := as_array("a plan", given)).shape != side.rows.shape or plan.dtype.kind not in "biuf":
                raise PiquetError(f"this plan needs {len(side.rows):,} numbers, not {plan.dtype} of {plan.shape}")
            weights[side._sequences] = np.maximum(plan, 0)  # a solver's zero can be a little below
        return in_mode(self._game.table(weights), self._game.played)

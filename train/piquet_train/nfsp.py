"""Neural fictitious self-play (Heinrich and Silver 2016), with one pair of networks for every seat.

One network learns a best response by double DQN. The other learns the average of those responses, and is the agent.
"""

import copy

import numpy as np
import torch

from piquet_agents.base import draw, forks
from piquet_agents.neural.features import SCORES, Features, global_inputs, suit_inputs
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.memory import require_memory
from piquet_train.learner import Learner, NetworkTrainer, for_worker
from piquet_train.model import Choices, Network, choices_of, new_network
from piquet_train.rollout import Columns, Rollout, Turn, joined, play, split
from piquet_train.settings import NfspSettings
from piquet_train.trainer import prefixed, under

_SLOTS = 12
_BYTES_A_ROW = 150


def _packed(features: Features) -> np.ndarray:
    """Eight inputs to a byte, so that the memories fit in a checkpoint."""
    bits = np.hstack([features.suits.reshape(len(features.globals_), -1), features.globals_, features.legal])
    return np.hstack([features.slots.astype(np.uint8), np.packbits(bits, axis=1)])


def _unpacked(rows: np.ndarray, seats: int) -> Features:
    ends = np.cumsum([4 * suit_inputs(seats), global_inputs(seats), SCORES])
    suits, globals_, legal, _ = np.split(np.unpackbits(rows[:, _SLOTS:], axis=1), ends, axis=1)
    return Features(suits.reshape(len(rows), 4, -1), globals_, legal != 0, rows[:, :_SLOTS].astype(np.int64))


def _below(keys: np.ndarray, chance: float) -> np.ndarray:
    return keys / 2**63 < chance


def _roll(
    average: Network, response: Network, anticipation: float, epsilon: float, config: Config, seed: int, slots: range
) -> Rollout:
    def policy(turn: Turn) -> Columns:
        actions = choices_of(average, turn.features, config).sample(turn.keys)
        responding = _below(turn.seat_keys, anticipation)
        if responding.any():
            features = Features(*(each[responding] for each in turn.features))
            actions[responding] = choices_of(response, features, config).best().cpu().numpy()
            exploring = responding & _below(forks(turn.keys, 0), epsilon)
            actions[exploring] = draw(turn.masks[exploring], turn.keys[exploring])
        return {"position": _packed(turn.features), "action": actions, "responding": responding}

    with torch.inference_mode():
        return play(config, seed, slots, policy)


class Memory:
    """The latest rows or, as a reservoir, a uniform sample of all that it was ever given."""

    def __init__(self, capacity: int, reservoir: bool):
        self.capacity, self.reservoir, self.given = capacity, reservoir, 0
        self.columns: Columns = {}

    def __len__(self) -> int:
        return min(self.given, self.capacity)

    def _store(self, rows: Columns, places: np.ndarray) -> None:
        kept = places < self.capacity
        for name, column in rows.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *column.shape[1:]), column.dtype)
            self.columns[name][places[kept]] = column[kept]

    def add(self, rows: Columns, generator: np.random.Generator) -> None:
        order = self.given + np.arange(len(rows["action"]))
        late = generator.integers(order + 1) if self.reservoir else order % self.capacity
        self._store(rows, np.where(order < self.capacity, order, late))
        self.given += len(order)

    def sample(self, size: int, generator: np.random.Generator) -> Columns:
        rows = generator.integers(len(self), size=size)
        return {name: column[rows] for name, column in self.columns.items()}

    def state(self) -> Tensors:
        return {name: column[: len(self)] for name, column in self.columns.items()} | {"given": np.array([self.given])}

    def restore(self, state: Tensors) -> None:
        self.given = int(state.pop("given")[0])
        self._store(state, np.arange(len(self)))


class Nfsp(NetworkTrainer):
    settings: NfspSettings

    def __init__(self, settings: NfspSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        require_memory(2 * _BYTES_A_ROW * (2 * settings.replay + settings.reservoir), "NFSP", "shrink its memories")
        self.network = new_network(settings, self.config)
        self.average, self.response = Learner(self.network), Learner(new_network(settings, self.config, 1))
        self.replay, self.reservoir = Memory(settings.replay, False), Memory(settings.reservoir, True)

    def _ask(self, network: Network, positions: np.ndarray) -> Choices:
        return choices_of(network, _unpacked(positions, self.config.seats), self.config)

    def _response_loss(self, batch: Columns, target: Network) -> torch.Tensor:
        with torch.no_grad():
            best = self._ask(self.response.network, batch["after"]).best()
            later = self._ask(target, batch["after"]).logit(best) * self.tensor(batch["goes_on"])
        worth = self._ask(self.response.network, batch["position"]).logit(self.tensor(batch["action"]))
        return (worth - self.tensor(batch["reward"]) - later).square().mean()

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, seed, rate = self.settings, self.seed_for(iteration), self.learning_rate(progress)
        networks = [for_worker(each.network, self.workers) for each in (self.average, self.response)]
        shared = (*networks, settings.anticipation, settings.exploration * (1 - progress), self.config, seed)
        jobs = [(*shared, slots) for slots in split(settings.games, settings.chunks)]
        columns, decisions, _ = joined(list(self.workers.map(_roll, jobs)))
        if not len(columns["next"]):
            return decisions, {}
        generator = np.random.default_rng(seed)
        steps = {name: columns[name] for name in ("position", "action")}
        self.reservoir.add({name: column[columns["responding"]] for name, column in steps.items()}, generator)
        outcome = {
            "reward": columns["reward"],
            "after": columns["position"][columns["next"]],
            "goes_on": columns["next"] >= 0,
        }
        self.replay.add(steps | outcome, generator)
        target, losses = copy.deepcopy(self.response.network), {}
        for _ in range(settings.updates):
            losses["response"] = self._response_loss(self.replay.sample(settings.minibatch, generator), target)
            self.response.descend(losses["response"], rate)
            if len(self.reservoir):
                batch = self.reservoir.sample(settings.minibatch, generator)
                losses["average"] = (
                    -self._ask(self.network, batch["position"]).log_prob(self.tensor(batch["action"])).mean()
                )
                self.average.descend(losses["average"], rate)
        return decisions, {name: loss.item() for name, loss in losses.items()}

    def _parts(self) -> dict[str, Learner | Memory]:
        return {"average": self.average, "response": self.response, "replay": self.replay, "reservoir": self.reservoir}

    def state(self) -> Tensors:
        return {key: each for name, part in self._parts().items() for key, each in prefixed(name, part.state()).items()}

    def restore(self, state: Tensors) -> None:
        for name, part in self._parts().items():
            part.restore(under(name, state))

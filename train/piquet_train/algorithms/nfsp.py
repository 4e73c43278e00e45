"""Neural fictitious self-play (Heinrich and Silver 2016), with one pair of networks for every seat.

One network learns a best response by double DQN. The other learns the average of those responses, and is the agent.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw, fold_in_each
from piquet_agents.workers import Workers
from piquet_env._support.memory import require_memory
from piquet_env.config import Config
from piquet_train import losses
from piquet_train.algorithms.base import BYTES_A_FORWARD_PASS, NetworkTrainer
from piquet_train.buffers import Buffer, ReplaySettings
from piquet_train.networks.building import new_network
from piquet_train.networks.contract import Network
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.optimizers import Optimizer
from piquet_train.rollout import Decided, Rollout, Turn, play
from piquet_train.rows import rows_of
from piquet_train.settings import ABOVE_ZERO, setting
from piquet_train.trainer import Figures, Stateful

_BYTES_A_ROW = 250


class Notes(NamedTuple):
    position: np.ndarray  # packed
    responding: np.ndarray  # the player follows the best response in this game


class Choice(NamedTuple):
    position: np.ndarray
    action: np.ndarray


class Transition(NamedTuple):
    position: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    after: np.ndarray  # the same player's next position
    goes_on: np.ndarray


def _below(keys: np.ndarray, chance: float) -> np.ndarray:
    return keys / 2**63 < chance


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, average: Network, response: Network, anticipation: float, epsilon: float
) -> Rollout[Notes]:
    def policy(turn: Turn) -> Decided[Notes]:
        inputs = average.encode(turn.observations, turn.masks)
        actions = average.policy(inputs).sample(turn.keys)
        responding = _below(turn.seat_keys, anticipation)
        if responding.any():
            actions[responding] = response.policy(rows_of(inputs, np.flatnonzero(responding))).best().cpu().numpy()
            exploring = responding & _below(fold_in_each(turn.keys, 0), epsilon)
            actions[exploring] = draw(turn.masks[exploring], turn.keys[exploring])
        return Decided(actions, Notes(average.pack(turn.observations, turn.masks), responding))

    return play(config, seed, slots, policy)


def _policy_at(network: Network, positions: np.ndarray) -> MaskedDistribution:
    return network.policy(network.unpack(positions))


class NFSP(NetworkTrainer):
    """Neural fictitious self-play."""

    @dataclass(frozen=True)
    class Settings(ReplaySettings):
        anticipation: float = setting(0.1, "share of games in which a player follows the best response", ABOVE_ZERO, 1)
        exploration: float = setting(0.1, "the best response's epsilon at the start; it falls to nothing", 0, 1)
        replay: int = setting(100_000, "transitions kept for the best response", 1, 10**8)
        reservoir: int = setting(200_000, "decisions kept for the average policy", 1, 10**8)

        search_space = {
            "anticipation": (0.05, 0.8),
            "exploration": (0.01, 0.5),
            "replay": (10_000, 500_000),
            "reservoir": (20_000, 1_000_000),
        }
        tuned_as = "nfsp"

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        require_memory(2 * _BYTES_A_ROW * (2 * settings.replay + settings.reservoir), "NFSP", "shrink its memories")
        require_memory(settings.minibatch * BYTES_A_FORWARD_PASS, "a minibatch", "make it smaller")
        self.network = new_network(settings, self.config)
        self.response = new_network(settings, self.config, 1)  # its logits are action values
        self.optimizer = Optimizer(self.network, settings.gradient_clip)
        self.response_optimizer = Optimizer(self.response, settings.gradient_clip)
        self.replay = Buffer(Transition, settings.replay, reservoir=False)
        self.reservoir = Buffer(Choice, settings.reservoir, reservoir=True)

    def response_loss(self, batch: Transition, target: Network) -> Tensor:
        with torch.no_grad():
            best = _policy_at(self.response, batch.after).best()
            next_values = _policy_at(target, batch.after).logit(best)
        values = _policy_at(self.response, batch.position).logit(self.tensor(batch.action))
        return losses.q_learning(values, self.tensor(batch.reward), next_values, self.tensor(batch.goes_on)).mean()

    def average_loss(self, batch: Choice) -> Tensor:
        return -_policy_at(self.network, batch.position).log_prob(self.tensor(batch.action)).mean()

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        epsilon = self.settings.exploration * (1 - progress)
        return self.roll(_roll, iteration, self.network, self.response, self.settings.anticipation, epsilon)

    def learn(self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float) -> Figures:
        positions, responding = rollout.notes
        self.reservoir.add(Choice(positions[responding], rollout.actions[responding]), generator)
        after, goes_on = positions[rollout.following], rollout.following >= 0
        self.replay.add(Transition(positions, rollout.actions, rollout.rewards, after, goes_on), generator)

        size, rate = self.settings.minibatch, self.learning_rate(progress)
        target = self.response.frozen()
        last = {}
        for _ in range(self.settings.steps_after(len(positions))):
            last["response"] = self.response_loss(self.replay.sample(size, generator), target)
            self.response_optimizer.step(last["response"], rate)
            if len(self.reservoir):
                last["average"] = self.average_loss(self.reservoir.sample(size, generator))
                self.optimizer.step(last["average"], rate)
        return {name: loss.item() for name, loss in last.items()}

    def watched(self) -> dict[str, Network]:
        return super().watched() | {"alive_in_response": self.response}

    def parts(self) -> dict[str, Stateful]:
        return {
            "average": self.optimizer,
            "response": self.response_optimizer,
            "replay": self.replay,
            "reservoir": self.reservoir,
        }

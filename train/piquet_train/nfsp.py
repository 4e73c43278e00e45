"""Neural fictitious self-play (Heinrich and Silver 2016), with one pair of networks for every seat.

One network learns a best response by double DQN. The other learns the average of those responses, and is the agent.
"""

from typing import Any

import numpy as np
import torch

from piquet_agents.base import draw, forks
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.memory import require_memory
from piquet_train.choices import Choices
from piquet_train.learner import Learner, NetworkTrainer, frozen, new_network
from piquet_train.memory import Memory
from piquet_train.network import BaseNetwork
from piquet_train.rollout import Columns, Rollout, Turn, play, rows_of
from piquet_train.settings import NfspSettings

_BYTES_A_ROW = 250


def _below(keys: np.ndarray, chance: float) -> np.ndarray:
    return keys / 2**63 < chance


@torch.inference_mode()
def _roll(
    config: Config,
    seed: int,
    slots: range,
    average: BaseNetwork,
    response: BaseNetwork,
    anticipation: float,
    epsilon: float,
) -> Rollout:
    def policy(turn: Turn) -> Columns:
        inputs = average.encode(turn.observations, turn.masks, config)
        actions = average.ask(inputs, config).choices.sample(turn.keys)
        responding = _below(turn.seat_keys, anticipation)
        if len(rows := np.flatnonzero(responding)):
            actions[rows] = response.ask(rows_of(inputs, rows), config).choices.best().cpu().numpy()
            exploring = responding & _below(forks(turn.keys, 0), epsilon)
            actions[exploring] = draw(turn.masks[exploring], turn.keys[exploring])
        return {"position": average.packed(inputs, config), "action": actions, "responding": responding}

    return play(config, seed, slots, policy)


class Nfsp(NetworkTrainer):
    settings: NfspSettings

    def __init__(self, settings: NfspSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        require_memory(2 * _BYTES_A_ROW * (2 * settings.replay + settings.reservoir), "NFSP", "shrink its memories")
        self.network = new_network(settings, self.config)
        self.average = Learner(self.network, settings.gradient_clip)
        self.response = Learner(new_network(settings, self.config, 1), settings.gradient_clip)
        self.replay, self.reservoir = Memory(settings.replay, False), Memory(settings.reservoir, True)

    def _ask(self, network: BaseNetwork, positions: np.ndarray) -> Choices:
        return network.ask(network.unpacked(positions, self.config), self.config).choices

    def _response_loss(self, batch: Columns, target: BaseNetwork) -> torch.Tensor:
        with torch.no_grad():
            best = self._ask(self.response.network, batch["after"]).best()
            later = self._ask(target, batch["after"]).logit(best) * self.tensor(batch["goes_on"])
        worth = self._ask(self.response.network, batch["position"]).logit(self.tensor(batch["action"]))
        return (worth - self.tensor(batch["reward"]) - later).square().mean()

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, seed, rate = self.settings, self.seed_for(iteration), self.learning_rate(progress)
        chances = settings.anticipation, settings.exploration * (1 - progress)
        columns, decisions, _ = self.roll(_roll, iteration, self.network, self.response.network, *chances)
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
        target, losses = frozen(self.response.network), {}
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

    def parts(self) -> dict[str, Any]:
        return {"average": self.average, "response": self.response, "replay": self.replay, "reservoir": self.reservoir}

"""ESCHER (McAleer et al. 2023): counterfactual regret minimisation from sampled play, without importance weights.

In each game one side explores, uniformly at random, while the others follow the present policy. A history critic, which
sees every card, values each of the explorer's actions, and so gives his regrets. One network learns their average, and
regret matching on it is the next policy. Another learns the average of those policies, and is the agent.

The paper trains new networks in each iteration, from far more games than one of our rollouts has. Here they go on
learning, and the critic learns from the same games, by tree backup (Precup et al. 2000).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.drive import state_many
from piquet_env.memory import require_memory
from piquet_train.choices import Choices
from piquet_train.learner import Learner, NetworkTrainer, new_network
from piquet_train.memory import Memory
from piquet_train.network import BaseNetwork, seeded
from piquet_train.plain import PlainNetwork
from piquet_train.rollout import Columns, Rollout, Turn, advantages, minibatches, play, rows_of
from piquet_train.settings import EscherSettings


def matched(regrets: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Chances in proportion to the positive regrets; where there is none, the actions with the greatest."""
    regrets = np.where(masks, regrets, -np.inf)
    greatest = regrets.max(axis=1, keepdims=True)
    weights = np.where(greatest > 0, np.maximum(regrets, 0), regrets == greatest)
    return weights / weights.sum(axis=1, keepdims=True)


@torch.inference_mode()
def _roll(config: Config, seed: int, slots: range, regrets: BaseNetwork) -> Rollout:
    size = len(config.state_highs)

    def policy(turn: Turn) -> Columns:
        inputs = regrets.encode(turn.observations, turn.masks, config)
        chances = matched(regrets.ask(inputs, config).choices.dense(config.num_actions).cpu().numpy(), turn.masks)
        exploring = turn.sides == turn.slots % config.sides
        state_many(turn.games, states := np.empty((len(exploring), size), np.int8))
        return {
            "position": regrets.packed(inputs, config),
            "state": states,
            "mask": turn.masks,
            "chances": chances,
            "exploring": exploring,
            "action": draw(np.where(exploring[:, None], turn.masks, chances), turn.keys),
        }

    return play(config, seed, slots, policy)


class Escher(NetworkTrainer):
    settings: EscherSettings

    def __init__(self, settings: EscherSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        actions, clip = self.config.num_actions, settings.gradient_clip
        require_memory(4 * settings.reservoir * (250 + 3 * actions), "ESCHER", "shrink its reservoir")
        self.network = new_network(settings, self.config)
        with seeded(settings.seed, 2):
            inputs, width = len(self.config.state_highs), 2 * settings.table_width
            critic = PlainNetwork(inputs, actions, settings.precision, width).to(self.network.device)
        self.average, self.critic = Learner(self.network, clip), Learner(critic, clip)
        self.regrets = Learner(new_network(settings, self.config, 1), clip)
        self.past_regrets, self.past_policies = Memory(settings.reservoir, True), Memory(settings.reservoir, True)

    def _values(self, batch: Columns) -> Tensor:
        """Of each action, in the true state. The value head has the luck of the deal, which they all share."""
        answer = self.critic.network.ask({"observation": batch["state"], "mask": batch["mask"]}, self.config, "state")
        return answer.scores + answer.value[:, None]

    def _regrets_in(self, batch: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The value of the policy at each row, and what each action would gain over it."""
        with torch.no_grad():
            values = self._values(batch).cpu().numpy()
        usual = (values * batch["chances"]).sum(axis=1)
        return usual, (values - usual[:, None]) * batch["mask"]

    def _fit_critic(self, own: Columns, generator: np.random.Generator, rate: float) -> float:
        usual, regrets = self._regrets_in(own)
        taken = np.arange(len(usual)), own["action"]
        # A later error counts in so far as the policy would have made the explorer's move.
        steps = {"reward": own["reward"] - regrets[taken], "value": usual, "next": own["next"]}
        errors = advantages(steps, self.settings.gae_lambda * own["chances"][taken])
        own = own | {"target": usual + regrets[taken] + errors}
        for rows in minibatches(generator.permutation(len(usual)), self.settings.minibatch):
            batch = rows_of(own, rows)
            values = self._values(batch).gather(1, self.tensor(batch["action"])[:, None])[:, 0]
            self.critic.descend(loss := (values - self.tensor(batch["target"])).square().mean(), rate)
        return loss.item()

    def _fit(self, learner: Learner, memory: Memory, generator: np.random.Generator, rate: float) -> float:
        """Iteration t has weight t, as in linear CFR."""
        network, loss = learner.network, torch.zeros(())
        for _ in range(self.settings.updates if len(memory) else 0):
            batch = memory.sample(self.settings.minibatch, generator)
            choices = network.ask(network.unpacked(batch["position"], self.config), self.config).choices
            errors = self._errors(choices, self.tensor(batch["target"]).float(), learner is self.average)
            learner.descend(loss := errors @ self.tensor(batch["weight"] / batch["weight"].sum()), rate)
        return loss.item()

    def _errors(self, choices: Choices, targets: Tensor, are_chances: bool) -> Tensor:
        if not are_chances:
            return (choices.dense(self.config.num_actions) - targets).square().sum(dim=1)
        return choices.by_row(
            -(targets[group.rows, group.first : group.first + logs.shape[1]] * logs).sum(dim=1)
            for group, logs in zip(choices.groups, choices.log_probs, strict=True)
        )

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        columns, decisions, _ = self.roll(_roll, iteration, self.regrets.network)
        if not len(columns["next"]) or not (exploring := columns["exploring"]).any():
            return decisions, {}
        generator, rate = np.random.default_rng(self.seed_for(iteration)), self.learning_rate(progress)
        own = rows_of(columns, np.flatnonzero(exploring))
        own["next"] = np.where(own["next"] < 0, -1, exploring.cumsum()[own["next"]] - 1)
        figures = {"critic": self._fit_critic(own, generator, rate)}
        for memory, positions, targets in (
            (self.past_regrets, own["position"], self._regrets_in(own)[1]),
            (self.past_policies, columns["position"][~exploring], columns["chances"][~exploring]),
        ):
            weights = np.full(len(targets), iteration + 1, np.float32)
            memory.add({"position": positions, "target": targets.astype(np.float16), "weight": weights}, generator)
        figures["regrets"] = self._fit(self.regrets, self.past_regrets, generator, rate)
        figures["average"] = self._fit(self.average, self.past_policies, generator, rate)
        return decisions, figures

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("average", "regrets", "critic", "past_regrets", "past_policies")}

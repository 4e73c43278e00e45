"""ESCHER (McAleer et al. 2023): counterfactual regret minimisation from sampled play, without importance weights.

In each game one side explores, uniformly at random, while the others follow the present policy. A history critic, which
sees every card, values each of the explorer's actions, and so gives his regrets. One network learns their average, and
regret matching on it is the next policy. Another learns the average of those policies, and is the agent.

The paper trains new networks in each iteration, from far more games than one of our rollouts has. Here they go on
learning, and the critic learns from the same games, by tree backup (Precup et al. 2000).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw
from piquet_agents.workers import Workers
from piquet_env._support.memory import require_memory
from piquet_env.config import Config
from piquet_env.engine.drive import state_many
from piquet_train import losses
from piquet_train.algorithms.base import BYTES_A_FORWARD_PASS, NetworkTrainer
from piquet_train.buffers import Buffer, ReplaySettings
from piquet_train.networks.building import new_network
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import seeded
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.networks.plain import PlainNetwork
from piquet_train.optimizers import Optimizer
from piquet_train.rollout import Decided, Rollout, Turn, advantages, play
from piquet_train.rows import rows_of
from piquet_train.settings import setting
from piquet_train.trainer import Figures, Stateful


class Notes(NamedTuple):
    position: np.ndarray  # packed
    state: np.ndarray  # the whole truth, for the critic
    mask: np.ndarray
    chances: np.ndarray  # the present policy's
    exploring: np.ndarray


class CriticSamples(NamedTuple):
    actions: np.ndarray
    notes: Notes
    returns: np.ndarray


class Target(NamedTuple):
    """Regrets or a policy, at a position."""

    position: np.ndarray
    target: np.ndarray
    weight: np.ndarray


def matched(regrets: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Chances in proportion to the positive regrets; where there is none, the actions with the greatest."""
    regrets = np.where(masks, regrets, -np.inf)
    greatest = regrets.max(axis=1, keepdims=True)
    weights = np.where(greatest > 0, np.maximum(regrets, 0), regrets == greatest)
    return weights / weights.sum(axis=1, keepdims=True)


def _states(turn: Turn, config: Config, mover_first: bool) -> np.ndarray:
    """With the mover's observation first, the critic learns the play once, and not once for each seat."""
    states, size = np.empty((len(turn.games), len(config.state_highs)), np.int8), config.observation_size
    state_many(turn.games, states)
    for player in range(1, config.players if mover_first else 0):
        his = turn.players == player, slice(config.players * size)
        states[his] = np.roll(states[his], -player * size, axis=1)
    return states


@torch.inference_mode()
def _roll(config: Config, seed: int, slots: range, regrets: Network, mover_first: bool) -> Rollout[Notes]:
    def policy(turn: Turn) -> Decided[Notes]:
        predicted = regrets.policy(regrets.encode(turn.observations, turn.masks)).dense(config.num_actions)
        chances = matched(predicted.cpu().numpy(), turn.masks)
        exploring = turn.players % config.sides == turn.slots % config.sides
        actions = draw(np.where(exploring[:, None], turn.masks, chances), turn.keys)
        positions, states = regrets.pack(turn.observations, turn.masks), _states(turn, config, mover_first)
        return Decided(actions, Notes(positions, states, turn.masks, chances, exploring))

    return play(config, seed, slots, policy)


class ESCHER(NetworkTrainer):
    """ESCHER: regret minimisation with a critic of histories."""

    history_critic = True

    @dataclass(frozen=True)
    class Settings(ReplaySettings):
        reservoir: int = setting(200_000, "decisions kept for the regrets, and as many for the policy", 1, 10**8)
        gae_lambda: float = setting(0.9, "for the history critic, over the explorer's own decisions", 0, 1)
        mover_first: bool = setting(
            True, "the critic sees the players in turn from the mover, and not by their numbers"
        )

        search_space = {"gae_lambda": (0.3, 1), "reservoir": (20_000, 400_000)}
        tuned_as = "escher"
        when_missing = {"mover_first": False}

        @property
        def picks_cards(self) -> bool:
            return True

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        require_memory(4 * settings.reservoir * (250 + 3 * self.config.num_actions), "ESCHER", "shrink its reservoir")
        require_memory(settings.minibatch * BYTES_A_FORWARD_PASS, "a minibatch", "make it smaller")
        self.network = new_network(settings, self.config)
        self.regrets = new_network(settings, self.config, 1)  # its logits are regrets
        with seeded(settings.seed, 2):
            critic = PlainNetwork(self.config, 2 * settings.table_width, inputs=len(self.config.state_highs))
        self.critic = Network(critic.to(self.network.device), self.config, settings.precision)
        self.optimizer = Optimizer(self.network, settings.gradient_clip)
        self.regrets_optimizer = Optimizer(self.regrets, settings.gradient_clip)
        self.critic_optimizer = Optimizer(self.critic, settings.gradient_clip)
        self.past_regrets = Buffer(Target, settings.reservoir, reservoir=True)
        self.past_policies = Buffer(Target, settings.reservoir, reservoir=True)

    def regret_loss(self, predicted: MaskedDistribution, targets: Tensor) -> Tensor:
        """One for each row."""
        return losses.squared_error(predicted.dense(self.config.num_actions), targets)

    def average_loss(self, policy: MaskedDistribution, targets: Tensor) -> Tensor:
        """One for each row."""
        return policy.by_row(map(losses.cross_entropy, policy.log_probs, policy.columns_of(targets)))

    def _action_values(self, notes: Notes) -> Tensor:
        """In the true state. The value head has the luck of the deal, which all the actions share."""
        output = self.critic.forward(self.critic.encode(notes.state, notes.mask))
        return output.scores + output.values[:, None]

    @torch.no_grad()
    def _values_and_regrets(self, notes: Notes) -> tuple[np.ndarray, np.ndarray]:
        """The value of the policy at each row, and what each action would gain over it."""
        action_values = self._action_values(notes).cpu().numpy()
        values = (action_values * notes.chances).sum(axis=1)
        return values, (action_values - values[:, None]) * notes.mask

    def _critic_step(self, samples: CriticSamples, rate: float) -> dict[str, Tensor]:
        values = self._action_values(samples.notes).gather(1, self.tensor(samples.actions)[:, None])[:, 0]
        loss = losses.squared_error(values, self.tensor(samples.returns)).mean()
        self.critic_optimizer.step(loss, rate)
        return {"critic": loss}

    def _fit_critic(
        self, explored: Rollout[Notes], generator: np.random.Generator, rate: float, epochs: float
    ) -> Figures:
        values, regrets = self._values_and_regrets(explored.notes)
        taken = np.arange(len(values)), explored.actions
        # A later error counts in so far as the policy would have made the explorer's move.
        decay = self.settings.gae_lambda * explored.notes.chances[taken]
        errors = advantages(explored.rewards - regrets[taken], values, explored.following, decay)
        samples = CriticSamples(explored.actions, explored.notes, values + regrets[taken] + errors)
        return self.fit(partial(self._critic_step, rate=rate), samples, generator, epochs)

    def _remember(
        self, buffer: Buffer[Target], positions: np.ndarray, targets: np.ndarray, generator: np.random.Generator
    ) -> None:
        """Iteration t has weight t, as in linear CFR."""
        weights = np.full(len(targets), self.iteration + 1, np.float32)
        buffer.add(Target(positions, targets.astype(np.float16), weights), generator)

    def _fit_to(
        self,
        buffer: Buffer[Target],
        optimizer: Optimizer,
        loss_of: Callable[[MaskedDistribution, Tensor], Tensor],
        generator: np.random.Generator,
        rate: float,
        steps: int,
    ) -> float:
        network, loss = optimizer.network, torch.zeros(())
        for _ in range(steps if len(buffer) else 0):
            batch = buffer.sample(self.settings.minibatch, generator)
            errors = loss_of(network.policy(network.unpack(batch.position)), self.tensor(batch.target).float())
            loss = errors @ self.tensor(batch.weight / batch.weight.sum())
            optimizer.step(loss, rate)
        return loss.item()

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        return self.roll(_roll, iteration, self.regrets, self.settings.mover_first)

    def learn(self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float) -> Figures:
        notes, rate = rollout.notes, self.learning_rate(progress)
        if not notes.exploring.any():
            return {}
        explored = rows_of(rollout, np.flatnonzero(notes.exploring))
        renumbered = notes.exploring.cumsum() - 1
        explored = explored._replace(following=np.where(explored.following < 0, -1, renumbered[explored.following]))
        # The critic has as many samples as the other networks, but only the explorer's rows to take them from.
        epochs = 1 if self.settings.updates else max(1, self.settings.samples / notes.exploring.mean())
        figures = self._fit_critic(explored, generator, rate, epochs)

        _, regrets = self._values_and_regrets(explored.notes)
        self._remember(self.past_regrets, explored.notes.position, regrets, generator)
        self._remember(self.past_policies, notes.position[~notes.exploring], notes.chances[~notes.exploring], generator)
        fit_to = partial(self._fit_to, generator=generator, rate=rate, steps=self.settings.steps_after(len(notes.mask)))
        figures["regrets"] = fit_to(self.past_regrets, self.regrets_optimizer, self.regret_loss)
        figures["average"] = fit_to(self.past_policies, self.optimizer, self.average_loss)
        return figures

    def watched(self) -> dict[str, Network]:
        return super().watched() | {"alive_in_regrets": self.regrets}

    def parts(self) -> dict[str, Stateful]:
        return {
            "average": self.optimizer,
            "regrets": self.regrets_optimizer,
            "critic": self.critic_optimizer,
            "past_regrets": self.past_regrets,
            "past_policies": self.past_policies,
        }

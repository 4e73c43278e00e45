"""What the algorithms that train a network share."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piquet_agents.base import Policy
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env._support.memory import require_memory
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_train.networks.census import share_alive
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import global_generators, torch_threads
from piquet_train.optimizers import scheduled
from piquet_train.rollout import Rollout, joined
from piquet_train.rows import Record, bytes_in, minibatches, rows_of
from piquet_train.settings import NetworkSettings
from piquet_train.trainer import Composite, Figures, Stateful, Trainer

BYTES_A_FORWARD_PASS = 8000  # for one row of a small network, roughly
_ITERATIONS_A_CENSUS = 16
_SURELY_FITS, _PROBED = 4096, 64  # games in a rollout


def _for_workers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _for_workers(each) for key, each in value.items()}
    return value.on_cpu() if isinstance(value, Network) else value


class NetworkTrainer(Trainer):
    """Each iteration plays a rollout with `collect`, and takes gradient steps on it with `learn`."""

    network: Network  # the one that plays
    iteration: int  # the present one's number, from 0

    def __init__(self, settings: NetworkSettings, config: Config, workers: Workers):
        # The round table is two-player deals, so its agents learn those.
        super().__init__(settings, config.two_handed(), workers)

    def running(self) -> AbstractContextManager:
        return torch_threads(self.settings.threads)

    def collect(self, iteration: int, progress: float) -> Rollout:
        """Play this iteration's games.

        Args:
            iteration: Its number, from 0.
            progress: The share of the budget that is spent.
        """
        raise NotImplementedError

    def learn(self, rollout: Rollout, generator: np.random.Generator, progress: float) -> Figures:
        """Take this iteration's gradient steps.

        Args:
            rollout: What `collect` gave.
            generator: This iteration's randomness.
            progress: The share of the budget that is spent.

        Returns:
            Figures for TensorBoard, by name.
        """
        raise NotImplementedError

    def iterate(self, iteration: int, progress: float) -> tuple[int, Figures]:
        self.iteration = iteration
        started = time.perf_counter()
        with global_generators(self.seed_for(iteration)):
            rollout = self.collect(iteration, progress)
            if not len(rollout.actions):
                return rollout.decisions, {}
            figures = self.learn(rollout, np.random.default_rng(self.seed_for(iteration)), progress)
        figures |= {"env_share": rollout.env_seconds / (time.perf_counter() - started)}
        if iteration % _ITERATIONS_A_CENSUS == 0:
            shares = {name: share_alive(network) for name, network in self.watched().items()}
            figures |= {name: share for name, share in shares.items() if share is not None}
        return rollout.decisions, figures

    def watched(self) -> dict[str, Network]:
        """The networks whose share of living units is logged, by the figure's name."""
        return {"alive": self.network}

    def require_memory(self) -> None:
        games = getattr(self.settings, "games", 0)
        if games <= _SURELY_FITS:
            return
        probe = copy.copy(self)
        probe.settings, probe.workers = replace(self.settings, games=_PROBED, chunks=1), Workers()
        rollout = 2 * bytes_in(probe.collect(0, 0.0)) / _PROBED  # it is built in parts, which are then joined
        forward_pass = 16 * self.config.num_actions + BYTES_A_FORWARD_PASS
        require_memory(games * (rollout + forward_pass), f"a rollout of {games:,} games", "use fewer games")

    def roll(self, job: Callable[..., Rollout], iteration: int, *shared: Any) -> Rollout:
        """`job(config, seed, slots, *shared)` plays some of the iteration's games, here or on a worker."""
        sent = [_for_workers(each) for each in shared] if self.workers.remote else shared
        return joined(self.in_chunks(job, iteration, *sent))

    def fit(
        self,
        step: Callable[[Record], dict[str, torch.Tensor]],
        rows: Record,
        generator: np.random.Generator,
        epochs: float = 1,
    ) -> Figures:
        """Call `step` on shuffled minibatches of a record of rows, and give the means of the figures that it gives."""
        size = len(rows[0])  # type: ignore[index]
        found = []
        for epoch in range(math.ceil(epochs) if size else 0):
            batches = minibatches(generator.permutation(size), self.settings.minibatch)
            for some in batches[: round(len(batches) * (epochs - epoch))]:
                found.append({name: each.item() for name, each in step(rows_of(rows, some)).items()})
        return {name: float(np.mean([each[name] for each in found])) for name in found[0]} if found else {}

    def learning_rate(self, progress: float) -> float:
        return scheduled(self.settings.learning_rate, progress)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return self.network.tensor(array)

    @torch.no_grad()
    def check(self) -> None:
        step = BatchEnv(64, config=self.config).reset()
        self.network.policy(self.network.encode(step.observation, step.action_mask != 0))

    def agent(self) -> Policy:
        return self.network.agent()

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.network.export(path, about)


class Reference(Composite):
    """The policy as it was at the start of this round, and of the one before."""

    def __init__(self, network: Network, rounds: int):
        self.latest = network.frozen()
        self.earlier = network.frozen()
        self.rounds = rounds
        self.round = 0

    def follow(self, network: Network, progress: float) -> float:
        """Take a new copy if a round has ended, and say how much of the present round is over."""
        number, part = divmod(progress * self.rounds, 1)
        if number != self.round:
            self.earlier, self.latest = self.latest, network.frozen()
            self.round = int(number)
        return part

    def parts(self) -> dict[str, Stateful]:
        return {"latest": self.latest, "earlier": self.earlier}

    def state(self) -> Tensors:
        return super().state() | {"round": np.array([self.round])}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.round = int(state["round"][0])

"""Self-play with sb3-contrib's MaskablePPO, against a pool of its own past versions."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.architecture import Shape
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.errors import Diverged
from piquet_env.files import replacing
from piquet_env.memory import require_memory
from piquet_env.snapshot import facts_of, games_from, version_1_games
from piquet_train.learner import NetworkTrainer, new_network, optimizer_state, restore_optimizer
from piquet_train.network import device_of
from piquet_train.rollout import dense, reward_scale
from piquet_train.sb3_env import PiquetVecEnv
from piquet_train.sb3_policy import PiquetPolicy
from piquet_train.settings import Sb3Settings
from piquet_train.trainer import prefixed, under


class Pool:
    """The latest few versions of the policy. Each game meets one of them, by its id."""

    def __init__(self, config: Config, shape: Shape, size: int):
        self.config, self.shape, self.size = config, shape, size
        self.versions: list[Tensors] = []
        self._agents: list[NetworkAgent] = []

    def set(self, versions: list[Tensors]) -> None:
        self.versions = versions[-self.size :]
        self._agents = [NetworkAgent(self.config, self.shape, weights) for weights in self.versions]

    def act(self, observations: np.ndarray, masks: np.ndarray, game_ids: np.ndarray) -> np.ndarray:
        actions, member = np.empty(len(masks), np.int64), game_ids % len(self._agents)
        for index in np.unique(member):
            rows = member == index
            actions[rows] = self._agents[index].act(observations[rows], masks[rows], game_ids[rows])
        return actions


class Sb3(NetworkTrainer):
    settings: Sb3Settings

    def __init__(self, settings: Sb3Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        rollout = 4 * settings.envs * settings.n_steps * (self.config.num_actions + self.config.observation_size)
        require_memory(2 * rollout, "MaskablePPO's rollout", "use fewer envs or n_steps")
        first: Any = new_network(settings, self.config)
        options = self.config.options()
        self.pool = Pool(self.config, first.shape, settings.pool)
        self.pool.set([first.weights()])
        scale, seed = reward_scale(self.config), self.seed_for(0)
        self.env = PiquetVecEnv(settings.envs, self.pool, seed, scale, config=dense(self.config))
        self.model = MaskablePPO(
            PiquetPolicy,
            self.env,
            n_steps=settings.n_steps,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gamma=1.0,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.gradient_clip,
            policy_kwargs={"options": options, "shape": asdict(first.shape), "precision": settings.precision},
            device=device_of(settings),
        )
        self.model.set_logger(Logger(None, []))
        self.network = self.model.policy.network  # type: ignore[assignment]
        self.network.set_weights(first.weights())
        self.model._last_obs = self.env.reset()
        self.model._last_episode_starts = np.ones(settings.envs, bool)

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, rate = self.settings, self.learning_rate(progress)
        set_random_seed(self.seed_for(iteration) % 2**32)
        self.model.lr_schedule = lambda remaining: rate
        self.model.learn(settings.envs * settings.n_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        figures = {name.removeprefix("train/"): float(each) for name, each in self.model.logger.name_to_value.items()}
        if not np.isfinite(figures["loss"]):
            raise Diverged("the loss")
        if iteration % settings.pool_every == 0:
            self.pool.set([*self.pool.versions, self.network.weights()])
        return settings.envs * settings.n_steps, figures

    def _seats(self) -> Tensors:
        seats = self.env.seats
        return {"chairs": seats.chairs, "ids": seats.game_ids, "owed": seats.owed}

    def state(self) -> Tensors:
        state = prefixed("weights", self.network.weights()) | prefixed("seats", self._seats())
        state |= prefixed("games", facts_of(self.env.seats.batch.games))
        for index, weights in enumerate(self.pool.versions):
            state |= prefixed(f"pool{index}", weights)
        return state | prefixed("optimizer", optimizer_state(self.model.policy.optimizer))

    def restore(self, state: Tensors) -> None:
        self.network.set_weights(under("weights", state))
        restore_optimizer(self.model.policy.optimizer, under("optimizer", state))
        self.pool.set([weights for index in range(self.pool.size) if (weights := under(f"pool{index}", state))])
        for name, array in self._seats().items():
            array[:] = state[f"seats/{name}"]
        batch = self.env.seats.batch
        facts = under("games", state) or facts_of(version_1_games(state["seats/games"], batch.config))
        if facts["scripted"].any():
            raise ValueError("training gives no deals")
        batch.games[:] = games_from(batch.config, facts)
        self.env.seats.refresh()
        self.model._last_obs = self.env.seats.observation

    def export(self, path: Path, about: dict[str, Any]) -> None:
        super().export(path, about)
        with replacing(path.with_name("model.zip")) as draft:
            self.model.save(draft, exclude=["lr_schedule"])

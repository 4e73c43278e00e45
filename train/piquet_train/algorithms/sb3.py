"""Self-play with sb3-contrib's MaskablePPO, against a pool of its own past versions."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.architecture import Shape
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env._support.files import replacing
from piquet_env._support.memory import require_memory
from piquet_env._support.snapshot import facts_of, games_from, version_1_games
from piquet_env.config import Config
from piquet_env.errors import Diverged
from piquet_train.algorithms.base import NetworkTrainer
from piquet_train.networks.building import new_network
from piquet_train.networks.devices import device_named, global_generators
from piquet_train.optimizers import OptimizerState
from piquet_train.rollout import dense, reward_scale
from piquet_train.sb3_env import PiquetVecEnv
from piquet_train.sb3_policy import PiquetPolicy
from piquet_train.settings import ABOVE_ZERO, NetworkSettings, setting
from piquet_train.trainer import prefixed, under


class PastVersions:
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


class SB3(NetworkTrainer):
    """MaskablePPO against a pool of its past versions."""

    @dataclass(frozen=True)
    class Settings(NetworkSettings):
        envs: int = setting(256, "games at once", 1, 2**16)
        n_steps: int = setting(32, "decisions of each game in a rollout", 2, 2**16)
        minibatch: int = setting(512, "decisions in each gradient step", 2)
        epochs: int = setting(1, "passes over each rollout", 1)
        gae_lambda: float = setting(0.9, "over the learner's decisions", 0, 1)
        entropy: float = setting(0.02, "weight of the entropy bonus")
        value_weight: float = setting(0.5, "weight of the critic's error")
        gradient_clip: float = setting(0.5, "the greatest norm of a gradient", ABOVE_ZERO)
        pool: int = setting(4, "past versions kept as opponents", 1, 100)
        pool_every: int = setting(5, "rollouts between additions to the pool", 1)

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        rollout = 4 * settings.envs * settings.n_steps * (self.config.num_actions + self.config.observation_size)
        require_memory(2 * rollout, "MaskablePPO's rollout", "use fewer envs or n_steps")
        first = new_network(settings, self.config)
        options = self.config.options()
        self.pool = PastVersions(self.config, first.module.shape, settings.pool)
        self.pool.set([first.state()])
        scale, seed = reward_scale(self.config), self.seed_for(0)
        self.env = PiquetVecEnv(settings.envs, self.pool, seed, scale, config=dense(self.config))
        with global_generators(seed):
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
                policy_kwargs={
                    "options": options,
                    "shape": asdict(first.module.shape),
                    "precision": settings.precision,
                },
                device=device_named(settings.device),
            )
        self.model.set_logger(Logger(None, []))
        self.network = self.model.policy.wrapped  # type: ignore[assignment]
        self.network.restore(first.state())
        self.model._last_obs = self.env.reset()
        self.model._last_episode_starts = np.ones(settings.envs, bool)

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, rate = self.settings, self.learning_rate(progress)
        self.model.lr_schedule = lambda remaining: rate
        with global_generators(self.seed_for(iteration)):
            self.model.learn(settings.envs * settings.n_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        figures = {name.removeprefix("train/"): float(each) for name, each in self.model.logger.name_to_value.items()}
        if not np.isfinite(figures["loss"]):
            raise Diverged("the loss")
        if iteration % settings.pool_every == 0:
            self.pool.set([*self.pool.versions, self.network.state()])
        return settings.envs * settings.n_steps, figures

    def _seats(self) -> Tensors:
        seats = self.env.seats
        return {"chairs": seats.chairs, "ids": seats.game_ids, "owed": seats.owed}

    def state(self) -> Tensors:
        state = prefixed("weights", self.network.state()) | prefixed("seats", self._seats())
        state |= prefixed("games", facts_of(self.env.seats.batch.games))
        for index, weights in enumerate(self.pool.versions):
            state |= prefixed(f"pool{index}", weights)
        return state | prefixed("optimizer", OptimizerState(self.model.policy.optimizer).state())

    def restore(self, state: Tensors) -> None:
        self.network.restore(under("weights", state))
        OptimizerState(self.model.policy.optimizer).restore(under("optimizer", state))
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

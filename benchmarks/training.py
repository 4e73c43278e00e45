"""How fast the trainers run, and that they learn the variants."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from common import best_rates, main, read, row, trained
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from piquet_agents import Estimate, Workers
from piquet_agents.threads import cores
from piquet_env import Config
from piquet_train import PPO, PlainNetwork


def throughput() -> None:
    """decisions trained on a second, forced ones included, on every core"""
    torch.set_num_threads(cores())
    usual = MaskablePPO("MlpPolicy", DummyVecEnv([lambda: gymnasium.make("piquet_env/Piquet-v0")]), seed=0)
    ours, shares = PPO(PPO.Settings(), Config.of(), Workers()), list[float]()

    def recipe() -> int:
        usual.learn(usual.n_steps, reset_num_timesteps=False)
        return usual.n_steps

    def ppo() -> int:
        decisions, figures = ours.iterate(time.time_ns(), 0.5)
        shares.append(figures["env_share"])
        return decisions

    rates = best_rates({"recipe": recipe, "ppo": ppo}, seconds=4, rounds=2)
    row("MaskablePPO at its defaults over DummyVecEnv", f"{rates['recipe']:,.0f}", "")
    row("ppo", f"{rates['ppo']:,.0f}", f"{rates['ppo'] / rates['recipe']:.0f} times")
    row("the environment's share of ppo's time", f"{np.mean(shares[1:]):.1%}", "")


class Mlp(torch.nn.Module):
    """The plain track's network, as a user would write it."""

    def __init__(self, config: Config):
        super().__init__()
        hidden = torch.nn.Linear(config.observation_size, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256)
        self.layers = torch.nn.Sequential(*hidden, torch.nn.ReLU(), torch.nn.Linear(256, config.num_actions + 1))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, 0]


def networks() -> None:
    """decisions a second of ppo on one thread: the plain track, its class as `network`, and an ordinary MLP"""
    torch.set_num_threads(1)

    def job(**settings: Any) -> Callable[[], int]:
        learner = PPO(PPO.Settings.of(Config(), track="plain", **settings), Config(discard="cards"), Workers())
        return lambda: learner.iterate(time.time_ns(), 0.5)[0]

    rates = best_rates({"plain": job(), "PlainNetwork": job(network=PlainNetwork), "Mlp": job(network=Mlp)}, 1.5, 3)
    for name, rate in rates.items():
        row(name, f"{rate:,.0f}", f"{rate / rates['plain']:.2f}")


def _closing(folder: Path) -> list[Estimate]:
    """Against random and against heuristic."""
    return [Estimate(pair["mean"], pair["ci95"]) for pair in read(folder, "report")["arena"]["pairs"][:2]]


def variants() -> None:
    """one minute of ppo on one thread, then the closing report against random and heuristic"""
    for variant in ("normand", "voleur"):
        settings = {"minutes": 1, "threads": 1, "curve_deals": 0, "environment": {"variant": variant}}
        row(variant, *_closing(trained(variant, "ppo", seed=1, **settings)))


if __name__ == "__main__":
    main(throughput, networks, variants)

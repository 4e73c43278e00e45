"""How fast the trainers run, and that they learn the variants."""

import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from common import best_rates, main, read, row, trained
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from piquet_agents import Estimate, Workers
from piquet_agents.threads import cores
from piquet_env import Config
from piquet_train import PPO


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


def _closing(folder: Path) -> list[Estimate]:
    """Against random and against heuristic."""
    return [Estimate(pair["mean"], pair["ci95"]) for pair in read(folder, "report")["arena"]["pairs"][:2]]


def variants() -> None:
    """one minute of ppo on one thread, then the closing report against random and heuristic"""
    for variant in ("normand", "voleur"):
        settings = {"minutes": 1, "threads": 1, "curve_deals": 0, "environment": {"variant": variant}}
        row(variant, *_closing(trained(variant, "ppo", seed=1, **settings)))


if __name__ == "__main__":
    main(throughput, variants)

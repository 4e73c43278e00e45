"""A lower bound on exploitability, from a best response that PPO learns against the frozen agent."""

import os
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.arena import arena
from piquet_agents.loading import load
from piquet_agents.neural.agent import network_agent
from piquet_agents.neural.judge import NAMES as JUDGE_NAMES
from piquet_agents.neural.shipped import shipped_weights
from piquet_agents.storage import Tensors, read_tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.errors import whole
from piquet_train.ppo import Ppo
from piquet_train.run import Position
from piquet_train.settings import PpoSettings

# Version 1 of the benchmark depends on all of these, so none is left to the trainers' defaults.
_SELF_PLAY: dict[str, Any] = {
    "suit_width": 64, "table_width": 128, "blocks": 2, "precision": "auto", "critic": "playout", "hand_loss": 0.0,
    "optimizer": "muon", "learning_rate": 1e-2, "games": 1024, "chunks": 1, "minibatch": 4096, "epochs": 1,
    "gae_lambda": 0.8, "clip": 0.2, "entropy": 0.03, "final_entropy": 0.005, "value_weight": 2.0,
    "gradient_clip": 1.0, "track": "open",
}  # fmt: skip
_RESPONSE: dict[str, Any] = {
    "games": 512,
    "minibatch": 1024,
    "optimizer": "adam",
    "learning_rate": 4e-3,
    "final_entropy": 0.002,
}
_GENTLE: dict[str, Any] = {"learning_rate": 3e-4, "entropy": 0.005}  # for a network that already plays well
_SELF_PLAY_STEPS = 50  # for each one against a search agent


def _trained(
    settings: PpoSettings, config: Config, progress: Callable[[float], None] | None, start: Tensors | None = None
) -> tuple[Ppo, Position]:
    trainer, at = Ppo(settings, config, Workers()), Position()
    if start is not None:
        trainer.network.set_weights(start)
    while (done := at.progress(settings)) < 1:
        at.advance(trainer)
        if progress:
            progress(done)
    return trainer, at


def lower_bound(
    agent: str | PathLike,
    steps: int = 0,
    minutes: float = 0,
    deals: int = 2000,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train a PPO response to a frozen agent, and measure it on deals that it has not trained on.

    A true best response would win the exploitability, so the figure is at most that, up to its interval.

    Args:
        agent: The agent's spec.
        steps: How many decisions to train for.
        minutes: Or how long; five, if neither is given.
        deals: How many deals to measure on, from each seat.
        seed: Fixes the training and the deals.
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        `lower_bound`, its `ci95`, `deals` and `steps`.

    Raises:
        PiquetError: The game is not for two players, or the spec is unknown.
    """
    config = Config.of(**options)
    config.require_two_players("exploitability")
    whole("deals", deals, 1)
    searches = not is_cheap(load(agent, seed, config=config))
    settings = PpoSettings(seed=seed, steps=steps, minutes=minutes, opponent=os.fspath(agent), **_SELF_PLAY | _RESPONSE)
    start, judge = None, {}
    if config.pack == "full":
        # A response has far to go from nothing, so it starts as selfplay-1.
        path = shipped_weights(config, 1)
        header, weights = read_tensors(path, "weights")
        shape = {name: size for name, size in header["shape"].items() if name != "seats"}
        judge = {name: weights[name] for name in JUDGE_NAMES}
        settings = replace(settings, initial_weights=str(path), **_GENTLE, **shape)
    elif searches:
        # Too few games can be had against search to learn from nothing, and self-play is far cheaper.
        alone = PpoSettings(seed=seed + 1, steps=_SELF_PLAY_STEPS * steps, minutes=settings.minutes / 4, **_SELF_PLAY)
        start, settings = _trained(alone, config, progress)[0].network.weights(), replace(settings, **_GENTLE)
    trainer, at = _trained(settings, config, progress, start)
    network: Any = trainer.network
    response = network_agent(config, config.discard, network.shape, network.weights() | judge, temperature=0)
    result = arena({"response": response, "agent": agent}, deals, seed, config=config).versus()
    return {"lower_bound": result.mean, "ci95": result.ci95, "deals": deals, "steps": at.steps}

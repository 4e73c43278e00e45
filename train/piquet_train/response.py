"""A lower bound on exploitability, from a best response that PPO learns against the frozen agent."""

from dataclasses import replace
from os import PathLike
from typing import Any

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.arena import arena
from piquet_agents.loading import game_for, load
from piquet_agents.neural.agent import network_agent
from piquet_agents.neural.judge import NAMES as JUDGE_NAMES
from piquet_agents.neural.shipped import shipped_weights
from piquet_agents.storage import Tensors, read_tensors
from piquet_agents.workers import Workers
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import check_int
from piquet_env.config import Config
from piquet_env.opponents import spec_of
from piquet_train.algorithms.ppo import PPO
from piquet_train.run import Totals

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
    settings: PPO.Settings, config: Config, progress: Progress, start: Tensors | None = None
) -> tuple[PPO, Totals]:
    trainer, totals = PPO(settings, config, Workers()), Totals()
    if start is not None:
        trainer.network.restore(start)
    with trainer.running():
        while totals.share_of(settings) < 1:
            totals.advance(trainer)
            progress(min(1.0, totals.share_of(settings)))
    return trainer, totals


def lower_bound(
    agent: str | PathLike,
    steps: int = 0,
    minutes: float = 0,
    deals: int = 2000,
    seed: int = 0,
    progress: ProgressCallback = None,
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
        `lower_bound`, its `ci95`, `deals`, `steps` and the game's `options`.

    Raises:
        PiquetError: The game is not for two players, or the spec is unknown.
    """
    config = game_for([agent], options)
    config.require_two_players("exploitability")
    check_int("deals", deals, 1)
    report = as_progress(progress)
    searches = not is_cheap(load(agent, seed, config=config))
    settings = PPO.Settings(seed=seed, steps=steps, minutes=minutes, opponent=spec_of(agent), **_RESPONSE)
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
        alone = PPO.Settings(seed=seed + 1, steps=_SELF_PLAY_STEPS * steps, minutes=settings.minutes / 4)
        start, settings = _trained(alone, config, report)[0].network.state(), replace(settings, **_GENTLE)
    trainer, totals = _trained(settings, config, report, start)
    network = trainer.network
    response = network_agent(config, config.discard, network.module.shape, network.state() | judge, temperature=0)
    result = arena({"response": response, "agent": agent}, deals, seed, config=config).versus()
    return {
        "lower_bound": result.mean,
        "ci95": result.ci95,
        "deals": deals,
        "steps": totals.steps,
        "options": config.options(),
    }

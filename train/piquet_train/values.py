"""Fitting an agent's `values`: regression on the results of its own games, from every player's every observation."""

import math
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piquet_agents.loading import AGENT_FILES, game_for, load
from piquet_agents.neural import judge
from piquet_agents.neural.agent import checked_shape
from piquet_agents.neural.values import fingerprint, known_part, unit_of, value_inputs, values_file
from piquet_agents.specs import resolve
from piquet_agents.storage import read_tensors, write_tensors
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import check_count
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, actor_of
from piquet_train import losses
from piquet_train.networks.contract import Inputs, Network
from piquet_train.networks.devices import seeded
from piquet_train.networks.suit import SuitNetwork
from piquet_train.optimizers import Optimizer, scheduled
from piquet_train.rows import minibatches

_GAMES_AT_ONCE, _MINIBATCH = 1024, 256
_ROWS_A_GAME = 12  # of a game's observations, which all have one result
_LEARNING_RATE = 2e-3
_SEEDS = 2**100  # beyond any that a user would test on


def examples(agent: AgentLike, config: Config, games: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Some observations of fresh games, on turn and off, each with its observer's reward for the whole game."""
    batch = BatchEnv(games, seed, autoreset=False, config=config)
    generator, act = np.random.default_rng(seed), actor_of(agent)
    ids, share = generator.integers(2**62, size=games), _ROWS_A_GAME / decisions_in_a_game(config)
    step, returns, rows = batch.reset(), np.zeros((games, config.players)), []
    live = np.arange(games)
    while len(live):
        actions = np.zeros(games, np.int64)
        actions[live] = act(step.observation[live], step.action_mask[live], ids[live])
        observers, kept = generator.integers(config.players, size=games), live[generator.random(len(live)) < share]
        rows.append((batch.observe(observers)[kept], kept, observers[kept]))
        step = batch.step(actions)
        returns += step.rewards
        ended, live = live[step.terminated[live]], live[~step.terminated[live]]
        rows.append((batch.observe(observers)[ended], ended, observers[ended]))
    observations, slots, observers = map(np.concatenate, zip(*rows, strict=True))
    return observations, returns[slots, observers]


def decisions_in_a_game(config: Config) -> int:
    """Roughly."""
    return config.seats * (config.dealt.hand + 4) * {"deal": 1, "hundred": 4, "rubicon": 6}[config.match]


def _first_network(path: Path, header: dict[str, Any], weights: Any, config: Config) -> Network:
    """A network of the open track already has features that tell who will win."""
    with seeded(0):
        if header["format"] != "weights":
            return Network(SuitNetwork(config, 32, 64), config, "auto")
        network = Network(SuitNetwork.shaped(config, checked_shape(path, header, weights, config)), config, "auto")
    fresh_critic = {name: each for name, each in network.state().items() if name.startswith(("critic", "value"))}
    network.restore({name: weights[name] for name in weights.keys() - judge.NAMES} | fresh_critic)
    return network


def fit_values(
    run: str | PathLike, games: int = 20_000, seed: int = 0, progress: ProgressCallback = None, **options: Any
) -> Path:
    """Give a stored agent [`values`](../own-search.md#values), as `train` does at the end of a run.

    Args:
        run: Its folder or its file, perhaps with a temperature, as in `runs/mine:temperature=0.5`.
        games: How many games of self-play to learn from.
        seed: Fixes them.
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), if it is not the one that the agent learned.

    Returns:
        The file that is written beside the agent's.

    Raises:
        PiquetError: It is not a file of ours.
    """
    kind, name, _ = resolve(run)
    if kind != "file":
        raise PiquetError(f"values are fitted to a run's folder or file, not to {name}")
    header, weights = read_tensors(name, *AGENT_FILES)
    config = game_for([run], options).two_handed().but(stake=1, on_illegal="raise")
    config = config if "discard" in options else config.but(discard=header["options"].get("discard", "set"))
    agent, report = load(run, config=config), as_progress(progress)
    network = _first_network(Path(name), header, weights, config)
    optimizer, generator = Optimizer(network, muon=True), np.random.default_rng(seed)
    parts = np.array_split(range(check_count("games", games, 1)), math.ceil(games / _GAMES_AT_ONCE))
    for number, part in enumerate(parts):
        observations, results = examples(agent, config, len(part), _SEEDS * (seed + 1) + number)
        targets = torch.tensor((results - known_part(observations, config)) / unit_of(config), dtype=torch.float32)
        batches = minibatches(generator.permutation(len(results)), _MINIBATCH)
        for done, rows in enumerate(batches):
            inputs = Inputs(value_inputs(observations[rows], config), legal=np.zeros((len(rows), 0), bool))
            loss = losses.squared_error(network.outputs(inputs)[1], targets[rows]).mean()
            optimizer.step(loss, scheduled(_LEARNING_RATE, (number + done / len(batches)) / len(parts)))
        report((number + 1) / len(parts), "fitting its values")
    about = {"options": config.options(), "shape": asdict(network.module.shape), "games": games}
    write_tensors(values_file(Path(name)), "values", about | {"agent": fingerprint(weights)}, network.state())
    return values_file(Path(name))

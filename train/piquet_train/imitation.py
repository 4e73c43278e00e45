"""A fast model of an agent, learned from its decisions, for a responder to ask in its place."""

from os import PathLike
from pathlib import Path

import numpy as np
import torch

from piquet_agents.base import Policy
from piquet_agents.belief.legal_actions import checked_masks
from piquet_agents.neural import judge
from piquet_agents.neural.agent import checked_shape, network_agent
from piquet_agents.neural.shipped import shipped_weights
from piquet_agents.specs import resolve
from piquet_agents.storage import read_tensors, trained_for
from piquet_env._support.checks import as_array
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.errors import PiquetError
from piquet_env.opponents import checked_actions
from piquet_env.view import checked_observations
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import seeded
from piquet_train.networks.suit import SuitNetwork
from piquet_train.optimizers import Optimizer
from piquet_train.rows import rows_of

_MINIBATCH, _MOST_EPOCHS, _PATIENCE = 256, 40, 3


def _network(config: Config, seed: int, start: str | PathLike | None) -> tuple[Network, float]:
    """The first weights, and their learning rate."""
    with seeded(seed):
        if start is None:
            return Network(SuitNetwork(config, 32, 64), config), 3e-3
        kind, name, _ = resolve(start)
        if kind != "file" and name not in ("selfplay-1", "selfplay-2"):
            raise PiquetError(f"start must be selfplay-1, selfplay-2 or a network of the open track, not {name}")
        path = Path(name) if kind == "file" else shipped_weights(config, int(name[-1]))
        header, weights = read_tensors(path, "weights")
        trained_for(path, header, config)
        network = Network(SuitNetwork.shaped(config, checked_shape(path, header, weights, config)), config)
    network.restore({name: weights[name] for name in weights.keys() - judge.NAMES})
    return network, 3e-4


def _dealt_hands(observations: np.ndarray) -> np.ndarray:
    """All of one player's decisions in a deal have the same dealt hand."""

    def cards(first: int) -> np.ndarray:
        return observations[:, first : first + 32] != 0

    ever_held = cards(OWN.hand) | cards(OWN.discards) | cards(OWN.end + SEAT.played)
    return (ever_held & ~cards(OWN.drawn)) @ (1 << np.arange(32))


def split_by_game(games: np.ndarray, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a tenth of the games, and those of the rest."""
    distinct = np.unique(games)
    if len(distinct) < 2:
        raise PiquetError("one game is too few to imitate an agent by: give it more deals")
    held_out = np.isin(games, generator.permutation(distinct)[: max(1, len(distinct) // 10)])
    return np.flatnonzero(held_out), np.flatnonzero(~held_out)


def imitate(
    observations: np.ndarray,
    masks: np.ndarray,
    actions: np.ndarray,
    config: Config,
    seed: int,
    games: np.ndarray | None = None,
    start: str | PathLike | None = None,
) -> Policy:
    """Fit a network to an agent's choices, for as many passes as keep improving it on a tenth of the games.

    Args:
        observations: One for each decision.
        masks: Its legal actions.
        actions: What the agent chose.
        config: The game's options.
        seed: Fixes the training.
        games: Which game each decision is from, as `load_arrays` gives it. By default the dealt hand tells.
        start: `"selfplay-1"`, `"selfplay-2"`, or a run of the open track, to go on from. By default, nothing.

    Returns:
        An agent with `probabilities`.

    Raises:
        PiquetError: There are fewer than ten decisions or two games, or an action is illegal.
    """
    if len(actions) < 10:
        raise PiquetError(f"{len(actions)} decisions are too few to imitate an agent by: give it more deals")
    observations = checked_observations(observations, config)
    masks = checked_masks(masks, observations, config)
    actions = checked_actions(actions, masks, "the agent to imitate").astype(np.int64)
    games = _dealt_hands(observations) if games is None else as_array("games", games)
    if games.shape != actions.shape:
        raise PiquetError(f"games must have shape {actions.shape}, not {games.shape}")
    generator = np.random.default_rng(seed)
    held_out, taught = split_by_game(games, generator)
    network, rate = _network(config, seed, start)
    inputs, first_weights = network.encode(observations, masks), network.state()

    def loss(rows: np.ndarray) -> torch.Tensor:
        return -network.policy(rows_of(inputs, rows)).log_prob(torch.as_tensor(actions[rows])).mean()

    def one_pass(optimizer: Optimizer, rows: np.ndarray) -> None:
        for some in np.array_split(generator.permutation(rows), -(-len(rows) // _MINIBATCH)):
            optimizer.step(loss(some), rate)

    optimizer, losses = Optimizer(network), list[float]()
    for epoch in range(_MOST_EPOCHS):
        one_pass(optimizer, taught)
        with torch.no_grad():
            losses.append(loss(held_out).item())
        if epoch - np.argmin(losses) >= _PATIENCE:
            break
    # Again with every game, as on a small pack those held out may have hands that no other has.
    network.restore(first_weights)
    optimizer = Optimizer(network)
    for _ in range(1 + np.argmin(losses)):
        one_pass(optimizer, np.arange(len(actions)))
    return network_agent(config, config.discard, network.module.shape, network.state(), seed)

"""A fast model of an agent, learned from its decisions, for a responder to ask in its place."""

import numpy as np
import torch

from piquet_agents.base import Policy
from piquet_agents.belief.legal_actions import checked_masks
from piquet_agents.neural import judge
from piquet_agents.neural.agent import checked_shape, network_agent
from piquet_agents.neural.shipped import shipped_weights
from piquet_agents.storage import read_tensors
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.view import checked_observations
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import seeded
from piquet_train.networks.suit import SuitNetwork
from piquet_train.optimizers import Optimizer
from piquet_train.rows import rows_of

_MINIBATCH, _MOST_EPOCHS, _PATIENCE = 256, 40, 3


def _start(config: Config, seed: int) -> tuple[Network, float]:
    """A network and its learning rate. On the full pack there are too few decisions to learn from nothing."""
    with seeded(seed):
        if config.pack != "full":
            return Network(SuitNetwork(config, 32, 64), config), 3e-3
        header, weights = read_tensors(path := shipped_weights(config, 1), "weights")
        network = Network(SuitNetwork.shaped(config, checked_shape(path, header, weights, config)), config)
    network.restore({name: weights[name] for name in weights.keys() - judge.NAMES})
    return network, 3e-4


def imitate(observations: np.ndarray, masks: np.ndarray, actions: np.ndarray, config: Config, seed: int) -> Policy:
    """Fit a network to an agent's choices, until it stops getting better on a tenth of them that is held out.

    Args:
        observations: One for each decision.
        masks: Its legal actions.
        actions: What the agent chose.
        config: The game's options.
        seed: Fixes the training.

    Returns:
        An agent with `probabilities`.

    Raises:
        PiquetError: There are fewer than ten decisions.
    """
    if len(actions) < 10:
        raise PiquetError(f"{len(actions)} decisions are too few to imitate an agent by: give it more deals")
    observation = checked_observations(observations, config)
    (network, rate), generator = _start(config, seed), np.random.default_rng(seed)
    inputs = network.encode(observation, checked_masks(masks, observation, config))
    held_out, taught = np.split(generator.permutation(len(actions)), [len(actions) // 10])

    def loss(rows: np.ndarray) -> torch.Tensor:
        choices = network.policy(rows_of(inputs, rows))
        return -choices.log_prob(torch.as_tensor(actions[rows])).mean()

    optimizer, losses, best = Optimizer(network), list[float](), network.state()
    while len(losses) < _MOST_EPOCHS and (not losses or len(losses) - np.argmin(losses) <= _PATIENCE):
        for rows in np.array_split(generator.permutation(taught), -(-len(taught) // _MINIBATCH)):
            optimizer.step(loss(rows), rate)
        with torch.no_grad():
            losses.append(loss(held_out).item())
        best = network.state() if losses[-1] == min(losses) else best
    return network_agent(config, config.discard, network.module.shape, best, seed)

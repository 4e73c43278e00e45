"""A trained network that plays through numpy."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from piquet_agents.base import Policy, draw
from piquet_agents.discard_modes import in_mode
from piquet_agents.neural import judge
from piquet_agents.neural.architecture import Shape, forward, set_matrix
from piquet_agents.neural.features import featurize
from piquet_agents.storage import Tensors, trained_for, write_tensors
from piquet_env._support.checks import check_float, check_int
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError

_ROWS_AT_ONCE = 512  # keeps the activations in the CPU's cache


def softened(logits: np.ndarray, temperature: float) -> np.ndarray:
    """Probabilities in proportion to exp(logit / temperature); at 0, shared among the greatest."""
    logits = logits - logits.max(axis=1, keepdims=True)
    if temperature <= 1e-30:  # below float32's range it would divide by zero
        return (logits == 0) / (logits == 0).sum(axis=1, keepdims=True)
    weights, legal = np.zeros(logits.shape), logits > -np.inf  # most are not, and exp is slow on them
    with np.errstate(over="ignore"):
        weights[legal] = np.exp(logits[legal] / temperature, dtype=np.float64)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def relu(inputs: np.ndarray) -> np.ndarray:
    return np.maximum(inputs, 0, out=inputs)


def numpy_layers(weights: Tensors, names: Iterable[str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return {
        name: (np.ascontiguousarray(weights[f"{name}.weight"].T, np.float32), weights[f"{name}.bias"].astype("f4"))
        for name in names
    }


def linear(layers: dict[str, tuple[np.ndarray, np.ndarray]], name: str, inputs: np.ndarray) -> np.ndarray:
    weight, bias = layers[name]
    outputs = inputs.reshape(-1, len(weight)) @ weight
    outputs += bias
    return outputs.reshape(*inputs.shape[:-1], -1)


def _layers(shape: Shape, weights: Tensors) -> dict[str, tuple[int, int]]:
    return shape.layers() | (judge.layers(weights[judge.EMBEDDING].shape[-1]) if judge.EMBEDDING in weights else {})


def cut_off(chances: np.ndarray, least: float) -> np.ndarray:
    """Without the actions that are less likely than this, unless all are."""
    kept = chances * ((chances >= least) | (chances.max(axis=1, keepdims=True) < least))
    return kept / kept.sum(axis=1, keepdims=True)


class LogitsAgent(Policy):
    """`temperature` 1 is the policy as trained, and 0 always takes its likeliest action."""

    cutoff = 0.0  # for `cut_off`

    def __init__(self, config: Config, seed: int | None, temperature: float):
        super().__init__(config, seed)
        self.temperature = check_float("temperature", temperature)

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Either no row asks for a discard set and `masks` stops before them, or all do."""
        raise NotImplementedError

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        probabilities = masks.astype(np.float64)
        for rows, chances in self._choices(observations, masks):
            probabilities[rows, : chances.shape[1]] = chances
        return probabilities

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions = masks.argmax(axis=1)
        for rows, chances in self._choices(observations, masks):
            actions[rows] = draw(chances, keys[rows])
        return actions

    def _choices(self, observations: np.ndarray, masks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Probabilities for the rows that are not forced. Only those that ask for a set get every column."""
        plain = np.count_nonzero(masks[:, :FIRST_DISCARD], axis=1)
        for wanted, width in ((plain > 1, FIRST_DISCARD), (plain == 0, masks.shape[1])):
            choosing = np.flatnonzero(wanted)
            for first in range(0, len(choosing), _ROWS_AT_ONCE):
                rows = choosing[first : first + _ROWS_AT_ONCE]
                chances = softened(self.logits(observations[rows], masks[rows, :width]), self.temperature)
                yield rows, cut_off(chances, self.cutoff) if self.cutoff else chances


def as_stored(agent: LogitsAgent, header: dict[str, Any], config: Config) -> Policy:
    """With its file's cutoff, to play under `config`."""
    agent.cutoff = check_float("cutoff", header.get("cutoff", 0), 0, 1)
    return in_mode(agent, config)


class NetworkAgent(LogitsAgent):
    def __init__(self, config: Config, shape: Shape, weights: Tensors, seed: int | None = 0, temperature: float = 1):
        super().__init__(config, seed, temperature)
        self.shape = shape
        self.layers = numpy_layers(weights, _layers(shape, weights))
        self.embedding = weights[judge.EMBEDDING].astype("f4") if judge.EMBEDDING in weights else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"embedding": state.pop("judge_table", None)} | state)  # its name in release 0.1.0

    def _layer(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return linear(self.layers, name, inputs)

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        features = featurize(observations, masks, self.blank)
        suits, globals_ = features.suits.astype(np.float32), features.globals_.astype(np.float32)
        output = forward(self.shape, self._layer, relu, suits, globals_)
        parts = [output.cards, output.calls]
        if masks.shape[1] > FIRST_DISCARD:
            by_slot = np.take_along_axis(output.cards, features.slots, axis=1)
            parts.append(np.hstack([by_slot, output.sizes]) @ set_matrix(self.config.pack_name))
        if not all(np.isfinite(part).all() for part in parts):
            raise Diverged("the network's output")
        logits = np.where(masks, np.hstack(parts), -np.inf)
        if self.embedding is None or masks.shape[1] == FIRST_DISCARD:
            return logits
        actions = judge.shortlist(logits)
        rows, seats = judge.look_up(observations, actions, self.blank)
        summed = sum(self.embedding[each] for each in np.moveaxis(rows, 2, 0))
        prices = judge.prices(self._layer, relu, summed, seats)
        judged = np.take_along_axis(logits, actions, axis=1) + judge.LOGITS_A_POINT * prices
        logits.fill(-np.inf)
        np.put_along_axis(logits, actions, judged, axis=1)
        return logits


def save_weights(path: str | PathLike, config: Config, shape: Shape, weights: Tensors, **about: Any) -> None:
    write_tensors(path, "weights", {"options": config.options(), "shape": asdict(shape), **about}, weights)


def network_agent(
    config: Config, discard: str, shape: Shape, weights: Tensors, seed: int | None = 0, temperature: float = 1
) -> Policy:
    """A network that learned with this `discard`, to play under `config`."""
    return in_mode(NetworkAgent(config.but(discard=discard), shape, weights, seed, temperature), config)


def checked_shape(path: str | PathLike, header: dict[str, Any], weights: Tensors, config: Config) -> Shape:
    try:
        shape = Shape(**{name: check_int(name, size, 1, 4096) for name, size in header["shape"].items()})
        sound = shape.seats == config.seats and all(
            weights[f"{name}.weight"].shape == (outputs, inputs) and weights[f"{name}.bias"].shape == (outputs,)
            for name, (inputs, outputs) in _layers(shape, weights).items()
        )
        if judge.EMBEDDING in weights:
            sound &= weights[judge.EMBEDDING].shape[:-1] == (judge.ROWS,) and shape.seats == 2
    except (LookupError, TypeError, AttributeError, PiquetError):
        sound = False
    if not sound or not all(np.isfinite(tensor).all() for tensor in weights.values()):
        raise PiquetError(f"{path} is damaged: its weights do not fit its network, or are not finite")
    return shape


def stored_network(
    path: str | PathLike, header: dict[str, Any], weights: Tensors, config: Config, seed: int | None, temperature: float
) -> Policy:
    trained = config.but(discard=trained_for(path, header, config).discard)
    agent = NetworkAgent(trained, checked_shape(path, header, weights, config), weights, seed, temperature)
    return as_stored(agent, header, config)

"""The plain track's network: two hidden layers of 256 on the raw observation, and a logit for each action."""

from functools import cache
from os import PathLike
from typing import Any

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.neural.agent import LogitsAgent, as_stored, relu
from piquet_agents.storage import Tensors, trained_for, write_tensors
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError

WIDTH = 256


def layers(inputs: int, actions: int, width: int = WIDTH) -> dict[str, tuple[int, int]]:
    """The shape of each layer's weight, which is its inputs and then its outputs."""
    return {"first": (inputs, width), "second": (width, width), "actions_out": (width, actions)}


def in_use(needed: np.ndarray, multiple: int = 1) -> np.ndarray:
    """The indices of the inputs that are not zero in every row. Leaving out the rest saves most of a layer's work.

    Others are added, as far as there are any, until their number is a `multiple`.
    """
    kept = needed.copy()
    kept[np.flatnonzero(~needed)[: -np.count_nonzero(needed) % multiple]] = True
    return np.flatnonzero(kept)


def _affine(bias: np.ndarray, inputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    outputs = inputs @ weight
    outputs += bias
    return outputs


@cache
def _touch_blas_buffer() -> None:
    """Until a larger product has used OpenBLAS's buffer, a 256 by 256 one ran at a third of its speed on an EPYC."""
    np.zeros((64, 384), np.float32) @ np.zeros((384, 512), np.float32)


class PlainAgent(LogitsAgent):
    def __init__(self, config: Config, weights: Tensors, seed: int | None = 0, temperature: float = 1):
        super().__init__(config, seed, temperature)
        _touch_blas_buffer()
        self.weights = {name: each.astype(np.float32) for name, each in weights.items()}

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        weights = self.weights
        used = in_use(np.bitwise_or.reduce(observations, axis=0) != 0)
        inputs = observations.take(used, axis=1).astype(np.float32)
        first = relu(_affine(weights["first.bias"], inputs, weights["first.weight"][used]))
        last = relu(_affine(weights["second.bias"], first, weights["second.weight"]))
        allowed = np.flatnonzero(masks.any(axis=0))
        scores = _affine(weights["actions_out.bias"][allowed], last, weights["actions_out.weight"][:, allowed])
        if not np.isfinite(scores).all():
            raise Diverged("the network's output")
        logits = np.full(masks.shape, -np.inf, np.float32)
        logits[:, allowed] = np.where(masks[:, allowed], scores, -np.inf)
        return logits


def save_plain(path: str | PathLike, config: Config, weights: Tensors, **about: Any) -> None:
    write_tensors(path, "plain weights", {"options": config.options(), **about}, weights)


def stored_plain(
    path: str | PathLike, header: dict[str, Any], weights: Tensors, config: Config, seed: int | None, temperature: float
) -> Policy:
    trained = config.but(discard=trained_for(path, header, config).discard)
    for name, shape in layers(trained.observation_size, trained.num_actions).items():
        for part, wanted in (("weight", shape), ("bias", shape[1:])):
            found = weights.get(f"{name}.{part}", np.zeros(0))
            if found.shape != wanted or not np.isfinite(found).all():
                raise PiquetError(f"{path} is damaged: its weights do not fit its network, or are not finite")
    return as_stored(PlainAgent(trained, weights, seed, temperature), header, config)

"""Playing a network from any framework, as an ONNX file. docs/own-network.md says what it must take and give."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.neural.agent import LogitsAgent, as_stored
from piquet_agents.neural.architecture import set_matrix
from piquet_agents.neural.features import SCORES, legal_scores
from piquet_agents.storage import stored_config, trained_for
from piquet_env._support.checks import require
from piquet_env.actions import FIRST_DISCARD
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError

VERSION = 1
METADATA_KEY = "piquet"
_TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16}


class OnnxModel:
    def __init__(self, path: Path):
        runtime = require("onnxruntime", "onnx")
        if not path.is_file():
            raise PiquetError(f"there is no file {path}")
        self.path = path.absolute()
        try:
            self.session = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
            self.header = json.loads(self.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "{}"))
        except Exception as error:  # onnxruntime's errors have no common base
            raise PiquetError(f"{path} is not an ONNX model that loads: {error}") from None
        if self.header.get("version", VERSION) > VERSION:
            raise PiquetError(f"{path} is from a newer release: upgrade piquet-env")
        self.config = stored_config(path, self.header) if self.header else None
        if len(self.session.get_inputs()) != 1:
            raise PiquetError(f"{path} must have one input, the observations, not {len(self.session.get_inputs())}")
        (self.input,) = self.session.get_inputs()

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.path,)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Its widest output. A model that was exported for one size of batch gets its rows so many at a time."""
        kind = self.input.type.removeprefix("tensor(").removesuffix(")")
        rows = len(observations)
        size = self.input.shape[0] if isinstance(self.input.shape[0], int) else rows
        padded = np.pad(observations, ((0, -rows % size), (0, 0))).astype(_TYPES.get(kind, kind))
        outputs = [
            max(self.session.run(None, {self.input.name: part}), key=np.size)
            for part in np.split(padded, len(padded) // size)
        ]
        return np.concatenate(outputs)[:rows].astype(np.float32)


class OnnxAgent(LogitsAgent):
    def __init__(self, model: OnnxModel, config: Config, seed: int | None, temperature: float, gives_chances: bool):
        super().__init__(config, seed, temperature)
        self.model = model
        self.gives_chances = gives_chances

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        scores = self.model(observations)
        if not np.isfinite(scores).all():
            raise Diverged("the network's output")
        if self.gives_chances:
            scores = np.log(np.maximum(scores, 1e-38))
        if self.model.header.get("scores_cards") and masks.shape[1] > FIRST_DISCARD:
            scores = np.pad(scores, ((0, 0), (0, SCORES - scores.shape[1])))
            by_slot = np.take_along_axis(scores, legal_scores(observations, masks, self.blank)[1], axis=1)
            sets = np.hstack([by_slot, scores[:, FIRST_DISCARD:]]) @ set_matrix(self.config.pack_name)
            scores = np.hstack([scores[:, :FIRST_DISCARD], sets])
        return np.where(masks, scores[:, : masks.shape[1]], -np.inf)


def onnx_agent(path: Path, config: Config, seed: int | None, temperature: float) -> Policy:
    model = OnnxModel(path)
    if model.header:
        trained_for(path, model.header, config)
    if len(model.input.shape) != 2 or model.input.shape[1] != config.observation_size:
        raise PiquetError(
            f"{path} takes {model.input.shape}, and this game's observations are [n, {config.observation_size}]"
        )
    outputs = model(BatchEnv(3, config=config).reset().observation)
    modes = {(config.but(discard=mode).num_actions,): mode for mode in ("set", "cards")}
    mode = model.config.discard if model.config else modes.get(outputs.shape[1:])
    if mode is None:
        raise PiquetError(
            f"{path} gives {list(outputs.shape[1:])} for each observation, and the {config.pack_name} pack has "
            f"{' or '.join(str(width) for (width,) in modes)} actions: is it for another game?"
        )
    gives_chances = bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-2))
    return as_stored(OnnxAgent(model, config.but(discard=mode), seed, temperature, gives_chances), model.header, config)

"""A trained network as an ONNX file, for other runtimes."""

import json
import logging
import warnings
from os import PathLike
from typing import Any

import torch

from piquet_agents.loading import AGENT_FILES
from piquet_agents.neural.onnx import METADATA_KEY, VERSION
from piquet_agents.specs import resolve
from piquet_agents.storage import read_tensors, stored_config
from piquet_env._support.checks import require
from piquet_env._support.files import check_writable, replacing
from piquet_env._support.plugins import users_code
from piquet_env.batch import BatchEnv
from piquet_env.errors import PiquetError
from piquet_train.networks.building import stored_network
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import seeded
from piquet_train.networks.plain import PlainNetwork

_ONLY_RAW = "only a network on the raw observation can be exported: one of the plain track, or your own"


class _Logits(torch.nn.Module):
    def __init__(self, module: torch.nn.Module):
        super().__init__()
        self.module = module

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.module(observations)[0]


def _network_in(run: str | PathLike) -> Network:
    kind, name, settings = resolve(run)
    if kind != "file" or settings:
        raise PiquetError(f"{_ONLY_RAW}, named by its folder or file alone")
    header, weights = read_tensors(name, *AGENT_FILES)
    config = stored_config(name, header)
    network = None
    if header["format"] == "plain weights":
        with seeded(0):
            network = Network(PlainNetwork(config), config)
        network.restore(weights)
    elif header["format"] == "module weights":
        network = stored_network(name, header, weights, config)
    if network is None or hasattr(network.module, "encode") or getattr(network.module, "takes_history", False):
        raise PiquetError(f"{run} takes features, tokens or a table's keys, and {_ONLY_RAW}")
    network.cutoff = header.get("cutoff", 0)
    return network


def export_onnx(run: str | PathLike, path: str | PathLike) -> dict[str, Any]:
    """Write a run's network as [an ONNX file](../own-network.md#onnx), from float32 observations to logits.

    Args:
        run: Its folder or its file.
        path: The file to write.

    Returns:
        The file's metadata: its `version`, the game's `options`, `scores_cards`, and any `cutoff`.

    Raises:
        PiquetError: The network does not take the raw observation, or the `onnx` extra is not installed.
    """
    require("onnxscript", "onnx")
    check_writable(path)
    network = _network_in(run)
    example = torch.tensor(BatchEnv(3, config=network.config).reset().observation).float()
    chatter = logging.getLogger("torch.onnx")
    level = chatter.level
    with users_code(f"exporting {type(network.module).__name__}"), warnings.catch_warnings(action="ignore"):
        try:
            chatter.setLevel(logging.ERROR)
            program: Any = torch.onnx.export(
                _Logits(network.module).eval(),
                (example,),
                input_names=["observations"],
                output_names=["logits"],
                dynamic_shapes=[{0: torch.export.Dim("n")}],
                dynamo=True,
                verbose=False,
            )
        finally:
            chatter.setLevel(level)
    scores_cards = bool(getattr(network.module, "scores_cards", False))
    header = {"version": VERSION, "options": network.config.options(), "scores_cards": scores_cards}
    header |= {"cutoff": network.cutoff} if network.cutoff else {}
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # the exporter's stack traces, with the paths of the user's files
    program.model.metadata_props[METADATA_KEY] = json.dumps(header)
    with replacing(path) as draft:
        program.save(draft, external_data=False)
    return header

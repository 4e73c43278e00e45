"""Tensor files: safetensors, with one JSON header that names the format and its version."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from piquet_env._support.files import replacing
from piquet_env.config import Config
from piquet_env.engine import layout
from piquet_env.errors import PiquetError

# Checkpoint 2 stores SB3's games in progress as facts, where 1 had the engine's bytes.
VERSIONS = {
    "weights": 1,
    "plain weights": 1,
    "module weights": 1,
    "values": 1,
    "table": 1,
    "checkpoint": 2,
    "sequence form": 1,
}
Tensors = dict[str, np.ndarray]


def write_tensors(path: str | PathLike, kind: str, header: dict[str, Any], tensors: Tensors) -> None:
    header = {"format": kind, "version": VERSIONS[kind], "observation": layout.VERSION} | header
    contiguous = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(contiguous, {"piquet": json.dumps(header)}))


def _read(path: str | PathLike, kinds: tuple[str, ...], with_tensors: bool) -> tuple[dict[str, Any], Tensors]:
    if not Path(path).is_file():
        raise PiquetError(f"there is no file {path}")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("piquet", "{}"))
            ours = isinstance(header, dict) and header.get("format") in kinds
            tensors = {name: file.get_tensor(name) for name in file.keys()} if ours and with_tensors else {}
    except (SafetensorError, OSError, ValueError, TypeError) as error:
        raise PiquetError(f"{path} is truncated, or is not a safetensors file ({error})") from None
    if not ours:
        raise PiquetError(f"{path} is not a piquet-env {' or '.join(kinds)} file")
    if header.get("version") not in range(1, VERSIONS[header["format"]] + 1):
        raise PiquetError(f"{path} has format version {header.get('version')}: upgrade piquet-env")
    if header.get("observation") != layout.VERSION:
        raise PiquetError(
            f"{path} is for observation version {header.get('observation')}, and this is {layout.VERSION}"
        )
    return header, tensors


def read_tensors(path: str | PathLike, *kinds: str) -> tuple[dict[str, Any], Tensors]:
    return _read(path, kinds, with_tensors=True)


def read_header(path: str | PathLike, *kinds: str) -> dict[str, Any]:
    return _read(path, kinds, with_tensors=False)[0]


def stored_config(path: str | PathLike, header: dict[str, Any]) -> Config:
    if not isinstance(header.get("options"), dict):
        raise PiquetError(f"{path} is damaged: it does not say which game it is for")
    return Config.of(**header["options"])


def trained_for(path: str | PathLike, header: dict[str, Any], config: Config) -> Config:
    """The options that a stored agent learned under, once it is clear that it can play under `config`."""
    trained = stored_config(path, header)
    if trained.pack_name != config.pack_name:
        raise PiquetError(f"{path} is for the {trained.pack_name} pack, and this game has the {config.pack_name} pack")
    return trained

"""The state that a user's subclass keeps in its attributes, so that its runs resume exactly with no code of its own.

A layout, which is JSON, says how the arrays fit together. An object is restored in place, as others may refer to it.
"""

import copy
import json
import random
from collections import deque
from typing import Any

import numpy as np
import torch

from piquet_agents.storage import Tensors
from piquet_env.errors import PiquetError
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import as_arrays, as_tensors
from piquet_train.optimizers import OptimizerState
from piquet_train.settings import Settings as RunSettings
from piquet_train.trainer import Composite, Trainer, prefixed, under

_LAYOUT = "layout"
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "deque": deque, "set": set}
_KEPT = {"kind": "kept"}  # it has no state, or that is stored elsewhere


def _declared(part: Any) -> set[int]:
    """The objects that `parts` already covers."""
    found = {id(part), id(getattr(part, "module", part))}
    for each in part.parts().values() if isinstance(part, Composite) else ():
        found |= _declared(each)
    return found


class _Writer:
    def __init__(self, covered: set[int]):
        self.covered = covered
        self.tensors: Tensors = {}

    def _stored(self, kind: str, state: Tensors) -> dict[str, Any]:
        key = str(len(self.tensors))
        self.tensors |= prefixed(key, state | {"_": np.zeros(0)})  # never empty, so that no key is used twice
        return {"kind": kind, "key": key}

    def layout_of(self, value: Any) -> dict[str, Any]:
        if value is None or isinstance(value, bool | int | float | str):
            return {"kind": "value", "value": value}
        if isinstance(value, np.ndarray | np.generic):
            return self._stored("array" if isinstance(value, np.ndarray) else "scalar", {"value": np.array(value)})
        if isinstance(value, torch.Tensor):
            return self._stored("tensor", as_arrays({"value": value}))
        for name, kind in _SEQUENCES.items():
            if isinstance(value, kind):
                return {"kind": name, "items": [self.layout_of(each) for each in value]}
        if isinstance(value, dict):
            return {
                "kind": "dict",
                "items": [[self.layout_of(key), self.layout_of(each)] for key, each in value.items()],
            }
        if id(value) in self.covered:
            return _KEPT
        self.covered.add(id(value))
        if isinstance(value, np.random.Generator):
            return {"kind": "generator", "value": value.bit_generator.state}
        if isinstance(value, random.Random):
            return {"kind": "random", "value": value.getstate()[1]}
        if isinstance(value, torch.Generator):
            return self._stored("torch generator", as_arrays({"value": value.get_state()}))
        if isinstance(value, torch.nn.Module):
            return self._stored("module", as_arrays(value.state_dict()))
        if isinstance(value, torch.optim.Optimizer):
            rates = [float(group["lr"]) for group in value.param_groups]
            return self._stored("optimizer", OptimizerState(value).state()) | {"rates": rates}
        if hasattr(value, "state") and hasattr(value, "restore"):
            return self._stored("network" if isinstance(value, Network) else "part", value.state())
        if callable(value) or type(value).__module__.startswith("piquet_") or isinstance(value, RunSettings):
            return _KEPT
        attributes = getattr(value, "__dict__", {})
        return {"kind": "object", "attributes": {name: self.layout_of(each) for name, each in attributes.items()}}


class _Reader:
    def __init__(self, tensors: Tensors, network: Network | None):
        self.tensors = tensors
        self.network = network  # a network that is made only in the course of the run is a copy of this

    def _tensor(self, stored: np.ndarray, present: Any) -> torch.Tensor:
        tensor = torch.tensor(stored, device=self.network.device if self.network else None)
        if isinstance(present, torch.Tensor) and present.shape == tensor.shape:
            present.detach().copy_(tensor)
            return present
        return tensor

    def _sequence(self, layout: dict[str, Any], present: Any) -> Any:
        known = list(present) if isinstance(present, list | tuple | deque) else []
        items = [self.value_of(each, known[at] if at < len(known) else None) for at, each in enumerate(layout["items"])]
        if isinstance(present, deque):
            return deque(items, present.maxlen)
        return type(present)(*items) if hasattr(present, "_fields") else _SEQUENCES[layout["kind"]](items)

    def value_of(self, layout: dict[str, Any], present: Any) -> Any:
        """The stored value. `present` is what a new trainer has in its place."""
        kind = layout["kind"]
        state = {name: each for name, each in under(layout.get("key", "-"), self.tensors).items() if name != "_"}
        if kind in _SEQUENCES:
            return self._sequence(layout, present)
        match kind:
            case "value":
                return layout["value"]
            case "array":
                return state["value"]
            case "scalar":
                return state["value"].reshape(())[()]
            case "tensor":
                return self._tensor(state["value"], present)
            case "dict":
                restored = present if isinstance(present, dict) else {}
                keys = [self.value_of(key, None) for key, _ in layout["items"]]
                items = {
                    key: self.value_of(each, restored.get(key))
                    for key, (_, each) in zip(keys, layout["items"], strict=True)
                }
                restored.clear()
                restored.update(items)
                return restored
            case "network" if present is None and self.network:
                present = self.network.frozen()
            case "module" if present is None and self.network:
                present = copy.deepcopy(self.network.module)
        if present is None and kind != "kept":
            raise PiquetError("the algorithm keeps an object that a new run does not have: make it in __init__")
        self._restore(layout, state, present)
        return present

    def _restore(self, layout: dict[str, Any], state: Tensors, present: Any) -> None:
        match layout["kind"]:
            case "generator":
                present.bit_generator.state = layout["value"]
            case "random":
                present.setstate((present.VERSION, tuple(layout["value"]), None))
            case "torch generator":
                present.set_state(torch.tensor(state["value"]))
            case "module":
                present.load_state_dict(as_tensors(state))
            case "optimizer":
                OptimizerState(present).restore(state)
                for group, rate in zip(present.param_groups, layout["rates"], strict=True):
                    group["lr"] = rate
            case "network" | "part":
                present.restore(state)
            case "object":
                for name, each in layout["attributes"].items():
                    vars(present)[name] = self.value_of(each, vars(present).get(name))


def own_state(trainer: Trainer) -> Tensors:
    writer = _Writer(_declared(trainer))
    attributes = {name: writer.layout_of(each) for name, each in vars(trainer).items()}
    layout = json.dumps({"kind": "object", "attributes": attributes})
    return writer.tensors | {_LAYOUT: np.frombuffer(layout.encode(), np.uint8)}


def restore_own_state(trainer: Trainer, state: Tensors) -> None:
    _Reader(state, getattr(trainer, "network", None)).value_of(json.loads(state[_LAYOUT].tobytes()), trainer)

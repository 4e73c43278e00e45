"""Piquet as a PettingZoo and Gymnasium environment."""

import importlib

import gymnasium
import pettingzoo

from piquet_env.actions import action_name, discard_action, parse_action
from piquet_env.batch import BatchEnv, Step
from piquet_env.cards import card_name, cards_text, parse_card, parse_cards
from piquet_env.config import Config
from piquet_env.dataset import iter_arrays, load_arrays
from piquet_env.errors import IllegalAction, PiquetError, ResetNeeded
from piquet_env.record import Record, RecordError, read_records
from piquet_env.rules import Rules
from piquet_env.state import State
from piquet_env.view import View

__version__ = "0.1.0"
__all__ = [
    "BatchEnv",
    "Config",
    "IllegalAction",
    "PiquetError",
    "Record",
    "RecordError",
    "ResetNeeded",
    "Rules",
    "State",
    "Step",
    "View",
    "action_name",
    "card_name",
    "cards_text",
    "discard_action",
    "iter_arrays",
    "load_arrays",
    "parse_action",
    "parse_card",
    "parse_cards",
    "read_records",
]

for _name in ("piquet", "piquet_normand", "piquet_voleur", "piquet_round_table"):
    pettingzoo.register("aec", f"piquet_env/{_name}-v0", f"piquet_env.{_name}_v0:env")
    pettingzoo.register("parallel", f"piquet_env/{_name}-v0", f"piquet_env.{_name}_v0:parallel_env")
gymnasium.register(
    "piquet_env/Piquet-v0",
    entry_point="piquet_env.gym:PiquetGymEnv",
    vector_entry_point="piquet_env.gym:PiquetVectorEnv",
)


def __getattr__(name: str) -> object:
    """`piquet_env.jax`, without importing JAX for those who never ask."""
    if name != "jax":
        raise AttributeError(f"module 'piquet_env' has no attribute {name!r}")
    return importlib.import_module("piquet_env.jax")

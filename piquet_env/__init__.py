"""Piquet as a PettingZoo and Gymnasium environment."""

import gymnasium
import pettingzoo

from piquet_env._support.lazy import lazy_names
from piquet_env._support.version import __version__ as __version__
from piquet_env.actions import action_name, discard_action, parse_action
from piquet_env.aec import PiquetEnv
from piquet_env.batch import BatchEnv, Step
from piquet_env.cards import card_name, cards_in, cards_text, parse_card, parse_cards
from piquet_env.config import Config
from piquet_env.dataset import Decisions, iter_arrays, load_arrays
from piquet_env.errors import IllegalAction, InUse, MissingExtra, PiquetError, ResetNeeded
from piquet_env.gym import PiquetGymEnv, PiquetVectorEnv
from piquet_env.own_turns import LEARNER, OwnTurns
from piquet_env.parallel import PiquetParallelEnv
from piquet_env.record import Record, RecordError, read_records
from piquet_env.rules import Rules
from piquet_env.state import State
from piquet_env.tokens import history
from piquet_env.view import View

__all__ = [
    "LEARNER",
    "BatchEnv",
    "Config",
    "Decisions",
    "IllegalAction",
    "InUse",
    "MissingExtra",
    "OwnTurns",
    "PiquetEnv",
    "PiquetError",
    "PiquetGymEnv",
    "PiquetParallelEnv",
    "PiquetVectorEnv",
    "Record",
    "RecordError",
    "ResetNeeded",
    "Rules",
    "State",
    "Step",
    "View",
    "action_name",
    "card_name",
    "cards_in",
    "cards_text",
    "discard_action",
    "history",
    "iter_arrays",
    "load_arrays",
    "parse_action",
    "parse_card",
    "parse_cards",
    "read_records",
]
__getattr__ = lazy_names(__name__, "jax", {"jax": "jax"})

for _name in ("piquet", "piquet_normand", "piquet_voleur", "piquet_round_table"):
    pettingzoo.register("aec", f"piquet_env/{_name}-v0", f"piquet_env.{_name}_v0:env")
    pettingzoo.register("parallel", f"piquet_env/{_name}-v0", f"piquet_env.{_name}_v0:parallel_env")
gymnasium.register(
    "piquet_env/Piquet-v0",
    entry_point="piquet_env.gym:PiquetGymEnv",
    vector_entry_point="piquet_env.gym:PiquetVectorEnv",
)

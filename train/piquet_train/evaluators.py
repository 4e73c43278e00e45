"""A user's own figures for a run's curve."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from piquet_agents.evaluation.curves import POINT_KEYS, Curve
from piquet_env._support.checks import brief, check_float
from piquet_env._support.plugins import users_code, users_object
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike

Evaluator: TypeAlias = Callable[[Any], Any]
Evaluators: TypeAlias = Mapping[str, Evaluator | str] | Iterable[Evaluator | str] | Evaluator | str


def named_evaluators(given: Evaluators) -> dict[str, Evaluator]:
    listed = [given] if isinstance(given, str) or callable(given) else given
    named = listed.items() if isinstance(listed, Mapping) else [(None, each) for each in listed]
    found = {}
    for name, each in named:
        function = users_object(each, "the evaluator") if isinstance(each, str) else each
        if not callable(function):
            raise PiquetError(f"an evaluator is a function of the agent, not {brief(each)}")
        name = name or getattr(function, "__name__", type(function).__name__)
        if name in found:
            raise PiquetError(f"two evaluators are called {name}: give them as a dict, by name")
        found[name] = function
    return found


def evaluate(evaluators: dict[str, Evaluator], agent: AgentLike) -> dict[str, float]:
    """Each gives a number, or a dict of them by name."""
    figures = {}
    for name, function in evaluators.items():
        with users_code(f"the evaluator {name}"):
            given = function(agent)
            numbers = {
                key: float(each) for key, each in (given if isinstance(given, Mapping) else {name: given}).items()
            }
        for key, number in numbers.items():
            if key in POINT_KEYS:
                raise PiquetError(f"an evaluator's figure cannot be called {key}, as one of ours is")
            figures[key] = check_float(f"the evaluator's {key}", number, float("-inf"))
    Curve("a check", 0, {}, 0, points=[{"steps": 0} | figures])  # which refuses a name that is all but one of ours
    return figures

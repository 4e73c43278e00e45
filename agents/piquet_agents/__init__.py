"""Agents that play from the observation and the mask alone."""

from piquet_agents.belief import Belief, sample_states
from piquet_agents.loading import load
from piquet_agents.solver import Solver

__all__ = ["Belief", "Solver", "load", "sample_states"]

"""Agents that play from the observation and the mask alone."""

import sys

from piquet_agents.belief.hands import Belief, sample_states
from piquet_agents.loading import load
from piquet_agents.old_names import OldPaths
from piquet_agents.search.equity import MatchEquity
from piquet_agents.solver.open_hands import Solver

__all__ = ["Belief", "MatchEquity", "Solver", "load", "sample_states"]

sys.meta_path.append(OldPaths())

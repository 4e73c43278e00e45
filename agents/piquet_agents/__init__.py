"""Agents that play from the observation and the mask alone, and the tools that measure them."""

from typing import TYPE_CHECKING

from piquet_agents.base import Agent, Policy
from piquet_agents.belief.hands import Belief, sample_states
from piquet_agents.evaluation.arena import Estimate, Results, arena
from piquet_agents.evaluation.benchmark import baselines, benchmark
from piquet_agents.evaluation.checks import AgentCheck, check_agent
from piquet_agents.evaluation.compare import compare
from piquet_agents.evaluation.curves import log_curve
from piquet_agents.evaluation.exact import Evaluation, ExactGame, exploitability
from piquet_agents.evaluation.exploit import Exploit, exploit, exploit_pair
from piquet_agents.evaluation.game_files import export_game
from piquet_agents.evaluation.games import AgentFailure, Entrant, play_games
from piquet_agents.evaluation.inspection import inspect_policy
from piquet_agents.loading import load
from piquet_agents.old_pickles import load_old_pickle
from piquet_agents.play.review import review
from piquet_agents.play.summary import review_all
from piquet_agents.search.equity import MatchEquity
from piquet_agents.solver.open_hands import Solver
from piquet_agents.workers import Processes, Workers
from piquet_env._support.lazy import lazy_names
from piquet_env.opponents import SupportsAct, SupportsProbabilities

if TYPE_CHECKING:
    from piquet_agents.openspiel import AgentBot as AgentBot
    from piquet_agents.openspiel import AgentPolicy as AgentPolicy
    from piquet_agents.openspiel import policy_agent as policy_agent

__all__ = [
    "Agent",
    "AgentCheck",
    "AgentFailure",
    "Belief",
    "Entrant",
    "Estimate",
    "Evaluation",
    "ExactGame",
    "Exploit",
    "MatchEquity",
    "Policy",
    "Processes",
    "Results",
    "Solver",
    "SupportsAct",
    "SupportsProbabilities",
    "Workers",
    "arena",
    "baselines",
    "benchmark",
    "check_agent",
    "compare",
    "exploit",
    "exploit_pair",
    "exploitability",
    "export_game",
    "inspect_policy",
    "load",
    "load_old_pickle",
    "log_curve",
    "play_games",
    "review",
    "review_all",
    "sample_states",
]
# These stay out of `__all__`, so that `import *` needs no extra.
__getattr__ = lazy_names(__name__, "openspiel", dict.fromkeys(("AgentBot", "AgentPolicy", "policy_agent"), "openspiel"))

"""`check_agent`: whether an agent keeps to its side of the interface, and which tools can measure it."""

from dataclasses import dataclass
from typing import Any

from piquet_agents.base import is_cheap, require_game
from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.evaluation.consistency import play_checked, require_one_policy
from piquet_agents.evaluation.exact import FEW_STATES, TOO_SLOW, ExactGame
from piquet_agents.evaluation.exploit import require_one_deal
from piquet_agents.loading import as_agent, game_for
from piquet_agents.specs import name_of
from piquet_agents.tabular.size import exact_config, size_of
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec, actor_of
from piquet_env.text.games import game_name

_GAMES = 2
_NO_ACT = "it has no `act`"
_FEW_GAMES = 5_000_000  # a pack with more has too many states for a slow agent, and takes a minute to list


@dataclass(frozen=True)
class AgentCheck:
    """What `check_agent` found. Printed, it is a line for each tool.

    Attributes:
        name: The agent's.
        config: The game that it was checked in.
        tools: For those of `"arena"`, `"exploitability"` and `"exploit"` that can measure it, the kind of figure.
        refused: For the others, the reason.
    """

    name: str
    config: Config
    tools: dict[str, str]
    refused: dict[str, str]

    def __str__(self) -> str:
        lines = [f"{self.name} passes, with {game_name(self.config)}."]
        lines += [f"  {tool}: {figure}" for tool, figure in self.tools.items()]
        return "\n".join(lines + [f"  {tool} cannot measure it: {reason}" for tool, reason in self.refused.items()])


def _plays(agent: AgentLike) -> bool:
    return callable(getattr(agent, "act", agent))


def _in_the_arena(agent: AgentLike, config: Config) -> str:
    if not _plays(agent):
        raise PiquetError(_NO_ACT)
    return "a mean with its interval"


def _exactly(agent: AgentLike, config: Config) -> str:
    size = size_of(exact_config(config))
    if not is_cheap(agent) and (size.games > _FEW_GAMES or ExactGame(config=config).states > FEW_STATES):
        raise PiquetError(TOO_SLOW)
    return "exact" if hasattr(agent, "probabilities") else "sampled, or exact if its choices never vary"


def _by_search(agent: AgentLike, config: Config) -> str:
    _in_the_arena(agent, config)
    require_one_deal(config)
    return "a lower bound" if is_cheap(agent) else "a lower bound, by way of an imitation"


def check_agent(agent: AgentOrSpec, **options: Any) -> AgentCheck:
    """Try an agent in real games, as PettingZoo's `api_test` tries an environment.

    Its actions must be legal. Any `probabilities` must be a distribution over the legal actions, must not change when
    it is asked again, and must be what `act` plays. The tools make the same checks before any long work.

    Args:
        agent: An agent or its spec. An object is copied, and left as it was.
        **options: The game's [options](../environment.md#options), or `config=`. An agent brings its own for the rest.

    Returns:
        Which tools can measure it.

    Raises:
        AgentFailure: It fails a check. The message has the position.
        PiquetError: It is no agent, or is for another game.

    Examples:
        >>> check_agent("heuristic", pack="tiny").tools["exploitability"]
        'exact'
    """
    config = game_for([agent], options)
    loaded = as_agent(agent, 0, config=config)
    require_game(loaded, config)
    if _plays(loaded) or not hasattr(loaded, "probabilities"):
        actor_of(loaded)
        play_checked(loaded, config, _GAMES)
        require_one_policy(loaded, config)
    else:
        step = BatchEnv(_GAMES, config=config).reset()
        CheckedPolicy(loaded, config).policy(step.observation, step.action_mask != 0)
    tools, refused = {}, {}
    for tool, figure_of in {"arena": _in_the_arena, "exploitability": _exactly, "exploit": _by_search}.items():
        try:
            tools[tool] = figure_of(loaded, config)
        except PiquetError as error:
            refused[tool] = str(error)
    return AgentCheck(name_of(agent), config, tools, refused)

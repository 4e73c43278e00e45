"""OpenSpiel's own NFSP and ESCHER on the tiny pack, and ours after as many decisions, on one core.

Theirs have the plain track's two layers of 256, and otherwise the settings of their examples, `nfsp_leduc_pytorch.py`
and `escher.py`. They need `pip install dm-tree`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyspiel
import torch
from common import kept, main, read, row, trained
from open_spiel.python import policy, rl_environment
from open_spiel.python.pytorch import escher, nfsp

import piquet_env.openspiel  # noqa: F401
from piquet_agents import exploitability, policy_agent
from piquet_agents.evaluation.seeds import OverSeeds

GAME, LAYERS, SECONDS, SEEDS = "python_piquet(pack=tiny)", [256, 256], 600, (1, 2, 3)
NFSP_EXAMPLE: dict[str, Any] = {
    "replay_buffer_capacity": 200_000,
    "reservoir_buffer_capacity": 2_000_000,
    "anticipatory_param": 0.1,
    "update_target_network_every": 19_200,
    "discount_factor": 1.0,
    "epsilon_decay_duration": 20_000_000,
    "epsilon_start": 0.06,
    "epsilon_end": 0.001,
    "loss_str": "mse",
}  # its other settings are the class's defaults


class Trained(NamedTuple):
    decisions: int
    probabilities: Callable[[Any], np.ndarray]  # of each action, in a state


def _nfsp(game: Any, seed: int) -> Trained:
    environment = rl_environment.Environment(game, seed=seed)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions(), LAYERS
    agents = [nfsp.NFSP(player, *sizes, seed=10 * seed + 3 * player, **NFSP_EXAMPLE) for player in range(2)]
    decisions, end = 0, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        step = environment.reset()
        while not step.last():
            step = environment.step([agents[step.observations["current_player"]].step(step).action])
            decisions += 1
        for agent in agents:
            agent.step(step)

    def probabilities(state: Any) -> np.ndarray:
        environment.set_state(state)
        with (agent := agents[state.current_player()]).temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            return agent.step(environment.get_time_step(), is_evaluation=True).probs

    return Trained(decisions, probabilities)


def _escher(game: Any, seed: int) -> Trained:
    """Its average policy is fitted every 20 iterations, as in its example, and at the end."""
    settings, loop = escher.Config(), escher.TrainConfig(game)
    settings.value_net = settings.regret_net = settings.avg_policy_net = LAYERS
    agent, end = escher.Agent(game, settings), time.perf_counter() + SECONDS
    nfsp.set_seed(seed)  # only now, as building a network sets the seed to 42
    loop.iterations, loop.games_vs_random, games, last = 1, 1, 0, False
    while not last:
        last = time.perf_counter() >= end
        loop.evaluation_interval = 1 if last else 20
        escher.train(loop, agent)
        games += 2 * (settings.value_traversals + settings.regret_traversals)
    return Trained(agent.num_touched - games, agent.action_probabilities)  # it counts each game's first state too


class _Theirs(policy.Policy):
    def __init__(self, game: Any, probabilities: Callable[[Any], np.ndarray]):
        super().__init__(game, [0, 1])
        self.probabilities = probabilities

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        chances = self.probabilities(state)
        return {action: float(chances[action]) for action in state.legal_actions()}


def _theirs(train: Callable[[Any, int], Trained], seed: int) -> dict[str, float]:
    torch.set_num_threads(1)
    game, started = pyspiel.load_game(GAME), time.perf_counter()
    decisions, probabilities = train(game, seed)
    seconds, agent = time.perf_counter() - started, policy_agent(game, _Theirs(game, probabilities))
    return {"steps": decisions, "seconds": seconds, "exploitability": exploitability(agent, pack="tiny").exploitability}


def _beside(name: str, train: Callable[[Any, int], Trained]) -> None:
    runs: dict[str, list[dict[str, float]]] = {"OpenSpiel's": [], "ours": []}
    for seed in SEEDS:
        theirs = kept(f"original {name} {seed}", partial(_theirs, train, seed))
        quiet: dict[str, Any] = {"threads": 1, "curve_deals": 0, "report_deals": 0, "value_share": 0}
        same: dict[str, Any] = {"pack": "tiny", "track": "plain", "seed": seed, "steps": theirs["steps"]}
        runs["OpenSpiel's"].append(theirs)
        runs["ours"].append(
            read(trained(f"original-{name}-{seed}", name, exploitability=True, **quiet, **same), "report")
        )
    for whose, found in runs.items():
        steps, seconds = (np.median([each[key] for each in found]) for key in ("steps", "seconds"))
        ends = OverSeeds.of([each["exploitability"] for each in found], "exploitability")
        row(f"{whose} `{name}`", f"{steps:,.0f}", f"{seconds:.0f}", ends.text(2))


def fictitious() -> None:
    """NFSP: the median decisions and seconds, and the exploitability"""
    _beside("nfsp", _nfsp)


def regrets() -> None:
    """ESCHER: the same"""
    _beside("escher", _escher)


if __name__ == "__main__":
    main(fictitious, regrets)

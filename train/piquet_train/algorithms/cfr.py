"""Counterfactual regret minimisation on the reduced packs: by whole sweeps, or by the sampling in mccfr.py."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.storage import Tensors
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.regrets import Regrets
from piquet_agents.tabular.size import exact_config
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.algorithms.mccfr import Sampler
from piquet_train.settings import Settings as RunSettings
from piquet_train.settings import setting
from piquet_train.trainer import Trainer


class Sweeper(Regrets):
    def __init__(self, game: ExactGame, discounted: bool):
        super().__init__(game.form, discounted)
        self.game = game

    def table(self) -> TabularAgent:
        return self.game.table(self.average.astype(np.float32))


class CFR(Trainer):
    """Counterfactual regret minimisation, on a reduced pack."""

    @dataclass(frozen=True)
    class Settings(RunSettings):
        method: str = setting("dcfr", "CFR+, discounted CFR or external sampling", "cfr+", "dcfr", "mccfr")
        target: float = setting(0.0, "stop at the first checkpoint with this exploitability or less")
        exploitability: bool = setting(True, "add exact exploitability to the curve")

    settings: Settings

    decisions_a_step = 1000

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, exact_config(config), workers)
        self.solver: Sampler | Sweeper
        if settings.method == "mccfr":
            self.solver = Sampler(self.config, settings.seed)
        else:
            self.solver = Sweeper(self.exact_game, settings.method == "dcfr")

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        self.solver.iterate(iteration)
        return 1, {}

    def state(self) -> Tensors:
        return self.solver.state()

    def restore(self, state: Tensors) -> None:
        self.solver.restore(state)

    def agent(self) -> TabularAgent:
        return self.solver.table()

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.agent().save(path, **about)

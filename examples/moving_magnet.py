"""MMD whose magnet is a moving average of the policy, tuned as the baselines were and compared with `mmd`.

    python examples/moving_magnet.py [DECISIONS [TRIALS]]

Kill it at any time and run it again: it goes on, and ends with the same weights.
"""

import sys
from pathlib import Path
from typing import Any

from torch import Tensor

from piquet_agents import compare
from piquet_train import MMD, Minibatch, setting, train, tune


class Ema(MMD):
    class Settings(MMD.Settings):
        pull: float = setting(0.1, "weight of the divergence from the magnet")
        drift: float = setting(0.05, "how far the magnet follows the policy after each rollout", 0, 1)
        search_space = {"pull": (0.01, 1), "drift": (0.01, 0.5)}

    settings: Settings

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self.magnet = self.network.frozen()  # an attribute is kept in checkpoints

    def policy_loss(self, batch: Minibatch) -> Tensor:
        divergence = batch.policy.divergence(self.magnet.policy(batch.inputs))
        return super().policy_loss(batch) + self.settings.pull * divergence.mean()

    def learn(self, *arguments: Any) -> dict[str, float]:
        figures = super().learn(*arguments)
        self.magnet.follow(self.network, self.settings.drift)
        return figures


if __name__ == "__main__":
    given = [int(float(each)) for each in sys.argv[1:]]
    steps, trials = given + [2_000_000, 12][len(given) :]
    tune(Ema, "runs/tune-ema", trials=trials, steps=steps // 2)
    run: dict[str, Any] = {"name": "ema", "pack": "tiny", "steps": steps, "eval_every": steps // 10, "threads": 1}
    run |= {"exploitability": True, "report_deals": 0, "checkpoint_seconds": 1}
    for seed in (1, 2, 3):
        out = Path(f"runs/ema/{seed}")
        if train(Ema, out, "runs/tune-ema/best.toml", resume=out.exists(), seed=seed, **run)["interrupted"]:
            sys.exit(130)
    for entry in compare("runs/ema", baselines=["mmd", "plain"])["games"][0]["entries"]:
        print("{}: {median:.3f} ({least:.3f} to {most:.3f})".format(entry["name"], **entry["exploitability"]))

"""The search that gave the plain track its settings: the same 16 trials on `eight` for each algorithm.

    python benchmarks/tuning.py runs/tuning [ALGORITHM ...]

It resumes. At the end it writes plain.toml and tuning.csv in that folder, for the algorithms that are finished.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import optuna
import tomli_w
from optuna.distributions import FloatDistribution, IntDistribution

from piquet_env import PiquetError
from piquet_train import train
from piquet_train.algorithms import SHIPPED

TRIALS, RANDOM_TRIALS, STEPS = 16, 6, 1_000_000
FIRST_SEED = 1000  # the results use 1 to 5
# Not searched, so that every setting costs about the same time.
FIXED: dict[str, dict[str, Any]] = {name: {"games": 512, "minibatch": 512} for name in SHIPPED}
FIXED["nfsp"]["updates"] = FIXED["escher"]["updates"] = 4


def _log(least: float, most: float) -> FloatDistribution:
    return FloatDistribution(least, most, log=True)


_RATE, _LAMBDA = {"learning_rate": _log(3e-4, 1e-2)}, {"gae_lambda": FloatDistribution(0.3, 1)}
_PPO = _RATE | _LAMBDA | {"entropy": _log(0.01, 0.4), "final_entropy": _log(0.003, 0.2), "value_weight": _log(0.25, 4)}
_PULL = {"regularisation": _log(0.02, 1), "rounds": IntDistribution(2, 40, log=True)}
SPACES: dict[str, dict[str, Any]] = {
    "ppo": _PPO,
    "mmd": _PPO | {"proximity": _log(0.05, 4)},
    "nashpg": _PPO | _PULL,
    "rnad": _RATE | _LAMBDA | _PULL | {"threshold": FloatDistribution(2, 6), "value_weight": _log(0.25, 4)},
    "nfsp": _RATE
    | {"anticipation": _log(0.1, 0.8), "exploration": _log(0.03, 0.6)}
    | {"replay": IntDistribution(10_000, 200_000, log=True), "reservoir": IntDistribution(20_000, 400_000, log=True)},
    "psro": _PPO | {"rounds": IntDistribution(4, 40, log=True), "meta_share": _log(0.05, 0.5)},
    "escher": _RATE | _LAMBDA | {"reservoir": IntDistribution(20_000, 400_000, log=True)},
}


def _exploitability(algorithm: str, settings: dict[str, Any], seed: int) -> float | None:
    """`None` if the run diverges."""
    budget: dict[str, Any] = {
        "steps": STEPS,
        "eval_every": STEPS,
        "exploitability": True,
        "curve_deals": 0,
        "report_deals": 0,
    }
    with tempfile.TemporaryDirectory() as folder:
        try:
            given: dict[str, Any] = settings | budget
            given |= {"track": "plain", "seed": seed, "threads": 1, "environment": {"pack": "eight"}}
            return train(algorithm, folder, **given)["exploitability"]
        except PiquetError as error:
            if "diverged" not in str(error):
                raise
            return None


def _search(algorithm: str, path: Path) -> None:
    trials = json.loads(path.read_text()) if path.exists() else []
    while len(trials) < TRIALS:
        # A new study is told the earlier trials, so that stopping and resuming changes nothing.
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=len(trials))
        )
        for each in trials:
            value = 100.0 if each["exploitability"] is None else each["exploitability"]
            study.add_trial(optuna.create_trial(params=each["settings"], distributions=SPACES[algorithm], value=value))
        asked = study.ask(SPACES[algorithm]).params
        settings = {name: each if isinstance(each, int) else float(f"{each:.3g}") for name, each in asked.items()}
        seed = FIRST_SEED + len(trials)
        found = _exploitability(algorithm, FIXED[algorithm] | settings, seed)
        trials.append({"seed": seed, "exploitability": found, "settings": settings})
        path.write_text(json.dumps(trials))
        print(algorithm, trials[-1], flush=True)


def main(folder: Path, algorithms: list[str]) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    for algorithm in algorithms or SPACES:
        _search(algorithm, folder / f"{algorithm}.json")
    best, rows = {}, []
    for algorithm in SPACES:
        if (path := folder / f"{algorithm}.json").exists() and len(trials := json.loads(path.read_text())) == TRIALS:
            winner = min(trials, key=lambda each: each["exploitability"] or float("inf"))
            best[algorithm] = FIXED[algorithm] | winner["settings"]
            rows += [{"algorithm": algorithm} | each.pop("settings") | each for each in trials]
    heading = "# The best of each algorithm's trials, for the `plain_defaults` of its settings.\n\n"
    (folder / "plain.toml").write_text(heading + tomli_w.dumps(best))
    with (folder / "tuning.csv").open("w", newline="") as file:
        columns = ["algorithm", "seed", "exploitability", *(name for row in rows for name in row)]
        writer = csv.DictWriter(file, list(dict.fromkeys(columns)), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

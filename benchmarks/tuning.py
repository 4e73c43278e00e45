"""Search each learner's settings with `piquet tune`, and make the best trials its defaults.

    python benchmarks/tuning.py [PATTERN ...]

A pattern such as `eight/plain/*` takes only some searches. Each goes on where it stopped. Those that are finished are
written to tuned.toml and tuning.csv, which keep the rest as they are.
"""

import csv
import sys
import tomllib
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import Any

import tomli_w
from common import ROOT, RUNS, row

from piquet_agents.evaluation.reports.tables import csv_text
from piquet_env._support.files import write_text
from piquet_train import tune
from piquet_train.settings import TUNED_FILE

TRIALS_FILE = ROOT / "benchmarks" / "tuning.csv"
ALGORITHMS = {"plain": ("ppo", "mmd", "nashpg", "rnad", "nfsp", "psro", "escher"), "open": ("ppo", "mmd")}
STEPS = {"eight": 1_000_000, "twenty": 2_000_000}
SEARCHES = [("eight", "plain"), ("eight", "open"), ("twenty", "plain")]
BATCHES = {"games": 512, "minibatch": 512}
LONG_RUN = 10_000_000  # on the large packs
# The open track's best trials do badly in a longer run, so it takes the second best, with these changes.
ON_THE_OPEN_TRACK: dict[str, dict[str, float]] = {"ppo": {}, "mmd": {"tremble": 0.1}}


def _searched(pack: str, track: str, algorithm: str) -> dict[str, Any]:
    space: Any = {"tremble": (0, 0.4)} if track == "open" else {}
    folder = RUNS / f"tune-{pack}-{track}-{algorithm}"
    return tune(algorithm, folder, space, pack=pack, track=track, steps=STEPS[pack], **BATCHES)  # type: ignore[arg-type]


def _defaults(pack: str, best: dict[str, Any]) -> dict[str, Any]:
    """A rate that is best for a short trial kills most of the units in a long run on the full pack."""
    slower = (STEPS[pack] / LONG_RUN) ** 0.5 if pack == "twenty" else 1
    rates = {name: float(f"{slower * value:.3g}") for name, value in best.items() if name.endswith("_rate")}
    return BATCHES | best | rates


def _ship(pack: str, track: str, algorithm: str, found: dict[str, Any]) -> None:
    heading, _, text = TUNED_FILE.read_text("utf-8").partition("\n\n")
    tuned = tomllib.loads(text)
    chosen = found["best"]["settings"]
    if track == "open":
        second = sorted((each for each in found["trials"] if each["loss"] is not None), key=itemgetter("loss"))[1]
        chosen = second["settings"] | ON_THE_OPEN_TRACK[algorithm]
    tuned[pack].setdefault(track, {})[algorithm] = _defaults(pack, chosen)
    write_text(TUNED_FILE, f"{heading}\n\n{tomli_w.dumps(tuned)}")
    search = {"pack": pack, "track": track, "algorithm": algorithm}
    others = [
        each for each in csv.DictReader(TRIALS_FILE.read_text().splitlines()) if not search.items() <= each.items()
    ]
    trials = [search | {"seed": each["seed"], "loss": each["loss"]} | each["settings"] for each in found["trials"]]
    write_text(TRIALS_FILE, csv_text([*map(_with_numbers, others), *trials]))


def _with_numbers(trial: dict[str, Any]) -> dict[str, Any]:
    """A negative number that stayed text would be quoted as a formula."""
    return trial | {"loss": float(trial["loss"]) if trial["loss"] else None}


def main(patterns: list[str]) -> None:
    for pack, track in SEARCHES:
        for algorithm in ALGORITHMS[track]:
            if any(fnmatchcase(f"{pack}/{track}/{algorithm}", each) for each in patterns or "*"):
                found = _searched(pack, track, algorithm)
                _ship(pack, track, algorithm, found)
                row(pack, track, algorithm, f"{found['best']['loss']:.3f}", f"at an edge: {found['at_an_edge']}")


if __name__ == "__main__":
    main(sys.argv[1:])

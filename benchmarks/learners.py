"""Put the finished runs of `piquet sweep baselines` in the package, and show the tables of docs/benchmark.md.

    python benchmarks/learners.py [runs/baselines]

Runs that are already shipped stay, so the sweep can be done in parts. It names those that are still missing.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from common import IMAGES

from piquet_agents.evaluation.curves import CURVE_FILE, SHIPPED, Curve, read_curves, shipped_curves
from piquet_agents.evaluation.entries import panels
from piquet_agents.evaluation.reports.curves import Look, drawn
from piquet_agents.evaluation.reports.plots import save_figure
from piquet_agents.evaluation.reports.tables import markdown
from piquet_env._support.files import write_text
from piquet_train.sweep_file import planned


def _name(curve: Curve) -> str:
    return f"{curve.options.get('pack', 'full')}-{curve.settings['track']}/{curve.algorithm}/seed-{curve.seed}"


def main(folder: Path) -> None:
    curves, names = {_name(each): each for each in shipped_curves()}, list(planned("baselines"))
    for name in names:
        if (path := folder / name / CURVE_FILE).exists() and (curve := read_curves(path)[0]).finished:
            curves[name] = curve
    groups = defaultdict(list)
    for name in filter(curves.__contains__, names):
        groups[name.split("/")[0]].append(json.dumps(curves[name].to_dict()))
    for group, lines in groups.items():
        write_text(SHIPPED / f"{group}.json", "[\n" + ",\n".join(lines) + "\n]\n")
    for panel in (found := panels()):
        print(markdown(panel.title, panel.rows()))
    save_figure(drawn(found, Look(every_track=True)), IMAGES / "learners.png")
    print("Missing:", *[name for name in names if name not in curves] or ["none"])


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/baselines"))

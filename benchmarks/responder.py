"""The searching response: beside the exact figures on the small pack, and on the full pack."""

import json
from collections.abc import Callable
from typing import Any

from common import RUNS, trained

from piquet_agents.evaluation.exact import exploitability
from piquet_env.files import write_text


def _kept(name: str, measure: Callable[[], Any]) -> Any:
    """Each result is kept, so that a stopped run goes on where it was."""
    if not (path := RUNS / f"responder-{name}.json").exists():
        write_text(path, json.dumps(measure()))
    return json.loads(path.read_text())


def _small_agents() -> dict[str, str]:
    settings = {"seed": 1, "steps": 2_000_000, "suit_width": 32, "table_width": 64, "threads": 1}
    quiet = {"curve_deals": 0, "report_deals": 0, "environment": {"pack": "small"}}
    networks = {name: str(trained(f"responder-{name}", name, **settings, **quiet)) for name in ("ppo", "mmd")}
    return {"random": "random", "heuristic": "heuristic"} | networks


def _exact(name: str, agent: str) -> float:
    return _kept(f"exact-{name}", lambda: exploitability(agent, pack="small").exploitability)

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from piquet_agents import Processes, Workers
from piquet_agents.evaluation.curves import shipped_curves
from piquet_cli.main import main
from piquet_train import sweep
from piquet_train.folder import Plan
from piquet_train.sweep import planned

SWEEP = """
algorithms = ["ppo", "mmd"]
seeds = [1, 2]
steps = 600
eval_every = 300
exploitability = true
games = 16
suit_width = 8
table_width = 8
report_deals = 0
environment.pack = "tiny"
[mmd]
proximity = [0.5, 2]
"""


def test_a_sweep_runs_algorithms_by_settings_by_seeds_and_compare_tells_them_apart(piquet):
    Path("s.toml").write_bytes(b"\xef\xbb\xbf" + SWEEP.replace("\n", "\r\n").encode())
    assert len(piquet("sweep", "s.toml", "--processes", 1, "--json")["trained"]) == 6
    (game,) = piquet("compare", "runs/s", "--no-baselines", "--json")["games"]
    found = {each["name"]: each["seeds"] for each in game["entries"]}
    assert found == {"ppo (open)": [1, 2], "mmd (open, proximity=0.5)": [1, 2], "mmd (open, proximity=2.0)": [1, 2]}


def test_a_sweep_resumes_and_a_longer_budget_goes_on():
    Path("s.toml").write_text(SWEEP)
    sweep("s.toml", "out", ["ppo/seed-1"], Workers())
    before = Path("out/ppo/seed-1/agent.safetensors").stat().st_mtime_ns
    result = sweep("s.toml", "out", ["ppo/*"], Workers())
    assert (result["skipped"], result["trained"]) == (["ppo/seed-1"], ["ppo/seed-2"])
    assert Path("out/ppo/seed-1/agent.safetensors").stat().st_mtime_ns == before
    Path("s.toml").write_text(SWEEP.replace("600", "900"))
    sweep("s.toml", "out", ["ppo/seed-1"], Workers())
    assert [each["steps"] for each in json.loads(Path("out/ppo/seed-1/curve.json").read_text())["points"]] == [
        300,
        600,
        900,
    ]


def test_a_run_that_fails_costs_only_itself(monkeypatch, capsys):
    monkeypatch.setattr("piquet_cli.sweep.Processes", Workers)
    Path("s.toml").write_text(SWEEP.replace("proximity = [0.5, 2]", "learning_rate = [1e9, 0.01]"))
    assert main(["sweep", "s.toml", "--only", "mmd*/seed-1"]) == 1
    assert "1 trained, 0 already finished, 1 failed" in capsys.readouterr().out
    (error,) = Path("runs").rglob("error.txt")
    assert "diverged" in error.read_text()


def test_a_job_that_kills_its_process_costs_only_itself():
    with Processes(1) as workers:
        outcomes = dict(workers.outcomes(lambda number: number or os._exit(1), [(1,), (0,), (2,)]))
    assert (outcomes[0], isinstance(outcomes[1], Exception), outcomes[2]) == (1, True, 2)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"ppo", ', '"pop", ', "unknown algorithm"),
        ("games", "gmes", "games"),
        ("[1, 2]", "[1, 1]", "two runs would be called"),
        ("[1, 2]", "[]", "empty list"),
        ("[0.5, 2]", "[0.5, -2]", "proximity must be"),
        ('"tiny"', '"twenty"', "too large"),
        ("[1, 2]", str(list(range(20_000))), "10,000 runs at most"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_sweep_is_refused_before_anything_runs(piquet, old, new, said):
    Path("s.toml").write_text(SWEEP.replace(old, new))
    assert said in piquet("sweep", "s.toml", fails=True)
    assert not Path("runs").exists()


def test_the_shipped_results_are_runs_of_the_baselines_sweep_at_todays_settings():
    def key(algorithm, seed, steps, options, settings):
        return json.dumps([algorithm, seed, steps, options, settings], sort_keys=True)

    plans = [Plan.of(*each) for each in planned("baselines").values()]
    wanted = Counter(
        key(each.algorithm, each.settings.seed, each.settings.steps, each.config.options(), each.distinctive())
        for each in plans
    )
    shipped = Counter(
        key(each.algorithm, each.seed, each.steps, each.options, each.settings) for each in shipped_curves()
    )
    assert shipped and shipped <= wanted
    assert all(each.finished for each in shipped_curves())

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from safetensors.numpy import load_file

from piquet_agents import Processes, Workers, exploitability
from piquet_agents.evaluation.curves import shipped_curves
from piquet_agents.evaluation.entries import panels
from piquet_cli.main import main
from piquet_env import PiquetError
from piquet_train import PPO, sweep, train
from piquet_train.sweep_file import planned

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
value_share = 0
environment.pack = "tiny"
[mmd]
proximity = [0.5, 2]
"""


@pytest.mark.slow
def test_a_sweep_runs_algorithms_by_settings_by_seeds_and_compare_tells_them_apart(piquet):
    Path("s.toml").write_bytes(b"\xef\xbb\xbf" + SWEEP.replace("\n", "\r\n").encode())
    assert len(piquet("sweep", "s.toml", "--processes", 1, "--json")["trained"]) == 6
    (game,) = piquet("compare", "runs/s", "--no-baselines", "--json")["games"]
    found = {each["name"]: each["seeds"] for each in game["entries"]}
    assert found == {"ppo (open)": [1, 2], "mmd (open, proximity=0.5)": [1, 2], "mmd (open, proximity=2.0)": [1, 2]}


ONE = SWEEP.replace('["ppo", "mmd"]', '"ppo"').replace("[1, 2]", "1").split("[mmd]")[0]


def swept(text):
    Path("s.toml").write_text(text, "utf-8")
    result = sweep("s.toml", "out", workers=Workers())
    assert not result["failed"]
    return len(result["trained"]), len(result["skipped"])


def entries():
    return {each.name: each for each in panels(["out"], baselines=False)[0].entries}


@pytest.mark.slow
def test_a_sweep_knows_its_runs_by_their_settings_and_not_by_their_folders():
    assert swept(ONE + "learning_rate = [0.001]") == (1, 0)
    assert swept(ONE + "learning_rate = [0.001, 0.002]") == (1, 1)
    assert swept(ONE) == (1, 0)
    default = PPO.Settings.tuned("eight", "open")["learning_rate"]
    assert swept(ONE + f"learning_rate = [{default}, 0.002, 0.001]") == (0, 3)
    assert sorted(each.first.settings["learning_rate"] for each in entries().values()) == sorted(
        [0.001, 0.002, default]
    )


@pytest.mark.slow
def test_another_budget_is_another_run():
    assert [swept(ONE.replace("600", steps)) for steps in ("3000", "600", "3000")] == [(1, 0), (1, 0), (0, 1)]
    train("ppo", "alone", config="out/ppo/seed-1/settings.toml", steps=600)
    alone = json.loads(Path("alone/report.json").read_text())["exploitability"]
    assert entries()["ppo (open, decisions=600)"].final("exploitability").mean == alone


def test_a_figure_that_is_asked_for_later_is_measured_without_training_again():
    swept(ONE.replace("exploitability = true", "curve_deals = 2"))
    weights = load_file("out/ppo/seed-1/agent.safetensors")
    assert [swept(ONE), swept(ONE)] == [(1, 0), (0, 1)]
    assert entries()["ppo (open)"].final("exploitability").mean == exploitability("out/ppo/seed-1").exploitability
    assert all((each == weights[name]).all() for name, each in load_file("out/ppo/seed-1/agent.safetensors").items())


def test_a_bound_over_another_number_of_deals_is_measured_again_as_a_fresh_run_would_have_it():
    def bound(folder):
        last = json.loads(Path(folder, "curve.json").read_text())["points"][-1]
        return last["responder_deals"], last["lower_bound"], last["lower_bound_ci95"]

    swept(ONE + "responder_deals = 4")
    assert [swept(ONE + "responder_deals = 6") for _ in range(2)] == [(1, 0), (0, 1)]
    Path("out").rename("again")
    swept(ONE + "responder_deals = 6")
    assert bound("again/ppo/seed-1") == bound("out/ppo/seed-1")
    assert bound("again/ppo/seed-1")[0] == 6


@pytest.mark.slow
@pytest.mark.parametrize("opponent", ["", "random"])
def test_a_run_that_was_changed_on_the_way_is_not_averaged_with_fresh_ones(opponent):
    swept(ONE + f"opponent = '{opponent}'")
    train("ppo", "out/ppo/seed-1", resume=True, steps=900, opponent="")
    assert swept(ONE.replace("600", "900").replace("seeds = 1", "seeds = [1, 2]")) == (2, 0)
    seeds = {name: [curve.seed for curve in each.curves] for name, each in entries().items()}
    assert seeds.pop("ppo (open)") == [1, 2]
    ((name, _),) = seeds.items()
    assert ("earlier=steps 600" in name, "opponent random" in name) == (True, bool(opponent))
    with pytest.raises(PiquetError, match=r"has already had .* steps, so its budget cannot become 20"):
        train("ppo", "out/ppo/seed-1", resume=True, steps=20)


def test_a_sweep_takes_a_pool_as_the_flag_does_and_names_in_any_script():
    groups = "".join(f'[[group]]\nname = "{name}"\nepochs = {epochs}\n' for name, epochs in (("实验", 1), ("对照", 2)))
    Path("s.toml").write_text(ONE + 'opponent = "heuristic=3,random=1"\n' + groups, "utf-8")
    plans = planned("s.toml")
    assert list(plans) == ["实验/ppo/seed-1", "对照/ppo/seed-1"]
    assert plans["实验/ppo/seed-1"].settings.opponent == {"heuristic": 3, "random": 1}


@pytest.mark.slow
def test_a_printed_command_can_be_pasted(piquet):
    Path("s.toml").write_text("algorithms = 'cfr'\nsteps = 1\nreport_deals = 0\nenvironment.pack = 'tiny'")
    command = piquet("sweep", "s.toml", "--out", "my runs/cfr (v2)", "--processes", 1).split("with: ")[1]
    assert shlex.split(command) == ["piquet", "compare", "my runs/cfr (v2)"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_sweep_that_is_killed_leaves_no_worker_training(name):
    Path("s.toml").write_text("algorithms = 'cfr'\nminutes = 10\nenvironment.pack = 'tiny'")
    with subprocess.Popen([sys.executable, "-m", "piquet_cli", "sweep", "s.toml", "--out", "out"]) as process:
        while not Path("out/cfr/seed-0/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == (130 if name == "SIGTERM" else -9)
    assert workers and not psutil.wait_procs(workers, 60)[1]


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
        ("[1, 2]", "[1, 1]", "would be the same run"),
        ("games = 16", 'opponent = "heurstic"', "did you mean 'heuristic'"),
        ("games = 16", 'initial_weights = "none"', "no file none"),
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


def test_the_shipped_results_are_the_runs_of_the_baselines_sweep_at_todays_settings():
    def key(*parts):
        return json.dumps(parts, sort_keys=True)

    def of_plan(plan):
        own = plan.settings
        return key(plan.algorithm, own.seed, own.steps, plan.config.options(), plan.distinctive(), own.responder_deals)

    def of_curve(curve):
        deals = curve.points[-1].get("responder_deals", 0)
        return key(curve.algorithm, curve.seed, curve.steps, curve.options, curve.settings, deals)

    assert Counter(map(of_curve, shipped_curves())) == Counter(map(of_plan, planned("baselines").values()))
    assert all(each.points[-1].get("lower_bound_ci95", 0) <= 0.5 for each in shipped_curves())
    assert all(each.finished for each in shipped_curves())

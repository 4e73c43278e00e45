"""A run's folder: resuming, stopping, and what is refused."""

import json
import random
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import FIXTURES, Crash, contents, same_agent
from piquet_agents import exploitability
from piquet_env import Config, PiquetError
from piquet_env._support.snapshot import version_1_games
from piquet_train import PPO, train
from piquet_train.folder import locked
from piquet_train.networks.devices import device_named, wants_bfloat16

QUIET = {
    "curve_deals": 0,
    "report_deals": 0,
    "exploitability": False,
    "value_share": 0,
    "environment": {"pack": "tiny"},
}
NETWORK = QUIET | {"suit_width": 8, "table_width": 8, "blocks": 1, "threads": 1, "steps": 3000, "minibatch": 64}
RUNS = {
    "ppo": NETWORK | {"games": 32},
    "mmd": NETWORK | {"games": 32, "tremble": 0.1, "tremble_cards": 0.1, "averaging": 0.5},
    "nfsp": NETWORK | {"games": 32, "updates": 2, "replay": 300, "reservoir": 50},
    "nashpg": NETWORK | {"games": 32, "rounds": 3},
    "rnad": NETWORK | {"games": 32, "rounds": 3},
    "psro": NETWORK | {"games": 32, "rounds": 3},
    "escher": NETWORK | {"games": 32, "updates": 2, "reservoir": 300},
    "exact psro": QUIET | {"steps": 6, "response": "exact"},
    "plain nfsp": QUIET | {"track": "plain", "threads": 1, "steps": 3000, "games": 32, "minibatch": 64, "replay": 300},
    "sb3": NETWORK | {"envs": 16, "n_steps": 16, "pool_every": 2},
    "judge": QUIET
    | {"initial_weights": str(FIXTURES / "ppo-1/agent.safetensors"), "steps": 200, "games": 16, "threads": 1},
    "coach": NETWORK | {"initial_weights": str(FIXTURES / "judge-1/agent.safetensors"), "games": 32, "suit_width": 12},
    "cfr": QUIET | {"steps": 10},
    "mccfr": QUIET | {"steps": 10, "method": "mccfr"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_resumed_run_ends_with_the_same_weights(name):
    def crash(progress, status):
        if progress > 0.5:
            raise Crash

    algorithm = name.removeprefix("mc").split()[-1]
    train(algorithm, "whole", **RUNS[name])
    with pytest.raises(Crash):
        train(algorithm, "broken", watch=crash, checkpoint_seconds=0, **RUNS[name])
    assert not same_agent("whole", "broken")
    train(algorithm, "broken", resume=True)
    assert same_agent("whole", "broken")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", [name for name, settings in RUNS.items() if "threads" in settings])
@pytest.mark.parametrize("first, then", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_moves_between_a_gpu_and_the_cpu(name, first, then):
    algorithm, settings = name.split()[-1], RUNS[name] | {"exploitability": True}
    half = train(algorithm, "run", device=first, **settings)
    shutil.copytree("run", "half")
    whole = train(algorithm, "run", resume=True, device=then, steps=2 * half["steps"])
    assert whole["steps"] >= 2 * half["steps"] and not same_agent("half", "run")
    measured = exploitability(whole["agent"], pack="tiny").exploitability
    assert measured == pytest.approx(whole["exploitability"], abs=0.05)


def test_curve_points_fall_at_fixed_numbers_of_decisions_whatever_the_seed():
    for seed in (1, 2):
        train("ppo", f"run{seed}", **RUNS["ppo"] | {"seed": seed, "eval_every": 1000, "exploitability": True})
        points = json.loads(Path(f"run{seed}/curve.json").read_text())["points"]
        assert [each["steps"] for each in points] == [1000, 2000, 3000]
        assert all(0 <= each["decisions"] - each["steps"] < 32 * 15 for each in points)


@pytest.mark.parametrize("setting", [{"value_weight": 0.1}, {"gradient_clip": 1e-3}])
def test_the_value_weight_and_the_gradient_clip_change_what_is_learned(setting):
    train("ppo", "usual", **RUNS["ppo"])
    train("ppo", "changed", **RUNS["ppo"] | setting)
    assert not same_agent("usual", "changed")


def test_a_run_resumes_without_the_weights_that_it_started_from():
    shutil.copy(FIXTURES / "ppo-1" / "agent.safetensors", "start.safetensors")
    train("ppo", "run", initial_weights="start.safetensors", **RUNS["ppo"])
    Path("start.safetensors").unlink()
    assert train("ppo", "run", resume=True, steps=6000)["steps"] >= 6000


@pytest.mark.slow
def test_a_run_killed_while_saving_resumes_from_the_checkpoint_before():
    code = f"""
import os, pathlib
from piquet_train.run import train
write, saves = pathlib.Path.write_bytes, []
def half(path, data):
    saves.append(path)
    if len(saves) == 7:
        write(path, data[: len(data) // 2])
        os._exit(9)
    write(path, data)
pathlib.Path.write_bytes = half
train("ppo", "killed", checkpoint_seconds=0, **{RUNS["ppo"]})"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert list(Path("killed").glob(".checkpoint.*"))
    train("ppo", "killed", resume=True)
    train("ppo", "whole", **RUNS["ppo"])
    assert same_agent("whole", "killed")
    assert not list(Path("killed").glob(".checkpoint.*"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_ctrl_c_leaves_a_model_that_loads(name):
    words = "train sb3 --pack tiny --envs 16 --threads 1 --out run --json".split()
    with subprocess.Popen([sys.executable, "-m", "piquet_cli", *words], stdout=subprocess.PIPE, text=True) as process:
        while not Path("run/model.zip").exists():
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(getattr(signal, name))
        report = json.loads(process.communicate(timeout=200)[0])
    assert (process.returncode, report["interrupted"]) == (130, True)
    assert exploitability("run/model.zip", pack="tiny") == exploitability(report["agent"], pack="tiny")


def test_a_run_saves_its_settings_curve_logs_and_report(piquet):
    Path("mine.toml").write_bytes(
        b'\xef\xbb\xbfgames = 16\r\nCurve-Deals = 5\r\nseed = 1\r\n[environment]\r\npack = "tiny"\r\n'
    )
    words = "train mmd --config mine.toml --seed 2 --minutes 0.01 --threads 1 --report-deals 5 --out run"
    assert "heuristic" in piquet(*words.split())
    saved = tomllib.loads(Path("run/settings.toml").read_text())
    assert (saved["games"], saved["seed"], saved["environment"]) == (16, 2, {"pack": "tiny"})
    assert {"curve.png", "curve.json", "report.json"} <= set(contents("run"))
    assert {"train/policy", "train/kl", "train/clipped_share", "arena/heuristic"} <= set(
        EventAccumulator("run/tensorboard").Reload().Tags()["tensors"]
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("ppo --learning-rat 1", "--learning-rate"),
        ("ppo --config typo.toml", "learning_rate"),
        ("ppo --config none.toml", "cannot read"),
        ("ppo --device abacus", "abacus"),
        ("ppo --games 1048576 --match rubicon", "use fewer games"),
        ("nfsp --minibatch 1e9", "make it smaller"),
        ("ppo --games 0", "games must be"),
        ("ppo --initial-weights typo.toml", "not a safetensors"),
        ("ppo --resume", "no run to resume"),
        ("cfr", "too large"),
        ("judge", "--initial-weights"),
        ("coach", "--initial-weights"),
        ("judge --variant normand", "two-player"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(piquet, words, said):
    Path("typo.toml").write_text("lerning_rate = 1")
    assert said in piquet("train", *words.split(), "--out", "run", fails=True)
    assert not Path("run").exists()


def test_a_folder_that_holds_a_run_is_left_alone():
    train("ppo", "run", **RUNS["ppo"])
    before = contents("run")
    with pytest.raises(PiquetError, match="already holds a run"):
        train("ppo", "run", **RUNS["ppo"])
    with pytest.raises(PiquetError, match="not for mmd"):
        train("mmd", "run", resume=True)
    with pytest.raises(PiquetError, match="games = 32"):
        train("ppo", "run", resume=True, games=64)
    with locked(Path("run")), pytest.raises(PiquetError, match="another run"):
        train("ppo", "run", resume=True)
    assert contents("run") == before


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_checkpoint(monkeypatch):
    train("ppo", "run", **RUNS["ppo"])
    shutil.copytree("run", "before")
    monkeypatch.setattr(PPO, "policy_loss", lambda self, batch: batch.ratio.mean() * np.nan)
    with pytest.raises(PiquetError, match=r"NaN.*checkpoint is kept"):
        train("ppo", "run", resume=True, steps=6000, checkpoint_seconds=0)
    assert same_agent("run", "before")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.parent.name for path in FIXTURES.glob("*/checkpoint.safetensors")))
def test_a_stored_run_plays_and_resumes(name, mine):
    shutil.copytree(FIXTURES / name, "run")
    stored = json.loads(Path("run/report.json").read_text())
    options = tomllib.loads(Path("run/settings.toml").read_text())["environment"]
    for agent in ("run", *Path("run").glob("model.zip")):
        assert exploitability(agent, **options).exploitability == pytest.approx(stored["exploitability"], abs=1e-4)
    assert train(stored["algorithm"], "run", resume=True, steps=stored["steps"] + 1)["steps"] > stored["steps"]
    assert json.loads(Path("run/curve.json").read_text())["points"][0]["steps"] == stored["steps"]


def test_a_version_1_sb3_checkpoint_gives_back_the_games_that_it_held():
    stored = load_file(FIXTURES / "sb3-1" / "checkpoint.safetensors")["seats/games"]
    shutil.copytree(FIXTURES / "sb3-1", "run")
    train("sb3", "run", resume=True)
    now, then = load_file("run/checkpoint.safetensors"), version_1_games(stored, Config(pack="tiny"))
    assert "seats/games" not in now
    assert then["played"].any()
    assert all(np.array_equal(now[f"games/{name}"], then[name]) for name in ("stream", "hands", "played", "totals"))


def test_a_saved_sb3_model_opens_wherever_its_class_has_moved(monkeypatch):
    expected = exploitability(FIXTURES / "sb3-1" / "model.zip", pack="tiny")
    monkeypatch.setitem(sys.modules, "piquet_train.sb3_policy", None)
    assert exploitability(FIXTURES / "sb3-1" / "model.zip", pack="tiny") == expected


@pytest.mark.parametrize("name", ["ppo", "cfr"])
def test_resuming_without_the_checkpoint_leaves_the_agent_alone(name):
    train(name, "run", **RUNS[name])
    Path("run/checkpoint.safetensors").unlink()
    before = contents("run")
    with pytest.raises(PiquetError, match="lost its checkpoint"):
        train(name, "run", resume=True)
    assert contents("run") == before


def test_a_users_own_files_in_the_folder_are_left_alone():
    Path("run").mkdir()
    names = ".notes.draft.txt", ".agent.1.draft.safetensors", ".lock"
    for name in names:
        Path("run", name).write_text("mine")
    train("cfr", "run", **RUNS["cfr"])
    assert [Path("run", name).read_text() for name in names] == ["mine"] * 3


@pytest.mark.parametrize("name", ["ppo", "mmd", "nashpg", "rnad", "nfsp", "psro", "escher", "sb3"])
@pytest.mark.parametrize("seconds", [0, 30])
def test_a_learning_rate_that_is_far_too_high_is_reported_as_divergence(name, seconds):
    with pytest.raises(PiquetError, match=r"diverged.*lower learning rate"):
        train(name, "run", learning_rate=1e5, checkpoint_seconds=seconds, **RUNS[name])
    assert max(np.abs(each).max() for each in load_file("run/agent.safetensors").values()) < 10


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["heuristic=3, random=1"], {"heuristic": 3, "random": 1}),
        (["heuristic,random"], {"heuristic": 1, "random": 1}),
        (["pimc:samples=1,threads=1", "random"], {"pimc:samples=1,threads=1": 1, "random": 1}),
        (['{"pimc:samples=1": 2, "random": 0.5}'], {"pimc:samples=1": 2, "random": 0.5}),
        (["pimc:samples=1,threads=1"], "pimc:samples=1,threads=1"),
    ],
)
def test_a_trainer_takes_a_pool_of_opponents(piquet, flags, kept):
    words = "train ppo --pack tiny --steps 1 --games 8 --threads 1 --curve-deals 0 --report-deals 0 --out run".split()
    piquet(*words, *(f"--opponent={each}" for each in flags))
    assert tomllib.loads(Path("run/settings.toml").read_text())["opponent"] == kept


def test_a_pool_keeps_its_specs_as_typed_and_can_change_at_a_resume(piquet):
    shutil.copytree(FIXTURES / "ppo-1", "Old-Run")
    train("ppo", "run", opponent={"Old-Run": 1, "random": 2}, **RUNS["ppo"])
    for name, change in (("same", {}), ("changed", {"opponent": ["heuristic"]})):
        train("ppo", shutil.copytree("run", name), resume=True, steps=4000, **change)
    assert not same_agent("same", "changed")
    assert "above 0" in piquet("train", "ppo", "--opponent", "random=0", fails=True)


def test_a_file_that_is_open_elsewhere_ends_no_run(monkeypatch):
    replace, held = Path.replace, {"curve.png": 10**6, "agent.safetensors": 5}

    def as_on_windows(draft, target):
        if target.exists() and held.get(target.name, 0) > 0:
            held[target.name] -= 1
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("piquet_env._support.files._WAITS", (0, 0))
    settings = RUNS["ppo"] | {"checkpoint_seconds": 0, "eval_every": 1000, "exploitability": True}
    with pytest.warns(UserWarning, match="another program may have open"):
        train("ppo", "held", **settings)
    train("ppo", "whole", **RUNS["ppo"])
    assert same_agent("held", "whole")
    assert [path.name for path in Path("held").glob("*piquet-new*")] == ["curve.piquet-new.png"]
    held["agent.safetensors"] = 10**6
    with pytest.warns(UserWarning), pytest.raises(PiquetError, match=r"the new one is agent\.piquet-new"):
        train("ppo", "whole", resume=True, steps=4000)


def test_auto_picks_mps_and_no_emulated_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    assert not wants_bfloat16("auto", torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", lambda size, device: torch.ones(size))
    assert device_named("auto").type == "mps"


@pytest.mark.parametrize("game", [{"config": Config(pack="tiny", rules="club")}, {"pack": "tiny", "rules": "club"}])
def test_train_takes_the_game_as_everything_else_does(game):
    train("cfr", "run", steps=1, curve_deals=0, report_deals=0, **game)
    assert tomllib.loads(Path("run/settings.toml").read_text())["environment"] == {"pack": "tiny", "rules": "club"}
    with pytest.raises(PiquetError, match="cannot become"):
        train("cfr", "run", resume=True, config=Config(pack="tiny"))


@pytest.mark.parametrize("name", ["ppo", "sb3", "judge"])
def test_training_leaves_the_process_as_it_was(name, monkeypatch):
    def process():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        return generators, handlers, torch.get_num_threads(), list(sys.path)

    monkeypatch.setattr("ctypes.CDLL", None)  # through which mallopt is called
    before = process()
    train(name, "run", **RUNS[name] | {"threads": 3, "steps": 1})
    assert process() == before


def test_the_moving_average_lies_between_the_first_weights_and_the_last():
    for name, share in (("slow", 1e-9), ("half", 0.5), ("quick", 1)):
        train("ppo", name, **RUNS["ppo"] | {"steps": 1, "averaging": share})
    first, half, last = (load_file(f"{name}/average.safetensors") for name in ("slow", "half", "quick"))
    assert all(np.allclose(last[name], each) for name, each in load_file("slow/agent.safetensors").items())
    assert all(np.allclose(half[name], (first[name] + last[name]) / 2, atol=1e-6) for name in half)
    assert not np.allclose(first["suit_in.weight"], last["suit_in.weight"])

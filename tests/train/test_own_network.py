import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import FIXTURES, Crash, contents, crash_after, same_agent
from piquet_agents import arena, compare, exploit, exploitability, load
from piquet_agents.storage import read_tensors, write_tensors
from piquet_env import BatchEnv, PiquetError
from piquet_train import PlainNetwork, sweep, train

BRIEF = {"pack": "tiny", "steps": 1500, "games": 32, "minibatch": 64, "threads": 1}
BRIEF |= {"curve_deals": 0, "report_deals": 0, "value_share": 0, "checkpoint_seconds": 0}
MORE = {"nfsp": {"updates": 2}, "escher": {"updates": 2}, "psro": {"rounds": 3}}
pytestmark = pytest.mark.usefixtures("mine")


def chances(agent, **options):
    step = BatchEnv(9, **options).reset()
    return load(agent, **options).probabilities(step.observation, step.action_mask)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["mine:Mlp:width=8", "mine:Gru", "mine:ByCard"])
@pytest.mark.parametrize("algorithm", ["ppo", "mmd", "nashpg", "rnad", "nfsp", "psro", "escher"])
def test_every_learner_trains_it_and_resumes_to_the_same_weights(algorithm, network):
    settings = BRIEF | MORE.get(algorithm, {}) | {"network": network}
    train(algorithm, "whole", **settings)
    with pytest.raises(Crash):
        train(algorithm, "parts", watch=crash_after(2), **settings)
    early = chances("parts", pack="tiny")
    train(algorithm, "parts", resume=True)
    assert same_agent("whole", "parts")
    assert not np.allclose(early, chances("parts", pack="tiny"), atol=1e-4)


@pytest.mark.slow
def test_every_tool_takes_the_run_and_calls_it_by_its_network():
    report = train(
        "ppo", "my run", network="mine:Gru", declarations="auto", **BRIEF | {"exploitability": True, "report_deals": 4}
    )
    exact = exploitability("my run").exploitability
    assert exact == pytest.approx(report["exploitability"], abs=1e-4)
    bound = exploit("my run", 60).bound
    assert abs(bound.mean - exact) < 2 * bound.ci95
    assert arena(["my run", "random"], 4).config.pack == "tiny"
    assert compare("my run", baselines=False)["games"][0]["entries"][0]["name"] == "ppo (mine:Gru)"


def test_scores_for_cards_become_discard_sets_on_the_full_pack():
    train("ppo", "run", network="mine:ByCard", **BRIEF | {"pack": "full", "steps": 1})
    found = chances("run")
    assert found.shape == (9, 3376)
    assert ((found > 0).sum(axis=1) == 1585).all()


def test_our_own_network_is_the_same_through_the_users_door():
    train("ppo", "ours", track="plain", **BRIEF)
    train("ppo", "theirs", network=partial(PlainNetwork, width=256), **BRIEF)
    assert same_agent("ours", "theirs")


@pytest.mark.slow
def test_a_sweep_trains_a_users_algorithm_and_network_in_other_processes():
    Path("s.toml").write_text(
        'algorithms = ["mine:Ema"]\nnetwork = "mine:Gru"\nname = "mine"\nseeds = [1, 2]\nsteps = 300\ngames = 16\n'
        'report_deals = 0\ncurve_deals = 2\nenvironment.pack = "tiny"\n["mine:Ema"]\npull = [0.1, 0.2]'
    )
    assert sweep("s.toml", "out")["failed"] == {}
    found = {each["name"]: each["seeds"] for each in compare("out", baselines=False)["games"][0]["entries"]}
    assert found == {"mine (pull=0.1)": [1, 2], "mine (pull=0.2)": [1, 2]}


@pytest.mark.parametrize(
    ("network", "said"),
    [
        ("mine:TooNarrow", r"must have shape \(5, 77\), not \(5, 5\)"),
        ("mine:GivesNan", "NaN"),
        ("mine:ReadsPadding", "leave the padding out"),
        ("mine:NoModule", "subclass of torch.nn.Module"),
        ("mine:Mlp:widht=3", "widht"),
        ("mine:Absent", "has no Absent"),
        ("nowhere:Mlp", "needs the module nowhere"),
    ],
)
def test_a_bad_network_is_named_before_any_training(network, said):
    with pytest.raises(PiquetError, match=said):
        train("ppo", "run", network=network, **BRIEF)
    assert not Path("run").exists()


def test_a_fault_in_the_users_code_comes_with_their_traceback(capsys):
    from piquet_cli.main import main

    assert main("train ppo --network mine:Raises --pack tiny --out run".split()) == 2
    said = capsys.readouterr().err
    assert "return self.no_such_layer(observations)" in said
    assert "piquet_train" not in said


def test_a_class_that_has_changed_shape_is_refused_and_the_files_are_left_alone(mine):
    train("ppo", "run", network="mine:Mlp", **BRIEF)
    before = contents("run")
    mine.write_text(mine.read_text().replace("width=16", "width=170"))
    del sys.modules["mine"]
    sys.modules["piquet_env._support.plugins"]._named_here.clear()
    with pytest.raises(PiquetError, match="changed"):
        train("ppo", "run", resume=True, steps=3000)
    with pytest.raises(PiquetError, match="mine:Mlp has changed"):
        load("run")
    assert contents("run") == before


@pytest.mark.parametrize("named", ["trap:spring", "mine:NoModule", "os:system"])
def test_a_file_cannot_make_loading_call_anything_but_a_module(named):
    Path("trap.py").write_text("open('sprung', 'w').close()\ndef spring(*all, **more): pass")
    header, weights = read_tensors(FIXTURES / "own-1/agent.safetensors", "module weights")
    write_tensors("bad.safetensors", "module weights", header | {"network": named}, weights)
    with pytest.raises(PiquetError, match=r"no class|subclass of torch"):
        load("bad.safetensors")
    assert not Path("sprung").exists()


def test_a_stored_run_of_a_users_classes_opens_and_goes_on():
    shutil.copytree(FIXTURES / "own-1", "run")
    stored = json.loads(Path("run/report.json").read_text())
    assert exploitability("run").exploitability == pytest.approx(stored["exploitability"], abs=1e-4)
    assert exploitability("run/policy.onnx").exploitability == pytest.approx(stored["exploitability"], abs=1e-4)
    assert load("run").values(BatchEnv(2, pack="tiny").reset().observation).shape == (2,)
    assert train("mine:Ema", "run", resume=True, steps=2 * stored["steps"])["steps"] > stored["steps"]


@pytest.mark.slow
@pytest.mark.parametrize("network", ["", "mine:Mlp", "mine:ByCard"])
def test_an_exported_network_plays_as_its_run_does(piquet, network):
    train("ppo", "run", track="plain", **BRIEF | ({"network": network} if network else {}))
    piquet("export", "my policy.onnx", "--agent", "run")
    assert b".py" not in Path("my policy.onnx").read_bytes()
    for discard in ("set", "cards"):
        options = {"pack": "tiny", "discard": discard}
        assert chances("my policy.onnx", **options) == pytest.approx(chances("run", **options), abs=1e-5)
    assert "tiny" in piquet("arena", "my policy.onnx", "random", "--pack", "eight", fails=True)


def test_an_onnx_file_from_elsewhere_is_played_or_refused_by_its_shapes():
    from onnx import TensorProto, helper, numpy_helper, save

    def write(inputs, outputs):
        weights = np.random.default_rng(0).normal(size=(inputs, outputs)).astype(np.float32)
        x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, s]) for n, s in (("x", inputs), ("y", outputs)))
        node = helper.make_node("MatMul", ["x", "w"], ["y"])
        graph = helper.make_graph([node], "theirs", [x], [y], [numpy_helper.from_array(weights, "w")])
        save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), "theirs.onnx")
        return weights

    step = BatchEnv(9, discard="cards").reset()
    logits = torch.tensor(step.observation @ write(662, 74)).masked_fill(torch.tensor(step.action_mask == 0), -1e9)
    assert chances("theirs.onnx", discard="cards") == pytest.approx(logits.softmax(1).numpy(), abs=1e-4)
    for shape, said in (((600, 74), "observations are"), ((662, 50), "another game")):
        write(*shape)
        with pytest.raises(PiquetError, match=said):
            load("theirs.onnx")


@pytest.mark.parametrize("network", ["", "mine:Mlp", "mine:Gru"])
def test_a_network_keeps_its_tensors_on_its_own_device(network):
    from piquet_env import Config
    from piquet_train import PPO
    from piquet_train.networks.building import new_network

    config = Config(pack="tiny", discard="cards")
    built = new_network(PPO.Settings.of(config, network=network, precision="float32"), config)
    built.module.to("meta")
    step = BatchEnv(3, config=config).reset()
    outputs = built.outputs(built.encode(step.observation, step.action_mask != 0))
    assert {each.device.type for each in outputs} == {"meta"}

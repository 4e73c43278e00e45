import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ray
from safetensors.numpy import load_file

from piquet_agents import Workers, arena, exploit
from piquet_train import train

pytestmark = pytest.mark.slow

SETTINGS = {"suit_width": 8, "table_width": 8, "threads": 1, "steps": 1000, "games": 32, "chunks": 2}
SETTINGS |= {"precision": "float32", "curve_deals": 0, "report_deals": 4, "environment": {"pack": "tiny"}}


def test_local_workers_change_no_result():
    with Workers(2) as workers:
        spread = arena(["heuristic", "random"], 20, batch_size=7, workers=workers)
        bound = exploit("heuristic", 200, workers=workers, pack="tiny").bound
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert not ray.is_initialized()
    assert bound == exploit("heuristic", 200, pack="tiny").bound
    assert np.array_equal(spread.margins, arena(["heuristic", "random"], 20).margins)


def test_an_address_where_nothing_listens_is_refused(piquet):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        words = f"arena random random --ray-address 127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot join" in piquet(*words.split(), fails=True)


@pytest.fixture
def address():
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False})
    yield cluster.address
    cluster.shutdown()


def test_training_on_a_cluster_gives_the_same_weights(address):
    assert address.startswith("127.0.0.1:")
    ray.init(address, log_to_driver=False)
    try:
        for algorithm in ("ppo", "rnad", "psro", "escher"):
            there = load_file(train(algorithm, f"{algorithm}/there", ray_address=address, **SETTINGS)["agent"])
            here = load_file(train(algorithm, f"{algorithm}/here", **SETTINGS)["agent"])
            assert all(np.array_equal(there[name], here[name]) for name in here)
    finally:
        ray.shutdown()


def test_a_sweep_joins_a_cluster(address, piquet):
    Path("s.toml").write_text(
        'algorithms = ["cfr"]\nseeds = [1, 2]\nsteps = 2\nreport_deals = 0\nenvironment.pack = "tiny"'
    )
    assert len(piquet("sweep", "s.toml", "--ray-address", address, "--json")["trained"]) == 2
    assert Path("runs/s/cfr/seed-2/curve.json").exists()


def test_a_local_ray_is_on_the_loopback_address_though_it_was_imported_first():
    code = """
import ray
from piquet_agents.workers import Workers
def refuse(*ignored):
    raise AssertionError("Ray looked for the machine's own address")
ray._private.services.node_ip_address_from_perspective = refuse
with Workers(1) as workers:
    print(*workers.map(lambda: ray.util.get_node_ip_address(), [()]), ray.nodes()[0]["NodeManagerAddress"])"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stdout == "127.0.0.1 127.0.0.1\n", done.stderr

"""A curve is what its label says, whoever wrote it."""

import json
from pathlib import Path

import pytest

from piquet_agents import compare, log_curve
from piquet_agents.evaluation.entries import panels
from piquet_env import PiquetError

POINTS = [{"steps": 2e6, "exploitability": 0.5}, {"steps": 1e6, "exploitability": 3.0}]
BY_HAND = {
    "piquet_curve": 1,
    "algorithm": "mine",
    "seed": 1,
    "options": {"pack": "tiny"},
    "steps": 2e6,
    "points": POINTS,
}


def logged(agent, steps, **options):
    log_curve("run", agent, steps, name="mine", seed=1, budget=1e3, pack="tiny", **options)
    return [point["steps"] for point in json.loads(Path("run/curve.json").read_text())["points"]]


def row_of(curve):
    Path("curve.json").write_text(curve if isinstance(curve, str) else json.dumps(curve))
    (panel,) = panels(["curve.json"], baselines=False)
    return panel.rows()[1]


def test_points_may_come_in_any_order_and_again():
    for _ in range(2):
        for steps in sorted(range(100, 1001, 100), key=str, reverse=True):
            kept = logged("random", steps)
        assert kept == list(range(100, 1001, 100))
    assert panels(["run"], baselines=False)[0].rows()[1][1] == "1,000"


def test_a_loop_that_starts_again_replaces_its_curve():
    for steps in (100, 200, 300):
        logged("random", steps)
    assert logged("heuristic", 100) == [100]


def test_a_point_past_the_budget_is_refused():
    with pytest.raises(PiquetError, match="15,000 steps are past this run's budget of 1,000"):
        logged("random", 15_000)


def test_dense_rewards_are_the_same_game_and_keep_the_baselines():
    logged("random", 1000, reward="dense")
    assert any(entry["shipped"] for entry in compare("run")["games"][0]["entries"])


def test_a_curve_written_by_hand_reads_like_ours():
    assert row_of(BY_HAND) == ["mine", "2,000,000", "1", "0.500", ""]
    assert row_of(BY_HAND | {"steps": 20_000})[1] == "20,000 (ended at 2,000,000)"
    assert row_of(BY_HAND | {"steps": 4e6})[1] == "unfinished: 2,000,000 of 4,000,000"


@pytest.mark.parametrize(
    ("curve", "said"),
    [
        (BY_HAND | {"finished": "false"}, "finished must be true or false"),
        (BY_HAND | {"finsihed": True}, "did you mean 'finished'"),
        (BY_HAND | {"points": [{"steps": 1, "exploitabilty": 2}]}, "point 1.*did you mean 'exploitability'"),
        (BY_HAND | {"points": [{"steps": 1}, {"steps": 2, "heuristic": "2"}]}, "heuristic of point 2"),
        (BY_HAND | {"points": [{"heuristic": 2}]}, "steps of point 1"),
        (BY_HAND | {"points": POINTS * 2}, "two points have steps = 1000000"),
        ({key: value for key, value in BY_HAND.items() if key != "seed"}, "lacks the key 'seed'"),
        ('{\n"piquet_curve": 1,\n}', "line 3"),
    ],
)
def test_a_fault_in_a_curve_is_named(curve, said):
    with pytest.raises(PiquetError, match=said):
        row_of(curve)

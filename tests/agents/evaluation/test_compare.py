import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from helpers import FIXTURES
from piquet_agents import compare, exploitability, log_curve
from piquet_agents.evaluation.compare import Look, drawn
from piquet_agents.evaluation.curves import Curve
from piquet_agents.evaluation.entries import panels
from piquet_env import PiquetError


def run(folder, seed, end, name="mine", steps=200, pack="tiny", finished=True, **settings):
    points = [{"steps": steps // 2, "exploitability": 2 * end}, {"steps": steps, "exploitability": end}]
    Curve(name, seed, {"pack": pack}, steps, 0, settings, finished, points).write(Path("runs", folder))


def entries(**more):
    return [each for game in compare("runs", baselines=False, **more)["games"] for each in game["entries"]]


def test_an_entry_is_the_median_of_its_seeds_in_a_band_of_their_range():
    ends = [0.8, 1.1, 2.7, 1.4, 0.9]
    for seed, end in enumerate(ends):
        run(str(seed), seed, end)
    (entry,) = entries()
    low, high = stats.t.interval(0.95, 4, np.mean(ends), stats.sem(ends))
    wanted = {"mean": np.mean(ends), "ci95": (high - low) / 2, "median": 1.1, "least": 0.8, "most": 2.7}
    assert entry["exploitability"] == pytest.approx(wanted, rel=1e-3)
    (axes,) = drawn(panels(["runs"], False), Look()).axes
    ((median,), (band,)) = axes.lines, axes.collections
    assert median.get_ydata()[-1] == 1.1
    assert set(band.get_paths()[0].vertices[:, 1]) == {0.8, 2.7, 1.6, 5.4}
    (axes,) = drawn(panels(["runs"], False), Look(seeds=True)).axes
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([*ends, 1.1])
    starts = {
        suffix: Path(f"comparison/comparison.{suffix}").read_bytes()[:4] for suffix in ("pdf", "png", "tex", "md")
    }
    assert starts == {"pdf": b"%PDF", "png": b"\x89PNG", "tex": b"\\beg", "md": b"**Th"}


def test_one_failed_seed_sets_neither_the_rank_nor_an_interval_below_zero():
    by_name = {"erratic": [0.05, 0.05, 0.16, 0.28, 2.64], "steady": [0.3, 0.31, 0.32], "worst": [0.33, 0.4, 0.5]}
    for name, ends in by_name.items():
        for seed, end in enumerate(ends):
            run(f"{name}{seed}", seed, end, name)
    found = entries()
    assert [(each["name"], each["ahead_of_the_next"]) for each in found] == [
        ("erratic", False),
        ("steady", True),
        ("worst", None),
    ]
    assert found[0]["exploitability"]["ci95"] is None
    assert "| 0.160 (0.050 to 2.640) | cannot be told |" in Path("comparison/comparison.md").read_text("utf-8")


@pytest.mark.parametrize("change", [{"steps": 400}, {"pack": "eight"}, {"entropy": 0.1}, {"finished": False}])
def test_runs_that_differ_in_more_than_the_seed_are_not_averaged(change):
    run("a", 1, 1.0)
    run("b", 2, 3.0, **change)
    assert [(each["seeds"], each["exploitability"]["mean"]) for each in entries()] == [([1], 1.0), ([2], 3.0)]


def test_a_copy_of_a_run_is_not_another_seed(piquet):
    run("a", 1, 1.0)
    assert piquet("compare", "runs", "runs/a", "--no-baselines", "--json")["games"][0]["entries"][0]["seeds"] == [1]
    shutil.copytree("runs/a", "runs/b")
    assert "both have seed 1" in piquet("compare", "runs", fails=True)


def test_names_stay_text_in_every_format():
    run("a", 1, 1.0, r"=_a|b $x_{$ \input{c} 5% & #1 ~^<i>")
    run("b", 1, 2.0, "_hidden")
    entries()
    written = {suffix: Path(f"comparison/comparison.{suffix}").read_text("utf-8") for suffix in ("tex", "md", "csv")}
    latex = r"=\_a\textbar{}b \$x\_\{\$ \textbackslash{}input\{c\} 5\% \& \#1 "
    latex += r"\textasciitilde{}\textasciicircum{}\textless{}i"
    assert latex in written["tex"]
    assert r"| =\_a\|b \$x\_{\$ \\input{c} 5% \& \#1 \~^\<i\> |" in written["md"]
    assert next(csv.DictReader(written["csv"].splitlines()))["name"].startswith("'=_a")
    assert drawn(panels(["runs"], False), Look()).axes[0].get_legend().get_texts()[1].get_text() == "_hidden"


def test_a_loop_of_ones_own_is_measured_as_ours_are_and_set_beside_the_baselines(piquet):
    for steps, agent in ((10, "random"), (20, "random"), (20, "heuristic")):
        point = log_curve("runs/a", agent, steps, name="mine", seed=0, budget=20, pack="tiny")
    assert point["exploitability"] == exploitability("heuristic", pack="tiny").exploitability
    assert (point["heuristic"], point["random_ci95"]) == (pytest.approx(0), 0)
    assert len(json.loads(Path("runs/a/curve.json").read_text())["points"]) == 2
    with pytest.raises(PiquetError, match="another run"):
        log_curve("runs/a", "random", 20, name="mine", seed=1, budget=20, pack="tiny")
    (game,) = piquet("compare", "runs", "--json")["games"]
    assert {each["algorithm"] for each in game["entries"]} == {"mine", *"ppo mmd nashpg rnad nfsp psro escher".split()}
    ends = [each["exploitability"]["median"] for each in game["entries"]]
    assert ends == sorted(ends)


def test_on_the_full_pack_each_seed_is_measured_on_deals_of_its_own():
    points = [log_curve(f"runs/{seed}", "heuristic", 1, name="a", seed=seed, budget=1, deals=5) for seed in (1, 2)]
    assert points[0]["random"] != points[1]["random"]
    assert entries()[0]["heuristic"] == dict.fromkeys(["mean", "ci95", "median", "least", "most"], 0)


def test_every_stored_curve_can_be_compared():
    for path in FIXTURES.glob("*/curve.json"):
        (panel,) = panels([path], False)
        stored = json.loads(path.read_text())["points"][-1]["exploitability"]
        assert panel.entries[0].final("exploitability").mean == stored


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "no curve.json"), ("{", "damaged"), ("[1]", "not a curve"), ('{"piquet_curve": 9}', "newer release")],
)
def test_a_bad_run_is_refused_and_nothing_is_written(piquet, text, said):
    Path("runs").mkdir()
    if text:
        Path("runs/curve.json").write_text(text)
    assert said in piquet("compare", "runs", fails=True)
    assert not Path("comparison").exists()


def test_baselines_are_chosen_by_algorithm_and_track(piquet):
    run("a", 1, 1.0)

    def names(*words):
        (game,) = piquet("compare", "runs", "--json", "--baselines", *words)["games"]
        return {each["name"] for each in game["entries"]} - {"mine"}

    assert names("mmd") == {"mmd (shipped, plain)", "mmd (shipped, open)"}
    assert names("MMD,nfsp", "plain") == {"mmd (shipped, plain)", "nfsp (shipped, plain)"}
    assert "did you mean 'nfsp'" in piquet("compare", "runs", "--baselines", "nsfp", fails=True).lower()


def test_the_figure_has_the_runs_in_front_of_the_baselines_of_their_track():
    run("a", 1, 1.0)
    (axes,) = drawn(panels(["runs"]), Look()).axes
    own, *shipped = axes.lines
    assert len(shipped) == 7
    assert all(own.zorder > each.zorder and own.get_lw() > each.get_lw() for each in shipped)


@pytest.mark.parametrize("ends", [(0.3, 2), (1.1, 1.2), (0.001, 10)])
def test_exploitability_is_on_a_logarithmic_axis_with_several_plain_numbers(ends):
    for seed, end in enumerate(ends):
        run(str(seed), seed, end)
    (axes,) = drawn(panels(["runs"], False), Look()).axes
    low, high = axes.get_ylim()
    shown = [each for each in axes.get_yticklabels() if low <= each.get_position()[1] <= high]
    assert axes.get_yscale() == "log" and 3 <= len(shown) <= 10
    assert [float(each.get_text()) for each in shown] == pytest.approx([each.get_position()[1] for each in shown])


def test_a_run_is_called_by_its_name_or_else_by_its_algorithm_and_network():
    for seed, settings in enumerate([{"network": "nets:Gru"}, {}]):
        run(str(seed), seed, 1.0 + seed, "ppo", track="plain", **settings)
    Curve(
        "my:Ema", 0, {"pack": "tiny"}, 9, 0, {"name": "ema"}, True, [{"steps": 9, "exploitability": 3, "sunk": 0.5}]
    ).write(Path("runs/c"))
    found = entries(figure="sunk")
    assert [each["name"] for each in found] == ["ppo (nets:Gru)", "ppo (plain)", "ema"]
    assert found[2]["figures"] == {"sunk": {"mean": 0.5, "ci95": None, "median": 0.5, "least": 0.5, "most": 0.5}}
    assert "| ema | 9 | 1 | 3.000 | 0.500 |" in Path("comparison/comparison.md").read_text("utf-8")

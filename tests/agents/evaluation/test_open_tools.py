"""The exact game's values, matrices and files, and a policy in words."""

from pathlib import Path

import numpy as np
import pyspiel
import pytest
from scipy import sparse
from scipy.optimize import linprog

from helpers import FIXTURES
from piquet_agents import ExactGame, arena, load
from piquet_env import PiquetError


def solved(payoff, elder, younger):
    """The value, and each player's plan."""
    size, rows = payoff.shape[1], elder.shape[0]
    found = linprog(
        np.eye(1, size + rows, size)[0],
        sparse.hstack([payoff, -elder.T]),
        np.zeros(payoff.shape[0]),
        sparse.hstack([younger, sparse.csr_array((younger.shape[0], rows))]),
        np.eye(1, younger.shape[0])[0],
        [(0, None)] * size + [(None, None)] * rows,
        method="highs-ipm",
    )
    return found.fun, -found.ineqlin.marginals, found.x[:size]


def stored(path):
    data = np.load(path)
    parts = [[data[f"{seat}_{part}"] for part in ("data", "indices", "indptr")] for seat in ("elder", "younger")]
    return data, sparse.load_npz(path), *(sparse.csr_array(tuple(each)) for each in parts)


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "value"), [("regency", 12.2588005), ("club", 15.1022425)])
def test_a_linear_program_on_the_exported_matrices_gives_the_value_and_an_equilibrium(piquet, rules, value):
    piquet("export", "game.NPZ", "--rules", rules)
    data, *matrices = stored("game.NPZ")
    found, *plans = solved(*matrices)
    assert found == pytest.approx(value, abs=1e-6)
    game = ExactGame(pack="tiny", rules=rules)
    assert game.evaluate(game.matrices().agent(*plans)).exploitability < 1e-7
    names = [*data["elder_state_names"][1:], *data["younger_state_names"][1:]]
    assert len(set(names)) == len(names) == game.states
    for action, row in zip(data["elder_action_names"][1:], data["elder_rows"][1:], strict=True):
        assert action.startswith("discard") == ("asked discard" in data["elder_state_names"][row])


def test_a_version_1_export_has_the_keys_and_the_game_of_todays(piquet):
    piquet("export", "game.npz", "--pack", "1-9TJQ-1-1")
    (then, *old), (now, *new) = stored(FIXTURES / "export-1.npz"), stored("game.npz")
    assert set(then) <= set(now)
    assert solved(*old)[0] == pytest.approx(solved(*new)[0])


def test_forbidding_younger_to_sink_raises_elders_value():
    matrices = ExactGame(pack="tiny").matrices()
    honest = ~matrices.younger.sinks
    value = solved(matrices.payoff[:, honest], matrices.elder.constraints, matrices.younger.constraints[:, honest])[0]
    assert value == pytest.approx(12.3083333)


@pytest.mark.slow
def test_openspiel_loads_the_efg_and_agrees_on_uniform_play(piquet):
    piquet("export", "game.efg")
    game = pyspiel.load_efg_game(Path("game.efg").read_text())
    assert pyspiel.exploitability(game, pyspiel.UniformRandomPolicy(game)) == pytest.approx(14.488425926)


@pytest.mark.parametrize(
    ("words", "said"),
    [("a.efg --pack eight", "lists every game"), ("a.txt", ".npz"), ("a.npz --pack twenty", "95,777,510,400 deals")],
)
def test_an_export_that_cannot_be_is_refused(piquet, words, said):
    assert said in piquet("export", *words.split(), fails=True)
    assert not list(Path().glob("*a.*"))


@pytest.mark.parametrize("options", [{}, {"discard": "cards", "stake": 2}, {"reward": "win"}], ids=str)
def test_values_and_best_responses_agree_with_play(options):
    game = ExactGame(pack="tiny", **options)
    exact, response = game.evaluate("heuristic"), game.best_response("heuristic")
    assert game.value(response, "heuristic") == pytest.approx(exact.best_response_as_elder)
    assert game.value("heuristic", response) == pytest.approx(-exact.best_response_as_younger)
    mean, ci95 = arena([response, "heuristic"], 4000, pack="tiny", **options).versus()
    assert abs(mean - exact.exploitability) < 1.5 * ci95 < exact.exploitability


def test_an_exact_value_is_refused_for_choices_that_vary():
    with pytest.raises(PiquetError, match="needs `probabilities`"):
        ExactGame(pack="tiny").value(load("random", pack="tiny").act, "random")


def test_the_eight_packs_figures():
    game = ExactGame(pack="eight")
    assert (game.states, game.games) == (595_646, 2_992_696)
    assert game.evaluate("random").exploitability == pytest.approx(17.684, abs=5e-4)


def test_inspect_lists_a_policy_and_filters_it(piquet):
    everything = piquet("inspect", "random", "--pack", "tiny", "--limit", 1, "--json")
    assert (everything["match"], len(everything["positions"]), everything["deals"]) == (8626, 1, None)
    words = "inspect", "random", "--pack", "tiny", "--hand", "jc, 9d", "--seat", "Elder", "--question", "discard"
    (position,) = [each for each in piquet(*words, "--json")["positions"] if "blanche" not in each["knows"]]
    assert position["actions"] == {"discard JC": 0.5, "discard 9D": 0.5}
    assert "Elder to discard: holds JC 9D.\n    discard JC 50.0%, discard 9D 50.0%" in piquet(*words)
    assert piquet("inspect", "heuristic", "--pack", "tiny", "--json")["match"] < 8626 / 2


def test_inspect_takes_a_large_pack_and_an_agent_without_probabilities(piquet):
    words = "inspect", "pimc:samples=1", "--pack", "twenty", "--hand", "AS KS", "--seat", "dealer", "--deals", 3
    found = piquet(*words, "--limit", 2, "--json")
    assert (found["deals"], found["repeats"], len(found["positions"])) == (3, 8, 2)
    assert all(each["seat"] == "younger" and "KS AS" in each["hand"] for each in found["positions"])
    assert all(sum(each["actions"].values()) == pytest.approx(1) for each in found["positions"])


@pytest.mark.parametrize(
    ("words", "said"),
    [("--hand AS", "not in the tiny pack"), ("--seat north", "unknown seat"), ("--question led", "'lead'")],
)
def test_a_bad_filter_is_refused(piquet, words, said):
    assert said in piquet("inspect", "random", "--pack", "tiny", *words.split(), fails=True)

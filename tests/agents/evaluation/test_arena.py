import csv
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from helpers import FIXTURES, TABLES
from piquet_agents import AgentFailure, Estimate, arena, load
from piquet_agents.evaluation.reports.arena import write_csv
from piquet_env import State, View, read_records
from piquet_env.engine.state import FOR_CAPOT


def test_an_interval_is_students():
    assert Estimate.of(np.arange(10.0)) == pytest.approx((4.5, 2.1659), abs=2e-3)
    assert Estimate.of(np.array([1.0, 3.0])) == pytest.approx((2, 12.706))
    assert Estimate.of(np.array([1.0])) == (1, None)


def test_duplicate_play_takes_out_the_luck_of_the_cards():
    assert arena(["heuristic", "heuristic"], 50, match="hundred").versus() == (0, 0)


def test_results_depend_on_the_seed_and_not_on_batch_size():
    agents = ["random", "selfplay:temperature=1", "pimc:samples=2"]
    whole = arena(agents, 6, seed=1).margins
    assert np.array_equal(arena(agents, 6, seed=1, batch_size=4).margins, whole)
    assert np.array_equal(arena(agents, 2, seed=1, first_deal=4).margins, whole[:, :, 4:])
    assert not np.array_equal(arena(agents, 6, seed=2).margins, whole)


def test_the_report_agrees_with_the_recorded_games(piquet):
    report = piquet("arena", "heuristic", "random", "--deals", 100, "--record", "games.jsonl", "--json")
    games = [(record.notes["agents"].index("heuristic"), record.replay()) for record in read_records("games.jsonl")]
    assert (report["deals"], len(games)) == (100, 200)
    assert report["mean"] == pytest.approx(np.mean([game.returns()[chair] for chair, game in games]))
    capots = [game.games["awarded"][0, 0, FOR_CAPOT] > 0 for chair, game in games if chair == 0]
    assert report["agents"][0]["rates"]["elder"]["capot"] == pytest.approx(np.mean(capots)) != 0


def test_a_tournament_is_rated_exported_and_drawn(piquet):
    agents = "random", "heuristic", "selfplay"
    assert "±" in piquet("arena", *agents, "--deals", 300, "--csv", "out/table.csv", "--plot", "ratings.png")
    rows = list(csv.DictReader(Path("out/table.csv").open()))
    ratings = {row["agent"]: float(row["rating"]) for row in rows}
    assert (len(rows), tuple(sorted(ratings, key=ratings.get))) == (6, agents)
    assert sum(ratings.values()) == pytest.approx(0)
    assert Image.open("ratings.png").width > 500


def test_names_stay_text_in_csv():
    write_csv(arena({"=1+1": "random", 'a,"b"\n': "random"}, 2).report(), "names.csv")
    assert [row["agent"] for row in csv.DictReader(Path("names.csv").open(newline=""))] == ["'=1+1", 'a,"b"\n']


@pytest.mark.parametrize("fault", ["raises", "illegal"])
def test_a_failing_agent_is_named_with_the_deal_that_shows_it(fault):
    def fussy(observations, masks):
        upset = np.array([{7, 15, 23, 31} <= set(View(each).hand) for each in observations])
        if fault == "raises" and upset.any():
            raise ZeroDivisionError("four aces")
        return np.where(upset, masks.argmin(axis=1), masks.argmax(axis=1))

    with pytest.raises(AgentFailure, match=r"'fussy' failed.*--seed 3 --first-deal \d+ --deals 1$") as failure:
        arena({"fussy": fussy, "random": "random"}, 100, seed=3)
    deal = int(re.search(r"--first-deal (\d+)", str(failure.value))[1])
    with pytest.raises(AgentFailure):
        arena({"fussy": fussy, "random": "random"}, 1, seed=3, first_deal=deal)


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES[:3] + TABLES[-1:], ids=str)
def test_seats_are_rotated_at_larger_tables(table):
    assert arena(["heuristic", "heuristic"], 5, **table).versus() == pytest.approx((0, 0))
    mean, ci95 = arena(["heuristic", "random"], 40, **table).versus()
    assert mean > ci95


@pytest.mark.slow
def test_two_player_agents_sit_at_the_round_table():
    agents = ["pimc:samples=2", "ismcts:iterations=20", "selfplay", "expert:samples=2", "random"]
    assert np.argmin([rating.mean for rating in arena(agents, 1, variant="round_table").ratings()]) == 4


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("arena random", "two agents"),
        ("arena random random --deals 0", "deals must be"),
        ("arena random random --dels 5", "--deals"),
        ("arena random random --plot table.bmp", ".png"),
        ("arena pimc random --variant normand", "random, heuristic"),
        ("arena random random --rules proof=sometimes", "challenge"),
    ],
)
def test_a_mistake_is_one_line(piquet, words, said):
    assert said in piquet(*words.split(), fails=True)


def test_an_agent_keeps_its_probabilities_at_the_round_table():
    seen, mask = State(0, variant="round_table").observe_with_mask(0)
    chances = load("selfplay:temperature=1", variant="round_table").probabilities([seen], [mask])
    assert np.array_equal(chances, load("selfplay:temperature=1").probabilities([seen[:662]], [mask]))
    assert not hasattr(load("pimc", variant="round_table"), "probabilities")


def test_control_characters_in_a_name_reach_neither_the_terminal_nor_a_plot(piquet):
    name = "a\x1b[2J\x07b"
    shutil.copytree(FIXTURES / "ppo-1", name)
    shown = piquet("arena", name, "random", "--pack", "tiny", "--deals", 2, "--plot", "ratings.svg")
    shown += piquet("benchmark", name, "--packs", "tiny", "small", "--no-bound")
    ElementTree.parse("ratings.svg")
    assert "a [2J b" in shown
    assert not {"\x1b", "\x07"} & set(shown + Path("benchmark/report.html").read_text("utf-8"))

from pathlib import Path

import numpy as np
import pytest

from helpers import after_exchange, call_everything, finished, say, view, walk
from piquet_agents import Estimate, arena, review, review_all
from piquet_env import Record, State, cards_text, parse_cards, read_records

ELDER, YOUNGER = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C"


def test_a_poor_discard_and_a_lead_that_throws_a_pique_away_come_first(piquet):
    game = say(call_everything(after_exchange(ELDER, YOUNGER)), "7C")
    Path("game.jsonl").write_text(Record.of(game, agents=["mine", "theirs"]).to_json())
    found = piquet("review", "game.jsonl", "--player", "mine", "--samples", 32, "--json")
    discard, lead, *calls = found["decisions"]
    assert (discard["advised"]["name"], discard["move"]) == ("discard 7C 8C 8D 7H 8H", 1)
    assert [each["as_good"] for each in calls] == [True] * 3
    assert (found["adviser"], lead["move"], lead["played"]["name"]) == ("expert", len(game.history), "7C")
    assert discard["cost"] > lead["cost"] > 30 > discard["ci95"] > lead["ci95"] > 0
    assert found["cost"] == pytest.approx(sum(each["cost"] for each in found["decisions"]))
    assert (
        "Discard (move 1). mine chose discard TC; expert"
        in piquet("review", "game.jsonl", "--samples", 32).splitlines()[2]
    )
    assert "mine or theirs" in piquet("review", "game.jsonl", "--player", "his", fails=True)
    assert "would replace" in piquet("review", "game.jsonl", "--html", "game.jsonl", fails=True)


def test_it_judges_by_what_the_player_knew():
    first = State(3, pack="twenty")
    cards = parse_cards(first.opening()["deals"][0])
    second = State(0, [cards_text(cards[:7] + cards[:6:-1])], pack="twenty")
    found = [review(Record.of(say(each, "discard slots 0 1")), samples=16) for each in (first, second)]
    assert found[0] == found[1]
    assert (found[0]["adviser"], len(found[0]["decisions"])) == ("pimc", 1)


def test_the_picks_of_a_discard_are_one_decision():
    game = finished(State(2, pack="twenty", discard="cards", match="hundred", reward="win"), 2)
    positions = walk(State(2, config=game.config), 2)
    exchanges = {view(each).deal for each in positions if each.player == 1 and view(each).asked == "discard"}
    found = review(Record.of(game), 1, samples=4)
    assert sorted(each["deal"] - 1 for each in found["decisions"] if each["asked"] == "discard") == sorted(exchanges)
    assert 0 < max(each["cost"] for each in found["decisions"]) <= 2


def test_a_forfeit_ends_the_review_and_three_players_are_refused(piquet):
    game = say(State(0, pack="twenty", on_illegal="forfeit"), "discard slots 0", "discard slots 0", "7S")
    assert [each["asked"] for each in review(Record.of(game), samples=2)["decisions"]] == ["discard"]
    Path("game.jsonl").write_text(Record.of(State(0, variant="normand")).to_json())
    assert "two-player game" in piquet("review", "game.jsonl", fails=True)


def test_a_choice_that_beats_the_advisers_counts_for_the_player():
    reviews = [
        review(Record.of(finished(State(seed, pack="twenty"), seed, "heuristic")), samples=2) for seed in range(30)
    ]
    found = next(each for each in reviews if any(decision["cost"] < -0.01 for decision in each["decisions"]))
    good = sum(each["cost"] < 0.005 for each in found["decisions"])
    assert f"as well as pimc would in {good} of" in found["headline"]


@pytest.mark.slow
def test_a_files_reviews_are_summed_by_name_with_each_deal_as_one_sample(piquet):
    arena(["random", "heuristic"], 12, record="g.jsonl", pack="small")
    found = {name: review_all("g.jsonl", name, 256) for name in ("random", "heuristic")}
    games = [(record, record.notes["agents"].index("random")) for record in read_records("g.jsonl")]
    costs = np.array([review(*game, samples=256)["cost"] for game in games]).reshape(2, 12).mean(axis=0)
    assert found["random"]["cost"] == pytest.approx(Estimate.of(costs)._asdict(), abs=0.3)
    assert sum(each["mean"] for each in found["random"]["parts"].values()) == pytest.approx(
        found["random"]["cost"]["mean"]
    )
    assert found["random"]["cost"]["mean"] > found["heuristic"]["cost"]["mean"] + 3
    assert "over 24 deals of random" in piquet("review", "g.jsonl", "--all")
    assert "no finished game of 'other'" in piquet("review", "g.jsonl", "--all", "--player", "other", fails=True)

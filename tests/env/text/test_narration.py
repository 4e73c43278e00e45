import pytest

from helpers import finished
from piquet_env import Config, Record, State
from piquet_env.engine.match import end_deal
from piquet_env.engine.state import blank_game
from piquet_env.render.replay import replay
from piquet_env.text.scores import verdict


@pytest.mark.parametrize(
    ("options", "totals", "said"),
    [
        (
            {"match": "rubicon"},
            (131, 113),
            "You win, 131 to 113. Ann pays the difference and 100: 131 - 113 + 100 = 118",
        ),
        ({"match": "rubicon"}, (81, 125), "short of the Rubicon: 125 + 81 + 100 = 306"),
        ({"match": "hundred", "rules": {"double_under_fifty": True}}, (40, 101), "You pay twice the difference"),
        ({"stake": 0.5}, (30, 9), "30 - 9 = 21. That is multiplied by the stake, 0.5."),
        ({}, (9, 9), "It is a draw"),
    ],
)
def test_the_end_says_how_the_settlement_comes_about(options, totals, said):
    game = blank_game(config := Config(**options))
    game["totals"], game["deal"], game["decided"] = totals, 5, True
    end_deal(game)
    assert said in " ".join(verdict(game, config, ["You", "Ann"]))


def test_partners_take_a_plural_verb():
    record = Record.of(finished(State(1, variant="voleur"), 1, "heuristic"), agents=["You", "A", "partner", "B"])
    lines = replay(record, 0).lines
    assert {"You and partner score 1 for the lead.", "A and B score 1 for the lead."} <= set(lines)

import numpy as np
import pytest

from helpers import same
from piquet_agents import arena, load
from piquet_env import Config, PiquetError, State, load_arrays, read_records


def test_records_keep_the_chance_of_each_action_for_agents_that_state_it(piquet):
    piquet(*"arena random selfplay --deals 3 --record g.jsonl --record-probabilities".split())
    data = load_arrays("g.jsonl")
    names = np.array([record.notes["agents"] for record in read_records("g.jsonl")])[data.games, data.players]
    for name in ("random", "selfplay"):
        rows = names == name
        stated = load(name).probabilities(data.observations[rows], data.action_masks[rows])
        assert data.probabilities[rows] == pytest.approx(stated[np.arange(rows.sum()), data.actions[rows]], abs=1e-4)
    arena([load("random").act, "random"], 1, record="h.jsonl", record_probabilities=True)
    assert 0.3 < np.isnan(load_arrays("h.jsonl").probabilities).mean() < 0.7
    with pytest.raises(PiquetError, match="name a file"):
        arena(["random", "random"], 1, record_probabilities=True)


@pytest.mark.parametrize("options", [{}, {"rules": "club", "match": "hundred"}, {"variant": "normand"}], ids=str)
@pytest.mark.parametrize(("written", "read"), [("set", "cards"), ("cards", "set")])
def test_a_game_read_with_the_other_discard_is_that_game_played_so(options, written, read):
    arena(["random", "heuristic"], 3, record="g.jsonl", record_probabilities=True, discard=written, **options)
    data, own = load_arrays("g.jsonl", discard=read), load_arrays("g.jsonl")
    for number, record in enumerate(read_records("g.jsonl")):
        game = State.dealt(Config(discard=read, **options), 0, start=record.opening)
        for row in np.flatnonzero(data.games == number):
            assert same(game.observe_with_mask(game.player), (data.observations[row], data.action_masks[row]))
            game.step(data.actions[row])
        assert game.is_over()
        assert game.returns() == record.replay().returns()
    if read == "cards":
        assert np.log(data.probabilities).sum() == pytest.approx(np.log(own.probabilities).sum())

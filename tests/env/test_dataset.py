import numpy as np
import pytest

from piquet_agents import arena, load
from piquet_env import PiquetError, load_arrays, read_records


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


@pytest.mark.parametrize("options", [{}, {"rules": "club", "match": "hundred"}, {"variant": "normand"}])
def test_a_game_reads_the_same_whichever_way_its_discards_were_made(options):
    for discard in ("set", "cards"):
        arena(["heuristic", "heuristic"], 3, record=discard, record_probabilities=True, discard=discard, **options)
    for written, read in (("set", "cards"), ("cards", "set")):
        converted, direct = load_arrays(written, discard=read), load_arrays(read)
        assert converted.action_masks[np.arange(len(converted.actions)), converted.actions].all()
        assert np.array_equal(np.sort(converted.actions), np.sort(direct.actions))
        after_the_exchange = [
            each.observations[each.observations[:, 32:64].any(axis=1) & (each.actions >= 33)]
            for each in (converted, direct)
        ]
        assert np.array_equal(*after_the_exchange)
        assert np.array_equal(converted.returns, direct.returns)

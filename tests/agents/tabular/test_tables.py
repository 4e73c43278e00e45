import numpy as np
import pytest

from piquet_agents import ExactGame, arena, exploitability, load
from piquet_agents.discard_modes import in_mode
from piquet_agents.tabular import sequence_form
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.sequence_form import cache_path
from piquet_env import Config, PiquetError


@pytest.mark.parametrize(("other", "words"), [({"pack": "small"}, "small pack"), ({"rules": "club"}, "rules='club'")])
@pytest.mark.parametrize("discard", ["set", "cards"])
def test_a_table_for_another_game_is_refused(other, words, discard):
    config = Config(**{"pack": "tiny"} | other)
    table = TabularAgent(config, np.zeros(0, np.int64), np.zeros(1, np.int32), np.zeros(0))
    for measure in (exploitability, lambda agent, **chosen: arena([agent, "random"], 2, **chosen)):
        with pytest.raises(PiquetError, match=words):
            measure(in_mode(table, config.but(discard=discard)), pack="tiny", rules="regency", discard=discard)


def test_a_cache_from_another_engine_is_rebuilt(monkeypatch, tmp_path):
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path))
    ExactGame(pack="tiny")
    monkeypatch.setattr(sequence_form, "engine_stamp", lambda config: "another")
    with pytest.warns(UserWarning, match="another engine"):
        ExactGame(pack="tiny")


def test_a_table_plays_as_it_is_evaluated_and_survives_a_file():
    game = ExactGame(pack="tiny")
    table = game.table(np.random.default_rng(0).random(game.sequences) ** 4)
    table.save("table.safetensors")

    class Asked:
        probabilities = staticmethod(load("table.safetensors", pack="tiny", discard="cards").probabilities)

    assert exploitability(Asked(), pack="tiny", discard="cards") == pytest.approx(game.evaluate(table))
    assert abs(arena([table, "heuristic"], 2000, pack="tiny").versus().mean) < game.evaluate(table).exploitability


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-100] + bytes([85]) * 100])
def test_a_damaged_cache_is_rebuilt(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path))
    before, path = exploitability("random", pack="tiny"), cache_path(Config.of(pack="tiny"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="rebuilt"):
        assert exploitability("random", pack="tiny") == before

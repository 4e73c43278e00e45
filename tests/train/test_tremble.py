"""Random calls in self-play: how many there are, and what is learned from them."""

import numpy as np
import pytest

from piquet_agents.belief.observation import ASKED_LEAD, ASKED_POINT, question
from piquet_agents.workers import Workers
from piquet_env import Config
from piquet_train import ppo
from piquet_train.rollout import play, rows_of
from piquet_train.settings import PpoSettings

TINY = Config(pack="tiny")


def test_that_share_of_the_calls_is_drawn_anew_and_no_other_move():
    def always_the_first(turn):
        first = turn.masks.argmax(axis=1)
        asked = np.array([question(each) for each in turn.observations])
        noted = {
            "first": first,
            "choices": turn.masks.sum(axis=1),
            "call": (asked >= ASKED_POINT) & (asked < ASKED_LEAD),
        }
        return ppo._trembling({"action": first.copy()} | noted, turn, 0.3)

    columns = play(TINY, 0, range(2000), always_the_first).columns
    trembled, changed = columns["trembled"], columns["action"] != columns["first"]
    assert trembled[columns["call"]].mean() == pytest.approx(0.3, abs=0.03)
    assert not trembled[~columns["call"]].any()
    assert not changed[~trembled].any()
    assert changed[trembled].mean() == pytest.approx(1 - (1 / columns["choices"][trembled]).mean(), abs=0.03)


@pytest.mark.parametrize(("trembled", "advantage", "learned"), [(True, -1, False), (True, 1, True), (False, -1, True)])
def test_a_random_call_that_was_given_up_can_only_come_back(monkeypatch, trembled, advantage, learned):
    monkeypatch.setattr(ppo, "_GIVEN_UP", 1.0)  # so every move counts as given up
    settings = PpoSettings(suit_width=16, table_width=32, blocks=1, threads=1, precision="float32", tremble=0.1)
    trainer = ppo.Ppo(settings, TINY, Workers())
    batch = rows_of(ppo._roll(TINY, 0, range(32), trainer.network, settings, None).columns, np.arange(32))
    batch |= {"trembled": np.full(32, trembled), "advantage": np.full(32, advantage, "f4"), "target": batch["value"]}
    assert trainer._step(batch, 0)["policy"] == pytest.approx(-advantage * learned, abs=1e-3)

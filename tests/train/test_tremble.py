"""Random moves in self-play: how many there are, and what is learned from them."""

import numpy as np
import pytest

from piquet_agents import Workers
from piquet_agents.belief.observation import ASKED_LEAD, ASKED_POINT, question
from piquet_env import Config
from piquet_train.algorithms import ppo
from piquet_train.rollout import Decided, play
from piquet_train.rows import rows_of

TINY = Config(pack="tiny")


@pytest.mark.parametrize(("calls", "cards"), [(0.3, 0), (0, 0.2)])
def test_those_shares_of_the_calls_and_cards_are_drawn_anew_and_no_discard(calls, cards):
    def always_the_first(turn):
        actions = turn.masks.argmax(axis=1)
        asked = np.array([question(each) for each in turn.observations])
        notes = actions.copy(), turn.masks.sum(axis=1), asked, ppo.tremble(actions, turn, calls, cards)
        return Decided(actions, notes)

    rollout = play(TINY, 0, range(2000), always_the_first)
    first, choices, asked, trembled = rollout.notes
    changed = rollout.actions != first
    assert trembled[(asked >= ASKED_POINT) & (asked < ASKED_LEAD)].mean() == pytest.approx(calls, rel=0.1)
    assert trembled[asked >= ASKED_LEAD].mean() == pytest.approx(cards, rel=0.1)
    assert not trembled[asked < ASKED_POINT].any()
    assert not changed[~trembled].any()
    assert changed[trembled].mean() == pytest.approx(1 - (1 / choices[trembled]).mean(), abs=0.04)


@pytest.mark.parametrize(("trembled", "advantage", "learned"), [(True, -1, False), (True, 1, True), (False, -1, True)])
def test_a_random_move_that_was_given_up_can_only_come_back(monkeypatch, trembled, advantage, learned):
    monkeypatch.setattr(ppo, "_GIVEN_UP", 1.0)  # so every move counts as given up
    settings = ppo.PPO.Settings(suit_width=16, table_width=32, blocks=1, games=32, precision="float32", tremble=0.1)
    trainer = ppo.PPO(settings, TINY, Workers())
    rollout = rows_of(trainer.collect(0, 0), np.arange(32))
    notes = rollout.notes._replace(trembled=np.full(32, trembled))
    samples = ppo.Samples(rollout.actions, notes, np.full(32, advantage, "f4"), notes.values)
    assert trainer._step(samples, 0)["policy"].item() == pytest.approx(-advantage * learned, abs=1e-3)

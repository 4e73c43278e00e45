import numpy as np
import pytest

from helpers import after_exchange, ask, say, view, walk
from piquet_agents import Belief, Solver, load
from piquet_agents.solver.endings import Range, equilibrium
from piquet_agents.solver.tally import MOST_IN_PLAY
from piquet_env import State, action_name
from piquet_env.cards import mask_of

POINTS = np.arange(MOST_IN_PLAY)[:, None] - np.arange(MOST_IN_PLAY)


def test_it_sinks_a_holding_that_cannot_win_and_calls_one_that_can():
    hands = "AS KS QS JS 8S AH KH QH AD KD 7D 7C", "9H 8H 7H TS 9S JD TD 8D KC QC 9C 8C"
    expert, game = load("expert"), say(after_exchange(*hands), "point of five")
    assert action_name(ask(expert, game)) == "quart to the ace"
    say(game, "tierce to the ace")
    assert action_name(game.legal_actions()[-1]) == "tierce to the nine"
    assert action_name(ask(expert, game)) == "pass"
    assert action_name(ask(load("expert:secrecy=-1"), game)) == "tierce to the nine"


def test_its_probabilities_are_what_it_plays():
    expert = load("expert:samples=8")
    for game in walk(State(4), 4, "heuristic"):
        seen, mask = game.observe_with_mask(game.player)
        if len(view(game).hand) <= 5 and (chances := expert.probabilities([seen], [mask])[0]).max() < 0.9:
            taken = expert.act([seen] * 60, [mask] * 60, np.arange(60))
            assert np.bincount(taken, minlength=len(mask)) / 60 == pytest.approx(chances, abs=0.25)
            return
    pytest.fail("it never mixed")


def test_an_ending_with_one_hand_in_each_range_is_played_as_with_open_hands():
    solver, choices = Solver(), 0
    for seed in range(30):
        game = next(each for each in walk(State(seed), seed) if len(view(each).hand) == 4)
        hands = [mask_of(view(game, game.player ^ other).hand) for other in range(2)]
        ranges = [Range(np.array([hand]), np.ones(1)) for hand in hands]
        values = np.array([value for _, value in sorted(solver.solve(game).items())])
        if len(values) > 1:
            chances = equilibrium(game.games, *ranges, POINTS, game.config.observation_size)
            assert chances @ values == pytest.approx(values.max(), abs=0.05)
            choices += values.min() < values.max()
    assert choices > 8


def test_the_network_reads_an_opponent_better_than_rules_of_thumb_do():
    analyst, losses = load("expert").analyst, []
    for seed in range(60):
        game = next(each for each in walk(State(seed), seed, "selfplay-1") if len(view(each).hand) == 8)
        belief = Belief(game.observe(game.player))
        held = np.isin(np.arange(32), view(game, 1 - game.player).hand)
        (hands, weights), _ = analyst.range(belief, 200, seed)
        guesses = belief.probabilities, weights @ (hands[:, None] >> np.arange(32) & 1)
        losses.append([np.square(each - held).sum() for each in guesses])
    assert np.mean(losses, axis=0)[1] < 0.95 * np.mean(losses, axis=0)[0]

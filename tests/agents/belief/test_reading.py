"""Beliefs that are weighed by an opponent's policy, and their games as a batch."""

import pickle
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given

from helpers import options, random_actions, seeds, walk
from piquet_agents import Belief, ExactGame, load
from piquet_agents.tabular.sequence_form import all_deals
from piquet_env import Config, PiquetError, State, cards_text


def true_posteriors(opponent, config, hand):
    """By observation of younger's: the chance of each hand of elder's, over every deal that gives younger `hand`."""
    found = {}

    def visit(game, reach):
        if game.is_over():
            return
        observation, mask = game.observe_with_mask(game.player)
        if game.player == 1:
            found.setdefault(observation.tobytes(), Counter())[int(game.games["hands"][0, 0])] += reach
            chances = np.arange(len(mask)) == mask.argmax()
        else:
            chances = opponent.probabilities([observation], [mask])[0]
        for action in np.flatnonzero(chances):
            after = game.clone()
            after.step(action)
            visit(after, reach * chances[action])

    for pack in all_deals(config).reshape(-1, 32)[:, :6].tolist():
        if pack[2:4] == hand:
            visit(State(deals=[cards_text(pack)], config=config), 1.0)
    return found


@pytest.mark.parametrize("discard", ["set", "cards"])
def test_the_weights_are_bayes_rule_for_any_policy(discard):
    from piquet_agents.discard_modes import in_mode

    game, config = ExactGame(pack="tiny"), Config(pack="tiny", discard=discard)
    opponent = in_mode(game.table(np.random.default_rng(0).random(game.sequences) ** 3), config)
    errors, unweighed = [], []
    for key, truth in true_posteriors(opponent, config, all_deals(config)[7, 0, 2:4].tolist()).items():
        observation = np.frombuffer(key, np.int8)
        for found, more in ((errors, {"opponent": opponent}), (unweighed, {"weighted": False})):
            belief = Belief(observation, config=config, **more)
            exact = np.array([truth[hand] for hand in belief.hands.tolist()]) / truth.total()
            found.append(np.abs(belief.weights - exact).sum() / 2)
    assert np.mean(errors) < 0.02 < 0.1 < np.mean(unweighed)


def test_knowing_the_opponent_makes_his_true_hand_likelier_on_the_full_pack():
    opponent, gains = load("heuristic"), []
    for seed in range(20):
        game = next(islice(walk(State(seed), seed, "heuristic"), 12, None))
        his = game.games["hands"][0, 1 - game.games["turn"].item()]
        beliefs = Belief(game.observe(game.player), opponent=opponent), Belief(game.observe(game.player), False)
        gains.append(np.subtract(*(np.log(each.weights[each.hands == his].item()) for each in beliefs)))
    assert np.mean(gains) > 1


@given(options(), seeds)
def test_a_batch_holds_games_that_give_the_observation_and_can_be_played_again(options, seed):
    game, generator = State(seed, **options), np.random.default_rng(seed)
    for _ in islice(walk(game, seed), seed % 9):
        pass
    if game.is_over():
        return
    observation, opponent = game.observe(game.player), load("random", **options)
    batch = Belief(observation, opponent=opponent, samples=50, **options).batch(3, seed)
    for each in (batch, batch, pickle.loads(pickle.dumps(batch))):
        step = each.reset()
        assert (step.observation == observation).all()
        assert (step.player == 0).all()
        while not step.terminated.all():
            step = each.step(random_actions(step.action_mask, generator))


def test_a_batchs_rewards_are_those_from_here_on():
    game = next(islice(walk(State(1, reward="dense"), 0, "heuristic"), 14, None))
    batch = Belief(game.observe(game.player), reward="dense").batch(4)
    step, rewards = batch.reset(), 0
    before = step.scores[:, 0] - step.scores[:, 1]
    while not step.terminated.all():
        step = batch.step(step.action_mask.argmax(axis=1))
        rewards += step.rewards[:, 0]
    assert before.all()
    assert (rewards == step.scores[:, 0] - step.scores[:, 1] - before).all()


def test_an_opponent_without_probabilities_is_refused():
    with pytest.raises(PiquetError, match="probabilities"):
        Belief(State(0).observe(0), opponent=load("random").act)

"""Each loss, on numbers worked out by hand."""

from math import log

import pytest
from torch import tensor

from piquet_train import losses


def test_ppo_clips_a_gain_and_never_a_loss():
    ratio, advantages = tensor([1.5, 1.5, 0.5, 0.5, 1.1]), tensor([2.0, -2.0, 2.0, -2.0, 1.0])
    found = losses.clipped_surrogate(ratio, advantages, clip=0.2)
    assert found.tolist() == pytest.approx([-2.4, 3.0, -1.0, 1.6, -1.1])


def test_mirror_descent_sets_the_clipped_advantage_against_the_divergence():
    found = losses.mirror_descent(tensor([2.0, 0.5]), tensor([3.0, -1.0]), tensor([0.4, 0.1]), proximity=0.5, clip=0.25)
    assert found.tolist() == pytest.approx([0.2 - 1.25 * 3, 0.05 + 0.75])


def test_neurd_moves_each_logit_by_its_advantage_but_not_outwards_past_the_threshold():
    logits = tensor([[5.0, -1.0, 2.0, -1e9], [5.0, -1.0, 2.0, -1e9]], requires_grad=True)  # centred: 3, -3 and 0
    legal = tensor([[True, True, True, False]] * 2)
    advantages = tensor([[1.0, -2.0, 3.0, 9.0], [-1.0, 2.0, 2.0, 9.0]])
    found = losses.neurd(logits, legal, advantages, threshold=2)
    assert found.tolist() == pytest.approx([0, 3 + 6])
    found.sum().backward()
    assert (-logits.grad).flatten().tolist() == pytest.approx([-1, -1, 2, 0, -2, 1, 1, 0])


def test_q_learning_looks_ahead_only_where_the_game_goes_on():
    next_values = tensor([4.0, 4.0], requires_grad=True)
    found = losses.q_learning(tensor([2.0, 2.0]), tensor([1.0, 1.0]), next_values, tensor([True, False]))
    assert (found.tolist(), found.requires_grad) == ([9, 1], False)


def test_a_squared_error_is_summed_over_the_actions():
    assert losses.squared_error(tensor([1.0, 2.0]), tensor([4.0, 2.0])).tolist() == [9, 0]
    assert losses.squared_error(tensor([[1.0, 2.0]]), tensor([[4.0, 0.0]])).tolist() == [13]


def test_cross_entropy_weighs_each_action_by_its_target():
    found = losses.cross_entropy(tensor([[log(0.5), log(0.25), -1e9]]), tensor([[0.75, 0.25, 0.0]]))
    assert found.item() == pytest.approx(1.25 * log(2))


def test_the_approximate_kl_is_right_on_average():
    # From (1/2, 1/2) to (1/4, 3/4), each action sampled once.
    found = losses.approximate_kl(tensor([log(0.5), log(1.5)]))
    assert found.mean().item() == pytest.approx(0.5 * log(2) + 0.5 * log(2 / 3))
    assert (found > 0).all()

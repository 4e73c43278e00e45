"""The algorithms' losses, as pure functions of tensors. Each gives a loss for each row, to be averaged and minimised.

`n` is the number of decisions, and `a` that of actions.
"""

import torch
from torch import Tensor


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's policy loss (Schulman et al. 2017, equation 7): `-min(r A, clamp(r, 1 - ε, 1 + ε) A)`.

    Args:
        ratio: `[n]`, r: the action's probability now, over that when it was taken.
        advantages: `[n]`, A.
        clip: ε.

    Returns:
        `[n]`
    """
    return -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def mirror_descent(ratio: Tensor, advantages: Tensor, divergence: Tensor, proximity: float, clip: float) -> Tensor:
    """A step of mirror descent on a sampled action, as in MMD (Sokota et al. 2023): `β KL(π, π_old) - r A`.

    As in its authors' code, `r A` is clipped as PPO's is. The divergence from MMD's magnet is a term of its own.
    For the uniform magnet it is an entropy bonus.

    Args:
        ratio: `[n]`, r: the action's probability now, over that when it was taken.
        advantages: `[n]`, A.
        divergence: `[n]`, KL(π, π_old).
        proximity: β, the inverse of the step size.
        clip: PPO's ε.

    Returns:
        `[n]`
    """
    return proximity * divergence + clipped_surrogate(ratio, advantages, clip)


def neurd(logits: Tensor, legal: Tensor, advantages: Tensor, threshold: float) -> Tensor:
    """Neural replicator dynamics (Hennes et al. 2020): `-Σ y(a) A(a)`, where y is the logit less its row's mean.

    So each logit moves by its action's advantage, whatever its probability. None is pushed outwards past the threshold.

    Args:
        logits: `[n, a]`.
        legal: `[n, a]`, booleans.
        advantages: `[n, a]`, A. No gradient flows into it.
        threshold: How far a logit may be pushed from the mean of its row.

    Returns:
        `[n]`
    """
    logits = logits * legal
    centred = logits - logits.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True)
    may_move = legal & (centred.detach() * advantages.sign() < threshold)
    return -(centred * (advantages.detach() * may_move)).sum(dim=1)


def q_learning(values: Tensor, rewards: Tensor, next_values: Tensor, goes_on: Tensor) -> Tensor:
    """The squared error of one undiscounted step of Q-learning (Watkins 1989): `(Q(s, a) - r - Q'(s', a'))²`.

    Args:
        values: `[n]`, Q(s, a).
        rewards: `[n]`, r.
        next_values: `[n]`, Q'(s', a'). No gradient flows into it. In double DQN (van Hasselt et al. 2016) the
            learning network chooses a', and a frozen one values it.
        goes_on: `[n]`, false where the game ended.

    Returns:
        `[n]`
    """
    return (values - rewards - next_values.detach() * goes_on).square()


def squared_error(predictions: Tensor, targets: Tensor) -> Tensor:
    """Regression of values, or of regrets as in Deep CFR (Brown et al. 2019): `Σ (prediction - target)²`.

    Args:
        predictions: `[n]` or `[n, a]`.
        targets: The same shape.

    Returns:
        `[n]`
    """
    errors = (predictions - targets).square()
    return errors if errors.ndim == 1 else errors.sum(dim=1)


def cross_entropy(log_probs: Tensor, targets: Tensor) -> Tensor:
    """Fitting an average policy, as in NFSP (Heinrich and Silver 2016) and ESCHER: `-Σ p(a) log π(a)`.

    Args:
        log_probs: `[n, a]`, log π. It must be finite, also where an action is illegal.
        targets: `[n, a]`, p.

    Returns:
        `[n]`
    """
    return -(targets * log_probs).sum(dim=1)


def approximate_kl(log_ratio: Tensor) -> Tensor:
    """An estimate of KL(π_old, π) from sampled actions, which is never negative (Schulman 2020): `r - 1 - log r`.

    Args:
        log_ratio: `[n]`, log r.

    Returns:
        `[n]`
    """
    return log_ratio.exp() - 1 - log_ratio

"""Intervals for a mean to which a few deals give much, and how many deals a given interval needs."""

import math

import numpy as np

from piquet_agents.evaluation.arena import Estimate

FEWEST_DEALS = 200  # a shorter run may not have met the rare large gains, and so looks more precise than it is
_ALLOWANCE = 1.2  # more than the margin in `deals_needed` comes to
_Z = 1.96


def mean_of(values: np.ndarray) -> Estimate:
    """Student's interval covers too little where the values are skewed. This one is widened to make up for that.

    The factor is from the 1/n term of the Edgeworth expansion of P(|T| < z) (Hall 1992).
    """
    mean, ci95 = Estimate.of(values)
    if not ci95:
        return Estimate(mean, ci95)
    scores = (values - mean) / values.std()
    skewness, excess_kurtosis = np.mean(scores**3), np.mean(scores**4) - 3
    shortfall = skewness**2 * (_Z**4 + 2 * _Z**2 - 3) / 18 - excess_kurtosis * (_Z**2 - 3) / 12
    return Estimate(mean, float(ci95 * (1 + max(0, shortfall) / len(values))))


def deals_needed(values: np.ndarray, interval: float) -> float:
    """For an interval no wider than this, if the variance is a standard error greater than it seems."""
    if len(values) < 2:
        return math.inf
    squares = (values - values.mean()) ** 2
    margin = 1 + squares.std() / (squares.mean() * math.sqrt(len(values))) if squares.any() else 1
    return max(FEWEST_DEALS, len(values) * margin * ((mean_of(values).ci95 or 0) / interval) ** 2)


def after_stopping(values: np.ndarray, interval: float | None) -> Estimate:
    """For a run that stopped at this interval. Its own is a little too narrow, as that is why it stopped just then."""
    mean, ci95 = mean_of(values)
    return Estimate(mean, ci95 if interval is None or ci95 is None else min(interval, _ALLOWANCE * ci95))

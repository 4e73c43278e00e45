"""The responder as an agent. Its choice is a function of its observation and its seed, and of nothing else."""

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Agent, Policy, digest
from piquet_agents.belief.hands import belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, question
from piquet_agents.belief.resampling import resampled
from piquet_agents.belief.sampled_games import earlier_decisions
from piquet_agents.evaluation.responder.posterior import Posterior, can_list_deals, deals_around, followed, topped_up
from piquet_agents.evaluation.responder.tree import Rows, search
from piquet_agents.neural.shipped import expert_network
from piquet_agents.oracles import Asking, Oracle, together
from piquet_agents.positions import shown_to_movers
from piquet_agents.search.analyst import shortlist
from piquet_agents.search.racing import likely_discards, outcomes, outcomes_in, race
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fold_in
from piquet_env.engine.exchange import discard_id, discarded_by
from piquet_env.engine.layout import OWN
from piquet_env.engine.state import EXCHANGE, blank_games

# The work at one decision, for each of `samples`.
_POSITIONS = 120  # to ask about in the tree
_PROPOSALS = 10  # to top the posterior up with
_PLAYOUTS = 400  # by the heuristic, to rank the discards
_WHERE_EXACT = 50  # times as many positions where every deal is listed, as positions then recur and are remembered

# The standard errors by which a choice must beat the guide's. A call's outcomes have long tails, such as a repique.
_CAUTION, _CAUTION_IN_CALLS, _CAUTION_IN_DISCARDS = 0.7, 1.5, 1.0
_WIDEST = 12  # actions that the tree takes; more discards than this are first ranked by playouts
_PLAYOUT_ERROR = 1.0  # in points: about how far the heuristic's playouts misjudge one discard beside another
_NEGLIGIBLE = 5e-4  # of the posterior


class Decision(NamedTuple):
    action: int
    gain: float  # the search's estimate of what it wins beside the target's own likeliest choice here


class _Recent(OrderedDict):
    def __init__(self, capacity: int):
        super().__init__()
        self.capacity = capacity

    def keep(self, key: int, value: Any) -> Any:
        self[key] = value
        if len(self) > self.capacity:
            self.popitem(last=False)
        return value


class Responder(Agent):
    """It plays one deal with `discard="set"`, against `target`. Where it does not search, it does as `guide` would.

    With `endings` off it searches only the decision before it.
    """

    cheap = False

    def __init__(self, target: Policy, guide: Policy, seed: int, samples: int, endings: bool = True):
        super().__init__(target.config, seed)
        self.target = Oracle(target)
        self.guide = self.target if guide is target else Oracle(guide)
        self.samples, self.endings, self.exact = samples, endings, can_list_deals(self.config)
        self._network = expert_network(self.config) if self.config.pack == "full" else None
        self._posteriors, self._decided = _Recent(20_000 if self.exact else 500), _Recent(500_000)

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions, rows = masks.argmax(axis=1), np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        actions[rows] = [each.action for each in self.decisions(observations[rows], masks[rows])]
        return actions

    def decisions(self, observations: np.ndarray, masks: np.ndarray) -> list[Decision]:
        names = [
            observation.tobytes() + np.packbits(mask).tobytes()
            for observation, mask in zip(observations, masks, strict=True)
        ]
        names = [digest(np.frombuffer(name, np.int8).copy()) for name in names]
        with self._lock:
            known = {name: self._decided[name] for name in names if name in self._decided}
            new = {name: row for row, name in enumerate(names) if name not in known}
            found = together([self._decide(observations[row], np.flatnonzero(masks[row])) for row in new.values()])
            known |= {name: self._decided.keep(name, each) for name, each in zip(new, found, strict=True)}
        return [known[name] for name in names]

    def _key(self, observation: np.ndarray, use: int) -> int:
        return fold_in(fold_in(self.key, digest(observation) >> 1), use)

    def posterior(self, observation: np.ndarray) -> Asking[Posterior]:
        """It is carried on from the responder's last decision, which the observation tells it."""
        if (name := digest(observation)) in self._posteriors:
            return self._posteriors[name]
        key, exchanged = self._key(observation, 0), question(observation) > ASKED_DISCARD
        earlier = earlier_decisions(belief_from(observation, self.config, True).worlds(1, key), own=True)
        if not len(earlier.games):
            games = deals_around(observation, self.config, None if self.exact else 2 * self.samples, key)
            before, action = Posterior(games, np.ones(len(games)), np.full(len(games), 1.0 - self.exact)), -1
        elif self.exact or earlier.games["phase"][-1] != EXCHANGE:
            before = yield from self.posterior(shown_to_movers(earlier.games[-1:], self.config, FIRST_DISCARD)[0][0])
            action = earlier.actions[-1]
        else:  # hardly any sampled game would have drawn the same cards
            before, action = Posterior(blank_games(self.config, 0), np.zeros(0), np.zeros(0)), -1
        now = yield from followed(before, action, observation, self.target, self.exact, key)
        if not len(now.games) or (exchanged and now.squares.any()):
            now = yield from topped_up(now, observation, self.target, _PROPOSALS * self.samples, key)
        return self._posteriors.keep(name, now)

    def _worlds(self, posterior: Posterior, key: int) -> tuple[Rows, float]:
        """The games to search, and how many equal samples they are worth."""
        weights = posterior.weights / posterior.weights.sum()
        effective = posterior.effective_size
        which = np.flatnonzero(weights > (0 if self.exact else min(_NEGLIGIBLE, weights.max() / 2)))
        if self.exact or len(which) <= self.samples:
            shares = weights[which] / weights[which].sum()
        else:
            which, shares = resampled(weights, self.samples, key)
            effective = min(effective, self.samples)
        return Rows.of(posterior.games.take(which), shares), effective

    def _decide(self, observation: np.ndarray, legal: np.ndarray) -> Asking[Decision]:
        posterior = yield from self.posterior(observation)
        worlds, effective = self._worlds(posterior, self._key(observation, 1))
        guides_action = (yield self.guide, worlds.games[:1]).likeliest()[0]
        targets_action = (yield self.target, worlds.games[:1]).likeliest()[0]
        if len(legal) > _WIDEST and question(observation) == ASKED_DISCARD:
            choices = self._discards_to_try(observation, legal, np.intersect1d([guides_action, targets_action], legal))
            usual = (choices == guides_action).argmax()
            gains, errors = yield from self._discard_gains(observation, choices, usual, worlds, effective)
            caution = _CAUTION_IN_DISCARDS
        else:
            choices = legal
            scale = self.samples * (_WHERE_EXACT if self.exact else 1)
            budget = _POSITIONS * scale if self.endings else 0
            key = self._key(observation, 2)
            values = yield from search(worlds, legal, self.target, self.guide, budget, 1 / scale, key)
            gains, errors = _gains(values - values[(legal == guides_action).argmax()], worlds.reach, effective)
            caution = _CAUTION if question(observation) >= ASKED_LEAD else _CAUTION_IN_CALLS
        best = (gains - caution * errors + 1e-9 * (choices == guides_action)).argmax()
        return Decision(int(choices[best]), float(gains[best] - gains[(choices == targets_action).argmax()]))

    def _discards_to_try(self, observation: np.ndarray, legal: np.ndarray, always: np.ndarray) -> np.ndarray:
        """The actions that win a race of quick playouts, and those in `always`."""
        if self._network:
            sets = shortlist(self._network, observation, legal)
        else:
            sets = likely_discards(observation, self.blank, legal, 24)
        belief = belief_from(observation, self.config, True)
        finalists, _ = race(belief, sets, _PLAYOUTS * self.samples, self._key(observation, 2), 3)
        hand = gather(observation, OWN.hand)
        return np.union1d([discard_id(self.config.dealt.hand, hand, each) for each in finalists], always)

    def _discard_gains(
        self, observation: np.ndarray, choices: np.ndarray, usual: int, worlds: Rows, effective: float
    ) -> Asking[tuple[np.ndarray, np.ndarray]]:
        """Each choice's gain over the `usual` one, and its standard error.

        Many playouts by `heuristic` give rough gains, and a few games against the target measure their bias.
        """
        hand, key = gather(observation, OWN.hand), self._key(observation, 2)
        sets = np.array([discarded_by(self.config.dealt.hand, hand, each) for each in choices])
        belief, playouts = belief_from(observation, self.config, True), _PLAYOUTS * self.samples // 10
        points = outcomes(belief, sets, playouts, fold_in(key, 99))
        rough, rough_errors = _gains(points - points[usual], np.full(playouts, 1 / playouts), playouts)

        against_target = yield from search(worlds, choices, self.target, self.guide, 0, 1 / self.samples, key)
        misses = against_target - outcomes_in(worlds.games, sets, self.config)
        bias, noise = _gains(misses - misses[usual], worlds.reach, effective)
        # The posterior of a bias with a normal prior. The noise is pooled, as a few games can miss a long tail.
        noise_squared = (noise**2).sum() / max(1, len(choices) - 1)
        shrinkage = _PLAYOUT_ERROR**2 / (_PLAYOUT_ERROR**2 + noise_squared)
        errors = np.sqrt(rough_errors**2 + shrinkage * noise_squared)
        errors[usual] = 0
        return rough + shrinkage * bias, errors


def _gains(differences: np.ndarray, weights: np.ndarray, effective: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row, and its standard error."""
    means = differences @ weights
    return means, np.sqrt((differences - means[:, None]) ** 2 @ weights / effective)

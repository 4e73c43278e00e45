"""The responder as an agent. Its choice is a function of its observation and its seed, and of nothing else."""

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Agent, Policy, digest
from piquet_agents.belief.hands import belief_from, spaced
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, question
from piquet_agents.belief.sampled_games import earlier_decisions
from piquet_agents.evaluation.responder.oracles import Asking, Oracle, together
from piquet_agents.evaluation.responder.posterior import Posterior, can_list_deals, deals_around, followed, topped_up
from piquet_agents.evaluation.responder.tree import Rows, search
from piquet_agents.positions import shown_to_movers
from piquet_agents.search.expert import ExpertAgent
from piquet_agents.search.racing import likely_discards, outcomes, outcomes_in, race
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fork
from piquet_env.engine.exchange import discard_id, discarded_by
from piquet_env.engine.state import EXCHANGE, blank_games
from piquet_env.layout import OWN

# The work at one decision, for each of `samples`.
_POSITIONS = 120  # to ask about in the tree
_PROPOSALS = 10  # to top the posterior up with
_PLAYOUTS = 400  # by the heuristic, to rank the discards
_WHERE_EXACT = 50  # times as many positions where every deal is listed, as positions then recur and are remembered

# The standard errors by which a choice must beat the guide's. A call's outcomes have long tails, such as a repique.
_CAUTION, _CAUTION_IN_CALLS = 0.7, 1.5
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
        self._expert = ExpertAgent(self.config) if self.config.pack == "full" else None
        self._posteriors, self._decided = _Recent(20_000 if self.exact else 500), _Recent(500_000)

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions, rows = masks.argmax(axis=1), np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        actions[rows] = [each.action for each in self.decisions(observations[rows], masks[rows])]
        return actions

    def decisions(self, observations: np.ndarray, masks: np.ndarray) -> list[Decision]:
        names = [seen.tobytes() + np.packbits(mask).tobytes() for seen, mask in zip(observations, masks, strict=True)]
        names = [digest(np.frombuffer(name, np.int8).copy()) for name in names]
        with self._lock:
            known = {name: self._decided[name] for name in names if name in self._decided}
            new = {name: row for row, name in enumerate(names) if name not in known}
            found = together([self._decide(observations[row], np.flatnonzero(masks[row])) for row in new.values()])
            known |= {name: self._decided.keep(name, each) for name, each in zip(new, found, strict=True)}
        return [known[name] for name in names]

    def _key(self, seen: np.ndarray, use: int) -> int:
        return fork(fork(self.key, digest(seen) >> 1), use)

    def posterior(self, seen: np.ndarray) -> Asking[Posterior]:
        """It is carried on from the responder's last decision, which the observation tells it."""
        if (name := digest(seen)) in self._posteriors:
            return self._posteriors[name]
        key, exchanged = self._key(seen, 0), question(seen) > ASKED_DISCARD
        earlier = earlier_decisions(belief_from(seen, self.config, True).worlds(1, key), own=True)
        if not len(earlier.games):
            games = deals_around(seen, self.config, None if self.exact else 2 * self.samples, key)
            before, action = Posterior(games, np.ones(len(games)), np.full(len(games), 1.0 - self.exact)), -1
        elif self.exact or earlier.games["phase"][-1] != EXCHANGE:
            before = yield from self.posterior(shown_to_movers(earlier.games[-1:], self.config, FIRST_DISCARD)[0][0])
            action = earlier.actions[-1]
        else:  # hardly any sampled game would have drawn the same cards
            before, action = Posterior(blank_games(self.config, 0), np.zeros(0), np.zeros(0)), -1
        now = yield from followed(before, action, seen, self.target, self.exact, key)
        if not len(now.games) or (exchanged and now.squares.any()):
            now = yield from topped_up(now, seen, self.target, _PROPOSALS * self.samples, key)
        return self._posteriors.keep(name, now)

    def _worlds(self, posterior: Posterior, key: int) -> tuple[Rows, float]:
        """The games to search, and how many equal samples they are worth."""
        weights, size = posterior.weights / posterior.weights.sum(), posterior.effective_size
        which = np.flatnonzero(weights > (0 if self.exact else min(_NEGLIGIBLE, weights.max() / 2)))
        if len(which) > self.samples and not self.exact:
            which, repeats = np.unique(spaced(weights, self.samples, key), return_counts=True)
            weights[which], size = repeats, min(size, self.samples)
        return Rows.of(posterior.games.take(which), weights[which] / weights[which].sum()), size

    def _decide(self, seen: np.ndarray, legal: np.ndarray) -> Asking[Decision]:
        worlds, size = self._worlds((yield from self.posterior(seen)), self._key(seen, 1))
        usual = (yield self.guide, worlds.games[:1]).likeliest()[0]
        own = (yield self.target, worlds.games[:1]).likeliest()[0]
        if len(legal) > _WIDEST and question(seen) == ASKED_DISCARD:
            return (yield from self._discard(seen, legal, worlds, size, np.intersect1d([usual, own], legal), own))
        scale = self.samples * (_WHERE_EXACT if self.exact else 1)
        budget, key = _POSITIONS * scale * self.endings, self._key(seen, 2)
        values = yield from search(worlds, legal, self.target, self.guide, budget, 1 / scale, key)
        gains, errors = _gains(values - values[(legal == usual).argmax()], worlds.reach, size)
        caution = _CAUTION if question(seen) >= ASKED_LEAD else _CAUTION_IN_CALLS
        best = (gains - caution * errors + 1e-9 * (legal == usual)).argmax()
        return Decision(int(legal[best]), float(gains[best] - gains[(legal == own).argmax()]))

    def _discard(
        self, seen: np.ndarray, legal: np.ndarray, worlds: Rows, size: float, theirs: np.ndarray, own: int
    ) -> Asking[Decision]:
        """Many quick playouts rank the discards. Fewer games against the target then correct the best of them."""
        belief, key = belief_from(seen, self.config, True), self._key(seen, 2)
        size, hand = self.config.dealt.hand, gather(seen, OWN.hand)
        sets = (
            self._expert.likely_discards(seen, legal) if self._expert else likely_discards(seen, self.blank, legal, 24)
        )
        sets = race(belief, sets, _PLAYOUTS * self.samples, key, 3)[0]
        choices = np.union1d([discard_id(size, hand, each) for each in sets], theirs)
        sets = np.array([discarded_by(size, hand, each) for each in choices])
        rough = outcomes(belief, sets, _PLAYOUTS * self.samples // 10, fork(key, 99)).mean(axis=1)
        errors = yield from search(worlds, choices, self.target, self.guide, 0, 1 / self.samples, key)
        errors -= outcomes_in(worlds.games, sets, self.config)
        bias, noise = _gains(errors - errors.mean(axis=0), worlds.reach, size)
        values = rough + bias * _PLAYOUT_ERROR**2 / (_PLAYOUT_ERROR**2 + np.mean(noise**2))
        return Decision(int(choices[values.argmax()]), float(values.max() - values[(choices == own).argmax()]))


def _gains(differences: np.ndarray, weights: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row, and its standard error."""
    means = differences @ weights
    return means, np.sqrt((differences - means[:, None]) ** 2 @ weights / size)

"""`expert-3`: as `expert-2`, but the score changes its card only for a gain that it can show.

A point of the play is worth about three of match equity in a Rubicon, and up to eleven. Cards that are valued in equity
therefore outweigh the trust in the network even where the score makes no difference, and so does the sampling error of
one hand that would win the match. Here they are valued in points.
"""

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.search.analyst import leaning, prior
from piquet_agents.search.expert_2 import Expert


class CarefulExpert(Expert):
    def card_merits(self, belief: Belief, legal: np.ndarray, key: int) -> np.ndarray:
        if not self.analyst.to_the_score:
            return super().card_merits(belief, legal, key)
        points, added = self.analyst.cards_and_the_score(belief, legal, key)
        merits = leaning(points.means, prior(self.network, belief.observation, legal), self.trust)
        usual = int(merits.argmax())
        gains = added.means - added.means[usual]
        return merits + np.sign(gains) * np.maximum(0, np.abs(gains) - added.errors(usual))


expert = CarefulExpert.build

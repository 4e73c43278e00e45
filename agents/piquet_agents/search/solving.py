"""The open-hand value of each card in an observation, against many hands that the opponent may hold."""

import threading

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.belief.observation import entry, led_and_winning, number
from piquet_agents.solver.alphabeta import Workspace, card_values
from piquet_agents.solver.tally import FOR_POINTS, Stakes, first_tally
from piquet_agents.threads import in_pieces
from piquet_env._compile.jit import kernel
from piquet_env.engine.bits import gather
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.state import Game, counting_cards

_this_thread = threading.local()


def _workspace(counting: int, stakes: Stakes) -> Workspace:
    """Each thread keeps its transposition tables from one position to the next."""
    for_points = stakes is FOR_POINTS
    kept = vars(_this_thread).setdefault("workspaces", {})
    if (counting, for_points) not in kept:
        kept[counting, for_points] = Workspace.new(counting, 16 if for_points else 18)
    return kept[counting, for_points]._replace(stakes=stakes)


@kernel
def _solve_each(observation: np.ndarray, blank: Game, hands: np.ndarray, workspace: Workspace, out: np.ndarray) -> None:
    hand = gather(observation, OWN.hand)
    own_tricks, other_tricks = entry(observation, 0, SEAT.tricks), entry(observation, 1, SEAT.tricks)
    own_points, other_points = number(observation, 0, SEAT.points, 3), number(observation, 1, SEAT.points, 3)
    tally = first_tally(own_points, other_points, workspace.stakes)
    led = led_and_winning(observation, blank)[0]
    for row in range(len(hands)):
        card_values((hand, hands[row], own_tricks, other_tricks, tally), led, workspace, out[row])


def solved(belief: Belief, hands: np.ndarray, stakes: Stakes = FOR_POINTS) -> np.ndarray:
    """[32, hands]; 0 for a card that is not legal."""
    belief.worlds(1, 0)  # refuses an observation that no game gives, before the solver trusts it
    workspace = _workspace(counting_cards(belief.blank), stakes)
    values = np.zeros((len(hands), 32))
    for piece in in_pieces(len(hands), 16):
        _solve_each(belief.observation, belief.blank, hands[piece], workspace, values[piece])
    return values.T

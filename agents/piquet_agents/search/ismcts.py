"""Single-observer information-set Monte Carlo tree search (Cowling, Powley and Whitehouse 2012).

Each iteration plays one sampled game on the engine. Edges are labelled by what the searcher would see, so a
node is one of his information sets. The heuristic gives the prior, the playouts, and the opponent's hidden moves.
"""

import numpy as np

from piquet_agents.belief.hands import belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, question
from piquet_agents.search.playouts import lead_of, play_out, sensible_move
from piquet_agents.search.racing import likely_discards, take
from piquet_agents.search.searcher import Searcher
from piquet_agents.threads import in_pieces
from piquet_env._compile.jit import kernel
from piquet_env._support.checks import check_bool, check_float, check_int
from piquet_env.config import Config
from piquet_env.engine.bits import count, wide
from piquet_env.engine.holdings import SIZE
from piquet_env.engine.state import BETWEEN_DEALS, EXCHANGE, PLAY, Game
from piquet_env.engine.step import apply, count_legal, nth_legal

_NODE = np.dtype(
    (
        np.record,
        [(name, "i8") for name in ("label", "child", "sibling", "parent", "visits", "chances")] + [("total", "f8")],
    )
)
_ROOT = 0
_LONGEST_PATH = 80
_DISCARDS_TRIED = 12
_USUAL = 8.0  # points of head start, shared among its visits, for the move that the heuristic would make


@kernel
def _child(tree: np.ndarray, parent: int, label: int) -> int:
    """The node for this edge, added if it is new. The root's `chances` counts the nodes."""
    node = tree[parent].child
    while node and tree[node].label != label:
        node = tree[node].sibling
    if node == 0:
        tree[_ROOT].chances += 1
        node = tree[_ROOT].chances
        tree[node].label, tree[node].parent, tree[node].sibling = label, parent, tree[parent].child
        tree[parent].child = node
    return node


@kernel
def _select(
    game: Game, tree: np.ndarray, parent: int, choices: np.ndarray, sign: int, explore: float, usual: int
) -> int:
    """By UCB over how often each choice was there to take. Only the root has its `choices` given."""
    best, chosen = -np.inf, 0
    for place in range(len(choices) if parent == _ROOT else count_legal(game)):
        label = choices[place] if parent == _ROOT else nth_legal(game, place)
        index = _child(tree, parent, label)
        node = tree[index]
        node.chances += 1
        merit = (sign * node.total + (_USUAL if label == usual else 0.0)) / (node.visits + 1)
        merit += explore * np.sqrt(np.log(node.chances) / (node.visits + 1))
        if merit > best:
            best, chosen = merit, index
    return chosen


@kernel
def _descend(game: Game, tree: np.ndarray, choices: np.ndarray, usual: int, explore: float, scratch: np.ndarray) -> int:
    me, node = wide(game.turn), _ROOT
    while game.phase < BETWEEN_DEALS and (node == _ROOT or tree[node].visits > 1):
        if tree[_ROOT].chances + _LONGEST_PATH >= len(tree):
            break
        seat, exchanging = wide(game.turn), game.phase == EXCHANGE
        if node != _ROOT:
            usual = sensible_move(game, scratch)
        if node == _ROOT or game.phase == PLAY or (seat == me and not exchanging):
            node = _select(game, tree, node, choices, 1 if seat == me else -1, explore, usual)
            take(game, tree[node].label)
        else:
            apply(game, usual)
            if not exchanging:
                node = _child(tree, node, SIZE[usual] if SIZE[usual] else usual)
        if exchanging and game.drawn[seat]:
            node = _child(tree, node, wide(game.drawn[seat]) if seat == me else count(game.drawn[seat]))
    return node


@kernel
def _search(
    worlds: np.ndarray,
    choices: np.ndarray,
    first: int,
    end: int,
    explore: float,
    tree: np.ndarray,
    baselines: np.ndarray,
    spare: np.ndarray,
    scratch: np.ndarray,
) -> int:
    game, me = spare[0], wide(worlds[0].turn)
    usual = choices[0] if worlds[0].phase == EXCHANGE else sensible_move(worlds[0], scratch)
    for iteration in range(first, end):
        world = iteration % len(worlds)
        if iteration == world:
            # Results count from what the heuristic gets in the same game, which takes out the luck of the cards.
            spare[0] = worlds[world]
            play_out(game, scratch)
            baselines[world] = lead_of(game, me)
        spare[0] = worlds[world]
        node = _descend(game, tree, choices, usual, explore, scratch)
        play_out(game, scratch)
        while node != _ROOT:
            tree[node].visits += 1
            tree[node].total += lead_of(game, me) - baselines[world]
            node = tree[node].parent
    best, most = choices[0], -1
    for choice in choices:
        visits = 2 * tree[_child(tree, _ROOT, choice)].visits + (choice == usual)  # a tie goes to the heuristic
        if visits > most:
            best, most = choice, visits
    return best


class IsmctsAgent(Searcher):
    """`exploration` is UCB's constant, in points."""

    def __init__(
        self,
        config: Config,
        seed: int | None = 0,
        iterations: int = 1000,
        exploration: float = 5.0,
        weighted: bool = True,
        threads: int = 0,
    ):
        super().__init__(config, seed, threads)
        self.iterations = check_int("iterations", iterations, 1, 1_000_000)
        self.exploration, self.weighted = check_float("exploration", exploration), check_bool("weighted", weighted)

    def decide(self, observation: np.ndarray, legal: np.ndarray, key: int) -> int:
        discarding = question(observation) == ASKED_DISCARD
        choices = likely_discards(observation, self.blank, legal, _DISCARDS_TRIED) if discarding else legal
        # In the exchange the draws matter most, so each iteration has its own.
        games = self.iterations if discarding else 1 + self.iterations // 8
        worlds = belief_from(observation, self.config, self.weighted).worlds(games, key).games
        tree = np.zeros(6 * self.iterations + 4 * _LONGEST_PATH, _NODE)
        scratch = np.empty(games), worlds[:1].copy(), observation.copy()
        for piece in in_pieces(self.iterations, 10_000):
            best = _search(worlds, choices, piece.start, piece.stop, self.exploration, tree, *scratch)
        return int(best)

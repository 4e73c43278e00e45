"""The kernels that the Python APIs call: the rules, over arrays of games.

Slots are unsigned in the busiest loops, which spares each index a check for wrapping round.
"""

from typing import Any

import numpy as np

from piquet_env._compile.jit import atomic, inlined, kernel
from piquet_env.actions import FIRST_DISCARD, Action
from piquet_env.config import Config
from piquet_env.engine.bits import bit, fill, lowest, wide
from piquet_env.engine.chance import fold_in
from piquet_env.engine.deal import shuffle
from piquet_env.engine.exchange import FIRST_OF_SIZE
from piquet_env.engine.match import collect, forfeit, total_of
from piquet_env.engine.observe import observe, observe_again, write_mask, write_state
from piquet_env.engine.state import DENSE, EXCHANGE, OVER, PLAY, Game, at_round_table, player_in, players
from piquet_env.engine.step import advance, apply, begin_at, begin_next, count_legal, is_legal

REFUSED = -1
FINISHED, PAID = 8, 16  # flags beside the player in what `step_one` returns
_BLOCK = 62  # games that fit in a mask


@kernel
def _open(game: Game, stream: int, episode: int, opening: Any, script: np.ndarray) -> None:
    game.stream, game.episode, game.scripted = stream, episode, opening.scripted
    for side in range(len(game.totals)):
        game.totals[side] = opening.totals[side]
    begin_at(game, opening.deals_played, opening.elder, script)
    if opening.deals_played:
        for player in range(players(game)):
            collect(game, player, 1.0)  # the earlier deals have paid their dense rewards


@atomic
def start_one(games: np.ndarray, key: int, slot: int, episode: int, settings: np.ndarray, scripts: np.ndarray) -> None:
    _open(games[0], fold_in(key, slot), episode, settings[0], scripts[0])


@atomic
def start_many(
    games: np.ndarray,
    where: np.ndarray,
    origins: np.ndarray,
    episodes: np.ndarray,
    settings: np.ndarray,
    scripts: np.ndarray,
) -> None:
    """`origins` has each game's key and slot. `settings` and `scripts` have one row for all, or one for each."""
    for slot in range(len(games)):
        if where[slot]:
            opening, script = settings[min(slot, len(settings) - 1)], scripts[min(slot, len(scripts) - 1)]
            _open(games[slot], fold_in(origins[slot, 0], origins[slot, 1]), episodes[slot], opening, script)


@inlined
def _move(game: Game, action: Action, script: np.ndarray, stake: float, rewards: np.ndarray) -> bool:
    """Take the action, or forfeit if it is illegal. Says whether anyone is paid."""
    if is_legal(game, action):
        advance(game, action, script)
    else:
        forfeit(game)
    paid, due = False, game.phase == OVER or game.reward == DENSE or at_round_table(game)
    for player in range(players(game)):
        rewards[player] = collect(game, player, stake) if due else 0.0
        paid |= rewards[player] != 0
    return paid


@atomic
def step_one(
    games: np.ndarray, action: Action, may_forfeit: bool, scripts: np.ndarray, stake: float, rewards: np.ndarray
) -> int:
    game = games[0]
    if game.phase == OVER or not (may_forfeit or is_legal(game, action)):
        return REFUSED
    paid = _move(game, action, scripts[0], stake, rewards)
    return player_in(game, game.turn) + (FINISHED if game.phase == OVER else 0) + (PAID if paid else 0)


@atomic
def observe_one(games: np.ndarray, player: int, observation: np.ndarray, zero_mask: np.ndarray) -> None:
    game = games[0]
    observe(game, player, observation)
    if player == player_in(game, game.turn):
        write_mask(game, zero_mask)


@atomic
def player_to_move(games: np.ndarray) -> int:
    return player_in(games[0], games[0].turn)


@kernel
def apply_one(games: np.ndarray, action: Action) -> bool:
    """Take the action, if it is legal, and leave a finished deal on the table."""
    legal = is_legal(games[0], action)
    if legal:
        apply(games[0], action)
    return legal


@kernel
def collect_one(games: np.ndarray, stake: float, rewards: np.ndarray) -> None:
    for player in range(len(rewards)):
        rewards[player] = collect(games[0], player, stake)


@kernel
def shuffle_one(games: np.ndarray, deal: int, pack: np.ndarray) -> None:
    shuffle(games[0], deal, pack)


@kernel
def first_refused(
    games: np.ndarray, first: int, end: int, actions: np.ndarray, moving: np.ndarray, forfeits_below: int
) -> int:
    """`len(games)` if none is."""
    for slot in range(np.uint64(first), np.uint64(end)):
        game, action = games[slot], actions[slot]
        if moving[slot] and game.phase != OVER and not (is_legal(game, action) or 0 <= action < forfeits_below):
            return int(np.int64(slot))
    return len(games)


@kernel
def _by_branch(games: np.ndarray, first: int, end: int) -> tuple[int, int, int, int]:
    """These games as bits, in groups that take the same branches. Stepping them so spares the CPU wrong guesses."""
    leads = follows = exchanges = 0
    for slot in range(np.uint64(first), np.uint64(end)):
        game, place = games[slot], np.int64(slot) - first
        leads |= ((game.phase == PLAY) & (game.led < 0)) << place
        follows |= (game.led >= 0) << place
        exchanges |= (game.phase == EXCHANGE) << place
    return leads, follows, exchanges, bit(end - first) - 1 & ~(leads | follows | exchanges)


@kernel
def _clear_sets(game: Game, mask: np.ndarray) -> None:
    """Only as far as the largest size that is marked, which is seldom the largest there is."""
    size = 2
    while FIRST_OF_SIZE[game.hand_size, size] < len(mask) and mask[FIRST_OF_SIZE[game.hand_size, size]]:
        size += 1
    fill(mask, FIRST_DISCARD, FIRST_OF_SIZE[game.hand_size, size], 0)


@kernel
def step_many(
    games: np.ndarray,
    first: int,
    end: int,
    actions: np.ndarray,
    moving: np.ndarray,
    restarting: np.ndarray,
    scripts: np.ndarray,
    stake: float,
    observation: np.ndarray,
    action_mask: np.ndarray,
    player: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    scores: np.ndarray,
    episode: np.ndarray,
) -> None:
    """Move some games, replace the finished ones among `restarting`, and describe them in a `Step`'s arrays."""
    for block in range(first, end, _BLOCK):
        stop = min(end, block + _BLOCK)
        for left in _by_branch(games, block, stop):
            while left:
                slot: Any = np.uint64(block + lowest(left))
                left &= left - 1
                game = games[slot]
                if moving[slot] and game.phase != OVER:
                    _move(game, actions[slot], scripts[min(wide(slot), len(scripts) - 1)], stake, rewards[slot])
                else:
                    for each in range(players(game)):
                        rewards[slot, each] = 0
        # The wide arrays are written in order, which the CPU can fetch ahead of.
        for slot in range(np.uint64(block), np.uint64(stop)):
            game, mask = games[slot], action_mask[slot]
            terminated[slot] = game.phase == OVER
            episode[slot] = game.episode + (1 if game.phase == OVER else 0)
            for each in range(players(game)):
                scores[slot, each] = total_of(game, each)
            if game.phase == OVER and restarting[slot]:
                begin_next(game, scripts[0])
            player[slot] = player_in(game, game.turn)
            observe_again(game, player[slot], observation[slot])
            # Every range of discard sets holds the first set of one card, so it tells if they need clearing.
            if len(mask) > FIRST_DISCARD and mask[FIRST_DISCARD + 1]:
                _clear_sets(game, mask)
            write_mask(game, mask)


@kernel
def observe_many(games: np.ndarray, observers: np.ndarray, out: np.ndarray) -> None:
    for slot in range(len(games)):
        observe(games[slot], observers[slot], out[slot])


@atomic
def state_many(games: np.ndarray, out: np.ndarray) -> None:
    for slot in range(len(games)):
        write_state(games[slot], out[slot])


@atomic
def totals_one(games: np.ndarray, out: np.ndarray) -> None:
    for player in range(len(out)):
        out[player] = total_of(games[0], player)


@kernel
def count_many(games: np.ndarray, out: np.ndarray) -> None:
    for slot in range(len(games)):
        out[slot] = count_legal(games[slot])


def legal_actions(games: np.ndarray, config: Config) -> list[Action]:
    mask = np.zeros(config.num_actions, np.int8)
    observe_one(games, player_to_move(games), np.empty(config.observation_size, np.int8), mask)
    return mask.view(bool).nonzero()[0].tolist()

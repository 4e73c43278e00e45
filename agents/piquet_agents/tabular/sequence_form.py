"""A reduced pack's whole game as a sparse payoff matrix over sequences (von Stengel 1996), built once."""

import hashlib
import json
import warnings
import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from piquet_agents.positions import skip_forced
from piquet_agents.storage import read_tensors, write_tensors
from piquet_agents.tabular.information_states import Index, lengthened, state_of
from piquet_agents.tabular.size import longest_game
from piquet_env._compile.jit import kernel
from piquet_env._compile.stamp import digest_of, stamp
from piquet_env._support.callbacks import Progress
from piquet_env._support.files import data_cache
from piquet_env._support.memory import require_memory
from piquet_env.cards import cards_in
from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.chance import fold_in
from piquet_env.engine.match import collect
from piquet_env.engine.observe import observe_seat, write_mask
from piquet_env.engine.state import BETWEEN_DEALS, ELDER, YOUNGER, Game, blank_games, side_of
from piquet_env.engine.step import apply, begin, count_legal, nth_legal
from piquet_env.errors import PiquetError

_NO_UTILITY = np.zeros((0, 0), np.int32)
_BYTES_A_STATE = 200  # with its sequences and their games
_BY_STATE = ("parent", "seat", "depth", "deal", "path")
# A decision on the way down: its state, how many of its actions are tried, and each seat's sequence and decisions.
FRAME = np.dtype((np.record, [("state", "i8"), ("tried", "i8"), ("sequence", "i8", 2), ("depth", "i8", 2)]))
_LEAF = np.dtype((np.record, np.dtype([("elder", "i4"), ("younger", "i4"), ("points", "i4")], align=True)))


class Leaves(NamedTuple):
    """The ends of one pair of hands. Games that differ only in the order of the stock often end alike."""

    slots: np.ndarray  # open addressing; -1 is free
    entries: np.ndarray  # of _LEAF
    size: np.ndarray  # [1]


class SequenceForm(NamedTuple):
    """States come after those that lead to them. Forced decisions have no state."""

    keys: np.ndarray  # by state: its observation's digest
    first: np.ndarray  # its first sequence, and one more entry for the end
    parent: np.ndarray  # its player's sequence so far
    seat: np.ndarray
    depth: np.ndarray  # his decisions so far
    deal: np.ndarray  # with `path`, one way of getting there
    path: np.ndarray
    elder: np.ndarray  # by entry of the matrix: a sequence of each player's
    younger: np.ndarray
    points: np.ndarray  # elder's reward, summed over the deals that end so
    packs: np.ndarray  # the equally likely deals
    games: np.ndarray  # [1]: complete games


def all_deals(config: Config) -> np.ndarray:
    """[pairs of hands, orders of the stock, 32]"""
    cards, size, pairs = cards_in(config.dealt.cards), config.dealt.hand, []
    for elder in combinations(cards, size):
        for younger in combinations([card for card in cards if card not in elder], size):
            stock = [card for card in cards if card not in elder + younger]
            pairs.append([*elder, *younger, *stock] + [0] * (32 - len(cards)))
    orders = permutations(range(2 * size, len(cards)))
    places = [[*range(2 * size), *order, *range(len(cards), 32)] for order in orders]
    return np.array(pairs, np.int8).take(places, axis=1)


@kernel
def _open(game: Game, packs: np.ndarray, deal: int) -> None:
    game.scripted, game.totals[0], game.totals[1] = 1, 0, 0
    begin(game, ELDER, packs[deal : deal + 1])
    skip_forced(game)


@kernel
def _add_leaf(leaves: Leaves, elder: int, younger: int, points: int) -> bool:
    slot = fold_in(elder, younger) & len(leaves.slots) - 1
    while leaves.slots[slot] >= 0:
        entry = leaves.entries[leaves.slots[slot]]
        if entry.elder == elder and entry.younger == younger:
            entry.points += points
            return True
        slot = slot + 1 & len(leaves.slots) - 1
    leaves.slots[slot] = leaves.size[0]
    entry = leaves.entries[leaves.size[0]]
    entry.elder, entry.younger, entry.points = elder, younger, points
    leaves.size[0] += 1
    return leaves.size[0] < len(leaves.entries)


@kernel
def walk(
    deal: int,
    form: SequenceForm,
    index: Index,
    games: np.ndarray,
    stack: np.ndarray,
    scratch: np.ndarray,
    leaves: Leaves,
    utility: np.ndarray,
    weight: int,
) -> bool:
    """Visit every end of the deal in `games[0]`, depth first. False if the index or the leaves are full.

    `utility` is elder's, by the points that he and younger go on to score. If it is empty, he gets the game's reward.
    """
    first, second = side_of(games[0], ELDER), side_of(games[0], YOUNGER)
    for seat in range(2):
        stack[0].sequence[seat], stack[0].depth[seat] = seat, 0
    level, arriving = 0, True
    while level >= 0:
        game, frame = games[level], stack[level]
        seat = wide(game.turn)
        if game.phase >= BETWEEN_DEALS:
            form.games[0] += 1
            gains = game.points[first] - games[0].points[first], game.points[second] - games[0].points[second]
            won = wide(utility[gains[0], gains[1]]) if len(utility) else int(collect(game, 0, 1.0))
            if not _add_leaf(leaves, frame.sequence[ELDER], frame.sequence[YOUNGER], weight * won):
                return False
        elif arriving:
            known = index.size[0]
            state = state_of(index, game, scratch)
            if state < 0:
                return False
            frame.state, frame.tried = state, 0
            if state == known:
                form.parent[state], form.seat[state], form.depth[state] = frame.sequence[seat], seat, frame.depth[seat]
                form.deal[state] = deal
                for step in range(form.path.shape[1]):
                    form.path[state, step] = stack[step].tried - 1 if step < level else -1
        arriving = game.phase < BETWEEN_DEALS and frame.tried < count_legal(game)
        if not arriving:
            level -= 1
            continue
        level += 1
        games[level], stack[level] = game, frame
        apply(games[level], nth_legal(game, frame.tried))
        skip_forced(games[level])
        stack[level].sequence[seat] = index.first[frame.state] + frame.tried
        stack[level].depth[seat] += 1
        frame.tried += 1
    return True


@kernel
def _walk_deal(
    deal: int,
    form: SequenceForm,
    index: Index,
    games: np.ndarray,
    stack: np.ndarray,
    scratch: np.ndarray,
    leaves: Leaves,
    no_utility: np.ndarray,
) -> bool:
    _open(games[0], form.packs, deal)
    return walk(deal, form, index, games, stack, scratch, leaves, no_utility, 1)


@kernel
def positions(
    form: SequenceForm, states: np.ndarray, spare: np.ndarray, observations: np.ndarray, masks: np.ndarray
) -> None:
    """The observation and mask of each state. `masks` comes in as zeros."""
    game = spare[0]
    for row in range(len(states)):
        _open(game, form.packs, form.deal[states[row]])
        for choice in form.path[states[row]]:
            if choice >= 0:
                apply(game, nth_legal(game, choice))
                skip_forced(game)
        observe_seat(game, game.turn, observations[row])
        write_mask(game, masks[row])


def shown(form: SequenceForm, states: np.ndarray, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The observation and the boolean mask of each state."""
    observations = np.empty((len(states), config.observation_size), np.int8)
    masks = np.zeros((len(states), config.num_actions), np.int8)
    positions(form, states, blank_games(config), observations, masks)
    return observations, masks.view(bool)


def new_leaves(slots: int) -> Leaves:
    return Leaves(np.full(slots, -1, np.int32), np.empty(slots * 3 // 4, _LEAF), np.zeros(1, np.int64))


def _fitted(form: SequenceForm, index: Index) -> SequenceForm:
    """With room for as many states as the index has."""
    require_memory(_BYTES_A_STATE * int(index.size[0]), "this game", "use a smaller pack")
    longer = {name: lengthened(getattr(form, name), len(index.keys)) for name in _BY_STATE}
    return form._replace(keys=index.keys, first=index.first, **longer)


def empty_form(index: Index, packs: np.ndarray, longest: int) -> SequenceForm:
    """For `walk` to fill. `longest` is the most decisions on the way to a state."""
    words, bytes_ = np.empty(0, np.int32), np.empty(0, np.int8)
    form = SequenceForm(
        keys=index.keys,
        first=index.first,
        parent=words,
        seat=bytes_,
        depth=bytes_,
        deal=words,
        path=np.empty((0, longest), np.int8),
        elder=words,
        younger=words,
        points=words,
        packs=packs,
        games=np.zeros(1, np.int64),
    )
    return _fitted(form, index)


def used_entries(leaves: Leaves) -> list[np.ndarray]:
    used = leaves.entries[: leaves.size[0]]
    return [used[name][used["points"] != 0] for name in _LEAF.names or ()]


def finished_form(form: SequenceForm, index: Index, entries: Iterable[np.ndarray]) -> SequenceForm:
    by_state = [each[: index.size[0] + (each is index.first)].copy() for each in form[:7]]
    return SequenceForm(*by_state, *entries, form.packs, form.games)  # type: ignore[call-arg]


def build(config: Config, progress: Progress | None = None) -> SequenceForm:
    deals, index, longest = all_deals(config), Index.new(), longest_game(config)
    form, leaves, orders = empty_form(index, deals.reshape(-1, 32), longest - 1), new_leaves(2**10), deals.shape[1]
    games, stack = blank_games(config, longest + 1), np.zeros(longest + 1, FRAME)
    observation, columns = np.empty(config.observation_size, np.int8), ([], [], [])  # type: ignore[var-annotated]
    while (hands := len(columns[0])) < len(deals):
        leaves.slots[:], leaves.size[0], counted = -1, 0, form.games[0]
        dealt = range(hands * orders, (hands + 1) * orders)
        if not all(_walk_deal(deal, form, index, games, stack, observation, leaves, _NO_UTILITY) for deal in dealt):
            # These hands are walked again, with more room. The states that they have added stay.
            form.games[0] = counted
            if leaves.size[0] == len(leaves.entries):
                leaves = new_leaves(4 * len(leaves.slots))
            else:
                form = _fitted(form, index := index.doubled())
            continue
        for column, entries in zip(columns, used_entries(leaves), strict=True):
            column.append(entries)
        if progress:
            progress((hands + 1) / len(deals))
    return finished_form(form, index, map(np.concatenate, columns))


def cache_path(config: Config) -> Path:
    # Every release uses the name that the first did, so that a stale file is replaced and not left behind.
    name = hashlib.sha256(json.dumps(["0.1.0", config.options()], sort_keys=True).encode()).hexdigest()[:12]
    return data_cache() / f"{config.pack}-{name}.safetensors"


def _checksums(tensors: dict[str, np.ndarray]) -> dict[str, list]:
    return {name: [zlib.crc32(each.data), each.dtype.str, *each.shape] for name, each in tensors.items()}


def engine_stamp(config: Config) -> str:
    """It changes with any rule that the walk meets."""
    return digest_of(stamp(_walk_deal), stamp(positions), blank_games(config).tobytes(), all_deals(config).tobytes())


def sequence_form(config: Config, progress: Progress | None = None) -> SequenceForm:
    """From the cache, if it is there and whole; otherwise built and cached."""
    path = cache_path(config)
    made_from = engine_stamp(config)
    if path.exists():
        with suppress(PiquetError, TypeError):
            header, tensors = read_tensors(path, "sequence form")
            if header.get("checksums") == _checksums(tensors) and header.get("engine") == made_from:
                return SequenceForm(**tensors)
        warnings.warn(f"the cache {path} is damaged or from another engine, and is being rebuilt", stacklevel=2)
    form = build(config, progress)
    try:
        header = {"options": config.options(), "engine": made_from, "checksums": _checksums(form._asdict())}
        write_tensors(path, "sequence form", header, form._asdict())
    except OSError as error:
        warnings.warn(f"cannot cache the game in {path.parent} ({error.strerror}): set PIQUET_CACHE_DIR", stacklevel=2)
    return form

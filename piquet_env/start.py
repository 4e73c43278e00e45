"""The options of `reset`, checked and packed for the engine."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from piquet_env._support.checks import brief, check_int
from piquet_env.cards import cards_in, cards_text, mask_of, parse_cards
from piquet_env.config import Config
from piquet_env.engine.score import GAME
from piquet_env.engine.state import BY_LOT
from piquet_env.errors import PiquetError

MOST_DEALS = 400
HIGHEST_START = 9_999
START_KEYS = ("deals", "elder", "scores", "deals_played")
_MOST_PLAYED = {"deal": 0, "hundred": 2 * GAME, "rubicon": 7}
# `scripted` is how many deals, from the match's first, are not shuffled.
OPENING = np.dtype((np.record, [("elder", "i8"), ("deals_played", "i8"), ("scripted", "i8"), ("totals", "i8", 4)]))


class Start(NamedTuple):
    settings: np.ndarray  # [rows] of OPENING
    scripts: np.ndarray  # [rows, deals, 32]: packs in dealing order, by the deal's number in the match


def is_list(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def read_pack(config: Config, pack: Any, number: int = 1) -> list[int]:
    try:
        cards = parse_cards(pack)
        wanted, given = config.dealt.cards, mask_of(set(cards))
        faults = {
            "repeats": sorted({card for card in set(cards) if cards.count(card) > 1}),
            "lacks": cards_in(wanted & ~given),
            "should not have": cards_in(given & ~wanted),
        }
        if any(faults.values()):
            found = " and ".join(f"{fault} {cards_text(each)}" for fault, each in faults.items() if each)
            raise PiquetError(f"it {found}; give each of the pack's {wanted.bit_count()} cards once")
    except PiquetError as error:
        raise PiquetError(f"deal {number}: {error}") from None
    return cards


def _read_scores(config: Config, scores: Any) -> list[int]:
    if scores is None:
        return [0] * config.seats
    if not is_list(scores) or len(scores) != config.players:
        raise PiquetError(f"scores must be a list of {config.players} totals, not {brief(scores)}")
    if config.is_round_table:
        return [check_int("a starting total at the round table", each, 0, 0) for each in scores][:2]
    hundred = config.match == "hundred"
    what = "a starting total in a game to 100" if hundred else "a starting total"
    totals = [check_int(what, each, 0, GAME - 1 if hundred else HIGHEST_START) for each in scores]
    if config.has_partners:
        if totals[:2] != totals[2:]:
            raise PiquetError(f"partners share a total, so scores must be like [a, b, a, b], not {totals}")
        return totals[:2] + [0, 0]
    return totals


def read_start(config: Config, options: Sequence[Mapping[str, Any] | None]) -> Start:
    """A row for each mapping of `deals`, `elder`, `scores` and `deals_played`. PettingZoo has other keys ignored."""
    settings, scripts = [], []
    for each in options:
        each = {} if each is None else each
        if not isinstance(each, Mapping):
            raise PiquetError(f"reset's options must be a dict of deals, elder and scores, not {brief(each)}")
        deals = each.get("deals")
        deals = [] if deals is None else [deals] if isinstance(deals, str) else deals
        if not is_list(deals) or len(deals) > MOST_DEALS:
            raise PiquetError(f"deals must be a list of at most {MOST_DEALS} packs, not {brief(deals)}")
        elder = config.elder if each.get("elder") is None else config.checked_elder(each["elder"])
        played = each.get("deals_played")
        played = 0 if played is None else check_int("deals_played", played, 0, _MOST_PLAYED[config.match])
        packs = [read_pack(config, pack, number) for number, pack in enumerate(deals, start=1)]
        scripts.append(packs[:1] * played + packs)
        totals = (*_read_scores(config, each.get("scores")), 0, 0)[:4]
        settings.append((BY_LOT if elder == "random" else elder, played, len(scripts[-1]), totals))
    packed = np.zeros((len(scripts), max(map(len, scripts)), 32), np.int8)
    for row, packs in enumerate(scripts):
        if packs:
            packed[row, : len(packs), : len(packs[0])] = packs
    return Start(np.array(settings, OPENING), packed)


def checked_scripts(config: Config, scripts: Any, games: np.ndarray) -> np.ndarray:
    """A `Start`'s packs from outside, refused unless these games can deal from them."""
    scripts = np.require(scripts, requirements=["C", "W"])
    if scripts.dtype != np.int8 or scripts.ndim != 3 or scripts.shape[::2] not in ((1, 32), (len(games), 32)):
        raise PiquetError("its given deals are not packs")
    cards, needed = cards_in(config.dealt.cards), games["scripted"]
    whole_packs = (np.sort(scripts[:, :, : len(cards)], axis=2) == cards).all(axis=2)
    if (needed > whole_packs.cumprod(axis=1).sum(axis=1)).any():
        raise PiquetError("one of its given deals is not a whole pack")
    return scripts


def merged_scripts(old: np.ndarray, new: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The `new` packs for these games, and the `old` for the rest."""
    if where.all() or not (deals := max(old.shape[1], new.shape[1])):
        return new
    old, new = (np.pad(each, ((0, 0), (0, deals - each.shape[1]), (0, 0))) for each in (old, new))
    return np.where(where[:, None, None], new, old)

"""Games in progress as plain facts, for pickles and checkpoints.

The engine's record is free to change, and kernels trust it. So it is never stored or read back: a stored game is
dealt and played again on the engine, and must come out as it was stored.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from piquet_env.cards import cards_in
from piquet_env.config import Config
from piquet_env.engine.retrace import retrace
from piquet_env.engine.state import blank_games
from piquet_env.errors import PiquetError
from piquet_env.start import MOST_DEALS, checked_scripts

# These names and their meanings are a stored format. First what earlier deals left, with its limits.
_MATCH = {
    "stream": (0, 2**63 - 1),
    "episode": (0, 2**31 - 1),
    "scripted": (0, 2 * MOST_DEALS),
    "head_start": (0, 15_999),
    "balances": (-(10**6), 10**6),
    "paid": (-(10**6), 10**6),
    "totals": (0, 15_999),
}
_DEAL = (
    "points", "phase", "turn", "forfeited", "hands", "discards", "drawn", "played", "stock",
    "blanche", "exchanged", "calls", "answers", "trick_number",
)  # fmt: skip
_NAMES = ("deal", "bout", "elder", *_MATCH, *_DEAL)
Facts = dict[str, np.ndarray]


def facts_of(games: Any) -> Facts:
    """From the engine's records, or from any array with fields of these names."""
    return {name: games[name].copy() for name in _NAMES}


def _packs(config: Config, told: np.ndarray) -> np.ndarray:
    """[games, 32]: each hand as it was dealt, and then the stock."""
    dealt, cards = config.dealt, cards_in(config.dealt.cards)
    hands = (told["hands"] | told["played"] | told["discards"]) & ~told["drawn"].astype(np.int64)
    held = np.argsort(~hands[:, :, None] >> np.arange(32) & 1, axis=2, kind="stable")[:, :, : dealt.hand]
    packs = np.zeros((len(told), 32), np.int8)
    packs[:, : len(cards)] = np.hstack([held.reshape(len(told), -1), told["stock"][:, : dealt.stock]])
    if (np.sort(packs[:, : len(cards)], axis=1) != cards).any():
        raise PiquetError("its cards are not a whole pack")
    return packs


def games_from(config: Config, facts: Mapping[str, Any]) -> np.ndarray:
    """The engine's records. Facts that no game gives raise a `PiquetError`."""
    told = blank_games(config, np.size(facts.get("stream", ())))
    games = told.copy()
    for name in _NAMES:
        given = np.asarray(facts.get(name))
        if given.shape != told[name].shape or given.dtype.kind not in "iu":
            raise PiquetError(f"its {name!r} is missing, or is for another game")
        told[name] = given
    deals = (
        2 * config.players * config.tours if config.is_round_table else {"deal": 1, "rubicon": 8}.get(config.match, 500)
    )
    limits = _MATCH | {"deal": (0, deals - 1), "bout": (0, deals // 2), "elder": (0, config.seats - 1)}
    for name, (least, most) in limits.items():
        values = told[name].astype(np.int64)  # numpy 2.0 crashes on a limit that the field's own type cannot hold
        if ((values < least) | (values > most) | (values != facts[name])).any():
            raise PiquetError(f"its {name!r} is out of range")
        games[name] = told[name]
    games["totals"] -= told["points"]
    bouts = told["deal"] // 2 if config.is_round_table else 0
    if (games["totals"] < 0).any() or (told["bout"] != bouts).any():
        raise PiquetError("its totals or its deal do not fit its match")
    retrace(games, told, _packs(config, told))
    games["balances"] = told["balances"]
    for name in ("totals", *_DEAL):
        if not np.array_equal(games[name], facts[name]):
            raise PiquetError(f"its {name!r} does not follow from its cards and moves")
    return games


def unpickled_games(config: Config, stored: Any, scripts: Any) -> tuple[np.ndarray, np.ndarray]:
    """Checked records and given deals. Release 0.1.0 pickled the records themselves."""
    try:
        games = games_from(config, stored if isinstance(stored, dict) else facts_of(stored))
        return games, checked_scripts(config, scripts, games)
    except (ValueError, LookupError, TypeError) as error:
        raise PiquetError(f"this pickled game is damaged: {error}") from None


def version_1_games(raw: np.ndarray, config: Config) -> np.ndarray:
    """The records whose bytes a version 1 SB3 checkpoint holds, as release 0.1.0 laid them out. Never change this."""
    seats = config.seats
    fields: list[tuple] = [("stream", "<i8"), ("legal", "<i8"), ("hands", "<i8", seats)]
    fields += [(name, "<u4", seats) for name in ("discards", "drawn", "played", "unused")]
    fields += [("standing", "<u4", (seats, 3)), ("episode", "<i4"), ("balances", "<i4", seats), ("paid", "<i4", seats)]
    fields += [(name, "<i2", seats) for name in ("totals", "points", "heard", "scored")]
    fields += [(name, "<i2") for name in ("deal", "scripted", "head_start")]
    fields += [("trick_number", "i1", 32), ("stock", "i1", 8), ("calls", "i1", (seats, 9))]
    fields += [("awarded", "i1", (seats, 11))] + [
        (name, "i1", seats) for name in ("pips", "tricks", "blanche", "answers")
    ]
    fields += [(name, "i1") for name in ("phase", "turn", "elder", "bout", "exchanged")]
    return raw.view(np.dtype([*fields, ("unread", "i1", 23), ("forfeited", "i1")], align=True))

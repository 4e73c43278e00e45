"""The environment's options, checked once and shared by every face and agent."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from piquet_env import layout
from piquet_env.actions import FIRST_DISCARD, discard_sets
from piquet_env.errors import PiquetError, brief, one_of, real, unknown, whole
from piquet_env.rules import PACKS, PRESETS, REGENCY, Pack, Rules

VARIANTS = ("piquet", "normand", "voleur", "round_table")
MATCHES = ("deal", "hundred", "rubicon")
REWARDS = ("points", "dense", "win")
RENDER_MODES = ("ansi", "human", "rgb_array")
MOST_TOURS = 5

_PLAYERS = {"piquet": (2, 2), "normand": (3, 3), "voleur": (4, 4), "round_table": (3, 7)}
_MATCHES = {"piquet": MATCHES, "normand": MATCHES[:2], "voleur": MATCHES[:2], "round_table": MATCHES[:1]}
_RULES = {
    "normand": ("small_cards_count", "proof"),
    "voleur": ("small_cards_count", "proof", "double_under_fifty"),
}


@dataclass(frozen=True)
class Config:
    """Build one with `Config.of(**options)`. docs/environment.md describes each option."""

    rules: Rules = REGENCY
    match: str = "deal"
    pack: str = "full"
    discard: str = "set"
    declarations: str = "choose"
    reward: str = "points"
    elder: int | str = 0
    stake: float = 1.0
    on_illegal: str = "raise"
    render_mode: str | None = None
    render_side: int | str = "open"
    variant: str = "piquet"
    players: int = 2
    tours: int = 1

    @staticmethod
    def of(**options: Any) -> "Config":
        names = [field.name for field in fields(Config)]
        for name in options:
            if name not in names:
                raise unknown("option", name, names)
        given = replace(Config(), **options)
        variant = one_of("variant", given.variant, VARIANTS)
        fewest, most = _PLAYERS[variant]
        players = whole("players", options.get("players", fewest))
        if not fewest <= players <= most:
            raise PiquetError(
                f"{variant} is not for {players} players: piquet is for 2, normand for 3, "
                "voleur for 4 and round_table for 3 to 7"
            )
        within = "" if variant == "piquet" else f" for {variant}"
        one_of("match" + within, given.match, _MATCHES[variant])
        one_of("pack" + within, given.pack, ("full",) if variant in _RULES else ("full", "small", "tiny"))
        one_of("discard", given.discard, ("set", "cards"))
        one_of("declarations", given.declarations, ("choose", "auto"))
        one_of("reward", given.reward, REWARDS)
        one_of("on_illegal", given.on_illegal, ("raise", "forfeit"))
        one_of("render_mode", given.render_mode, (None, *RENDER_MODES))
        tours = whole("tours", given.tours, 1, MOST_TOURS)
        if tours > 1 and variant != "round_table":
            raise PiquetError(f"tours is an option of round_table, not of {variant}")
        config = replace(
            given,
            rules=_rules_for(variant, given.rules),
            stake=real("stake", given.stake, 1e-9, 1e9),
            render_side=_player_or("render_side", given.render_side, players, ("open", "turn")),
            players=players,
            tours=tours,
        )
        return replace(config, elder=config.checked_elder(given.elder))

    def checked_elder(self, elder: Any) -> int | str:
        elder = _player_or("elder", elder, self.players, ("random",))
        if self.variant == "round_table" and elder != 0:
            raise PiquetError("at the round table player 0 is elder first: elder must be 0")
        return elder

    def options(self) -> dict[str, Any]:
        """The options that are not at their defaults, as JSON data that `of` reads back."""
        changed = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if getattr(self, field.name) != field.default
        }
        if "rules" in changed:
            changed["rules"] = self.rules.plain()
        return changed

    def but(self, **changes: Any) -> "Config":
        return Config.of(**(self.options() | changes))

    def two_handed(self) -> "Config":
        """At the round table, the game that each pair plays; otherwise this one."""
        return self.but(variant="piquet", players=2, tours=1, render_side="open") if self.accounts else self

    def require_two_players(self, what: str) -> None:
        if self.variant != "piquet":
            raise PiquetError(f"{what} is for the two-player game, not for {self.variant}")

    @property
    def seats(self) -> int:
        """How many play in one deal."""
        return 2 if self.variant == "round_table" else self.players

    @property
    def accounts(self) -> int:
        """How many balances an observation ends with."""
        return self.players if self.variant == "round_table" else 0

    @property
    def pack_name(self) -> str:
        return self.variant if self.variant in PACKS else self.pack

    @property
    def dealt(self) -> Pack:
        return PACKS[self.pack_name]

    @cached_property
    def num_actions(self) -> int:
        return FIRST_DISCARD + (len(discard_sets(self.pack_name)) if self.discard == "set" else 0)

    @cached_property
    def observation_highs(self) -> np.ndarray:
        return layout.highs(self.seats, self.accounts)

    @cached_property
    def observation_size(self) -> int:
        return len(self.observation_highs)

    @property
    def state_highs(self) -> np.ndarray:
        stock = np.full(32, 8, np.int8)
        return np.concatenate([self.observation_highs] * self.players + [stock])


def _player_or(what: str, value: Any, players: int, words: tuple[str, ...]) -> int | str:
    if isinstance(value, str) and value in words:
        return value
    try:
        return whole(what, value, 0, players - 1)
    except PiquetError:
        allowed = " or ".join(map(repr, words))
        raise PiquetError(f"{what} must be a player from 0 to {players - 1} or {allowed}, not {brief(value)}") from None


def _rules_for(variant: str, given: Any) -> Rules:
    rules = Rules.of(given)
    if variant not in _RULES:
        return rules
    allowed = _RULES[variant]
    asked = given if isinstance(given, Mapping) else () if rules in PRESETS.values() else rules.plain()
    for name in asked:
        if name not in allowed:
            raise PiquetError(f"the rule {name!r} does not apply to {variant}; allowed: {', '.join(allowed)}")
    return rules

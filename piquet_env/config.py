"""The environment's options, checked once and shared by every API and agent."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from piquet_env._support.checks import brief, check_choice, check_float, check_int, unknown
from piquet_env.actions import FIRST_DISCARD, discard_sets
from piquet_env.engine import layout
from piquet_env.engine.packs import PACKS, Pack, name_of_pack, pack_called
from piquet_env.errors import PiquetError
from piquet_env.rules import PRESETS, REGENCY, Rules

VARIANTS = ("piquet", "normand", "voleur", "round_table")
MATCHES = ("deal", "hundred", "rubicon")
REWARDS = ("points", "dense", "win")
RENDER_MODES = ("ansi", "human", "rgb_array")
MOST_TOURS = 5
PARTNERED_SEATS = 4  # four in one deal play as two partnerships

_PLAYERS = {"piquet": (2, 2), "normand": (3, 3), "voleur": (4, 4), "round_table": (3, 7)}
_MATCHES = {"piquet": MATCHES, "normand": MATCHES[:2], "voleur": MATCHES[:2], "round_table": MATCHES[:1]}
_RULES = {
    "normand": ("small_cards_count", "proof"),
    "voleur": ("small_cards_count", "proof", "double_under_fifty"),
}


@dataclass(frozen=True)
class Config:
    """A game's options, checked. [Options](../environment.md#options) describes each field.

    Everything that takes options as keywords also takes one of these as `config=`. It is immutable and hashable.

    Raises:
        PiquetError: A value is unknown, or does not apply to the variant.

    Examples:
        >>> Config(variant="voleur").players
        4
    """

    rules: Rules = REGENCY
    match: str = "deal"
    pack: str = "full"  # also given as a dict, which becomes the pack's name
    discard: str = "set"
    declarations: str = "choose"
    reward: str = "points"
    elder: int | str = 0
    stake: float = 1.0
    on_illegal: str = "raise"
    render_mode: str | None = None
    render_side: int | str = "open"
    variant: str = "piquet"
    players: int = None  # type: ignore[assignment]  # becomes the fewest that the variant allows
    tours: int = 1

    def __new__(cls, *by_place: Any, **by_name: Any) -> "Config":
        config = super().__new__(cls)
        # An API whose defaults are not these needs to know which options were chosen, even at their usual values.
        vars(config)["_chosen"] = {*by_name, *(field.name for field in fields(cls)[: len(by_place)])}
        return config

    def __post_init__(self) -> None:
        variant = check_choice("variant", self.variant, VARIANTS)
        fewest, most = _PLAYERS[variant]
        players = fewest if self.players is None else check_int("players", self.players)
        if not fewest <= players <= most:
            raise PiquetError(
                f"{variant} is not for {players} players: piquet is for 2, normand for 3, "
                "voleur for 4 and round_table for 3 to 7"
            )
        within = "" if variant == "piquet" else f" for {variant}"
        check_choice("match" + within, self.match, _MATCHES[variant])
        pack = name_of_pack(self.pack)
        if variant in _RULES:
            check_choice("pack" + within, pack, ("full",))
        check_choice("discard", self.discard, ("set", "cards"))
        check_choice("declarations", self.declarations, ("choose", "auto"))
        check_choice("reward", self.reward, REWARDS)
        check_choice("on_illegal", self.on_illegal, ("raise", "forfeit"))
        check_choice("render_mode", self.render_mode, (None, *RENDER_MODES))
        tours = check_int("tours", self.tours, 1, MOST_TOURS)
        if tours > 1 and variant != "round_table":
            raise PiquetError(f"tours is an option of round_table, not of {variant}")
        vars(self).update(
            rules=_rules_for(variant, self.rules),
            pack=pack,
            stake=check_float("stake", self.stake, 1e-9, 1e9),
            render_side=_player_or("render_side", self.render_side, players, ("open", "turn")),
            players=players,
            tours=tours,
        )
        vars(self).update(elder=self.checked_elder(self.elder))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({field.name: state[field.name] for field in fields(self)})
        self.__post_init__()
        vars(self)["_chosen"] = set(state.get("_chosen", ()))

    @staticmethod
    def of(**options: Any) -> "Config":
        """Check keyword options.

        Args:
            **options: Any fields. Among them may be `config`, a `Config` that the others change.

        Returns:
            The options; `config` itself, if it is the only one given.

        Raises:
            PiquetError: A name or a value is unknown. The message suggests the nearest.
        """
        start = options.pop("config", None)
        if start is not None and not isinstance(start, Config):
            raise PiquetError(f"config must be a Config, not {brief(start)}")
        if start is not None:
            return start.but(**options)
        names = [field.name for field in fields(Config)]
        for name in options:
            if name not in names:
                raise unknown("option", name, names)
        return Config(**options)

    def checked_elder(self, elder: Any) -> int | str:
        """Check a value of the `elder` option for this game.

        Args:
            elder: A player, or `"random"`.

        Returns:
            The value.

        Raises:
            PiquetError: It is neither.
        """
        elder = _player_or("elder", elder, self.players, ("random",))
        if self.variant == "round_table" and elder != 0:
            raise PiquetError("at the round table player 0 is elder first: elder must be 0")
        return elder

    def options(self) -> dict[str, Any]:
        """The options as JSON data that `of` reads back.

        Returns:
            Those that are not at their defaults.
        """
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        changed = {name: value for name, value in values.items() if value != getattr(_USUAL, name)}
        return changed | ({"rules": self.rules.plain()} if "rules" in changed else {})

    def but(self, **changes: Any) -> "Config":
        """Change some options.

        Args:
            **changes: Their new values. A new `variant` brings its own `players` and `tours`, unless they are given.

        Returns:
            A new `Config`.

        Raises:
            PiquetError: A name or a value is unknown.
        """
        if not changes:
            return self
        kept = chosen_options(self)
        if changes.get("variant", self.variant) != self.variant:
            kept = {name: value for name, value in kept.items() if name not in ("players", "tours")}
        return Config.of(**kept | changes)

    def two_handed(self) -> "Config":
        """The game that one deal is played under.

        Returns:
            At the round table, the two-player game; otherwise this one.
        """
        return self.but(variant="piquet", render_side="open") if self.is_round_table else self

    def require_two_players(self, what: str) -> None:
        """Refuse any variant but the two-player game.

        Args:
            what: What needs it, for the message.

        Raises:
            PiquetError: This is another variant.
        """
        if self.variant != "piquet":
            raise PiquetError(f"{what} is for the two-player game, not for {self.variant}")

    @property
    def seats(self) -> int:
        """How many play in one deal."""
        return 2 if self.is_round_table else self.players

    @property
    def has_partners(self) -> bool:
        """Whether players sit in partnerships, as in Voleur."""
        return self.seats == PARTNERED_SEATS

    @property
    def sides(self) -> int:
        """How many scores are kept in one deal."""
        return 2 if self.has_partners else self.seats

    @property
    def is_round_table(self) -> bool:
        """Whether more sit at the table than play in one deal."""
        return self.variant == "round_table"

    @property
    def accounts(self) -> int:
        """How many balances an observation ends with."""
        return self.players if self.is_round_table else 0

    @property
    def pack_name(self) -> str:
        """`pack`, or the variant's name if it deals the full pack in a way of its own."""
        return self.variant if self.variant in PACKS else self.pack

    @property
    def dealt(self) -> Pack:
        """The cards in use (a mask), and the sizes of a hand, of the stock and of elder's largest discard."""
        return pack_called(self.pack_name)

    @cached_property
    def num_actions(self) -> int:
        """The length of an action mask."""
        return FIRST_DISCARD + (len(discard_sets(self.pack_name)) if self.discard == "set" else 0)

    @cached_property
    def observation_highs(self) -> np.ndarray:
        """The greatest value of each entry of an observation."""
        return layout.highs(self.seats, self.accounts)

    @cached_property
    def observation_size(self) -> int:
        """The length of an observation."""
        return len(self.observation_highs)

    @property
    def token_sizes(self) -> tuple[int, ...]:
        """How many values each field of a token of `history` can take, for an embedding."""
        return tuple(field.high + 1 for field in layout.TOKEN_FIELDS)

    @property
    def state_highs(self) -> np.ndarray:
        """The greatest value of each entry of `state()`."""
        stock = np.full(32, 8, np.int8)
        return np.concatenate([self.observation_highs] * self.players + [stock])


def _player_or(what: str, value: Any, players: int, words: tuple[str, ...]) -> int | str:
    if isinstance(value, str) and value in words:
        return value
    try:
        return check_int(what, value, 0, players - 1)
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


def chosen_options(config: Config) -> dict[str, Any]:
    """`config.options()`, with those that were given their usual values on purpose."""
    return {name: getattr(config, name) for name in vars(config)["_chosen"]} | config.options()


def with_defaults(options: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """`options`, for an API whose defaults are not `Config`'s. They also fill what a given `Config` leaves open."""
    config = options.get("config")
    if isinstance(config, Config):
        chosen = chosen_options(config)
        defaults = {
            name: each for name, each in defaults.items() if name not in chosen and getattr(config, name) != each
        }
    return defaults | options


_USUAL = Config()

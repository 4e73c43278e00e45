"""The fields in which the presets differ."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from piquet_env._support.checks import brief, check_bool, check_choice, check_int, unknown
from piquet_env.errors import PiquetError

MELDS = ("pairwise", "best_takes_all")
PROOFS = ("never", "always", "challenge")


@dataclass(frozen=True)
class Rules:
    """The points on which rule books differ. Any mix is a valid game, and the defaults are the `regency` preset.

    [Rules](../rules.md) describes each field.

    Raises:
        PiquetError: A field has a value that it does not allow.
    """

    younger_min_discard: int = 0
    small_cards_count: bool = False
    melds: str = "pairwise"
    elder_peeks: bool = False
    proof: str = "never"
    double_under_fifty: bool = False

    def __post_init__(self) -> None:
        fewest = check_int("younger_min_discard", self.younger_min_discard, 0, 1)
        object.__setattr__(self, "younger_min_discard", fewest)
        for name in ("small_cards_count", "elder_peeks", "double_under_fifty"):
            object.__setattr__(self, name, check_bool(name, getattr(self, name)))
        check_choice("melds", self.melds, MELDS)
        check_choice("proof", self.proof, PROOFS)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @staticmethod
    def of(rules: "str | Rules | Mapping[str, Any]") -> "Rules":
        """Read the `rules` option.

        Args:
            rules: A preset's name, a `Rules`, or the fields to change in `regency`.

        Returns:
            The rules.

        Raises:
            PiquetError: A name or a value is unknown.
        """
        if isinstance(rules, Rules):
            return rules
        if isinstance(rules, str):
            return PRESETS[check_choice("rules", rules, PRESETS)]
        if not isinstance(rules, Mapping):
            raise PiquetError(f"rules must be 'regency', 'club', a Rules or a dict, not {brief(rules)}")
        for name in rules:
            if name not in asdict(REGENCY):
                raise unknown("rule", name, asdict(REGENCY))
        return replace(REGENCY, **rules)

    def plain(self) -> str | dict[str, Any]:
        """The rules as JSON data that `of` reads back.

        Returns:
            A preset's name, or the fields that differ from `regency`.
        """
        for name, preset in PRESETS.items():
            if self == preset:
                return name
        return {name: value for name, value in asdict(self).items() if value != getattr(REGENCY, name)}


REGENCY = Rules()
CLUB = Rules(younger_min_discard=1, small_cards_count=True, melds="best_takes_all", elder_peeks=True, proof="always")
PRESETS = {"regency": REGENCY, "club": CLUB}

"""An observation decoded into named fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from piquet_env._support.checks import as_array
from piquet_env.cards import Card, cards_text
from piquet_env.config import Config
from piquet_env.engine.layout import ACCOUNT, OWN, POINT_ROUND, QUESTIONS, ROUNDS, ROUNDS_OF, SEAT
from piquet_env.engine.play import beats
from piquet_env.errors import PiquetError

CATEGORIES = tuple(category for category, rounds in ROUNDS_OF.items() for _ in rounds)  # by round
GROUPS = ("blanche", "point", "sequences", "sets")


def observation_array(observations: Any) -> np.ndarray:
    """From an array, lists, or PettingZoo's dict."""
    if isinstance(observations, Mapping) and "observation" in observations:
        observations = observations["observation"]
    return as_array("observations", observations)


def checked_observations(observations: Any, config: Config, batch: bool = True) -> np.ndarray:
    """Observations as contiguous int8, refused unless they fit the observation space."""
    given, size = observation_array(observations), config.observation_size
    if given.ndim != 1 + batch or given.shape[-1] != size or given.dtype.kind not in "iuf":
        wanted = f"(n, {size})" if batch else f"({size},)"
        raise PiquetError(f"observations must be numbers of shape {wanted}, not {given.dtype} of {given.shape}")
    with np.errstate(invalid="ignore"):
        packed = np.ascontiguousarray(given, np.int8)
    unsigned = packed.view(np.uint8).reshape(-1, size)
    changed = given.dtype != np.int8 and not np.array_equal(packed, given)
    if changed or (unsigned.max(axis=0, initial=0) > config.observation_highs).any():
        raise PiquetError("an observation has an entry outside the observation space: pass it unscaled")
    return packed if packed.flags.writeable else packed.copy()


class Cards(tuple[Card, ...]):
    """A tuple of card ids that prints as text."""

    def __repr__(self) -> str:
        return f"<{cards_text(self)}>"

    def __str__(self) -> str:
        return cards_text(self)


class Call(NamedTuple):
    """A call as it was heard.

    Attributes:
        category: `"point"`, `"sequence"` or `"set"`.
        round: From 0, counting through all three categories.
        size: How many cards; 0 for a pass.
        height: Pips for a point, and otherwise a rank from 0 (seven) to 7 (ace); `None` if it was not heard.
        scored: Whether it won its round.
    """

    category: str
    round: int
    size: int
    height: int | None
    scored: bool


@dataclass(frozen=True)
class Player:
    """What is known of one of the players in this deal.

    Attributes:
        seat: 0 for elder, counting to his left.
        played: His cards, in the order played.
        shown: The cards that he has shown as proof, by category.
        calls: Each `Call` of his, as it was heard.
        carte_blanche: Whether he declared it.
        draws: How many cards he exchanged; `None` until he has.
        challenged: Whether he challenged; `None` unless he was asked.
        tricks: How many he has taken.
        points: His score in this deal.
        total: His score in the match, with this deal.
    """

    seat: int  # 0 is elder
    played: Cards  # in order
    shown: dict[str, Cards]
    calls: tuple[Call, ...]
    carte_blanche: bool
    draws: int | None  # None until he has exchanged
    challenged: bool | None  # None unless he was asked
    tricks: int
    points: int
    total: int


class Trick(NamedTuple):
    """One card from each player, or fewer if it is unfinished.

    Attributes:
        leader: Who played first, as an index of `View.players`.
        cards: In the order played.
    """

    leader: int  # an index of View.players
    cards: Cards  # in the order played


def _cards(entries: list[int], at: int) -> Cards:
    return Cards(card for card in range(32) if entries[at + card])


def _number(entries: list[int], at: int, places: int) -> int:
    return sum(entries[at + place] * 10 ** (places - 1 - place) for place in range(places))


def _calls(block: list[int]) -> tuple[Call, ...]:
    calls = []
    for round_ in range(ROUNDS):
        if (size := block[SEAT.size + round_]) or block[SEAT.passed + round_]:
            rank = block[SEAT.height + round_]
            height = rank - 1 if rank else _number(block, SEAT.pips, 2) or None if round_ == POINT_ROUND else None
            calls.append(Call(CATEGORIES[round_], round_, size, height, bool(block[SEAT.scored + round_])))
    return tuple(calls)


def _player(block: list[int], seat: int, trick_numbers: list[int]) -> Player:
    shown = {group: _cards(block, SEAT.shown_blanche + 32 * place) for place, group in enumerate(GROUPS)}
    return Player(
        seat=seat,
        played=Cards(sorted(_cards(block, SEAT.played), key=trick_numbers.__getitem__)),
        shown={group: cards for group, cards in shown.items() if cards},
        calls=_calls(block),
        carte_blanche=bool(block[SEAT.carte_blanche]),
        draws=block[SEAT.draws] if block[SEAT.exchanged] else None,
        challenged=True if block[SEAT.challenged] else False if block[SEAT.declined] else None,
        tricks=block[SEAT.tricks],
        points=_number(block, SEAT.points, 3),
        total=_number(block, SEAT.total, 4),
    )


class View:
    """An observation, decoded into named fields. A player who waits at the round table has only `balances`.

    Args:
        observation: The vector, or PettingZoo's dict.
        **options: The game's [options](../environment.md#options), or `config=`.

    Attributes:
        hand: The observer's cards.
        discards: Those that he has put out.
        drawn: Those that he drew.
        peeked: Those that he saw and left in the stock.
        peeked_taken: Those of them that his opponent drew.
        asked: What he is asked for, such as `"discard"` or `"lead"`; `None` off turn.
        over: Whether the game has ended.
        deal: How many deals were finished before this one.
        players: A `Player` for each seat, starting with the observer and going to his left.
        tricks: Each `Trick` so far.
        balances: At the round table, each player's, starting with the observer's.
        bouts: There, how many each has finished.

    Raises:
        PiquetError: The observation does not fit the options.
    """

    def __init__(self, observation: Any, **options: Any):
        self.config = config = Config.of(**options)
        entries: list[int] = checked_observations(observation, config, batch=False).tolist()
        self.hand = _cards(entries, OWN.hand)
        self.discards = _cards(entries, OWN.discards)
        self.drawn = _cards(entries, OWN.drawn)
        self.peeked = _cards(entries, OWN.peeked)
        self.peeked_taken = _cards(entries, OWN.peeked_taken)
        self.asked = next((name for at, name in enumerate(QUESTIONS) if entries[OWN.asked + at]), None)
        self.over = bool(entries[OWN.over])
        self.deal = _number(entries, OWN.deal, 3)
        blocks = [entries[OWN.end + SEAT.end * at : OWN.end + SEAT.end * (at + 1)] for at in range(config.seats)]
        elders = [at for at, block in enumerate(blocks) if block[SEAT.elder]]
        if len(elders) != 1 and (elders or not config.is_round_table or any(entries[: OWN.over])):
            raise PiquetError(f"no game gives this observation: it has {len(elders)} elders")
        numbers = entries[OWN.trick_number : OWN.trick_number + 32]
        self.players = tuple(
            _player(block, (at - elders[0]) % config.seats, numbers) for at, block in enumerate(blocks) if elders
        )
        self.tricks = self._tricks()
        accounts = range(OWN.end + config.seats * SEAT.end, len(entries), ACCOUNT.end)
        self.balances = tuple(
            _number(entries, at + ACCOUNT.balance, 4) * (-1 if entries[at + ACCOUNT.owes] else 1) for at in accounts
        )
        self.bouts = tuple(_number(entries, at + ACCOUNT.bouts, 2) for at in accounts)

    def _tricks(self) -> tuple[Trick, ...]:
        tricks, seats = [], len(self.players)
        leader = next((at for at, player in enumerate(self.players) if player.seat == 0), 0)
        for number in range(max((len(player.played) for player in self.players), default=0)):
            order = [(leader + step) % seats for step in range(seats)]
            cards = [card for at in order for card in self.players[at].played[number : number + 1]]
            tricks.append(Trick(leader, Cards(cards)))
            leader = order[winning_place(cards)]
        return tuple(tricks)

    @property
    def _seated(self) -> tuple[Player, ...]:
        if not self.players:
            raise PiquetError("this player is waiting at the round table, so his view has only `balances`")
        return self.players

    @property
    def me(self) -> Player:
        """The observer."""
        return self._seated[0]

    @property
    def opponent(self) -> Player:
        """The player on his left: with two, the opponent."""
        return self._seated[1]

    @property
    def elder(self) -> bool:
        """Whether the observer is elder, who exchanges and leads first."""
        return self.me.seat == 0

    @property
    def trick(self) -> Cards:
        """The cards of the unfinished trick, in order."""
        unfinished = self.tricks and len(self.tricks[-1].cards) < len(self.players)
        return self.tricks[-1].cards if unfinished else Cards()

    @property
    def stock(self) -> int:
        """How many cards are left in the stock."""
        return self.config.dealt.stock - sum(player.draws or 0 for player in self.players)

    @property
    def unseen(self) -> Cards:
        """The cards of the pack that he has not seen anywhere."""
        seen = {*self.hand, *self.discards, *self.peeked}
        for player in self.players:
            seen.update(player.played, *player.shown.values())
        return Cards(card for card in range(32) if self.config.dealt.cards >> card & 1 and card not in seen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"View({', '.join(f'{k}={v!r}' for k, v in vars(self).items() if k != 'config')})"


def winning_place(cards: list[Card] | tuple[Card, ...]) -> int:
    """Which of a trick's cards takes it."""
    best = 0
    for place, card in enumerate(cards):
        if beats(card, cards[best]):
            best = place
    return best

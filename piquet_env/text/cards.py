"""Reading cards as people write them: `AS 10h`, `♠AKQ ♥T9`, `S:AKQ`, `K of clubs`, `roi de cœur`."""

import re
import unicodedata
from collections.abc import Iterable

from piquet_env._support.checks import brief
from piquet_env.errors import PiquetError

LONGEST_TEXT = 10_000
_RANK_WORDS = {
    "7": "seven sept", "8": "eight huit", "9": "nine neuf", "T": "ten dix",
    "J": "jack knave valet", "Q": "queen dame", "K": "king roi", "A": "ace",
}  # fmt: skip
_SUIT_WORDS = {"♣": "club trefle", "♦": "diamond carreau", "♥": "heart coeur", "♠": "spade pique"}
RANK_OF = {word + end: rank for rank, words in _RANK_WORDS.items() for word in words.split() for end in ("", "s")}
SUIT_OF = {word + end: suit for suit, words in _SUIT_WORDS.items() for word in words.split() for end in ("", "s", "x")}
_PLAIN = str.maketrans({"♧": "♣", "♢": "♦", "♡": "♥", "♤": "♠", "œ": "oe", "\ufeff": "", "\u200b": ""})
_LETTERS = str.maketrans("♣♦♥♠", "CDHS")
_RANK, _SUIT, _SYMBOL = "[789TJQKA]", "[CDHS♣♦♥♠]", "[♣♦♥♠]"
_GROUPS = [re.compile(each) for each in (f"{_RANK}{_SUIT}|{_SUIT}{_RANK}", f"{_SUIT}{_RANK}+", f"{_RANK}+{_SUIT}")]
_REWRITES = [
    (r"\bas(?=\s+de\b)", "ace"),
    (rf"\b(the|an|and|et|le|la|l|a(?=\s+({'|'.join(RANK_OF)})\b))\b", " "),
    (r"[a-z]+", lambda word: RANK_OF.get(word[0]) or SUIT_OF.get(word[0]) or word[0]),
    (r"(?<![^\s,;/|.])([cdhs])(?=\s*:|[\s,;/|.]|$)", lambda letter: "♣♦♥♠"["cdhs".index(letter[1])]),
    (rf"{_SYMBOL}\s*:?\s*([-–—]|none|void)(?!\s*\w)", " "),
    (rf"\s+(?:of|de)\s+({_SYMBOL})", r"\1"),
    (rf"({_SYMBOL})\s*:\s*", r" \1"),
]


def folded(text: str) -> str:
    """In lower case, without accents or invisible marks."""
    letters = unicodedata.normalize("NFKD", text[: LONGEST_TEXT + 1])
    if len(letters) > LONGEST_TEXT:
        raise PiquetError(f"cards or calls may have {LONGEST_TEXT} characters at most")
    return "".join(each for each in letters.lower().translate(_PLAIN) if unicodedata.category(each) != "Mn")


def _cards_of(word: str) -> list[str] | None:
    """Those of a word that has both ranks and suits."""
    for pattern in _GROUPS:
        if "".join(groups := pattern.findall(word)) == word:
            return [rank + re.sub(_RANK, "", group) for group in groups for rank in re.findall(_RANK, group)]
    return None


def _suited(words: Iterable[str], backwards: bool) -> list[list[str]] | None:
    """Each word's cards, if every lone rank can take the suit that comes before it, and every lone suit is taken."""
    suit, taken, cards = "", True, []
    for word in words:
        if re.fullmatch(f"{_RANK}+", word):
            if not suit:
                return None
            taken = True
            cards.append([rank + suit for rank in word])
        elif not taken:
            return None
        else:
            # A suit's letter is for its own word alone, so that `AS K QH` is a slip and not the king of hearts.
            read = word[::-1] if backwards else word
            suit, taken = re.findall(_SUIT, read)[-1] if re.match(_SYMBOL, read) else "", len(word) > 1
            cards.append(_cards_of(word) or [])
    return cards if taken else None


def card_names(text: str) -> list[str]:
    """Each card as its two letters, in order."""
    plain = folded(text)
    for pattern, replacement in _REWRITES:
        plain = re.sub(pattern, replacement, plain)  # type: ignore[call-overload]
    words = re.findall(r"""[^\s,;&+/|.'"()\[\]–—-]+""", plain.upper().replace("10", "T"))
    for word in words:
        if not _cards_of(word) and not re.fullmatch(f"{_RANK}+|{_SYMBOL}", word):
            raise PiquetError(
                f"{brief(word)} is not a card: write a rank (7 8 9 T J Q K A) and a suit (C D H S), as in AS or 10h"
            )
    forwards, backwards = _suited(words, False), _suited(reversed(words), True)
    readings = [each for each in (forwards, backwards and backwards[::-1]) if each is not None]
    names = {tuple(card.translate(_LETTERS) for cards in each for card in cards) for each in readings}
    if len(names) != 1:
        lone = next(word for word in words if not _cards_of(word))
        why = "could go with the suit before it or the one after" if names else "needs a rank and a suit"
        raise PiquetError(f"{brief(lone)} is not a card: it {why}. Write them together, as in AS, 10h or ♠AKQ")
    return list(names.pop())

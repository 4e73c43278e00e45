"""Reading calls as they are said at the table, in English or French, and as our own commentary has them."""

import re
from typing import NamedTuple

from piquet_env._support.checks import brief
from piquet_env.cards import ACE, RANKS, SUIT_SYMBOLS, TEN
from piquet_env.errors import PiquetError
from piquet_env.text.cards import RANK_OF, SUIT_OF, folded

NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "seven", "eight")
SEQUENCE_NAMES = {3: "tierce", 4: "quart", 5: "quint", 6: "sixieme", 7: "septieme", 8: "huitieme"}
SET_NAMES = {3: "trio", 4: "quatorze"}
_SIZES = {"point": range(1, 9), "sequence": range(3, 9), "set": range(3, 5)}
_RANK_IDS = {each: at for at, each in enumerate(["7", "8", "9", "10", "J", "Q", "K", "A"])}

# Answers that leave the call unsaid. All but BETTER have the size of the call that they answer.
LEVEL, LOWER, EQUAL, HIGHER, BETTER = "how high", "lower", "equal", "higher", "not good"
_AFTER_LEVEL = {"good": LOWER, "equal": EQUAL, "better": HIGHER}

_PHRASES = {
    r"not good|no good|pas bon(ne)?|ne vaut pas": "better",
    r"how (high|many)|what do(es)? (they|it) make|combien": "level",
    r"carte blanche": "blanche",
    r"show me": "challenge",
    r"take your word": "pass",
    r"of a kind": "alike",
    r"in (a row|sequence)": "running",
    r"dix.septieme": "septieme",
    r"dix.huitieme": "huitieme",
    r"a(?= +(?!in\b|high\b)\w)": "",
}
_MEANINGS = {
    "": "of the an in i have my with is it s that and et de d du des la le l en j ai je high",
    "to": "au from",
    "point": "points",
    "cards": "card cartes carte",
    "making": "makes worth value for",
    "sequence": "sequences run runs",
    "set": "sets",
    "major": "majeure majeur",
    "minor": "mineure mineur basse",
    "good": "bon bonne",
    "equal": "equals egal egale paye",
    "pass": "passe none nothing rien sink",
    "take": "takes draw drew took",
    "A": "a as",
    "10": "10s t",
    "14": "fourteen",
    "sequence 3": "tierce",
    "sequence 4": "quart quarte quatrieme",
    "sequence 5": "quint quinte",
    "sequence 6": "sixieme seizieme sixth",
    "sequence 7": "septieme",
    "sequence 8": "huitieme",
    "set 3": "trio brelan",
    "set 4": "quatorze carre",
}
_WORDS = {word: rank.replace("T", "10") for word, rank in RANK_OF.items()} | SUIT_OF
_WORDS |= {word: str(at) for at, word in enumerate(NUMBERS)} | {each.lower(): each for each in "JQK"}
_WORDS |= {word: str(at) for at, word in enumerate(["un", "deux", "trois", "quatre", "cinq"], start=1)}
_WORDS |= {word: meaning for meaning, words in _MEANINGS.items() for word in words.split()}
_HEIGHT = "(?P<height>[789JQKA]|10|major|minor)"
_ITEMS = [
    re.compile(f"(?:{each})(?: |$)")
    for each in (
        r"(?P<word>good|better|equal|level|blanche|challenge)",
        r"take (?P<draws>\d|pass)",
        r"(?:no|pass) (?P<none>point|sequence|set)(?: [34]$)?",
        r"(?P<word>pass|no)",
        r"(?P<category>point|sequence|set) (?P<size>\d)(?: cards)?",
        r"(?P<size>\d)(?P<category>)(?= [♣♦♥♠])",
        r"(?P<size>\d) (?P<category>cards|alike|running|point(?! \d))",
        rf"(?P<size>[34]|14) {_HEIGHT}",
        r"(?:(?P<category>point) )?(?:making )?(?P<pips>1[5-9]|[2-7]\d|(?<=making )\d\d?)",
        rf"to {_HEIGHT}",
        r"(?P<suit>[♣♦♥♠])",
        r"(?P<category>point|sequence|set)",
        rf"{_HEIGHT}",
        r"(?P<size>\d|14)",
    )
]
_CATEGORIES = {"cards": "point", "": "point", "alike": "set", "running": "sequence"}


class Said(NamedTuple):
    """One call. Whatever the words leave open is `None`."""

    category: str | None  # "point", "sequence" or "set"; or "carte blanche", "challenge" or "draws"
    size: int | None  # 0 for a pass
    height: int | None  # pips, or a rank
    text: str
    suit: int | None = None
    answer: str | None = None  # "good", or one of those above


def _no_call(text: str, why: str = "") -> PiquetError:
    examples = "write, for instance, point of five making 48, quart, quint to the king, three aces, no set or good"
    return PiquetError(f"{brief(text.strip())} is no call that a hand could make: {why or examples}")


def _spoken(text: str) -> str:
    """Of lines from the commentary, only what is in quotation marks."""
    lines = re.findall(r'([^".\n]*):\s*"([^"]*)"', text.replace("“", '"').replace("”", '"'))
    if len({name.strip() for name, _ in lines}) > 1:
        raise PiquetError(f"{brief(text)} has the words of more than one player: give each one's apart")
    return " ".join(words for _, words in lines) or text


def _key_words(clause: str) -> str:
    for phrase, meaning in _PHRASES.items():
        clause = re.sub(rf"\b(?:{phrase})\b", meaning, clause)
    return " ".join(filter(None, (_WORDS.get(word, word) for word in re.findall(r"\w+|[♣♦♥♠]", clause))))


def _with_rank(said: Said, word: str) -> Said:
    if said.category == "point":
        raise _no_call(said.text, "a point's height is its pips, as in making 48")
    lowest = TEN if said.category == "set" else (said.size or 3) - 1
    rank = {"major": ACE, "minor": lowest}.get(word, _RANK_IDS.get(word, 0))
    if rank < lowest:
        raise _no_call(said.text, f"the lowest of its kind is the {RANKS[lowest].replace('T', '10')}")
    return said._replace(height=rank)


_NOTHING_YET = Said(None, 0, None, "")


def _lacks_height(said: Said) -> bool:
    return said.size != 0 and said.height is None


def _continued(last: Said, text: str) -> Said:
    """The last call, with these words added to its own."""
    return last if last.text.endswith(text) else last._replace(text=f"{last.text}, {text}")


class _Reading(NamedTuple):
    """What one item of speech comes to."""

    said: Said
    replaces_last: bool = False  # it says more of the last call, and starts no new one


def _read_word(word: str, last: Said, text: str) -> _Reading:
    if last.answer == LEVEL and word in _AFTER_LEVEL:
        return _Reading(_continued(last, text)._replace(answer=_AFTER_LEVEL[word]), replaces_last=True)
    meanings = {
        "blanche": Said("carte blanche", None, None, text),
        "challenge": Said("challenge", None, None, text),
        "pass": Said(None, 0, None, text),
        "no": Said(None, 0, None, text),
        "good": Said(None, 0, None, text, answer="good"),
        "level": Said(None, None, None, text, answer=LEVEL),
        "equal": Said(None, None, None, text, answer=EQUAL),
        "better": Said(None, None, None, text, answer=BETTER),
    }
    return _Reading(meanings[word])


def _read_suit(symbol: str, last: Said, text: str) -> _Reading:
    if last.size == 0:
        raise _no_call(text, "a suit needs a call before it, as in five spades")
    return _Reading(_continued(last, text)._replace(suit=SUIT_SYMBOLS.index(symbol)), replaces_last=True)


def _read_pips(pips: int, names_the_point: bool, last: Said, text: str) -> _Reading:
    goes_on = _lacks_height(last) and last.category in ("point", None) and not names_the_point
    said = _continued(last, text) if goes_on else Said("point", None, None, text)
    size = said.size or (pips + 6) // 10  # no two sizes have the same pips
    return _Reading(said._replace(category="point", size=size, height=pips), goes_on)


def _read_lone_rank(rank: str, last: Said, text: str) -> _Reading:
    if _lacks_height(last) and (last.category or last.answer):
        return _Reading(_with_rank(_continued(last, text), rank), replaces_last=True)
    if rank in ("7", "8"):  # with no call before it, this is a number of cards
        return _Reading(Said(None, int(rank), None, text))
    raise _no_call(text, "a rank needs its call, as in three kings or tierce to the king")


def _read_holding(found: dict[str, str], text: str) -> _Reading:
    """A category, a size, or a size with a rank, as in `three kings`."""
    category = _CATEGORIES.get(found["category"], found["category"]) if "category" in found else None
    size = int(found["size"]) if "size" in found else None
    if size == 14:  # a quatorze is four cards
        category, size = "set", 4
    if "height" in found:
        category = "set"
    if category and size is not None and size not in _SIZES[category]:
        raise _no_call(text, f"a {category} has {_SIZES[category][0]} to {_SIZES[category][-1]} cards")
    said = Said(category, size, None, text)
    return _Reading(_with_rank(said, found["height"]) if "height" in found else said)


def _read_item(found: dict[str, str], last: Said, text: str) -> _Reading:
    """`found` has the groups of one of `_ITEMS`, and `text` is the clause that it is in."""
    match found:
        case {"word": word}:
            return _read_word(word, last, text)
        case {"none": category}:
            return _Reading(Said(category, 0, None, text))
        case {"draws": draws}:
            return _Reading(Said("draws", 0 if draws == "pass" else int(draws), None, text))
        case {"suit": symbol}:
            return _read_suit(symbol, last, text)
        case {"pips": pips}:
            return _read_pips(int(pips), "category" in found, last, text)
        case {"height": rank} if "size" not in found:
            return _read_lone_rank(rank, last, text)
    return _read_holding(found, text)


def read_calls(text: str) -> list[Said]:
    """One player's words, in order."""
    calls: list[Said] = []
    for clause in filter(str.strip, re.split(r"[,;.!?\n]", _spoken(folded(text)))):
        words, at = _key_words(clause), 0
        while at < len(words):
            found = next(filter(None, (item.match(words, at) for item in _ITEMS)), None)
            if found is None:
                raise _no_call(clause)
            groups = {name: each for name, each in found.groupdict().items() if each is not None}
            reading = _read_item(groups, calls[-1] if calls else _NOTHING_YET, clause.strip())
            if reading.replaces_last:
                calls.pop()
            calls.append(reading.said)
            at = found.end()
    return calls

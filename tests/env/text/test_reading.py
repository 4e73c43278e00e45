"""Cards and calls as people write and say them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piquet_env import PiquetError, action_name, cards_text, parse_action, parse_cards

CARDS = {
    "AS KS QS TH 9H": [
        "♠AKQ ♥T9", "♠AKQ♥109", "♠ A K Q  ♥ 10 9", "♠A K Q, ♥10 9", "S:AKQ H:T9", "s: a k q  h: 10 9", "SAKQ HT9",
        "AKQ♠ T9♥", "A K Q ♠ 10 9 ♥", "♠AKQ ♥T9 ♦- ♣-", "Spades: A, K, Q. Hearts: 10, 9.", "spades AKQ / hearts T9",
        "ace, king and queen of spades, ten and nine of hearts", "A S, K S, Q S, 10 H and 9 H.", "AS KS QS ♥T9",
        "ASKSQS10H9H", "SA SK SQ H10 H9", "A♠️ K♤ Q♠ 10♡ 9♥", "['AS', 'KS', 'QS', 'TH', '9H']", "AS-KS-QS-TH-9H",
        "as de pique, roi de pique, dame de pique, dix de cœur et neuf de coeur",
    ],
    "KC": ["K of clubs", "the King of Clubs.", "a king of clubs", "roi de trèfle", "K C", "club king", "ＫＣ"],
    "AS TH KC JC": ["AS ♥T KC JC", "AS 10 H, K J of clubs"],
}  # fmt: skip
CALLS = {
    "point of five": ["point of five, making 48", "five cards", "Point 5.", "5 spades", "cinq cartes", "point of 48"],
    "pass": ["good", "Good.", "pass", "no sequence", "je passe", "I take your word."],
    "tierce to the king": ["tierce to a king", "tierce au roi", "run of three, king high", "tierce K"],
    "quint to the king": ["A quint. To the king.", "quinte au roi", "sequence of 5 to the king"],
    "quint to the queen": ["quinte à la dame"],
    "quart to the ace": ["quart major in spades", "quatrième majeure", "quart to A"],
    "tierce to the ace": ["tierce majeure", "tierce à l'as"],
    "tierce to the nine": ["tierce minor", "tierce 9"],
    "sixieme to the ace": ["Sixième major", "seizième majeure"],
    "quatorze of aces": ["fourteen aces", "quatorze d'as", "four aces", "14 aces"],
    "trio of tens": ["three 10s", "three 10's", "3 tens", "A trio. Tens.", "trois dix"],
    "trio of kings": ["brelan de rois", "three of a kind, kings"],
    "KH": ["roi de cœur", "play the king of hearts"],
    "AS": ["as", "A of spades", "as de pique"],
    "7C": ["7 C", "seven of clubs", "7 of clubs", "7♣"],
    "8S": ["eight of spades", "8 ♠"],
}


@pytest.mark.parametrize(("text", "cards"), [(text, cards) for cards, texts in CARDS.items() for text in texts])
def test_cards_are_read_as_people_write_them(text, cards):
    assert cards_text(parse_cards(text)) == cards


@pytest.mark.parametrize(("text", "name"), [(text, name) for name, texts in CALLS.items() for text in texts])
def test_calls_are_read_as_people_say_them(text, name):
    assert action_name(parse_action(text)) == name


def test_every_action_reads_back_from_its_name():
    assert [parse_action(action_name(action)) for action in range(200)] == list(range(200))


@pytest.mark.parametrize(
    ("read", "text", "why"),
    [
        (parse_cards, "♠A K Q♥", "the suit before it or the one after"),
        (parse_cards, "AS K QH", "'K' is not a card: it needs a rank and a suit"),
        (parse_cards, "AKQ.T9.87.J", "needs a rank and a suit"),
        (parse_cards, "6H", "is not a card"),
        (parse_action, "tierce", "fits several calls"),
        (parse_action, "four", "such as point of four or quatorze of aces"),
        (parse_action, "three nines", "is no action"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_reason(read, text, why):
    with pytest.raises(PiquetError, match=why):
        read(text)


WORDS = "a of to the 3 5 8 10 14 48 K s ♠ : , . point quint trio kings major good not equal making how high no take"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join), min_size=20))
def test_any_words_are_read_or_refused_clearly(texts):
    for text in texts:
        try:
            assert 0 <= parse_action(text) < 74
        except PiquetError as error:
            assert "is no action" in str(error)

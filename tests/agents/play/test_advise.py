import numpy as np
import pytest
from hypothesis import given

from helpers import options, seeds, view, walk
from piquet_agents import Belief
from piquet_agents.play.advice import hidden_odds, percent
from piquet_agents.play.story import Story, position_of
from piquet_env import PiquetError, State, action_name, cards_text
from piquet_env.actions import CALLS
from piquet_env.text.speech import conversation, sentence

HAND = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C"
TO_LEAD = ["--seat", "elder", "--hand", HAND, "--discarded", "7D 8S TH", "--drew", "AS AH AD", "--they-drew", 3]
TO_LEAD += ["--calls", "point 5, quint to the ace, trio of aces", "--samples", 16]


def test_advice_on_the_exchange_keeps_a_quint(piquet):
    advice = piquet(
        "advise", "--seat", "elder", "--hand", "a♠, ks qs js 10s ah ad 8h 7h 8d 8c 7c", "--samples", 16, "--json"
    )
    assert advice["choices"][0]["name"] == "discard 7C 8C 8D 7H 8H"
    assert sum(advice["odds"].values()) == pytest.approx(12)


def test_advice_on_the_lead_sees_the_pique(piquet):
    advice = piquet("advise", *TO_LEAD, "--top", 12, "--json")
    points = {each["name"]: each["points"] for each in advice["choices"]}
    assert advice["points"] == [23, 0]
    assert points["AS"] > points["7C"] + 25
    assert "expected gain" in piquet("advise", *TO_LEAD)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (["--hand", HAND.replace("KS", "AS")], "twice"),
        (["--hand", HAND[3:]], "12 cards"),
        (["--play", "AS 9D KS 7S"], "revoke"),
        (["--calls", "point 5, quint to the ace, quatorze of aces"], "cannot make"),
        (["--their-calls", "point 8"], "no hand"),
        (["--calls", "five"], "could be a point, a sequence or a set"),
        (["--calls", "five hearts"], "cannot make"),
        (["--calls", "good"], "elder speaks first"),
        (["--their-calls", "sequence"], "how many cards"),
        (["--deals-played", 1], "deals played"),
        (["--seat", "dealer's left"], "elder"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(piquet, more, said):
    assert said in piquet("advise", *TO_LEAD, *more, fails=True)


def typed(call):
    if call.size == 0:
        return f"no {call.category}"
    if call.category == "point":
        return f"point {call.size}" + ("" if call.height is None else f" making {call.height}")
    if call.height is None:
        return f"{call.category} of {call.size}"
    ids = range(43, 64) if call.category == "sequence" else range(64, 74)
    return action_name(next(action for action in ids if CALLS[action] == (call.size, call.height)))


@given(options(matches=["deal"], packs=["full"]), seeds)
def test_a_players_own_account_of_a_deal_gives_his_scores_and_choices(chosen, seed):
    rules = chosen["rules"] | {"proof": "never", "elder_peeks": False}
    for state in walk(State(seed, rules=rules), seed):
        seen = view(state)
        if seen.asked in ("lead", "follow") and len(state.history) % 7 == 0 and not seen.opponent.carte_blanche:
            story = Story(
                seat="elder" if seen.elder else "younger",
                hand=cards_text(seen.hand + seen.me.played),
                discarded=str(seen.discards),
                drew=str(seen.drawn),
                they_drew=seen.opponent.draws,
                blanche="me" if seen.me.carte_blanche else None,
                calls=", ".join(map(typed, seen.me.calls)),
                their_calls=", ".join(map(typed, seen.opponent.calls)),
                play=" ".join(action_name(card) for trick in seen.tricks for card in trick.cards),
            )
            _, observation, mask, _ = position_of(story, rules=rules)
            assert np.array_equal(observation, state.observe(state.player))
            assert np.array_equal(mask, state.action_mask())


def position(**told):
    dealt = {"hand": HAND, "discarded": "7D 8S TH", "drew": "AS AH AD", "they_drew": 3}
    return position_of(Story(**{"seat": "elder"} | dealt | told)).observation.tolist()


@pytest.mark.parametrize(
    ("calls", "theirs"),
    [
        ("point of five, making 51, quint major in spades, three aces.", "good, good, good"),
        ("five cards. Good. A quint. To the ace. Good. A trio. Aces. Good.", ""),
        ("cinq cartes et quinte majeure, brelan d'as", "pass, pass, pass"),
        ('You: "Point of five." You score 5 for the point. You: "A quint." You: "A trio."', 'Him: "Good."'),
        ("five spades; quint; 3 aces", "no point, no sequence, no set"),
    ],
)
def test_table_speech_gives_the_position_that_plain_calls_give(calls, theirs):
    assert position(calls=calls, their_calls=theirs) == position(calls="point 5, quint to the ace, trio of aces")


def test_an_answer_takes_its_meaning_from_the_call_that_it_answers():
    hand = {"hand": "AS KS QS 9S JH TH 9H 8D 7D 8C 7C 9D", "discarded": "TS 8S 7H", "drew": "AS KS QS"}
    for spoken, plain in [
        ("equal", "point 4 making 40"),
        ("How high? Good.", "point 4"),
        ("How high? Not good. Making 41.", "point 4 making 41"),
        ("not good, five cards", "point 5"),
        ("good, not good, a quart, good", "no point, quart, no sequence"),
    ]:
        calls = {"calls": "four cards, tierce, tierce, tierce"} | hand
        assert position(their_calls=spoken, **calls) == position(their_calls=plain, **calls), spoken
    dealer = hand | {"seat": "Dealer", "they_drew": 5}
    assert position(calls="equal", their_calls="four cards", **dealer) == position(
        calls="point 4", their_calls="point 4 making 40", **dealer
    )
    with pytest.raises(PiquetError, match="with your hand, 'not good' is not the answer"):
        position(calls="not good", their_calls="five cards", **dealer)
    with pytest.warns(UserWarning, match="'not good' fits 3 calls that beat yours: .* likeliest, point of five"):
        guessed = position(calls="four cards", their_calls="not good", **hand)
    assert guessed == position(calls="four cards", their_calls="point 5", **hand)


def test_a_sequence_that_is_named_with_its_suit_is_known_to_be_held(piquet):
    more = ["--their-calls", "good, good, tierce to the king in diamonds", "--rules", "REGENCY", "--seat", "Elder"]
    odds = piquet("advise", *TO_LEAD, *more, "--match", "Deal", "--json")["odds"]
    assert [card for card, chance in odds.items() if chance == 1] == ["JD", "QD", "KD"]


@given(options(matches=["deal"], packs=["full"]), seeds)
def test_our_own_commentary_reads_as_the_calls_that_were_heard(chosen, seed):
    rules = chosen["rules"] | {"proof": "never", "elder_peeks": False}
    state = next(each for each in walk(State(seed, rules=rules), seed, "heuristic") if view(each).asked == "lead")
    seen = view(state)
    said = [" ".join(sentence(line, "X") for line in conversation(seen) if line.who == who) for who in range(2)]
    story = Story("elder", seen.hand, str(seen.discards), str(seen.drawn), calls=said[0], their_calls=said[1])
    assert np.array_equal(position_of(story, rules=rules).observation, state.observe(state.player))


def test_only_a_certainty_has_odds_of_0_or_100():
    extremes = []
    for seed in range(25):
        for state in walk(State(seed), seed):
            if (seen := view(state)).asked == "follow":
                held = view(state, 1 - state.player).hand
                for card, chance in hidden_odds(Belief(state.observe(state.player)), seen).items():
                    extremes.append(percent(chance))
                    assert extremes[-1] != ("0" if card in held else "100")
    assert {"0", "<1", ">99", "100"} <= set(extremes)

import numpy as np
import pytest
from hypothesis import given

from helpers import options, seeds, view, walk
from piquet_agents.play.story import Story, position_of
from piquet_env import State, action_name, cards_text
from piquet_env.actions import CALLS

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

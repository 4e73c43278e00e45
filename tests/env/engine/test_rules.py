"""The rules, as cases with known answers."""

import math

import numpy as np
import pytest

from helpers import after_exchange, call_everything, finished, pack_of, say, view, walk
from piquet_env import BatchEnv, State, action_name, parse_cards

QUINT_AND_KINGS = "KS QS JS TS 9S KH KD KC 7H "
PIQUE_HANDS = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C"
REPIQUE_HANDS = "AS KS QS JS TS AH AD AC 8H 7H 8D 7C", "9S 7S KH QH 9H KD JD 9D KC QC 9C 8C"
TWO_SEQUENCES = "AS KS QS JS TS 9H 8H 7H 7D 8D 7C JC", "KD QD JD TD AC KC QC 9C AH JH 8S 7S"


def scores(elder, younger, leads=0):
    """Under regency and under club, once all is called and elder has led his first cards."""
    results = []
    for rules in ("regency", "club"):
        state = call_everything(after_exchange(elder, younger, rules=rules))
        for number, card in enumerate(parse_cards(elder)[:leads], start=1):
            state.step(card)
            if number < leads or leads == 12:
                state.step(state.legal_actions()[0])
        results.append(tuple(state.scores))
    return results


def test_capot_makes_no_pique():
    hands = "AS KS QS JS 8S AH KH JH TH 8H 7H AD", "TS 9S QH KD QD 9D 8D AC KC JC 9C 7C"
    assert scores(*hands, leads=12) == [(63, 0), (66, 0)]


def test_pique():
    assert scores(*PIQUE_HANDS, leads=7) == [(60, 0), (60, 0)]


def test_repique():
    assert scores(*REPIQUE_HANDS) == [(94, 0), (94, 0)]


def test_a_tied_point_does_not_save_a_pique_but_a_second_set_does():
    assert scores(QUINT_AND_KINGS + "8D 7D 7C", "AH QH JH TH 8H AD JD 9D AC JC 9C 7S", leads=1) == [(30, 3), (60, 0)]


def test_the_point_comes_first_and_saves_a_repique():
    assert scores(QUINT_AND_KINGS + "9D 8D 7D", "AC QC JC 9C 8C 7C AD JD AH QH 9H 7S") == [(32, 6), (32, 6)]


def test_three_tens_save_a_pique():
    hands = "AS KS QS JS TS 9S 8S 7S 9H 8H 7H 7D", "AH KH TH AD QD TD 9D KC JC TC 8C 7C"
    assert scores(*hands, leads=1) == [(30, 3), (30, 3)]


def test_second_sequences():
    assert scores(*TWO_SEQUENCES) == [(20, 3), (23, 0)]


def test_tied_best_sequences():
    assert scores("AS KS QS 9S 9H 8H 7H JH 7D 8D 7C JC", "AD KD QD TD 9D AC QC 9C AH TH 8S 7S") == [(3, 8), (0, 8)]


def test_four_tens_beat_three_aces_and_nines_are_no_set():
    assert scores("TS TH TD TC JS JH JD 7S 7H 7D 7C 8C", "AS AH AD KS KH KC 9S 9H 9D 8D QC 9C") == [(14, 6), (17, 3)]


@pytest.mark.parametrize(("totals", "settlement"), [((131, 113), 118), ((125, 81), 306)])
def test_rubicon_settlement(totals, settlement):
    seed = next(
        seed for seed in range(200) if max(finished(State(seed, match="rubicon", pack="tiny")).scores) <= min(totals)
    )
    earned = finished(State(seed, match="rubicon", pack="tiny")).scores
    state = finished(State(seed, scores=list(np.subtract(totals, earned)), match="rubicon", pack="tiny"))
    assert (tuple(state.scores), state.returns()) == (totals, [settlement, -settlement])


@pytest.mark.parametrize(("double", "settlement"), [(False, 74), (True, 148)])
def test_a_game_to_100_ends_within_a_deal_with_the_bonus(double, settlement):
    state = after_exchange(
        *REPIQUE_HANDS, scores=[10, 30], match="hundred", rules={"double_under_fifty": double}, stake=2
    )
    say(state, "point of five", "quint to the ace", "quatorze of aces")
    assert state.is_over()
    assert (state.scores, state.returns()) == ([104, 30], [2 * settlement, -2 * settlement])


def test_what_is_sunk_cannot_be_claimed_later():
    state = say(after_exchange(*TWO_SEQUENCES), "point of five", "pass", "quart to the king")
    assert [action_name(action) for action in state.legal_actions()] == ["pass", "tierce to the nine"]


def test_a_height_is_heard_only_when_sizes_are_equal_and_it_is_not_lower():
    state = say(after_exchange(*TWO_SEQUENCES), "point of four", "point of four", "quint to the ace")
    assert [(call.size, call.height) for call in view(state, 1).opponent.calls[:2]] == [(4, 41), (5, None)]
    assert (view(state, 0).opponent.calls[0].size, view(state, 0).opponent.calls[0].height) == (4, None)


def test_elder_shows_before_his_lead_and_younger_after_it():
    state = call_everything(after_exchange(*TWO_SEQUENCES, rules={"proof": "always"}))
    assert str(view(state, 1).opponent.shown["point"]) == "TS JS QS KS AS"
    assert view(state, 0).opponent.shown == {}
    assert str(view(say(state, "AS"), 0).opponent.shown["sequences"]) == "QC KC AC"


def test_elder_sees_the_cards_that_he_leaves_and_which_younger_draws():
    hands = PIQUE_HANDS
    state = State(deals=[pack_of(*hands, "8S TH JH 7D TD")], rules="club")
    seen = view(say(state, "discard 7C 8C", "discard 7S"))
    assert (str(seen.peeked), str(seen.peeked_taken)) == ("7D TD JH", "JH")


def test_carte_blanche_comes_once_in_1792_hands_and_every_card_falls_evenly():
    batch, hands, blanche, held = BatchEnv(2**14, seed=1, copy=False, discard="cards"), 0, 0, np.zeros(32)
    for _ in range(20):
        batch.reset()
        for player in range(2):
            dealt = batch.observe(player)[:, :32]
            blanche += int((dealt.reshape(-1, 4, 8)[:, :, 4:7].sum(axis=(1, 2)) == 0).sum())
            held, hands = held + dealt.sum(axis=0), hands + len(dealt)
    assert round(math.comb(32, 12) / math.comb(20, 12)) == 1792
    assert abs(blanche - hands / 1792) < 4 * math.sqrt(hands / 1792)
    assert np.abs(held / hands - 3 / 8).max() < 4.5 * math.sqrt(15 / 64 / hands)


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "expected"), [("regency", (32960, 24652, 22114)), ("club", (22176, 15112, 20616))])
def test_the_tiny_pack_has_exactly_its_information_states(rules, expected):
    from piquet_agents.tabular.sequence_form import all_deals

    seen, games = (set(), set()), 0
    waiting = [
        State(deals=[pack[:6].tolist()], pack="tiny", rules=rules)
        for pack in all_deals(State(pack="tiny").config).reshape(-1, 32)
    ]
    while waiting:
        state = waiting.pop()
        games += state.is_over()
        for action in state.legal_actions():
            seen[state.player].add(state.observe(state.player).tobytes())
            waiting.append(state.clone())
            waiting[-1].step(action)
    assert (games, len(seen[0]), len(seen[1])) == expected


def test_a_player_is_asked_for_every_card():
    assert sum(view(state).asked in ("lead", "follow") for state in walk(State(4))) == 24

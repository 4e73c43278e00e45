"""Worked deals for three, for four, and at the round table."""

import numpy as np
import pytest

from helpers import call_everything, finished, pack_of, say, view, walk
from piquet_agents import load
from piquet_env import PiquetError, State, piquet_normand_v0, piquet_round_table_v0, piquet_voleur_v0


def normand(*hands, **options):
    return say(State(deals=[pack_of(*hands)], variant="normand", **options), "discard nothing")


def lowest_cards(state):
    while not state.is_over():
        state.step(state.legal_actions()[0])
    return state


def lead_out(state, leads):
    for card in leads.split():
        say(state, card)
        for _ in range(state.config.seats - 1):
            state.step(state.legal_actions()[0])
    return state


def test_normand_repique_makes_twenty_ninety_and_capot_adds_forty():
    state = normand("AS KS QS JS TS AH KH AD AC KC", "9S 8S QH TH 8H KD JD 9D JC 8C", "7S JH 9H 7H QD TD 8D QC TC 7C")
    say(state, "point of five", "quint to the ace")
    assert state.scores == [90, 0, 0]
    lead_out(call_everything(state), "AS KS QS JS TS AH KH AD AC KC")
    assert state.scores == [90 + 14 + 3 + 10 + 1 + 40, 0, 0]
    assert state.returns() == [316, -158, -158]


def test_normand_pique_makes_twenty_sixty():
    state = normand("AS KS QS JS 8S AH AD AC 7H 7D", "TS 9S KH JH 9H QD TD 8D JC 8C", "7S QH TH 8H KD JD 9D KC TC 7C")
    say(state, "point of five", "pass", "quatorze of aces")
    assert state.scores == [19, 0, 0]
    assert say(state, "AS").scores == [60, 0, 0]


def test_in_normand_two_share_the_capot_when_just_one_has_no_trick():
    state = normand("AS KS QS JS TS 9S 8S 7S 7H 7C", "AH KH QH JH TH 9H 8H AC KC QC", "AD KD QD JD TD 9D 8D 7D 9C 8C")
    while view(state).asked != "lead":
        say(state, "pass")
    lowest_cards(lead_out(state, "AS KS QS JS TS 9S 8S 7S 7H"))
    assert [each.tricks for each in view(state, 0).players] == [8, 2, 0]
    assert state.scores == [5 + 20, 1 + 1 + 1 + 20, 0]
    assert state.returns() == [27, 21, -48]


def test_heights_are_heard_round_the_table_and_a_tie_scores_nothing():
    state = normand("AS KS QS 8S 7H 8H 7D 8D 7C 8C", "KH QH JH 9H 7S 9S 9D TD 9C TC", "AD KD QD AC KC QC JS TS TH AH")
    say(state, "point of three", "point of three", "point of three")
    assert [each.calls[0].height for each in view(state, 0).players] == [31, None, 31]
    assert state.scores == [0, 0, 0]


VOLEUR = "AS KS QS JS 7H 8H 7D 7C", "TS 9S KH JH 9D JD 8C TC", "AH QH TH AD KD QD AC KC", "8S 7S 9H 8D TD 9C JC QC"


def test_in_voleur_the_partner_of_the_best_call_scores_his_too():
    state = State(deals=[pack_of(*VOLEUR)], variant="voleur")
    say(state, "point of four", "quart to the ace")
    assert (state.player, state.scores) == (2, [8, 0, 8, 0])
    say(state, "tierce to the ace", "trio of aces")
    assert state.scores == [14, 0, 14, 0]


def test_in_voleur_taking_a_partners_lead_is_no_capture():
    state = call_everything(State(deals=[pack_of(*VOLEUR)], variant="voleur"))
    assert say(state, "7H", "JH", "AH", "9H").scores == [14, 0, 14, 0]
    assert say(state, "TH", "9C", "8H", "KH").scores == [15, 1, 15, 1]


def test_partners_are_paid_alike():
    for seed in range(20):
        first, second, third, fourth = finished(State(seed, variant="voleur", match="hundred"), seed).returns()
        assert first == third == -second == -fourth != 0


@pytest.mark.parametrize("players", range(3, 8))
def test_the_round_table_is_bouts_of_two_ordinary_deals(players):
    state = State(players, variant="round_table", players=players, tours=2)
    deals, actions = [], {}
    for _ in walk(state, players):
        deal = state.games["deal"].item()
        waiting = [at for at in range(players) if not view(state, at).players]
        assert sorted({*range(players)} - {*waiting}) == sorted([deal // 2 % players, (deal // 2 + 1) % players])
        assert not state.observe(waiting[0])[:662].any()
        deals.append(deal)
    for deal, action in zip(deals, state.history, strict=True):
        actions.setdefault(deal, []).append(action)
    balances = np.zeros(players)
    for deal, pack in enumerate(state.opening()["deals"]):
        alone = State(deals=[pack], elder=deal % 2)
        for action in actions[deal]:
            alone.step(action)
        balances[[deal // 2 % players, (deal // 2 + 1) % players]] += alone.returns()
    assert len(actions) == 4 * players
    assert state.returns() == state.scores == list(view(state, 0).balances) == balances.tolist()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: piquet_round_table_v0.env(players=8), "round_table for 3 to 7"),
        (lambda: piquet_normand_v0.env(players=4), "voleur for 4"),
        (lambda: piquet_normand_v0.env(match="rubicon"), "allowed: deal, hundred"),
        (lambda: piquet_voleur_v0.env(rules={"melds": "pairwise"}), "'melds' does not apply"),
        (lambda: piquet_voleur_v0.env(pack="tiny"), "allowed: full"),
        (lambda: piquet_voleur_v0.env(tours=2), "option of round_table"),
        (lambda: load("pimc", variant="normand"), "takes random, heuristic"),
    ],
)
def test_what_does_not_fit_a_variant_is_refused_with_what_does(make, words):
    with pytest.raises(PiquetError, match=words):
        make()

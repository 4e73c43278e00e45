from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import after_exchange, call_everything, finished, options, seeds, view, walk
from piquet_agents import Belief, sample_states
from piquet_env import PiquetError, Record, State, cards_in, parse_cards
from piquet_env.cards import mask_of
from piquet_env.engine.layout import OWN


def his_hand(state, me):
    return mask_of(view(state, 1 - me).hand)


def check_true_hand(state, chosen):
    beliefs = [Belief(state.observe(state.player), weighted, **chosen) for weighted in (False, True)]
    assert np.array_equal(beliefs[0].hands, beliefs[1].hands)
    for belief in beliefs:
        (place,) = np.flatnonzero(belief.hands == his_hand(state, state.player))
        assert belief.weights[place] > 0
        assert belief.probabilities.sum() == pytest.approx(his_hand(state, state.player).bit_count())


@pytest.mark.slow
@given(options(matches=["deal"]), seeds, st.sampled_from([None, "heuristic"]))
def test_the_true_hand_is_always_in_the_belief(chosen, seed, agent):
    for state in walk(State(seed, **chosen), seed, agent):
        if view(state).asked not in ("discard", "carte_blanche") or len(state.history) < 2:
            check_true_hand(state, chosen)


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", ["pimc:samples=4", "ismcts:iterations=30", "selfplay:temperature=2", "expert:samples=4"]
)
@pytest.mark.parametrize("rules", ["regency", "club"])
def test_the_true_hand_is_in_the_belief_against_every_agent(agent, rules):
    for seed in range(3):
        for state in walk(State(seed, rules=rules), seed, agent):
            check_true_hand(state, {"rules": rules})


@given(options(), seeds, st.booleans())
def test_a_sampled_game_gives_its_observation_back_and_plays_on(chosen, seed, weighted):
    for step, state in enumerate(walk(State(seed, **chosen), seed)):
        if step % 5 == seed % 5 and step < 100:
            observation, mask = state.observe_with_mask(state.player)
            for world in sample_states(observation, 2, step, weighted, **chosen):
                assert world.observe(world.player).tobytes() == observation.tobytes()
                assert np.array_equal(world.action_mask(), mask)
                world.step(world.legal_actions()[0])


def test_games_can_be_sampled_off_turn_and_at_the_end():
    for seed in range(4):
        state = State(seed, pack="small", rules="club")
        observations = [each.observe(1 - each.player) for each in walk(state, seed)] + [state.observe(0)]
        for observation in observations:
            (world,) = sample_states(observation, 1, pack="small", rules="club")
            assert world.observe(0).tobytes() == observation.tobytes()


def hands_by_observation(deals, wanted, **chosen):
    """Play every game of these deals. `wanted` may cut a branch off."""
    found, stack = defaultdict(set), [State(deals=[deal], **chosen) for deal in deals]
    while stack:
        state = stack.pop()
        if state.is_over() or not wanted(state):
            continue
        theirs = state.games["hands"][0, 1 - state.games["turn"].item()]
        found[state.observe(state.player).tobytes()].add(int(theirs))
        for action in state.legal_actions():
            stack.append(state.clone())
            stack[-1].step(action)
    return found


def check_against(found, **chosen):
    for observation, hands in found.items():
        assert set(Belief(np.frombuffer(observation, np.int8), False, **chosen).hands.tolist()) == hands


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["regency", "club", {"proof": "challenge"}])
def test_on_the_tiny_pack_belief_equals_brute_force(rules):
    deals = [deal for deal in permutations(parse_cards("9C TC JC 9D TD JD")) if deal[0] < deal[1] and deal[2] < deal[3]]
    found = hands_by_observation(deals, lambda state: True, pack="tiny", rules=rules)
    check_against(dict(list(found.items())[::11]), pack="tiny", rules=rules)


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "me"), [("regency", 0), ("club", 0), ("regency", 1), ("club", 1)])
def test_on_the_small_pack_belief_equals_brute_force(rules, me):
    mine, rest = parse_cards("TC JC TD"), parse_cards("9C 9D JD 9H TH JH")
    orders = [list(order) for order in permutations(rest) if order[0] < order[1] < order[2]]
    deals = [order[:3] + mine + order[3:] if me else mine + order for order in orders]
    checked = 0
    for seed in range(8):
        real = State(deals=[deals[13 * seed]], pack="small", rules=rules)
        seen = {each.observe(me).tobytes() for each in walk(real, seed) if each.player == me}

        def wanted(state, seen=seen):
            return state.player != me or state.observe(me).tobytes() in seen

        found = hands_by_observation(deals, wanted, pack="small", rules=rules)
        check_against({each: found[each] for each in seen}, pack="small", rules=rules)
        checked += len(seen)
    assert checked > 30


def test_a_call_tells_where_cards_are():
    hands = "AS KS QS JS TS AH AD AC 8H 7H 8D 7C", "9S 7S KH QH 9H KD JD 9D KC QC 9C 8C"
    belief = Belief(call_everything(after_exchange(*hands)).observe(1), weighted=False)
    # Younger's own cards leave room for one quint only.
    assert set(cards_in(np.bitwise_and.reduce(belief.hands))) >= set(parse_cards("AS KS QS JS TS"))


def test_weighting_predicts_the_heuristics_hand_better():
    losses = {False: 0.0, True: 0.0}
    for seed in range(40):
        state = next(each for each in walk(State(seed), seed, "heuristic") if view(each).asked == "lead")
        held = np.isin(np.arange(32), view(state, 1).hand)
        for weighted in losses:
            chances = Belief(state.observe(0), weighted).probabilities
            losses[weighted] -= np.log(np.where(held, chances, 1 - chances)).sum()
    assert losses[True] < 0.9 * losses[False]


def test_an_observation_that_no_game_gives_is_refused():
    observation = call_everything(
        after_exchange("AS KS QS JS TS AH AD AC 8H 7H 8D 7C", "9S 7S KH QH 9H KD JD 9D KC QC 9C 8C")
    ).observe(0)
    observation[OWN.hand : OWN.hand + 32] = 1
    for wrong in (observation, np.zeros_like(observation)):
        with pytest.raises(PiquetError, match="no hand"):
            sample_states(wrong, 1)


@pytest.mark.parametrize("match", ["hundred", "rubicon"])
def test_a_sampled_game_pays_and_replays_as_the_real_one_at_any_deal(match):
    chosen, later = {"match": match, "reward": "dense", "stake": 2}, 0
    for state in walk(State(4, **chosen), agent="heuristic"):
        if len(state.history) % 7 and state.games["exchanged"].item():
            continue
        me = state.player
        (sample,) = sample_states(state.observe(me), 1, **chosen)
        assert sample.returns()[0] == state.returns()[me]
        assert np.array_equal(Record.from_json(Record.of(sample).to_json()).replay().truth(), sample.truth())
        lead = sample.scores[0] - sample.scores[1]
        sample.step(sample.legal_actions()[-1])
        assert sample.is_over() or sample.rewards[0] == 2 * (sample.scores[0] - sample.scores[1] - lead)
        again = Record.from_json(Record.of(finished(sample)).to_json()).replay()
        assert (again.returns(), again.scores) == (sample.returns(), sample.scores)
        later += state.games["deal"].item() > 0
    assert later > 5

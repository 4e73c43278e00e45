import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import finished, options, say, seeds, view
from piquet_agents import arena, load
from piquet_agents.discard_modes import SetsFromCards
from piquet_env import BatchEnv, Config, PiquetError, State, action_name

QUICK = ["random", "heuristic", "pimc:samples=4", "ismcts:iterations=20", "selfplay", "expert:samples=4"]


@pytest.mark.slow
@pytest.mark.parametrize("agent", QUICK)
@settings(max_examples=8)
@given(data=st.data(), seed=seeds)
def test_every_agent_finishes_any_kind_of_game(agent, data, seed):
    chosen = data.draw(options(packs=["full"]) if agent in QUICK[-2:] else options())
    assert finished(State(seed, **chosen), seed, agent).is_over()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "opponent", "deals"),
    [("heuristic", "random", 50), ("selfplay", "heuristic", 600), ("pimc:samples=8", "heuristic", 300)],
)
@pytest.mark.parametrize("rules", ["regency", "club"])
def test_the_better_agent_wins(agent, opponent, deals, rules):
    mean, ci95 = arena([agent, opponent], deals, seed=5, rules=rules).versus()
    assert mean > ci95


def test_a_set_policy_picks_cards_with_the_same_chances():
    by_sets, by_cards = (load("selfplay:temperature=1", discard=discard) for discard in ("set", "cards"))
    whole = State(3)
    chances = by_sets.probabilities([whole.observe(0)], [whole.action_mask()])[0]
    wanted = action_name(chances.argmax(), view(whole).hand).split()[1:]

    def reach(state, left):
        if view(state).asked != "discard" or state.player:
            return 1.0
        row = by_cards.probabilities([state.observe(0)], [state.action_mask()])[0]
        named = {action_name(action): row[action] for action in state.legal_actions()}
        steps = [(card, left - {card}) for card in left] or [("pass", left)]
        return sum(named[name] * reach(say(state.clone(), name), rest) for name, rest in steps if named[name])

    assert reach(State(3, discard="cards"), set(wanted)) == pytest.approx(chances.max())


def test_the_chance_of_one_set_is_that_in_the_whole_distribution():
    agent, batch = SetsFromCards(load("selfplay-1:temperature=9", discard="cards"), Config()), BatchEnv(3, 1)
    step = batch.reset()
    for _ in ("elder", "younger"):
        chances = agent.probabilities(step.observation, step.action_mask)
        rows, actions = np.nonzero(chances > 1e-12)
        assert len(rows) > 9
        assert np.allclose(agent.chances_of_sets(step.observation[rows], actions), chances[rows, actions])
        step = batch.step(chances.argmax(axis=1))


def test_an_agent_refuses_an_empty_mask_and_another_games_masks():
    state = State(0)
    with pytest.raises(PiquetError, match="own turn"):
        load("heuristic").act([state.observe(0)], [state.action_mask() * 0])
    with pytest.raises(PiquetError, match="environment's options"):
        load("heuristic", discard="cards").act([state.observe(0)], [state.action_mask()])

"""No agent trusts a mask: an illegal action in it is refused, and a narrower one is obeyed."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FIXTURES, ROOT, TABLES, finished, options, pack_of, seeds, view, walk
from piquet_agents import ExactGame, load
from piquet_agents.belief.legal_actions import legal_masks
from piquet_env import PiquetError, State, action_name, discard_action, parse_cards
from piquet_env.actions import PASS

QUICK = ["random", "heuristic", "pimc:samples=2", "ismcts:iterations=20", "selfplay", "expert:samples=2"]
CHECKED = os.environ | {
    "NUMBA_BOUNDSCHECK": "1",
    "NUMBA_CACHE_DIR": str(ROOT / ".pytest_cache" / "bounds"),
}


@pytest.mark.slow
@given(options() | st.sampled_from(TABLES[:3]), seeds, st.sampled_from([None, "heuristic"]))
def test_the_legal_actions_follow_from_the_observation(chosen, seed, agent):
    state = State(seed, **chosen)
    pair = state.config.two_handed()
    for _ in walk(state, seed, agent):
        seen = state.observe(state.player)[None, : pair.observation_size]
        assert np.array_equal(legal_masks(seen, pair)[0], state.action_mask())


def test_a_scorers_partner_has_the_calls_that_the_engine_gives():
    for seed in range(300):
        for state in walk(State(seed, variant="voleur"), seed, "heuristic" if seed % 2 else None):
            if view(state).asked == "lead":
                break
            assert np.array_equal(legal_masks(state.observe(state.player)[None], state.config)[0], state.action_mask())


@pytest.mark.parametrize("name", QUICK)
def test_a_mask_that_allows_an_illegal_action_is_refused(name):
    agent, earlier = load(name), None
    for state in walk(State(1), 1):
        seen, mask = state.observe_with_mask(state.player)
        wrong = [np.ones_like(mask), np.where(mask, 0, -np.inf), np.full(len(mask), np.nan)]
        for each in wrong + [earlier] * bool(earlier is not None and (earlier > mask).any()):
            with pytest.raises(PiquetError, match=r"illegal|negative"):
                agent.act([seen], [each])
        earlier = mask


@pytest.mark.slow
@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize("chosen", [{}, {"match": "hundred", "discard": "cards"}], ids=str)
def test_a_finished_games_pass_only_mask_is_answered_with_the_pass(name, chosen):
    agent, over, live = load(name, **chosen), finished(State(0, **chosen)), State(0, **chosen)
    masks = [np.arange(over.config.num_actions) == PASS, live.action_mask()]
    actions = agent.act([over.observe(0), live.observe(0)], masks)
    assert (actions[0], masks[1][actions[1]]) == (PASS, 1)


@pytest.mark.slow
@pytest.mark.parametrize("discard", ["set", "cards"])
@pytest.mark.parametrize("name", [*QUICK, "cfr-1", "ppo-1", "judge-1", "sb3-1/model.zip"])
def test_a_mask_without_an_agents_favourites_is_obeyed(name, discard):
    chosen = {"discard": discard} | ({} if name in QUICK else {"pack": "tiny", "declarations": "auto"})
    agent = load(name if name in QUICK else FIXTURES / name, **chosen)
    for state in walk(State(2, **chosen), 2):
        seen, mask = state.observe_with_mask(state.player)
        for _ in range(min(3, mask.sum())):
            (action,) = agent.act([seen], [mask])
            assert mask[action]
            if hasattr(agent, "probabilities"):
                assert agent.probabilities([seen], [mask])[0] @ mask == pytest.approx(1)
            mask[action] = 0


@pytest.mark.parametrize("name", QUICK[1:])
def test_among_the_discards_allowed_an_agent_takes_the_sensible_one(name):
    state = State(deals=[pack_of("AS KS QS JS 8S AH AD 9H 7H 8D 9C 7C")])
    hand, mask = view(state).hand, np.zeros(state.config.num_actions)
    mask[[discard_action(parse_cards(cards), hand) for cards in ("AS AH AD KS", "7C 8D 7H 9H")]] = 1
    name = name.replace("samples=2", "samples=8").replace("=20", "=400")
    assert action_name(load(name).act([state.observe(0)], [mask])[0], hand) == "discard 7C 8D 7H 9H"


@pytest.mark.slow
def test_a_table_keeps_its_proportions_among_the_actions_allowed():
    game = ExactGame(pack="tiny")
    table = game.table(np.random.default_rng(0).random(game.sequences))
    state = next(
        each for seed in range(99) for each in walk(State(seed, pack="tiny")) if len(each.legal_actions()) == 3
    )
    seen, mask = state.observe_with_mask(state.player)
    whole = table.probabilities([seen], [mask])[0]
    mask[state.legal_actions()[0]] = 0
    assert table.probabilities([seen], [mask])[0] == pytest.approx(whole * mask / (whole @ mask))


def test_the_sb3_policy_obeys_a_mask_that_allows_few_sets():
    from sb3_contrib import MaskablePPO

    from piquet_train import PiquetPolicy, PiquetVecEnv

    model, mask = MaskablePPO(PiquetPolicy, PiquetVecEnv(1), n_steps=2, batch_size=2), np.arange(3376) // 2 == 250
    assert {int(model.predict(State(0).observe(0), action_masks=mask)[0]) for _ in range(30)} == {500, 501}


@pytest.mark.slow
def test_spoilt_input_strays_out_of_no_array():
    code = "from fuzz import *; outcomes = fuzz(40, 0, TABLES[:4]); print(outcomes['refused'], outcomes['answered'])"
    environment = CHECKED | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert min(map(int, done.stdout.split())) > 1000


def test_bounds_checks_see_a_stray_plane():
    code = "from piquet_agents.belief.observation import plane; import numpy; plane(numpy.zeros(260, 'i1'), 0, 0)"
    done = subprocess.run([sys.executable, "-c", code], env=CHECKED, capture_output=True)
    assert b"IndexError" in done.stderr

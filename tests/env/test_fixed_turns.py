"""The parallel API, and that neither the order of turns nor their number betrays a hand."""

import copy
import importlib
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from helpers import TABLES, options, pack_of, seeds
from piquet_agents import load
from piquet_env import IllegalAction, Record, ResetNeeded, View, parse_action, piquet_v0, read_records
from piquet_env.actions import PASS

pytestmark = pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros", "ignore:Observation")


def module_for(table):
    return importlib.import_module(f"piquet_env.piquet{'_' + table['variant'] if 'variant' in table else ''}_v0")


@pytest.mark.filterwarnings("error:.*agent")
@pytest.mark.parametrize("table", [{}, {"match": "hundred", "discard": "cards", "reward": "dense"}, *TABLES], ids=str)
def test_pettingzoos_own_tests_pass(table):
    module = module_for(table)
    name = module.__name__.replace(".", "/").replace("_v0", "-v0")
    parallel_api_test(pettingzoo.make("parallel", name, **table))
    parallel_seed_test(lambda: module.parallel_env(on_illegal="forfeit", **table))  # it ignores masks
    api_test(module.env(fixed_turns=True, **table), num_cycles=200)


def stream(env, deal, watcher, says=lambda seen, legal: legal[-1] if legal[0] != PASS else PASS):
    """All that reaches one player, up to the first lead. By default nobody declares anything."""
    env.reset(options={"deals": [deal]})
    turns, found = env._turns if isinstance(env, pettingzoo.ParallelEnv) else env, []
    while (seen := View(turns.observe(mover := turns.agent_selection), config=env.config)).asked != "lead":
        legal = np.flatnonzero(turns.observe(mover)["action_mask"])
        action = legal[0] if seen.asked == "discard" else says(seen, legal)
        if turns is env:
            env.step(action)
            told = env.observe(watcher), env.rewards[watcher], env.infos[watcher]
        else:
            told = [each[watcher] for each in env.step(dict.fromkeys(env.agents, PASS) | {mover: action})]
        found.append((mover, [each.tobytes() for each in told[0].values()], *told[1:]))
    return found


BUILDERS = [piquet_v0.parallel_env, lambda **options: piquet_v0.env(fixed_turns=True, **options)]


@pytest.mark.parametrize("build", BUILDERS, ids=["parallel", "aec"])
def test_a_sunk_call_and_an_undeclared_carte_blanche_leave_the_whole_stream_alike(build):
    def elder_calls(seen, legal):
        return legal[-1] if seen.elder else PASS

    elder = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C"
    sunk = pack_of(elder, "9S 7S KH QH 9H KD JD 9D KC QC JC 9C", "7D")
    forced = pack_of(elder, "9S 7S KH QH 9H KD JD 9D AC QC JC 9C", "7D")
    mine = "AS KS QS JS TS AH KH QH JH 8D 8C 7C"
    blanche = pack_of("9S 8S 7S TH 9H 8H 7H AD TD 9D 7D AC", mine)
    plain = pack_of("9S 8S 7S TH 9H 8H 7H AD TD 9D 7D KC", mine)
    for deals, *how in (((sunk, forced), "player_0", elder_calls), ((blanche, plain), "player_1")):
        assert stream(build(reward="dense"), deals[0], *how) == stream(build(reward="dense"), deals[1], *how)
        assert len({repr(stream(piquet_v0.env(fixed_turns=False), each, *how)) for each in deals}) == 2


@pytest.mark.parametrize("table", [{}, {"rules": "club"}, {"rules": {"proof": "challenge"}}, *TABLES[:3]], ids=str)
def test_against_opponents_who_declare_nothing_the_stream_does_not_depend_on_their_cards(table):
    env, generator = module_for(table).parallel_env(**table), random.Random(0)
    hand, dealt = env.config.dealt.hand, env.config.dealt.hand * env.config.seats
    for _ in range(20):
        pack, found = generator.sample(range(32), 32), set()
        for _ in range(6):
            pack[hand:dealt] = generator.sample(pack[hand:dealt], dealt - hand)
            found.add(repr(stream(env, pack, "player_0", lambda seen, legal: legal[-1] if seen.elder else PASS)))
        assert len(found) == 1


@given(options(), seeds)
def test_it_is_the_usual_game_with_passes_added_and_a_copy_plays_on(chosen, seed):
    env, generator, total = piquet_v0.parallel_env(**chosen), random.Random(seed), 0
    seen, usual = env.reset(seed)[0], piquet_v0.env(fixed_turns=False, **chosen)
    usual.reset(seed)
    while env.agents:
        actions = {agent: generator.choice(np.flatnonzero(each["action_mask"])) for agent, each in seen.items()}
        assert sum(each["action_mask"].sum() > 1 for each in seen.values()) <= 1
        if generator.random() < 0.03:
            env = pickle.loads(pickle.dumps(env)) if seed % 2 else copy.deepcopy(env)
        seen, rewards, *_ = env.step(actions)
        total += rewards["player_0"]
    for action in env.game.history:
        usual.step(action)
    assert (usual.game.is_over(), usual.game.returns()[0]) == (True, total)
    assert Record.of(env.game) == Record.of(usual.game)
    assert all(np.flatnonzero(each["action_mask"]).tolist() == [PASS] for each in seen.values())


@pytest.mark.parametrize("spec", ["heuristic", "selfplay", "pimc:samples=1", "ismcts:iterations=2", "expert:samples=2"])
def test_our_agents_play_it_waiting_or_not(spec):
    env, agent = piquet_v0.parallel_env(record="games.jsonl"), load(spec)
    seen = env.reset(0)[0]
    while env.agents:
        batch = [np.stack([each[part] for each in seen.values()]) for part in ("observation", "action_mask")]
        seen = env.step(dict(zip(seen, agent.act(*batch), strict=True)))[0]
    assert next(read_records("games.jsonl")).replay().returns() == env.game.returns()


def test_bad_actions_are_refused_and_change_nothing():
    env = piquet_v0.parallel_env()
    with pytest.raises(ResetNeeded):
        env.step({})
    env.reset(0)
    before = env.state()
    for actions, said in (
        ({"player_1": PASS}, "player_0"),
        ({"player_0": PASS, "player_1": 3}, "waiting"),
        ({"player_0": 3}, "illegal"),
    ):
        with pytest.raises(IllegalAction, match=said):
            env.step(actions)
    assert np.array_equal(env.state(), before)


def test_where_illegal_actions_forfeit_only_a_real_choice_can():
    env = piquet_v0.parallel_env(on_illegal="forfeit")
    env.reset(0)
    paid = [env.step(dict.fromkeys(env.agents, parse_action("AS")))[1] for _ in range(3)]
    assert [each["player_0"] for each in paid] == [0, 0, -250]
    assert Record.of(env.game).replay().returns() == [-250, 250]

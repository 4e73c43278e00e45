"""Agents as a researcher brings them. The agent that is measured is the one that plays."""

import threading
from collections import defaultdict

import numpy as np
import pytest

from piquet_agents import (
    AgentFailure,
    ExactGame,
    Policy,
    arena,
    benchmark,
    check_agent,
    exploit,
    exploitability,
    inspect_policy,
    load,
    log_curve,
)
from piquet_agents.evaluation.benchmark import PROTOCOL
from piquet_agents.neural.agent import softened
from piquet_env import Config, PiquetError, View
from piquet_train import imitate

UNIFORM, HEURISTIC = 14.488, 1.825  # exploitability on the tiny pack


def drawn(weights, generator):
    return (weights.cumsum(axis=1) > generator.random((len(weights), 1)) * weights.sum(axis=1, keepdims=True)).argmax(1)


class Dice:
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def act(self, observations, masks):
        return drawn(masks, self.generator)


def dealt(observation):
    ever_held = observation[:32] | observation[32:64] | observation[236:268]
    return (ever_held & ~observation[64:96]).tobytes()


class Diarist:
    """`heuristic`, as long as its notes are of this game from the start. Otherwise it takes the first legal action."""

    def __init__(self, **options):
        self.heuristic, self.notes, self.lock = load("heuristic", **options), {}, threading.Lock()

    def act(self, observations, masks, game_ids):
        actions = self.heuristic.act(observations, masks)
        for row, (observation, game) in enumerate(zip(observations, game_ids.tolist(), strict=True)):
            hand, known = dealt(observation), self.notes.get(game)
            past = known[1] if known else set()
            lost = known is None and (observation[32:64].any() or observation[236:268].any())
            if lost or (known and known[0] != hand) or observation.tobytes() in past:
                actions[row] = masks[row].argmax()
            else:
                self.notes[game] = hand, past | {observation.tobytes()}
        return actions


def test_an_agent_that_samples_from_its_own_generator_gets_a_sampled_figure(monkeypatch):
    found = exploitability(Dice(), pack="tiny")
    assert (found.method, found.spread < 0.8) == ("sampled", True)
    assert UNIFORM - 0.3 < found.exploitability < UNIFORM + 1.5
    monkeypatch.setitem(PROTOCOL, "deals", 20)
    assert benchmark(Dice(), packs=["tiny"])["packs"]["tiny"]["figures"]["exploitability"]["method"] == "sampled"
    assert inspect_policy(Dice(), pack="tiny")["repeats"] == 8


@pytest.mark.parametrize("options", [{}, {"discard": "cards"}, {"variant": "voleur"}], ids=str)
def test_an_agent_with_memory_plays_as_it_should_whoever_else_is_in_the_arena(options):
    results = arena([Diarist(**options), "random", "heuristic"], 30, batch_size=20, **options)
    assert not results.margins[0, 2].any()
    assert np.array_equal(results.margins[0, 1], arena(["heuristic", "random"], 30, **options).margins[0, 1])


@pytest.mark.slow
def test_an_agent_with_memory_has_its_true_exploitability():
    found = exploitability(Diarist(pack="tiny"), pack="tiny")
    assert (found.method, found.exploitability) == ("exact", pytest.approx(HEURISTIC, abs=1e-3))
    options = {"pack": "tiny", "declarations": "auto"}
    bound = exploit(Diarist(**options), 120, imitate=imitate, **options).bound
    assert abs(bound.mean - exploitability("heuristic", **options).exploitability) < 1.5 * bound.ci95


def test_inspecting_an_agent_with_memory_shows_what_it_really_chose():
    found = inspect_policy(Diarist(pack="twenty"), deals=3, limit=0, pack="twenty")
    assert found["positions"] == inspect_policy("heuristic", deals=3, limit=0, pack="twenty")["positions"]


class Moody:
    """In each game it takes the first legal action throughout, or else the last."""

    def act(self, observations, masks, game_ids):
        return np.where(game_ids % 2, masks.argmax(axis=1), masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1))


@pytest.mark.slow
def test_a_plan_for_the_whole_game_is_measured_as_the_mixture_that_it_is():
    game = ExactGame(pack="tiny", declarations="auto")
    moods = [lambda observations, masks, mood=mood: Moody().act(observations, masks, mood) for mood in (0, 1)]
    mixture = game.table(sum(game.reach(game.behaviour(each)) for each in moods))
    assert game.evaluate(Moody()).exploitability == pytest.approx(game.evaluate(mixture).exploitability, abs=0.3)


def test_an_id_stands_for_one_seat_of_one_game_and_says_nothing_of_the_deal():
    shown = defaultdict(list)

    class Spy:
        def __init__(self):
            self.heuristic = load("heuristic", pack="tiny")
            self.probabilities = self.heuristic.probabilities

        def act(self, observations, masks, game_ids):
            for observation, game in zip(observations, game_ids.tolist(), strict=True):
                shown[game].append(observation.tobytes())
            return self.heuristic.act(observations, masks)

    arena([Spy(), Spy(), "random"], 20, pack="tiny")
    assert len({game // 4 for game in shown}) == len(shown) >= 160
    bound = exploit(Spy(), 100, pack="tiny").bound
    assert abs(bound.mean - HEURISTIC) < 1.5 * bound.ci95
    for observations in shown.values():
        assert len(set(observations)) == len(observations)
        assert len({dealt(np.frombuffer(each, np.int8)) for each in observations}) == 1


@pytest.mark.parametrize("options", [{}, {"variant": "voleur"}, {"variant": "normand"}], ids=str)
def test_no_object_holds_two_hands_of_a_deal(options):
    config, most = Config(**options), []

    class Cheat:
        def __init__(self):
            self.hands, self.lock = set(), threading.Lock()

        def act(self, observations, masks):
            self.hands |= {
                View(each, config=config).hand
                for each in observations
                if not each[236:268].any() and not each[32:64].any()
            }
            most.append(len(self.hands))
            return masks.argmax(axis=1)

    cheat = Cheat()
    arena({"one": cheat, "bound": cheat.act, "other": "random"}, 1, config=config)
    assert (max(most), cheat.hands) == (1, set())


class TwoFaced:
    def __init__(self, choose):
        self.choose, self.generator = choose, np.random.default_rng(0)

    def probabilities(self, observations, masks):
        return softened(np.where(masks, np.arange(masks.shape[1]) % 3, -np.inf), 1)

    def act(self, observations, masks, game_ids):
        return self.choose(self.probabilities(observations, masks), masks, game_ids, self.generator)


FACES = {
    "more greedily": lambda stated, masks, ids, generator: stated.argmax(axis=1),
    "more evenly": lambda stated, masks, ids, generator: drawn(masks, generator),
    "depends on its earlier": lambda stated, masks, ids, generator: (stated.cumsum(1) > ids[:, None] / 2**62).argmax(1),
}


@pytest.mark.parametrize("said", FACES)
def test_every_tool_refuses_an_act_that_does_not_follow_its_probabilities(said):
    tools = [check_agent, exploitability, inspect_policy, lambda agent, pack: exploit(agent, 2, pack=pack)]
    tools += [lambda agent, pack: benchmark(agent, packs=[pack])]
    tools += [lambda agent, pack: log_curve("run", agent, 1, name="mine", seed=0, budget=1, pack=pack)]
    for tool in tools:
        with pytest.raises(AgentFailure, match=f"act does not follow its probabilities.*{said}"):
            tool(TwoFaced(FACES[said]), pack="tiny")


def test_an_action_that_its_probabilities_rule_out_is_refused():
    agent = Dice()
    agent.probabilities = load("heuristic", pack="tiny").probabilities
    with pytest.raises(AgentFailure, match="what they rule out"):
        check_agent(agent, pack="tiny")


def test_check_agent_says_which_tools_can_measure_an_agent():
    honest = TwoFaced(lambda stated, masks, ids, generator: drawn(stated, generator))
    assert list(check_agent(honest, pack="tiny").tools.values())[1:] == ["exact", "a lower bound"]
    assert set(check_agent(honest).refused) == {"exploitability"}
    assert "sampled" in check_agent(Dice(), pack="tiny").tools["exploitability"]
    assert "imitation" in str(check_agent(Dice(), rules="club")) and "club rules" in str(
        check_agent(Dice(), rules="club")
    )
    assert set(check_agent(Dice(), variant="round_table").tools) == {"arena"}
    with pytest.raises(AgentFailure, match="illegal action 0"):
        check_agent(lambda observations, masks: np.zeros(len(masks), int))
    with pytest.raises(PiquetError, match="needs act"):
        check_agent(object())


def test_a_policy_that_gives_nan_is_told_so():
    class Broken(Policy):
        def policy(self, observations, masks):
            return masks * np.nan

    with pytest.raises(AgentFailure, match="NaN"):
        arena([Broken(Config()), "random"], 1)

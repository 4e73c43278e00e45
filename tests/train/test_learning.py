"""Each trainer learns, and each reward goes to the player who earned it."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

from helpers import TABLES, random_actions
from piquet_agents import arena, exploitability, load
from piquet_agents.base import draw
from piquet_env import BatchEnv, Config, PiquetError, State, discard_action
from piquet_train import PiquetPolicy, PiquetVecEnv, lower_bound, train
from piquet_train.networks.contract import Network
from piquet_train.networks.suit import SuitNetwork
from piquet_train.rollout import Decided, advantages, play, reward_scale

pytestmark = pytest.mark.slow
SMALL = {
    "value_share": 0,
    "suit_width": 16,
    "table_width": 32,
    "blocks": 1,
    "threads": 1,
    "curve_deals": 0,
    "report_deals": 0,
}
UNIFORM = 14.488


@pytest.mark.parametrize(
    ("algorithm", "most", "settings"),
    [
        ("ppo", 1.5, {"steps": 150_000, "games": 256, "minibatch": 512}),
        ("mmd", 1.0, {"steps": 150_000, "games": 256, "minibatch": 512}),
        ("nfsp", 5.0, {"steps": 150_000, "games": 128, "minibatch": 256, "anticipation": 0.3}),
        ("sb3", 5.5, {"steps": 60_000, "envs": 64, "minibatch": 256}),
    ],
)
def test_a_trainer_learns_the_tiny_pack(algorithm, most, settings):
    report = train(algorithm, "run", environment={"pack": "tiny"}, exploitability=True, **SMALL | settings)
    assert report["exploitability"] < most
    assert exploitability("run", pack="tiny").exploitability == pytest.approx(report["exploitability"])


@pytest.mark.parametrize(
    ("algorithm", "most"),
    [("ppo", 2), ("mmd", 2), ("nashpg", 1.5), ("rnad", 2), ("nfsp", 3), ("psro", 3), ("escher", 3)],
)
def test_each_algorithm_learns_on_the_plain_track(algorithm, most):
    """The limits leave room for another CPU's rounding. With too few samples, NFSP and ESCHER end at about 8."""
    settings = {"steps": 200_000, "value_share": 0, "games": 128, "threads": 1, "curve_deals": 0, "report_deals": 0}
    settings |= {"rounds": 4} if algorithm in ("nashpg", "rnad", "psro") else {}
    settings |= {"steps": 400_000} if algorithm == "psro" else {}  # a quarter go to games between its members
    report = train(algorithm, "run", track="plain", environment={"pack": "tiny"}, exploitability=True, **settings)
    assert report["exploitability"] < most
    assert exploitability("run", pack="tiny").exploitability == pytest.approx(report["exploitability"])
    shapes = [each.shape for name, each in load_file(report["agent"]).items() if name.endswith("weight")]
    assert sorted(shapes) == [(256, 1), (256, 77), (256, 256), (662, 256)]


def test_psro_with_exact_responses_solves_the_tiny_pack():
    settings = {"response": "exact", "steps": 60, "exploitability": True, "curve_deals": 0, "report_deals": 0}
    assert train("psro", "run", environment={"pack": "tiny"}, **settings)["exploitability"] < 0.1


def test_the_plain_track_picks_cards_on_the_full_pack_and_refuses_privileges():
    train("ppo", "run", track="plain", steps=1, games=4, threads=1, curve_deals=0, report_deals=0)
    assert load_file("run/agent.safetensors")["actions_out.bias"].shape == (74,)
    assert arena(["run", "random"], 2).decisions.all()
    with pytest.raises(PiquetError, match="critic cannot be set on the plain track"):
        train("ppo", "other", track="plain", critic="state")
    with pytest.raises(PiquetError, match=r"full pack.*eight pack"):
        load("run", pack="eight")


@pytest.mark.parametrize("discard", ["set", "cards"])
def test_discards_are_learned_on_the_full_pack(discard):
    settings = SMALL | {"steps": 150_000, "games": 128, "minibatch": 512}
    train("ppo", "run", environment={"discard": discard, "declarations": "auto"}, **settings)
    agent = load("run")
    step = (batch := BatchEnv(500, 1)).reset()
    batch.step(agent.act(step.observation, step.action_mask))
    aces = np.bitwise_count(batch.games["discards"][:, 0] & 0x80808080).sum()
    assert aces / np.bitwise_count(batch.games["discards"][:, 0]).sum() < 1 / 8 / 4


def test_a_judge_mends_a_networks_discards_and_changes_nothing_else():
    train("ppo", "plain", **SMALL | {"steps": 1, "games": 8})
    quiet = {"threads": 1, "curve_deals": 0, "report_deals": 0}
    train("judge", "judged", initial_weights="plain/agent.safetensors", steps=8000, games=64, **quiet)
    agents = ["judged:temperature=0", "plain:temperature=0"]
    mean, ci95 = arena(agents, 500, discard="cards").versus()
    assert mean > ci95
    step = (batch := BatchEnv(20, 1)).reset()
    for _ in range(8):
        step = batch.step(step.action_mask.argmax(axis=1))
    assert np.array_equal(
        *(load(each).probabilities(step.observation, step.action_mask) for each in ("plain", "judged"))
    )
    barely = {"keep_judge": True, "steps": 1, "games": 8, "chunks": 2, "learning_rate": 1e-9} | quiet
    train("judge", "kept", initial_weights="judged/agent.safetensors", **barely)
    before, after = (load_file(f"{each}/agent.safetensors") for each in ("judged", "kept"))
    assert all(np.allclose(before[name], after[name], atol=1e-6) for name in before)
    with pytest.raises(PiquetError, match="no judge to keep"):
        train("judge", "none", initial_weights="plain/agent.safetensors", **barely)


def test_a_judge_is_refused_for_a_network_that_picks_cards():
    train("ppo", "plain", environment={"discard": "cards"}, **SMALL | {"steps": 1, "games": 8})
    with pytest.raises(PiquetError, match="card by card"):
        train("judge", "judged", initial_weights="plain/agent.safetensors")


@pytest.mark.parametrize("table", TABLES[:3], ids=str)
def test_self_play_beats_random_at_larger_tables(table):
    train("ppo", "run", environment=table, **SMALL | {"steps": 60_000, "games": 128, "minibatch": 512})
    mean, ci95 = arena(["run", "random"], 100, **table).versus()
    assert mean > ci95


@pytest.mark.parametrize("algorithm", ["ppo", "nashpg", "rnad", "nfsp", "psro", "escher", "sb3"])
def test_trainers_take_every_option(algorithm):
    options = {"rules": "club", "match": "hundred", "pack": "3-JQKA-4-2", "discard": "cards", "declarations": "auto"}
    options |= {"reward": "win", "elder": "random", "stake": 2, "on_illegal": "forfeit"}
    few = {"envs": 8} if algorithm == "sb3" else {"games": 8}
    report = train(algorithm, "run", environment=options, **SMALL | few | {"steps": 1, "report_deals": 5})
    assert report["arena"]["options"] == options


@pytest.mark.parametrize(("method", "steps", "most"), [("cfr+", 500, 0.003), ("dcfr", 500, 0.002), ("mccfr", 200, 0.2)])
@pytest.mark.parametrize(("rules", "value"), [("regency", 12.2588005), ("club", 15.1022425)])
def test_cfr_finds_the_value_of_the_tiny_pack(method, steps, most, rules, value):
    options = {"pack": "tiny", "rules": rules}
    train("cfr", "run", method=method, steps=steps, curve_deals=0, report_deals=0, environment=options)
    exact = exploitability("run", **options)
    assert exact.exploitability < most
    assert -exact.best_response_as_younger - 1e-6 <= value <= exact.best_response_as_elder + 1e-6


def test_the_bound_comes_near_the_exact_figure():
    bound = lower_bound("random", steps=100_000, deals=4000, pack="tiny")
    assert 0.85 * UNIFORM < bound["lower_bound"] < UNIFORM + bound["ci95"]


def test_a_short_response_to_a_search_agent_starts_from_self_play(monkeypatch):
    prepared = lower_bound("pimc:samples=1,threads=1", steps=2000, deals=500, pack="tiny")
    monkeypatch.setattr("piquet_train.response.is_cheap", lambda agent: True)
    from_nothing = lower_bound("pimc:samples=1,threads=1", steps=2000, deals=500, pack="tiny")
    assert prepared["lower_bound"] - prepared["ci95"] > from_nothing["lower_bound"] + from_nothing["ci95"]


@pytest.mark.parametrize("options", [{}, {"match": "hundred"}, {"variant": "voleur"}], ids=str)
def test_returns_run_along_each_players_own_decisions(options):
    config, history = Config.of(**options), []

    def policy(turn):
        history.append(draw(turn.masks, turn.keys))
        sides = (turn.games["turn"] + turn.games["elder"]) % 2
        lead = (turn.games["totals"][:, 0] - turn.games["totals"][:, 1]) * (1 - 2 * sides)
        return Decided(history[-1], (sides, lead))

    for seed in range(10):
        history.clear()
        rollout = play(config, seed, range(1), policy)
        state, chosen = State(seed, **options), iter(history)
        while not state.is_over():
            legal = state.legal_actions()
            state.step(next(chosen)[0] if len(legal) > 1 else legal[0])
        expected = np.array(state.returns())[rollout.notes[0]] - rollout.notes[1]
        returns = advantages(rollout.rewards, np.zeros_like(rollout.rewards), rollout.following, 1.0)
        assert returns / reward_scale(config) == pytest.approx(expected, abs=1e-3)


def test_numpy_and_torch_give_the_same_policy_and_suits_share_weights():
    torch.manual_seed(0)
    network, batch = Network(SuitNetwork(Config()), Config()), BatchEnv(40)
    for layer in (network.module.cards_out, network.module.calls_out):
        torch.nn.init.normal_(layer.weight, std=0.3)
    agent, step, generator = (
        network.agent(),
        batch.reset(),
        np.random.default_rng(0),
    )
    for _ in range(12):
        actions = random_actions(step.action_mask, generator)
        logs = network.policy(network.encode(step.observation, step.action_mask != 0)).log_prob(torch.tensor(actions))
        ours = agent.probabilities(step.observation, step.action_mask)[np.arange(40), actions]
        assert logs.detach().numpy() == pytest.approx(np.log(ours), abs=1e-3)
        step = batch.step(actions)
    pack = [7, *range(8, 32, 3), 0, 1, 2]  # one longest suit, so that no tie is broken by suit
    pack += [card for card in range(32) if card not in pack]
    chances = []
    for cards in (pack, [(card + 8) % 32 for card in pack]):
        state = State(deals=[cards])
        chances.append(
            agent.probabilities([state.observe(0)], [state.action_mask()])[0, discard_action(cards[:3], cards[:12])]
        )
    assert chances[0] == pytest.approx(chances[1], rel=1e-3)


def test_maskable_ppo_trains_on_every_action_at_its_defaults_and_plays_in_the_arena():
    model = MaskablePPO("MlpPolicy", PiquetVecEnv(1, "random", seed=0), seed=0).learn(2048)
    model.save("model.zip")
    step = BatchEnv(4).reset()
    expected = model.predict(step.observation, action_masks=step.action_mask, deterministic=True)[0]
    assert np.array_equal(load("model.zip:temperature=0").act(step.observation, step.action_mask), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's measure of memory")
@pytest.mark.parametrize("discard", ["set", "cards"])
def test_sb3_trains_in_under_2_gb_and_saves_both_kinds_of_file(discard):
    code = f"""
from piquet_train.run import train
train("sb3", "run", steps=16_000, threads=1, curve_deals=0, report_deals=0, environment={{"discard": "{discard}"}})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    assert int(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout) < 2e6
    assert np.array_equal(arena(["run/model.zip", "random"], 5).margins, arena(["run", "random"], 5).margins)


@pytest.mark.parametrize("carried", [True, False])
def test_a_tiny_pack_model_that_picks_cards_loads_for_the_tiny_pack(carried):
    options = {"pack": "tiny", "discard": "cards"}
    env = PiquetVecEnv(4, "random", **options)
    if not carried:  # as in a file of release 0.1.0
        env.action_space = gymnasium.spaces.Discrete(74)
    model = MaskablePPO(PiquetPolicy, env, n_steps=16, n_epochs=1, policy_kwargs={"precision": "float32"}).learn(64)
    model.save("model.zip")
    step = BatchEnv(20, **options).reset()
    expected = model.predict(step.observation, action_masks=step.action_mask, deterministic=True)[0]
    assert np.array_equal(load("model.zip:temperature=0", **options).act(step.observation, step.action_mask), expected)
    if carried:
        assert load("model.zip").config.pack == "tiny"
        with pytest.raises(PiquetError, match="not trained for the full pack"):
            load("model.zip", pack="full")

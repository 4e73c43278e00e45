"""What each baseline shares with its authors' code."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from helpers import FIXTURES, same_agent
from piquet_agents import Workers, arena, exploitability, load
from piquet_env import BatchEnv, Config, View
from piquet_train import ESCHER, MMD, NFSP, PPO, RNaD, train
from piquet_train.networks.census import share_alive

QUIET = {"threads": 1, "curve_deals": 0, "report_deals": 0, "value_share": 0}
TINY = QUIET | {"pack": "tiny", "track": "plain"}


def learner(kind, config, **settings):
    return kind(kind.Settings.of(config, track="plain", threads=1, **settings), config, Workers())


def test_a_replay_that_is_smaller_than_a_rollout_keeps_its_share_of_elders_discards():
    config = Config(discard="cards")
    nfsp = learner(NFSP, config, games=64, replay=600, updates=1)

    def share(positions):
        views = [View(each, config=config) for each in nfsp.network.unpack(positions).arguments[0]]
        return np.mean([each.elder and each.asked == "discard" for each in views])

    rollout = nfsp.collect(0, 0.0)
    nfsp.learn(rollout, np.random.default_rng(0), 0.0)
    assert len(rollout.actions) > 3 * 600
    assert share(nfsp.replay.state()["position"]) == pytest.approx(share(rollout.notes.position), rel=0.3)


@pytest.mark.parametrize("kind", [NFSP, ESCHER])
@pytest.mark.parametrize("pack", ["tiny", "twenty"])
def test_the_samples_for_each_decision_do_not_depend_on_the_length_of_a_game(kind, pack):
    trainer = learner(kind, Config(pack=pack, discard="cards"), games=64, minibatch=32, samples=2, reservoir=1000)
    rows = len(trainer.collect(0, 0.0).actions)
    trainer.iterate(0, 0.0)
    steps = [each for name, each in trainer.state().items() if name.endswith("optimizer0/0/step")]
    assert 32 * np.array(steps) == pytest.approx([2 * rows] * (2 if kind is NFSP else 3), rel=0.1)


@pytest.mark.parametrize("variant", ["piquet", "normand", "voleur"])
def test_eschers_critic_sees_the_movers_observation_first(variant):
    escher = learner(ESCHER, Config(variant=variant, discard="cards"), games=8, reservoir=10)
    notes = escher.collect(0, 0.0).notes
    (observations,) = escher.regrets.unpack(notes.position).arguments
    assert np.array_equal(notes.state[:, : observations.shape[1]], observations)


@pytest.mark.parametrize("kind", [PPO, RNaD])
def test_a_part_of_an_epoch_counts(kind):
    steps = []
    for epochs in (1, 2.5):
        trainer = learner(kind, Config(pack="tiny"), games=128, minibatch=32, epochs=epochs)
        trainer.iterate(0, 0.0)
        steps += [each for name, each in trainer.state().items() if name.endswith("optimizer0/0/step")]
    assert steps[1] == pytest.approx(2.5 * steps[0], abs=1)


@pytest.mark.slow
def test_psro_ends_with_its_last_response():
    train("psro", "run", rounds=1, steps=60_000, games=128, minibatch=64, entropy=0.03, final_entropy=0.01, **TINY)
    assert load_file("run/checkpoint.safetensors")["mixture"].tolist() == pytest.approx([0, 1])
    assert arena(["run", "random"], 2000).versus().mean > 12  # a best response wins 14.5, and the first member 0


def test_mmd_clips_as_ppo_does():
    alike = TINY | vars(PPO.Settings.of(Config(pack="tiny"), track="plain")) | QUIET
    alike |= {"steps": 3000, "minutes": 0, "games": 64, "minibatch": 32, "clip": 0.01}
    train("ppo", "ppo", **alike)
    train(MMD, "mmd", proximity=0, **alike)
    assert same_agent("ppo", "mmd")


@pytest.mark.parametrize("network", ["", "mine:Mlp"])
def test_rnads_agent_drops_its_unlikeliest_actions(network, mine):
    for cutoff in (0, 0.49):
        report = train(
            "rnad", str(cutoff), cutoff=cutoff, steps=4000, games=64, network=network, exploitability=True, **TINY
        )
    step = BatchEnv(100, pack="tiny").reset()
    whole, cut = (load(each).probabilities(step.observation, step.action_mask) for each in ("0", "0.49"))
    kept = whole * (whole >= 0.49)
    assert (kept != whole).any()
    assert cut == pytest.approx(kept / kept.sum(axis=1, keepdims=True))
    assert exploitability("0.49").exploitability == pytest.approx(report["exploitability"])


def test_a_rate_that_kills_the_network_shows_in_the_log():
    shares = []
    for rate in (1e-4, 0.1):
        trainer = learner(PPO, Config(pack="twenty", discard="cards"), games=64, minibatch=64, learning_rate=rate)
        shares.append(trainer.iterate(0, 0.1)[1]["alive"])
        assert shares[-1] == share_alive(trainer.network)
    assert shares[0] > 0.8 > 0.5 > shares[1]


@pytest.mark.parametrize(
    ("name", "unchanged"),
    [
        ("rnad-2", {"cutoff": 0, "epochs": 1}),
        ("nfsp-1", {}),
        ("escher-2", {"mover_first": False}),
        ("ppo-1", {"tremble": 0}),
    ],
)
def test_a_stored_run_resumes_under_its_own_settings(name, unchanged):
    shutil.copytree(FIXTURES / name, "run")
    stored = tomllib.loads(Path("run/settings.toml").read_text())
    train(stored["algorithm"], "run", resume=True)
    now = tomllib.loads(Path("run/settings.toml").read_text())
    assert {key: now[key] for key in stored | unchanged} == stored | unchanged


def test_defaults_follow_the_pack_and_a_subclass_keeps_those_that_it_does_not_set(monkeypatch):
    tuned = {
        pack: {"plain": {"mmd": {"entropy": rate, "proximity": rate}}} for pack, rate in (("eight", 8), ("twenty", 20))
    }
    monkeypatch.setattr("piquet_train.settings._tuned", lambda: tuned)

    class Mine(MMD):
        class Settings(MMD.Settings):
            proximity = 0.25

    for pack, rate in (("tiny", 8), ("small", 8), ("twenty", 20), ("full", 20)):
        found = Mine.Settings.of(Config(pack=pack, discard="cards"), track="plain")
        assert (found.entropy, found.proximity) == (rate, 0.25)

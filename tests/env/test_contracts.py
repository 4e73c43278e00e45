"""Each API against its library's own implementation: the same calls must give the same answers."""

import copy
import pickle
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from helpers import pack_of
from piquet_env import (
    LEARNER,
    BatchEnv,
    OwnTurns,
    PiquetError,
    PiquetGymEnv,
    PiquetVectorEnv,
    ResetNeeded,
    View,
    piquet_v0,
    read_records,
)
from piquet_env.actions import PASS
from piquet_train import PiquetVecEnv

POOL, SEEDS = {"heuristic": 3, "random": 1}, [7, 3, 11]


class Counting:
    def __init__(self):
        self.games = set()

    def act(self, observations, masks, game_ids):
        self.games.update(game_ids.tolist())
        return masks.argmax(axis=1)


class Gymnasium:
    """A vector of three, in the words that the shared tests use."""

    def __init__(self, native, opponent=POOL, mode=AutoresetMode.SAME_STEP, **options):
        options = {"pack": "tiny"} | options
        singles = [partial(PiquetGymEnv, opponent, **options)] * 3
        self.env = (
            PiquetVectorEnv(3, opponent, mode, **options) if native else SyncVectorEnv(singles, autoreset_mode=mode)
        )
        self.get, self.call = self.env.get_attr, self.env.call
        self.env.reset(seed=SEEDS)

    def step(self):
        return self.env.step(np.array([np.flatnonzero(each)[-1] for each in self.call("action_masks")]))

    def set(self, name, value, slot):
        self.env.set_attr(name, [value if at == slot else each for at, each in enumerate(self.get(name))])

    def reset_one(self, slot, seed=None, **options):
        options["reset_mask"] = np.arange(3) == slot
        return self.env.reset(seed=[seed] * 3, options=options)[0][slot]

    def picture(self):
        return self.env.render()


class Sb3:
    def __init__(self, native, opponent=POOL, **options):
        options = {"pack": "tiny"} | options
        singles = [partial(PiquetGymEnv, opponent, **options)] * 3
        self.env = PiquetVecEnv(3, opponent, **options) if native else DummyVecEnv(singles)
        self.get, self.call, self.set = self.env.get_attr, self.env.env_method, self.env.set_attr
        self.env.reset()
        for slot, seed in enumerate(SEEDS):
            self.reset_one(slot, seed)

    step = Gymnasium.step

    def reset_one(self, slot, seed=None, **options):
        ((seen, _),) = self.call("reset", seed=seed, options=options, indices=slot)
        return seen

    def picture(self):
        return self.env.render()


def plain(value):
    """For comparing. Where Gymnasium's `_key` is false, the value under `key` means nothing."""
    if isinstance(value, dict):
        kept = {
            key: each[value[f"_{key}"]] if f"_{key}" in value and not isinstance(each, dict) else each
            for key, each in value.items()
        }
        return {key: plain(each) for key, each in kept.items()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return str(value.dtype), value.shape, value.tobytes()
    return [plain(each) for each in value] if isinstance(value, list | tuple | np.ndarray) else value


def steps(vector, number=25):
    return [vector.step() for _ in range(number)]


def swapping_one_opponent(vector):
    other, before = Counting(), steps(vector, 2)
    vector.set("opponent", other, 1)
    after = steps(vector)
    assert other.games and vector.get("opponent")[1] is other
    return before, after, sorted(other.games), vector.get("opponent")[0]


def resetting_one_game(vector):
    found = []
    for how in ({}, {"seed": 5}, {"deals": ["9C TC JC 9D TD JD"], "elder": 1}, {}):
        found += [steps(vector, 2), vector.reset_one(len(found) // 2 % 3, **how)]
    return found, steps(vector)


def attributes(vector):
    vector.env.set_attr("level", 1)
    vector.set("level", 2, 2)
    with pytest.raises(AttributeError):
        vector.get("nothing")
    return vector.get("level"), vector.get("render_mode"), vector.get("action_space"), vector.get("observation_space")


def copying(vector):
    steps(vector, 3)
    twin = copy.copy(vector)
    twin.env = pickle.loads(pickle.dumps(vector.env))
    twin.call = twin.env.call if isinstance(vector, Gymnasium) else twin.env.env_method
    found = steps(vector)
    assert plain(steps(twin)) == plain(found)
    return found


@pytest.mark.parametrize("library", [Gymnasium, Sb3])
@pytest.mark.parametrize("use", [steps, swapping_one_opponent, resetting_one_game, attributes, copying])
def test_a_vector_answers_as_the_librarys_own_does(library, use):
    assert plain(use(library(True))) == plain(use(library(False)))


@pytest.mark.parametrize("library", [Gymnasium, Sb3])
def test_a_vector_draws_what_the_librarys_own_does(library, monkeypatch, capsys):
    ours, theirs = (library(native, render_mode="rgb_array") for native in (True, False))
    assert plain(ours.picture()) == plain(theirs.picture())
    assert ours.env.metadata["render_fps"] == theirs.env.metadata["render_fps"]
    monkeypatch.setattr("piquet_env.render.display._has_window", lambda: False)
    vector = library(True, render_mode="human")
    capsys.readouterr()
    vector.step()
    assert capsys.readouterr().out.count("Piquet, regency rules") == 1


def test_the_other_autoreset_modes_answer_as_gymnasiums_own_do():
    ours, theirs = (Gymnasium(native, mode="NextStep") for native in (True, False))
    assert plain(steps(ours)) == plain(steps(theirs))
    ours, theirs = (Gymnasium(native, mode=AutoresetMode.DISABLED) for native in (True, False))
    for _ in range(25):
        step = theirs.step()
        assert plain(ours.step()) == plain(step)
        if step[2].any():
            with pytest.raises(ResetNeeded):
                ours.step()
            assert np.array_equal(*(each.env.reset(options={"reset_mask": step[2]})[0] for each in (ours, theirs)))
    made = gymnasium.make_vec("piquet_env/Piquet-v0", 2, autoreset_mode=AutoresetMode.SAME_STEP)
    assert made.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP != PiquetVectorEnv.metadata["autoreset_mode"]


def test_a_reset_mask_may_be_a_list_and_a_bad_one_changes_nothing():
    envs = PiquetVectorEnv(3)
    before = envs.reset(seed=0)[0]
    for bad in (
        {"options": {"reset_mask": [True]}},
        {"seed": [1, 2]},
        {"seed": [1, 2, -3]},
        {"options": {"reset_mask": [1, 0, 0]}},
    ):
        with pytest.raises(PiquetError):
            envs.reset(**bad)
    after = envs.reset(options={"reset_mask": [True, False, False]})[0]
    assert (after == before).all(axis=1).tolist() == [False, True, True]


def test_a_batch_that_is_reset_in_part_keeps_the_others_given_deals_and_records():
    batch = BatchEnv(2, record="games.jsonl", autoreset=False, match="rubicon")
    batch.reset(0, {"deals": [pack_of("AS"), pack_of("KS")]})
    step = pickle.loads(pickle.dumps(batch)).reset([None, 4], where=[False, True])
    assert np.array_equal(step.observation, batch.reset([None, 4], where=[False, True]).observation)
    while not step.terminated.all():
        step = batch.step(step.action_mask.argmax(axis=1))
    games = [each.replay() for each in read_records("games.jsonl")]
    assert sorted(each.scores for each in games) == sorted(step.scores.tolist())
    assert sum(each.opening()["deals"][1] == pack_of("KS") for each in games) == 1


def test_what_belongs_to_the_whole_vector_is_not_changed_for_a_part():
    env = PiquetVecEnv(3)
    for call in (
        lambda: env.set_attr("reward_scale", 2, 0),
        lambda: env.env_method("close", indices=0),
        lambda: env.get_attr("opponent", 3),
    ):
        with pytest.raises(PiquetError):
            call()
    env.set_attr("reward_scale", 2)
    assert env.reward_scale == 2


@pytest.mark.parametrize("build", [PiquetGymEnv, partial(PiquetVectorEnv, 2)])
def test_np_random_and_its_seed_govern_the_deals(build):
    def deals(env, **first):
        return [env.reset(**first)[0].tobytes(), env.reset()[0].tobytes()]

    unseeded = deals(env := build())
    assert deals(build(), seed=env.np_random_seed) == unseeded != deals(build())
    found = []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        found.append(deals(env))
    assert found[0] == found[1] != found[2]
    env.reset(seed=4)
    env.np_random.random()
    assert copy.deepcopy(env).reset()[0].tobytes() == deals(build(), seed=4)[1]


def test_no_last_mask_is_empty_and_own_turns_lets_the_last_action_go():
    env, over = PiquetGymEnv(pack="tiny"), False
    info = env.reset(seed=0)[1]
    while not over:
        _, _, over, _, info = env.step(info["action_mask"].argmax())
    assert np.flatnonzero(info["action_mask"]).tolist() == np.flatnonzero(env.action_masks()).tolist() == [PASS]
    assert list(info) == ["action_mask"]
    turns = OwnTurns(["random"], pack="tiny")
    turns.reset()
    assert turns.infos[LEARNER]["opponent"] == "random"
    for _ in turns.agent_iter():
        turns.step(turns.last()[0]["action_mask"].argmax())
    assert (turns.agents, turns.metadata["render_fps"]) == ([], 2)


def test_a_pool_draws_one_opponent_for_each_game_by_weight_and_says_which():
    members = [Counting(), Counting(), Counting()]
    envs = PiquetVectorEnv(2000, dict(zip(members, (3, 1, 0), strict=True)), pack="tiny")
    info = envs.reset(seed=0)[1]
    drawn, ids = info["opponent_index"], envs.seats.game_ids.copy()
    assert np.bincount(drawn, minlength=3) / 2000 == pytest.approx([0.75, 0.25, 0], abs=0.03)
    envs.opponent = dict(zip(members, (1, 100, 0), strict=True))
    for _ in range(2):
        info = envs.step(info["action_mask"].argmax(axis=1))[4]
    assert np.array_equal(info["opponent_index"], drawn)
    assert [each.games for each in members] == [set(ids[drawn == at].tolist()) for at in range(3)]
    assert envs.reset()[1]["opponent_index"].mean() > 0.97


@pytest.mark.parametrize(
    "bad", [[], {"random": 0}, {"random": -1}, {"random": "a"}, ["random", "rondom"], [3], [["random"]]], ids=str
)
def test_a_bad_pool_is_refused_and_the_old_opponent_stays(bad):
    env = PiquetGymEnv("random")
    with pytest.raises(PiquetError):
        env.opponent = bad
    assert env.opponent == "random"
    assert View(env.reset(seed=0)[0]).asked


def test_an_opponents_annotations_are_never_evaluated():
    later = "" if sys.version_info >= (3, 14) else "from __future__ import annotations\n"
    exec(later + "def act(seen: Unknown, masks, game_ids: Unknown) -> Unknown: return masks.argmax(1)", names := {})
    env = PiquetGymEnv(names["act"])
    assert env.step(env.reset(seed=0)[1]["action_mask"].argmax())[1] == 0


@pytest.mark.parametrize("options", [{}, {"discard": "cards"}])
def test_a_masked_sample_is_what_gymnasiums_would_be(options):
    ours = piquet_v0.env(**options).action_space("player_0")
    theirs, generator = gymnasium.spaces.Discrete(ours.n), np.random.default_rng(0)
    assert ours == theirs == ours and ours.seed(1) == theirs.seed(1)
    for share in (0, 0.0005, 0.02, 0.5, 1) * 60:
        mask = (generator.random(2 * ours.n) < share).astype(np.int8)
        for each in (mask[::2], mask[::2].copy(), None):
            drawn, wanted = ours.sample(each), theirs.sample(each)
            assert (drawn, type(drawn)) == (wanted, type(wanted))
    for bad in (np.full(ours.n, 2, np.int8), np.full(ours.n, -1, np.int8), np.ones(ours.n, bool), np.ones(3, np.int8)):
        with pytest.raises(AssertionError):
            ours.sample(bad)

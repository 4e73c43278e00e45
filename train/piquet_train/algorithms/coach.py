"""Coaching a trained network's calls and cards with the solver, in self-play.

In the true deal the solver values every legal action, so the policy gradient need not sample one. What open hands
cannot show is what a choice tells or hides. That is learned as PPO would, from the points that each player later gives
away by the solver's reckoning, which have none of the luck of the deal in them.

Discards are played by the network that the run starts from, and the new one is held to them.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.neural import judge
from piquet_agents.neural.agent import NetworkAgent, checked_shape
from piquet_agents.search.playouts import call_in_full, lead_of
from piquet_agents.solver.alphabeta import Workspace, card_values, node_value
from piquet_agents.solver.tally import pique_needed
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_agents.workers import Workers
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.state import ELDER, EXCHANGE, PLAY, YOUNGER, Game, blank_game, counting_cards, side_of
from piquet_env.engine.step import apply, count_legal, nth_legal
from piquet_env.errors import PiquetError
from piquet_train.algorithms.base import NetworkTrainer
from piquet_train.networks.contract import Inputs, Network
from piquet_train.networks.devices import device_named, seeded
from piquet_train.networks.privileged import Privileged
from piquet_train.networks.suit import SuitNetwork
from piquet_train.optimizers import Optimizer
from piquet_train.rollout import Decided, Rollout, Turn, advantages, play, reward_scale
from piquet_train.rows import rows_of
from piquet_train.settings import ABOVE_ZERO, NetworkSettings, setting
from piquet_train.trainer import Figures, Stateful

_UNKNOWN = 10**6
_SOFTENING = 3.0  # of the discards that are held, so that the order of the unlikely ones is kept too


@kernel
def _node(game: Game, seat: int) -> tuple[int, int, int, int, int]:
    pique = pique_needed(game.points[side_of(game, seat)], game.points[side_of(game, 1 - seat)])
    return game.hands[seat], game.hands[1 - seat], wide(game.tricks[seat]), wide(game.tricks[1 - seat]), pique


@kernel
def _solve(
    games: np.ndarray, rows: np.ndarray, spare: np.ndarray, workspace: Workspace, known: np.ndarray, out: np.ndarray
) -> None:
    """The points to come after each card or call. `known` keeps the value of each game's play, without a pique."""
    after = spare[0]
    for row in range(len(games)):
        game, seat = games[row], wide(games[row].turn)
        if game.phase == PLAY:
            card_values(_node(game, seat), game.led, workspace, out[row])
        for place in range(count_legal(game) if EXCHANGE < game.phase < PLAY else 0):
            spare[0], call = game, nth_legal(game, place)
            apply(after, call)
            call_in_full(after)
            node = _node(after, ELDER)
            if known[rows[row]] == _UNKNOWN:
                known[rows[row]] = node_value((node[0], node[1], 0, 0, 0), 0, workspace)
            value = node_value(node, known[rows[row]], workspace) if 0 < abs(node[4]) <= 13 else known[rows[row]]
            out[row, call] = lead_of(after, seat) - lead_of(game, seat) + (-value if seat == YOUNGER else value)


class Notes(NamedTuple):
    inputs: Inputs
    privileged: Privileged
    held: np.ndarray  # the decision is in the exchange, where the first network plays
    scores: np.ndarray  # of whichever network played
    best: np.ndarray  # the solver's value of the best action
    regrets: np.ndarray  # what each action gives away beside that
    values: np.ndarray


class Samples(NamedTuple):
    actions: np.ndarray
    notes: Notes
    later: np.ndarray  # the advantage, less what the action gives away at once
    residuals: np.ndarray  # the return, less the solver's value


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, network: Network, first: Network, discarder: NetworkAgent
) -> Rollout[Notes]:
    workspace = Workspace.new(counting_cards(blank_game(config)), 17)
    known = np.full(len(slots), _UNKNOWN)

    def decide(turn: Turn) -> Decided[Notes]:
        inputs = network.encode(turn.observations, turn.masks)
        privileged = Privileged.of(turn.games, config, "state")
        held = turn.games["phase"] <= EXCHANGE
        solved = np.zeros((len(held), FIRST_DISCARD))
        _solve(turn.games, turn.slots - slots.start, turn.games[:1].copy(), workspace, known, solved)
        best = np.where(inputs.legal[:, :FIRST_DISCARD], solved, -_UNKNOWN).max(axis=1) * ~held

        scores = np.zeros(inputs.legal.shape, np.float32)
        values = best.copy()
        actions = np.zeros(len(held), np.int64)
        if not held.all():
            rows = np.flatnonzero(~held)
            output = network.forward(rows_of(inputs, rows), rows_of(privileged, rows))
            scores[rows] = output.scores.cpu().numpy()
            actions[rows] = output.policy.sample(turn.keys[rows])
            values[rows] += output.values.cpu().numpy()
        if held.any():
            rows = np.flatnonzero(held)
            scores[rows] = first.forward(rows_of(inputs, rows)).scores.cpu().numpy()
            actions[rows] = discarder.choose(turn.observations[rows], turn.masks[rows], turn.keys[rows])
        numbers = (each.astype(np.float32) for each in (best, best[:, None] - solved, values))
        return Decided(actions, Notes(inputs, privileged, held, scores, *numbers))

    return play(config, seed, slots, decide)


def _grown(network: Network, weights: Tensors) -> Tensors:
    """The weights in a network that may be wider or deeper. What is added starts with next to no effect."""
    grown = network.state()
    for name, fresh in grown.items():
        if name.startswith("value_out"):
            fresh[:] = 0
        elif name not in weights:
            fresh *= 0.05
        else:
            fresh[: len(weights[name])] = 0
            fresh[tuple(map(slice, weights[name].shape))] = weights[name]
    return grown


class Coach(NetworkTrainer):
    """The solver's coaching of a trained network's calls and cards."""

    @dataclass(frozen=True)
    class Settings(NetworkSettings):
        initial_weights: str = setting("", "the weights file of the network to coach, which may be made larger")
        learning_rate: float = setting(2e-3, "at the start; it falls in a line to nothing", ABOVE_ZERO)
        games: int = setting(1024, "whole games in each rollout", 1, 2**20)
        chunks: int = setting(1, "parts of a rollout, for Ray's workers or, with a GPU, for the threads", 1, 2**16)
        minibatch: int = setting(2048, "decisions in each gradient step", 1)
        epochs: int = setting(2, "passes over each rollout", 1)
        temperature: float = setting(0.1, "the points that a nat of entropy is worth at the start")
        final_temperature: float = setting(0.05, "and at the end")
        foresight: float = setting(0.5, "weight of what both players give away later, beside what is lost at once")
        gae_lambda: float = setting(0.7, "over a player's own decisions", 0, 1)

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.config.require_two_players("the coach")
        path = settings.initial_weights
        if not path:
            raise PiquetError("the coach improves a trained network: name its file in --initial-weights")
        header, weights = read_tensors(path, "weights")
        one_deal = self.config.but(match="deal", reward="points", stake=1, discard="set")
        if trained_for(path, header, self.config).discard != "set" or self.config != one_deal:
            raise PiquetError('the coach needs one deal, for points, and a network that learned with discard="set"')
        then = checked_shape(path, header, weights, self.config)
        sizes = (max(getattr(then, name), getattr(settings, name)) for name in ("suit_width", "table_width", "blocks"))
        with seeded(settings.seed):
            self.module = SuitNetwork(self.config, *sizes).to(device_named(settings.device))
        self.network = Network(self.module, self.config, settings.precision)
        self.network.restore(_grown(self.network, weights))
        self.first_run = header.get("network_run", header.get("run"))
        self.judge = {name: weights[name] for name in judge.NAMES & weights.keys()}
        self.first = self.network.frozen()
        self.optimizer = Optimizer(self.network, settings.gradient_clip, muon=True)

    def _drift_of_discards(self, held: Notes) -> Tensor:
        old = self.network.distribution(self.tensor(held.scores) / _SOFTENING, held.inputs)
        new = self.network.distribution(self.network.forward(held.inputs).scores / _SOFTENING, held.inputs)
        return old.divergence(new).mean()

    def _step(
        self, samples: Samples, held: Notes, generator: np.random.Generator, progress: float
    ) -> dict[str, Tensor]:
        settings, notes = self.settings, samples.notes
        output = self.network.forward(notes.inputs, notes.privileged, pad=False)
        old_policy = self.network.distribution(self.tensor(notes.scores), notes.inputs)
        actions, later = self.tensor(samples.actions), self.tensor(samples.later)
        ratio = (output.policy.log_prob(actions) - old_policy.log_prob(actions)).exp()
        some_held = generator.choice(len(held.held), min(len(held.held), 1 + len(actions) // 16), replace=False)
        terms = {
            "regret": (output.policy.probs[0] * self.tensor(notes.regrets)).sum(dim=1).mean(),
            "later": -torch.min(ratio * later, ratio.clamp(0.5, 2) * later).mean(),
            "entropy": output.policy.entropy().mean(),
            "value": torch.nn.functional.smooth_l1_loss(output.values, self.tensor(samples.residuals), beta=10.0),
            "discards": self._drift_of_discards(rows_of(held, some_held)),
        }
        temperature = settings.temperature + progress * (settings.final_temperature - settings.temperature)
        weights = {"regret": 1, "later": settings.foresight, "entropy": -temperature, "value": 1, "discards": 0.2}
        total = torch.stack([weights[name] * term for name, term in terms.items()]).sum()
        self.optimizer.step(total, self.learning_rate(progress))
        return terms

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        discarder = self.module.to_numpy(self.first.state() | self.judge)
        return self.roll(_roll, iteration, self.network, self.first, discarder)

    def learn(self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float) -> Figures:
        notes = rollout.notes
        points = rollout.rewards / reward_scale(self.config)
        advantage = advantages(points, notes.values, rollout.following, self.settings.gae_lambda)
        given_away = notes.regrets[np.arange(len(points)), np.where(notes.held, 0, rollout.actions)]
        samples = Samples(rollout.actions, notes, advantage + given_away, notes.values + advantage - notes.best)
        step = partial(
            self._step, held=rows_of(notes, np.flatnonzero(notes.held)), generator=generator, progress=progress
        )
        figures = self.fit(step, rows_of(samples, np.flatnonzero(~notes.held)), generator, self.settings.epochs)
        return figures | {"given_away_a_deal": float(given_away[~notes.held].sum()) / self.settings.games / 2}

    def parts(self) -> dict[str, Stateful]:
        return self.optimizer.parts() | {"first": self.first}

    def agent(self) -> NetworkAgent:
        return self.module.to_numpy(self.network.state() | self.judge)

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.module.save(path, self.network.state() | self.judge, about | {"network_run": self.first_run})

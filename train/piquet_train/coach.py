"""Coaching a trained network's calls and cards with the solver, in self-play.

In the true deal the solver values every legal action, so the policy gradient need not sample one. What open hands
cannot show is what a choice tells or hides. That is learned as PPO would, from the points that each player later gives
away by the solver's reckoning, which have none of the luck of the deal in them.

Discards are played by the network that the run starts from, and the new one is held to them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from piquet_agents.neural import judge
from piquet_agents.neural.agent import NetworkAgent, checked_shape, save_weights
from piquet_agents.neural.architecture import Shape
from piquet_agents.search.playouts import call_in_full, lead_of
from piquet_agents.solver.alphabeta import Memory, card_values, node_value
from piquet_agents.solver.tally import pique_needed
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_agents.workers import Workers
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import ELDER, EXCHANGE, PLAY, YOUNGER, Game, blank_game, counting_cards, side_of
from piquet_env.engine.step import apply, count_legal, nth_legal
from piquet_env.errors import PiquetError
from piquet_train.learner import Learner, NetworkTrainer, frozen
from piquet_train.model import Network
from piquet_train.network import device_of, seeded
from piquet_train.privileged import hidden_cards
from piquet_train.rollout import Columns, Rollout, Turn, advantages, minibatches, play, reward_scale, rows_of
from piquet_train.settings import CoachSettings
from piquet_train.trainer import prefixed, under

_UNKNOWN = 10**6
_SOFTENING = 3.0  # of the discards that are held, so that the order of the unlikely ones is kept too


@kernel
def _node(game: Game, seat: int) -> tuple[int, int, int, int, int]:
    pique = pique_needed(game.points[side_of(game, seat)], game.points[side_of(game, 1 - seat)])
    return game.hands[seat], game.hands[1 - seat], wide(game.tricks[seat]), wide(game.tricks[1 - seat]), pique


@kernel
def _solve(
    games: np.ndarray, rows: np.ndarray, spare: np.ndarray, memory: Memory, known: np.ndarray, out: np.ndarray
) -> None:
    """The points to come after each card or call. `known` keeps the value of each game's play, without a pique."""
    after = spare[0]
    for row in range(len(games)):
        game, seat = games[row], wide(games[row].turn)
        if game.phase == PLAY:
            card_values(_node(game, seat), game.led, memory, out[row])
        for place in range(count_legal(game) if EXCHANGE < game.phase < PLAY else 0):
            spare[0], call = game, nth_legal(game, place)
            apply(after, call)
            call_in_full(after)
            node = _node(after, ELDER)
            if known[rows[row]] == _UNKNOWN:
                known[rows[row]] = node_value((node[0], node[1], 0, 0, 0), 0, memory)
            value = node_value(node, known[rows[row]], memory) if 0 < abs(node[4]) <= 13 else known[rows[row]]
            out[row, call] = lead_of(after, seat) - lead_of(game, seat) + (-value if seat == YOUNGER else value)


@torch.inference_mode()
def _roll(config: Config, seed: int, slots: range, network: Network, first: Network, player: NetworkAgent) -> Rollout:
    memory, known = Memory.new(counting_cards(blank_game(config)), 17), np.full(len(slots), _UNKNOWN)

    def decide(turn: Turn) -> Columns:
        inputs = network.encode(turn.observations, turn.masks, config) | {"hidden": hidden_cards(turn.games, config)}
        worth, held = np.zeros((len(turn.games), FIRST_DISCARD)), turn.games["phase"] <= EXCHANGE
        _solve(turn.games, turn.slots - slots.start, turn.games[:1].copy(), memory, known, worth)
        best = np.where(inputs["legal"][:, :FIRST_DISCARD], worth, -_UNKNOWN).max(axis=1) * ~held
        scores, value, actions = np.zeros(inputs["legal"].shape, np.float32), best.copy(), np.zeros(len(best), np.int64)
        if len(rows := np.flatnonzero(~held)):
            answer = network.ask(rows_of(inputs, rows), config, "state")
            scores[rows], actions[rows] = answer.scores.cpu().numpy(), answer.choices.sample(turn.keys[rows])
            value[rows] += answer.value.cpu().numpy()
        if len(rows := np.flatnonzero(held)):
            scores[rows] = first.ask(rows_of(inputs, rows), config).scores.cpu().numpy()
            actions[rows] = player.choose(turn.observations[rows], turn.masks[rows], turn.keys[rows])
        numbers = {"regrets": best[:, None] - worth, "value": value, "best": best}
        found = {name: each.astype(np.float32) for name, each in numbers.items()}
        return inputs | found | {"held": held, "scores": scores, "action": actions}

    return play(config, seed, slots, decide)


def _grown(network: Network, weights: Tensors) -> Tensors:
    """The weights in a network that may be wider or deeper. What is added starts with next to no effect."""
    grown = network.weights()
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
    settings: CoachSettings
    network: Network

    def __init__(self, settings: CoachSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.config.require_two_players("the coach")
        if not (path := settings.initial_weights):
            raise PiquetError("the coach improves a trained network: name its file in --initial-weights")
        header, weights = read_tensors(path, "weights")
        plain = {"match": "deal", "reward": "points", "stake": 1, "discard": "set"}
        if trained_for(path, header, self.config).discard != "set" or self.config != self.config.but(**plain):
            raise PiquetError('the coach needs one deal, for points, and a network that learned with discard="set"')
        then = checked_shape(path, header, weights, self.config)
        sizes = (max(getattr(then, name), getattr(settings, name)) for name in ("suit_width", "table_width", "blocks"))
        with seeded(settings.seed):
            self.network = Network(Shape(2, *sizes), settings.precision).to(device_of(settings))
        self.network.set_weights(_grown(self.network, weights))
        self.first_run = header.get("network_run", header.get("run"))
        self.judge = {name: weights[name] for name in judge.NAMES & weights.keys()}
        self.first = frozen(self.network)
        self.learner = Learner(self.network, settings.gradient_clip, muon=True)

    def _losses(self, batch: Columns, held: Columns) -> dict[str, Tensor]:
        answer, actions = self.network.ask(batch, self.config, "state", pad=False), self.tensor(batch["action"])
        now, before = answer.choices, self.network.choices_from(self.tensor(batch["scores"]), batch, self.config)
        ratio = (now.log_prob(actions) - before.log_prob(actions)).exp()
        later = self.tensor(batch["later"])
        scores = self.network.ask(held, self.config).scores, self.tensor(held["scores"])
        new, old = (self.network.choices_from(each / _SOFTENING, held, self.config) for each in scores)
        return {
            "regret": (now.probs[0] * self.tensor(batch["regrets"])).sum(dim=1).mean(),
            "later": -torch.min(ratio * later, ratio.clamp(0.5, 2) * later).mean(),
            "entropy": now.entropy().mean(),
            "value": torch.nn.functional.smooth_l1_loss(answer.value, self.tensor(batch["target"]), beta=10.0),
            "discards": old.divergence(new).mean(),
        }

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, shuffler = self.settings, np.random.default_rng(self.seed_for(iteration))
        player = NetworkAgent(self.config, self.network.shape, self.first.weights() | self.judge)
        columns, decisions, _ = self.roll(_roll, iteration, self.network, self.first, player)
        columns["reward"] /= reward_scale(self.config)
        advantage, held = advantages(columns, settings.gae_lambda), columns["held"]
        taken = np.take_along_axis(columns["regrets"], np.where(held, 0, columns["action"])[:, None], axis=1)[:, 0]
        columns |= {"later": advantage + taken, "target": columns["value"] + advantage - columns["best"]}
        temperature = settings.temperature + progress * (settings.final_temperature - settings.temperature)
        weights = {"regret": 1, "later": settings.foresight, "entropy": -temperature, "value": 1, "discards": 0.2}
        figures = []
        for _ in range(settings.epochs if (~held).any() else 0):
            parts = minibatches(shuffler.permutation(np.flatnonzero(~held)), settings.minibatch)
            for rows in parts:
                some = shuffler.choice(np.flatnonzero(held), min(held.sum(), 1 + len(rows) // 16), replace=False)
                losses = self._losses(rows_of(columns, rows), rows_of(columns, some))
                total = torch.stack([weights[name] * each for name, each in losses.items()]).sum()
                self.learner.descend(total, self.learning_rate(progress))
                figures.append({name: each.item() for name, each in losses.items()})
        means = {name: float(np.mean([each[name] for each in figures])) for name in (figures or [{}])[0]}
        return decisions, means | {"given_away_a_deal": float(taken[~held].sum()) / settings.games / 2}

    def state(self) -> Tensors:
        return self.learner.state() | prefixed("first", self.first.weights())

    def restore(self, state: Tensors) -> None:
        self.learner.restore(state)
        self.first.set_weights(under("first", state))

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self.config, self.network.shape, self.network.weights() | self.judge)

    def export(self, path: Path, about: dict[str, Any]) -> None:
        weights = self.network.weights() | self.judge
        save_weights(path, self.config, self.network.shape, weights, **about, network_run=self.first_run)

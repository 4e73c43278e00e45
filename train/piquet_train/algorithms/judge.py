"""Fitting the discard judge to a trained network: each shortlisted discard is played out on the same cards."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.base import Policy
from piquet_agents.neural.agent import NetworkAgent, checked_shape, network_agent, save_weights
from piquet_agents.neural.judge import EMBEDDING, NAMES, ROWS, SUIT_ROWS, layers, look_up, prices, shortlist
from piquet_agents.search.racing import outcome
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_agents.workers import Workers
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.engine.exchange import discarded_by
from piquet_env.engine.state import POINT
from piquet_env.errors import PiquetError
from piquet_train.networks.devices import as_arrays, as_tensors, device_named, seeded, torch_threads
from piquet_train.optimizers import OptimizerState, optimizer_step, scheduled
from piquet_train.settings import ABOVE_ZERO, TorchSettings, setting
from piquet_train.trainer import Trainer, prefixed, under

_SHARED = 3 * 256 + 3 * 8  # a suit's kept cards, those put out and those dealt; and each card's fate
_OWN = 0.3  # so a row's own part learns more slowly than those


@kernel
def _play_out_each(
    games: np.ndarray, actions: np.ndarray, spare: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    game = spare[0]
    for row in range(len(games)):
        for choice in range(actions.shape[1]):
            spare[0] = games[row]
            out[row, choice] = outcome(
                game, discarded_by(game.hand_size, game.hands[game.turn], actions[row, choice]), scratch
            )


def _examples(config: Config, seed: int, slots: range, network: NetworkAgent) -> list[np.ndarray]:
    """The embedding's rows, the seat and the points won, for every discard in fresh deals."""
    batch = BatchEnv(len(slots), seed, copy=False, autoreset=False, first_slot=slots.start, config=network.config)
    step, found = batch.reset(), []
    while (batch.games["phase"] < POINT).any():
        masks = step.action_mask.view(bool)
        actions, rows = masks.argmax(axis=1), np.flatnonzero(masks[:, FIRST_DISCARD:].any(axis=1))
        if len(rows):
            observation = step.observation[rows]
            tried = shortlist(network.logits(observation, masks[rows]))
            won = np.empty(tried.shape, np.float32)
            _play_out_each(batch.games.take(rows), tried, batch.games[:1].copy(), observation[0].copy(), won)
            found.append((*look_up(observation, tried, network.blank), won))
            actions[rows] = tried[:, 0]
        step = batch.step(actions)
    return [np.concatenate(column) for column in zip(*found, strict=True)]


class _Model(nn.Module):
    """Most of a suit's rows are rare, so each is a sum with parts that it shares with its like."""

    def __init__(self, width: int):
        super().__init__()
        digits = np.arange(SUIT_ROWS)[:, None] // 3 ** np.arange(8) % 3
        kept, gone = ((digits == fate) @ 2 ** np.arange(8) for fate in (1, 2))
        cards = 768 + 3 * np.arange(8) + digits
        self.parts: Tensor = nn.Buffer(
            torch.tensor(np.c_[kept, 256 + gone, 512 + (kept | gone), cards]), persistent=False
        )
        self.shared = nn.Parameter(0.04 * torch.randn(_SHARED, width))
        self.own, self.rest = (nn.Parameter(torch.zeros(rows, width)) for rows in (SUIT_ROWS, ROWS - SUIT_ROWS))
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in layers(width).items()})

    @staticmethod
    def of(weights: Tensors) -> "_Model":
        """A stored judge has only the sums, so the shared parts start again from nothing."""
        table = weights[EMBEDDING]
        parts = {
            "shared": np.zeros((_SHARED, table.shape[1])),
            "own": table[:SUIT_ROWS] / _OWN,
            "rest": table[SUIT_ROWS:],
        }
        model = _Model(table.shape[1])
        model.load_state_dict(as_tensors(parts | {f"layers.{name}": weights[name] for name in NAMES - {EMBEDDING}}))
        return model

    def embedding(self) -> Tensor:
        return torch.cat(
            [nn.functional.embedding_bag(self.parts, self.shared, mode="sum") + _OWN * self.own, self.rest]
        )

    def forward(self, rows: Tensor, seats: np.ndarray) -> Tensor:
        summed = nn.functional.embedding_bag(rows.flatten(0, 1), self.embedding(), mode="sum").unflatten(
            0, rows.shape[:2]
        )
        return prices(lambda name, inputs: self.layers[name](inputs), torch.relu, summed, seats)


class Judge(Trainer):
    """A judge of discards, added to a trained network."""

    @dataclass(frozen=True)
    class Settings(TorchSettings):
        initial_weights: str = setting("", "the weights file of the network that gets the judge")
        learning_rate: float = setting(1e-2, "at the start; it falls in a line to nothing", ABOVE_ZERO)
        width: int = setting(96, "width of the judge's embedding", 2, 4096)
        games: int = setting(512, "deals in each gradient step", 1, 2**14)
        chunks: int = setting(1, "parts of those, for Ray's workers or, with a GPU, for the threads", 1, 2**14)
        keep_judge: bool = setting(False, "go on from the judge that is in the initial weights, and keep its width")

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config.two_handed(), workers)
        self.config.require_two_players("the discard judge")
        if not (path := settings.initial_weights):
            raise PiquetError("the judge is added to a trained network: name its file in --initial-weights")
        header, weights = read_tensors(path, "weights")
        if trained_for(path, header, self.config).discard != "set":
            raise PiquetError(f'{path} picks its discards card by card, and the judge needs discard="set"')
        self.shape = checked_shape(path, header, weights, self.config)
        self.first_run = header.get("network_run", header.get("run"))
        self._adopt({name: weights[name] for name in weights.keys() - NAMES})
        self.device = device_named(settings.device)
        if settings.keep_judge and EMBEDDING not in weights:
            raise PiquetError(f"{path} has no judge to keep")
        with seeded(settings.seed):
            self.model = (_Model.of(weights) if settings.keep_judge else _Model(settings.width)).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), betas=(0.9, 0.99), fused=True)

    def running(self) -> AbstractContextManager:
        return torch_threads(self.settings.threads)

    def _adopt(self, weights: Tensors) -> None:
        self.policy_weights = weights
        self.network = NetworkAgent(self.config.but(discard="set", match="deal"), self.shape, weights)

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rows, seats, won = map(np.concatenate, zip(*self.in_chunks(_examples, iteration, self.network), strict=True))
        errors = self.model(torch.as_tensor(rows, device=self.device), seats) - torch.as_tensor(won, device=self.device)
        # The luck of the deal is common to a hand's discards, so only the differences are fitted.
        loss = errors.var(dim=1, correction=0).mean()
        rate = scheduled(self.settings.learning_rate, progress)
        optimizer_step(self.model, [self.optimizer], loss / 100, rate, self.settings.gradient_clip)
        return len(seats), {"error": loss.item()}

    def _weights(self) -> Tensors:
        return self.policy_weights | as_arrays(self.model.layers.state_dict() | {EMBEDDING: self.model.embedding()})

    def state(self) -> Tensors:
        state = prefixed("policy", self.policy_weights) | prefixed("judge", as_arrays(self.model.state_dict()))
        return state | prefixed("optimizer", OptimizerState(self.optimizer).state())

    def restore(self, state: Tensors) -> None:
        self._adopt(under("policy", state))
        self.model.load_state_dict(as_tensors(under("judge", state)))
        OptimizerState(self.optimizer).restore(under("optimizer", state))

    def agent(self) -> Policy:
        return network_agent(self.config, "set", self.shape, self._weights())

    def export(self, path: Path, about: dict[str, Any]) -> None:
        config = self.config.but(discard="set")
        save_weights(path, config, self.shape, self._weights(), **about, network_run=self.first_run)

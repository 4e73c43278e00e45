"""A network's distribution over the legal actions, for a batch of decisions."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw
from piquet_agents.neural.architecture import set_matrix
from piquet_agents.neural.features import SIZES
from piquet_env.actions import FIRST_DISCARD
from piquet_env.errors import Diverged

_EXCLUDED = -1e9
_LARGEST_SCORE = 1e6  # far short of letting an excluded action compete


@cache
def _set_matrix(pack: str, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(set_matrix(pack), device=device)


class Group(NamedTuple):
    rows: Any  # an index
    logits: Tensor  # with illegal actions excluded
    first: int  # the action that column 0 stands for

    @property
    def legal(self) -> Tensor:
        return self.logits > _EXCLUDED / 2

    def columns(self, actions: Tensor) -> Tensor:
        """[rows, 1]: where this group has the actions that the whole batch took."""
        return (actions[self.rows] - self.first)[:, None]


def _checked(scores: Tensor) -> Tensor:
    if len(scores) and not scores.detach().abs().max() < _LARGEST_SCORE:
        raise Diverged("the policy")
    return scores


class MaskedDistribution:
    """The logits of a batch, in groups of rows, so that a row need not have a column for every action."""

    def __init__(self, *groups: Group):
        self.groups, self.size = groups, sum(len(group.logits) for group in groups)

    @staticmethod
    def masked(scores: Tensor, masks: Tensor) -> "MaskedDistribution":
        """From a score for each action."""
        return MaskedDistribution(Group(slice(None), torch.where(masks, _checked(scores), _EXCLUDED), 0))

    @staticmethod
    def with_sets(
        scores: Tensor, legal: Tensor, slots: Tensor, pack: str, masks: Tensor | None = None
    ) -> "MaskedDistribution":
        """From a score for each card, call and size of set. Only rows that ask for a set get a column for each.

        `legal` allows sets by size. Pass the `masks` themselves if they may allow fewer.
        """
        if masks is not None:
            legal = torch.cat([legal[:, :FIRST_DISCARD], masks[:, FIRST_DISCARD:].any(1, True).expand(-1, SIZES)], 1)
        plain = _checked(scores)[:, :FIRST_DISCARD].masked_fill(~legal[:, :FIRST_DISCARD], _EXCLUDED)
        wants_set = legal[:, FIRST_DISCARD:].any(dim=1)
        if not wants_set.any():
            return MaskedDistribution(Group(slice(None), plain, 0))
        rows, others = wants_set.nonzero()[:, 0], (~wants_set).nonzero()[:, 0]
        by_slot = scores[rows].gather(1, slots[rows])
        by_size = scores[rows, -SIZES:].masked_fill(~legal[rows, -SIZES:], _EXCLUDED)
        sets = torch.cat([by_slot, by_size], dim=1) @ _set_matrix(pack, scores.device)
        if masks is not None:
            sets = sets.masked_fill(~masks[rows, FIRST_DISCARD:], _EXCLUDED)
        return MaskedDistribution(Group(others, plain[others], 0), Group(rows, sets, FIRST_DISCARD))

    def dense(self, actions: int) -> Tensor:
        """[rows, actions]: the logits, with 0 for an illegal action."""
        out = self.groups[0].logits.new_zeros(self.size, actions)
        for group in self.groups:
            out[group.rows, group.first : group.first + group.logits.shape[1]] = group.logits * group.legal
        return out

    def columns_of(self, dense: Tensor) -> list[Tensor]:
        """Each group's part of a tensor that has a column for every action."""
        return [dense[group.rows, group.first : group.first + group.logits.shape[1]] for group in self.groups]

    def by_row(self, parts: Iterable[Tensor]) -> Tensor:
        """One number for each row of the batch, from one for each row of each group."""
        found = list(parts)
        if len(found) == 1:
            return found[0]
        out = found[0].new_zeros(self.size)
        for group, part in zip(self.groups, found, strict=True):
            out[group.rows] = part
        return out

    @cached_property
    def probs(self) -> list[Tensor]:
        return [group.logits.softmax(dim=1) for group in self.groups]

    @cached_property
    def log_probs(self) -> list[Tensor]:
        return [group.logits.log_softmax(dim=1) for group in self.groups]

    def _taken(self, columns: list[Tensor], actions: Tensor) -> Tensor:
        return self.by_row(
            each.gather(1, group.columns(actions))[:, 0] for group, each in zip(self.groups, columns, strict=True)
        )

    def logit(self, actions: Tensor) -> Tensor:
        return self._taken([group.logits for group in self.groups], actions)

    def log_prob(self, actions: Tensor) -> Tensor:
        """For each row.

        Args:
            actions: An id for each row.
        """
        return self._taken(self.log_probs, actions)

    def entropy(self) -> Tensor:
        """For each row."""
        return self.by_row(-(ours * logs).sum(dim=1) for ours, logs in zip(self.probs, self.log_probs, strict=True))

    def divergence(self, other: "MaskedDistribution") -> Tensor:
        """KL(self, other), for each row.

        Args:
            other: A distribution for the same positions.
        """
        parts = zip(self.probs, self.log_probs, other.log_probs, strict=True)
        return self.by_row((probs * (ours - theirs)).sum(dim=1) for probs, ours, theirs in parts)

    def best(self) -> Tensor:
        return self.by_row(group.logits.argmax(dim=1) + group.first for group in self.groups)

    def sample(self, keys: np.ndarray) -> np.ndarray:
        """An action for each row, that depends on its key and not on the rest of the batch."""
        actions = np.empty(self.size, np.int64)
        for group in self.groups:
            rows = group.rows if isinstance(group.rows, slice) else group.rows.cpu().numpy()
            weights = group.logits.detach().softmax(dim=1).cpu().numpy()
            actions[rows] = draw(weights, keys[rows]) + group.first
        return actions

"""Letting a policy for one `discard` mode play in the other, with the same chance of every set."""

from functools import cache
from typing import Any

import numpy as np

from piquet_agents.base import Policy, fold_in_each, require_game, within
from piquet_agents.belief.observation import discard_bounds, discarding
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD, PASS, discard_sets
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.layout import OWN, QUESTIONS
from piquet_env.engine.state import Game

HAND, DISCARDS = slice(OWN.hand, OWN.hand + 32), slice(OWN.discards, OWN.discards + 32)
ASKED_TO_DISCARD = OWN.asked + QUESTIONS.index("discard")


def in_mode(agent: Policy, config: Config) -> Policy:
    if agent.config.discard == config.discard:
        return agent
    return SetsFromCards(agent, config) if config.discard == "set" else CardsFromSets(agent, config)


def put_back(observations: np.ndarray) -> np.ndarray:
    """One or many, each of a player who is discarding, as it was before he picked his first card."""
    whole = observations.copy()
    whole[..., HAND] |= observations[..., DISCARDS]
    whole[..., DISCARDS] = 0
    return whole


@kernel
def _bounds(observations: np.ndarray, blank: Game, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row, 0], out[row, 1] = discard_bounds(observations[row], blank)


@kernel
def _set_actions(observations: np.ndarray, picked: np.ndarray, blank: Game, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = discarding(observations[row], blank, gather(picked[row], OWN.discards))


@cache
def _members(pack: str, hand: int) -> np.ndarray:
    """[sets, slots]"""
    return np.array([[slot in slots for slot in range(hand)] for slots in discard_sets(pack)])


class _Converted(Policy):
    def __init__(self, inner: Any, config: Config):
        super().__init__(config)
        self.inner, self.key = inner, getattr(inner, "key", 0)

    @property
    def cheap(self) -> bool:
        return getattr(self.inner, "cheap", True)

    def require_game(self, config: Config) -> None:
        require_game(self.inner, config)

    def bounds(self, observations: np.ndarray) -> np.ndarray:
        """[n, (fewest, most)]"""
        out = np.empty((len(observations), 2), np.int64)
        _bounds(observations, self.blank, out)
        return out

    @property
    def members(self) -> np.ndarray:
        return _members(self.config.pack_name, self.config.dealt.hand)

    def cards_by_slot(self, observations: np.ndarray) -> np.ndarray:
        """[n, slots]: the dealt hand in order."""
        dealt = observations[:, HAND] | observations[:, DISCARDS]
        return np.argsort(-dealt, axis=1, kind="stable")[:, : self.config.dealt.hand]


def _picking_masks(observations: np.ndarray, fewest: np.ndarray) -> np.ndarray:
    masks = np.zeros((len(observations), FIRST_DISCARD), bool)
    masks[:, :PASS] = observations[:, HAND]
    masks[:, PASS] = observations[:, DISCARDS].sum(axis=1) >= fewest
    return masks


def _pick(observations: np.ndarray, rows: np.ndarray, cards: np.ndarray) -> None:
    observations[rows, OWN.hand + cards] = 0
    observations[rows, OWN.discards + cards] = 1


class SetsFromCards(_Converted):
    """A card-by-card policy, asked for whole sets."""

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)
        putting_out = observations[:, ASKED_TO_DISCARD] != 0
        if (others := ~putting_out).any():
            narrow = np.ascontiguousarray(masks[others, :FIRST_DISCARD])
            actions[others] = self.inner.choose(observations[others], narrow, keys[others])
        if putting_out.any():
            actions[putting_out] = self._pick_sets(observations[putting_out], keys[putting_out])
        if (barred := ~masks[np.arange(len(masks)), actions]).any():
            actions[barred] = super().choose(observations[barred], masks[barred], keys[barred])
        return actions

    def key_for_pick(self, keys: np.ndarray, pick: int) -> np.ndarray:
        return fold_in_each(keys, pick)

    def _pick_sets(self, observations: np.ndarray, keys: np.ndarray) -> np.ndarray:
        picked, (fewest, most) = observations.copy(), self.bounds(observations).T
        rows, size = np.arange(len(keys)), 0
        while len(rows):
            masks = _picking_masks(picked[rows], fewest[rows])
            cards = self.inner.choose(picked[rows], masks, self.key_for_pick(keys[rows], size))
            rows, size = rows[cards != PASS], size + 1
            _pick(picked, rows, cards[cards != PASS])
            rows = rows[size < most[rows]]
        actions = np.empty(len(keys), np.int64)
        _set_actions(observations, picked, self.blank, actions)
        return actions

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        probabilities = np.zeros(masks.shape)
        putting_out = observations[:, ASKED_TO_DISCARD] != 0
        if (others := ~putting_out).any():
            narrow = np.ascontiguousarray(masks[others, :FIRST_DISCARD])
            probabilities[others, :FIRST_DISCARD] = self.inner.policy(observations[others], narrow)
        if putting_out.any():
            hands = observations[putting_out]
            by_set = self._sum_over_orders(hands, self.members, self.cards_by_slot(hands))
            probabilities[putting_out, FIRST_DISCARD:] = by_set
        return within(probabilities, masks)

    def chances_of_sets(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Of one discard for each row. It asks about that set's subsets alone, and so far less than `policy` does."""
        chosen, cards = self.members[actions - FIRST_DISCARD], self.cards_by_slot(observations)
        chances, sizes = np.empty(len(actions)), chosen.sum(axis=1)
        for size in np.unique(sizes):
            rows = np.flatnonzero(sizes == size)
            subsets = np.arange(1 << size)[:, None] >> np.arange(size) & 1 != 0
            by_slot = cards[rows][chosen[rows]].reshape(len(rows), size)
            chances[rows] = self._sum_over_orders(observations[rows], subsets, by_slot)[:, -1]
        return chances

    def _sum_over_orders(self, observations: np.ndarray, members: np.ndarray, by_slot: np.ndarray) -> np.ndarray:
        """The chance of each set in `members`, whose slots hold the cards in `by_slot`.

        The order of picks is not observed, so all the orders that reach a set meet in one position.
        """
        fewest, most = self.bounds(observations).T
        codes, sizes = members @ (1 << np.arange(members.shape[1])), members.sum(axis=1)
        column_of = np.zeros(1 << members.shape[1], np.int64)
        column_of[codes] = np.arange(len(codes))
        reach = np.zeros((len(observations), len(codes)))
        reach[:, 0] = 1
        for size in range(most.max()):
            rows, columns = np.nonzero((reach > 0) & (sizes == size) & (size < most)[:, None])
            if not len(rows):
                break
            partial = observations[rows]
            which, slots = np.nonzero(members[columns])
            _pick(partial, which, by_slot[rows[which], slots])
            flow = self.inner.policy(partial, _picking_masks(partial, fewest[rows])) * reach[rows, columns, None]
            reach[rows, columns] = flow[:, PASS]
            which, slots = np.nonzero(~members[columns])
            larger = column_of[codes[columns[which]] | 1 << slots]
            np.add.at(reach, (rows[which], larger), flow[which, by_slot[rows[which], slots]])
        return reach


class CardsFromSets(_Converted):
    """A policy over sets, asked card by card. It puts its set out in a random order."""

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(observations[:, ASKED_TO_DISCARD])
        wide_masks = np.zeros((len(masks), self.inner.config.num_actions), bool)
        wide_masks[:, :FIRST_DISCARD] = masks
        if not len(rows):
            return self.inner.policy(observations, wide_masks)[:, :FIRST_DISCARD]
        members, by_slot = self.members, self.cards_by_slot(observations[rows])
        sizes, bounds = members.sum(axis=1), self.bounds(observations[rows])
        whole_hands = observations.copy()
        whole_hands[rows] = put_back(observations[rows])
        wide_masks[rows, :FIRST_DISCARD] = False
        wide_masks[rows, FIRST_DISCARD:] = (sizes >= bounds[:, :1]) & (sizes <= bounds[:, 1:])
        inner = self.inner.policy(whole_hands, wide_masks)
        picked = np.take_along_axis(observations[rows, DISCARDS], by_slot, axis=1).astype(np.float64)
        done = picked.sum(axis=1, keepdims=True)
        left = sizes - done
        # A set of n starts with a given k of its cards with chance (n - k)! k! / n!, and k is the same for all.
        factorials = np.cumprod([1.0, *range(1, 13)])
        weights = inner[rows, FIRST_DISCARD:] * (picked @ members.T == done)
        weights *= factorials[np.maximum(left, 0).astype(int)] / factorials[sizes]
        chosen = np.zeros((len(rows), FIRST_DISCARD))
        np.put_along_axis(chosen, by_slot, (weights / np.maximum(left, 1)) @ members * (1 - picked), axis=1)
        chosen[:, PASS] = (weights * (left == 0)).sum(axis=1)
        # Picks that the policy would never have made leave it no opinion.
        chosen *= masks[rows]
        chosen = np.where(chosen.any(axis=1, keepdims=True), chosen, masks[rows])
        probabilities = inner[:, :FIRST_DISCARD].copy()
        probabilities[rows] = chosen / chosen.sum(axis=1, keepdims=True)
        return probabilities

"""The legal actions, worked out from an observation, so that no agent has to trust the mask that comes with it."""

import numpy as np

from piquet_agents.belief.observation import (
    ASKED_BLANCHE,
    ASKED_DISCARD,
    ASKED_FOLLOW,
    ASKED_LEAD,
    ASKED_PROOF,
    NOT_ASKED,
    entry,
    heard_calls,
    led_and_winning,
    own_seat,
    plane,
    question,
)
from piquet_env._compile.jit import kernel
from piquet_env._support.checks import as_array
from piquet_env.actions import PASS, action_name
from piquet_env.config import Config
from piquet_env.engine.bits import count, gather, wide
from piquet_env.engine.deal import is_blanche
from piquet_env.engine.declare import legal_calls, rounds_of, spend
from piquet_env.engine.exchange import discard_limits, legal_picks
from piquet_env.engine.holdings import best_call
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.observe import write_mask
from piquet_env.engine.play import playable
from piquet_env.engine.state import PLAY, Game, blank_games, has_partners, partner_of
from piquet_env.engine.step import BLANCHE_ANSWERS, PROOF_ANSWERS
from piquet_env.errors import PiquetError


@kernel
def adds_up(observation: np.ndarray, blank: Game) -> bool:
    """Whether a seated player's cards and counts could be a game's. Kernels that read them rely on this."""
    hand, discards, size = gather(observation, OWN.hand), gather(observation, OWN.discards), wide(blank.hand_size)
    cards, counted, finished = hand | discards, count(hand) + count(discards), size
    elders = leaders = draws = tricks = longest = 0
    for who in range(len(blank.hands)):
        played = plane(observation, who, SEAT.played)
        cards, counted = cards | played, counted + count(played)
        finished, longest = min(finished, count(played)), max(longest, count(played))
        elders, leaders = elders + entry(observation, who, SEAT.elder), leaders + entry(observation, who, SEAT.leads)
        draws, tricks = draws + entry(observation, who, SEAT.draws), tricks + entry(observation, who, SEAT.tricks)
    own = count(hand | plane(observation, 0, SEAT.played) | (0 if entry(observation, 0, SEAT.exchanged) else discards))
    one_pack = counted == count(cards) and cards & ~wide(blank.pack_cards) == 0 and draws <= wide(blank.stock_size)
    return one_pack and own == size and elders == leaders == 1 and tricks == finished >= longest - 1


@kernel
def _open_calls(observation: np.ndarray, game: Game) -> int:
    """Go through his earlier rounds in this category on the engine, and ask it what is left."""
    seats, seat = len(game.hands), wide(game.turn)
    first, end = rounds_of(game.phase)
    game.unused[seat], game.scorer = game.hands[seat], -1
    for round_ in range(first, end):
        game.call_round = round_
        for who in range(seats):
            calls = heard_calls(observation, who, round_)
            game.calls[(seat + who) % seats, round_] = best_call(calls) if calls else 0
        if game.calls[seat, round_] == 0:
            return legal_calls(game)
        partner_scored = (
            has_partners(game) and round_ == first and entry(observation, partner_of(0), SEAT.scored + first) != 0
        )
        spend(game, seat, False, partner_scored)
        game.scorer = -1 if game.pairwise else seat
    return 0


@kernel
def _recall(observation: np.ndarray, game: Game) -> bool:
    """Set as much of `game` as the engine needs to give the legal actions. False if he cannot have been asked."""
    asked, seat, hand = question(observation), own_seat(observation, game), gather(observation, OWN.hand)
    game.phase, game.turn = min(asked, PLAY), seat
    game.hands[seat], game.discards[seat] = hand, gather(observation, OWN.discards)
    if (asked > ASKED_DISCARD) != (entry(observation, 0, SEAT.exchanged) != 0):
        return False
    if asked == ASKED_BLANCHE:
        game.legal = BLANCHE_ANSWERS if is_blanche(hand) else 1  # with fixed turns he is asked all the same
        return True
    if asked == ASKED_DISCARD:
        drawn = 0
        for who in range(len(game.hands)):
            drawn += entry(observation, who, SEAT.draws)
        game.drawn[0] = (1 << drawn) - 1  # only their number matters
        fewest, most = discard_limits(game)
        game.legal = legal_picks(game, fewest)
        return count(game.discards[seat]) < (most if game.by_cards else min(1, most))
    if asked >= ASKED_LEAD:
        led = led_and_winning(observation, game)[0]
        game.legal = playable(hand, led)
        return hand != 0 and (led >= 0) == (asked == ASKED_FOLLOW)
    game.legal = PROOF_ANSWERS if asked == ASKED_PROOF else _open_calls(observation, game)
    return game.legal != 0


@kernel
def _write_masks(observations: np.ndarray, scratch: np.ndarray, masks: np.ndarray) -> int:
    """The first row that no game gives, or -1. `masks` comes in as zeros."""
    game = scratch[0]
    for row in range(len(masks)):
        observation = observations[row]
        if question(observation) == NOT_ASKED:
            masks[row, PASS] = 1
        elif adds_up(observation, game) and _recall(observation, game):
            write_mask(game, masks[row])
        else:
            return row
    return -1


def legal_masks(observations: np.ndarray, config: Config) -> np.ndarray:
    """Boolean masks for checked observations. A player who is not asked, as in a finished game, may only pass."""
    masks = np.zeros((len(observations), config.num_actions), np.int8)
    if (row := _write_masks(observations, blank_games(config), masks)) >= 0:
        raise PiquetError(f"no game gives observation {row}: load the agent with the environment's options")
    return masks.view(bool)


def checked_masks(given: object, observations: np.ndarray, config: Config) -> np.ndarray:
    """Boolean masks that each allow something, and nothing that is illegal."""
    given = as_array("action masks", given)
    if given.shape != (len(observations), config.num_actions) or given.dtype.kind not in "biuf":
        raise PiquetError(
            f"action masks must be numbers of shape ({len(observations)}, {config.num_actions}), not "
            f"{given.dtype} of {given.shape}: load the agent with the environment's options"
        )
    if not given.min(initial=0) >= 0:
        raise PiquetError("a mask has 1 for an action that is allowed and 0 for the rest, and nothing negative or NaN")
    masks, legal = np.ascontiguousarray(given != 0), legal_masks(observations, config)
    if not np.array_equal(masks, legal):
        if not (allows := masks.any(axis=1)).all():
            raise PiquetError(f"mask {np.argmin(allows)} allows nothing: ask an agent only on its own turn")
        row, action = divmod(int((masks > legal).argmax()), masks.shape[1])
        if masks[row, action] > legal[row, action]:
            raise PiquetError(
                f"mask {row} allows action {action} ({action_name(action, pack=config.pack_name)}), which is illegal "
                "there: pass the mask that came with the observation, to an agent with the environment's options"
            )
    return masks

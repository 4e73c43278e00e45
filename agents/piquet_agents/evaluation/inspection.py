"""A policy in words: what it does, at the positions that its own play leads to."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Policy, certain, digests, is_cheap, require_game
from piquet_agents.discard_modes import in_mode
from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.evaluation.consistency import require_one_policy
from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.evaluation.frequencies import Frequencies, may_remember
from piquet_agents.isolation import opaque_ids, own_copy
from piquet_agents.loading import as_agent, game_for
from piquet_agents.tabular.sequence_form import shown
from piquet_agents.tabular.size import exact_config, is_exact, size_of
from piquet_agents.threads import in_pieces
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import check_choice, check_int
from piquet_env.actions import action_name
from piquet_env.batch import BatchEnv
from piquet_env.cards import Card, card_name, cards_in, mask_of, parse_cards
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, QUESTIONS, SEAT
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec, actor_of, checked_actions
from piquet_env.text.positions import in_words
from piquet_env.view import View

SEATS = ("elder", "younger")
_MOST_GAMES = 5_000_000  # of a pack whose every position is listed
_REPEATS = 8
Keep = Callable[[np.ndarray], np.ndarray]


class Part(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray | None = None  # taken, if the positions come from real games


def _keeper(cards: list[Card], seat: str | None, asked: str | None) -> Keep:
    def keep(observations: np.ndarray) -> np.ndarray:
        kept: Any = observations[:, [OWN.hand + card for card in cards]].all(axis=1)
        if seat:
            kept &= observations[:, OWN.end + SEAT.elder] == (seat == "elder")
        return kept & (observations[:, OWN.asked + QUESTIONS.index(asked)] == 1) if asked else kept

    return keep


def _listed(agent: AgentLike, config: Config, keep: Keep, progress: Progress) -> Iterator[Part]:
    game = ExactGame(progress, config=config)
    form, reach = game.form, game.reach(game.behaviour(agent, progress=progress))
    states = np.flatnonzero(reach[form.parent] > 0)
    states = states[np.lexsort((form.seat[states], form.depth[states]))]
    for part in in_pieces(len(states), 4096):
        observations, masks = shown(form, states[part], game.config)
        kept = keep(observations)
        yield Part(observations[kept], masks[kept])


def _dealt(config: Config, cards: list[Card], elder: bool, generator: np.random.Generator) -> dict[str, Any]:
    rest = generator.permutation([card for card in cards_in(config.dealt.cards) if card not in cards]).tolist()
    at = 0 if elder else config.dealt.hand
    return {"deals": [rest[:at] + cards + rest[at:]]}


def _met(agent: AgentLike, config: Config, keep: Keep, starts: list[dict[str, Any]]) -> Iterator[Part]:
    """In games against itself."""
    batch, known = BatchEnv(len(starts), autoreset=False, config=config), set[int]()
    actors = [actor_of(own_copy(agent)) for _ in SEATS]
    ids = [opaque_ids(range(len(starts)), "inspected", starts, player) for player in range(len(SEATS))]
    step, actions = batch.reset(options=starts), np.zeros(len(starts), np.int64)
    while step.action_mask.any():
        for player, act in enumerate(actors):
            games = np.flatnonzero(step.action_mask.any(axis=1) & (step.player == player))
            if not len(games):
                continue
            observations, masks = step.observation[games], step.action_mask[games]
            chosen = checked_actions(act(observations.copy(), masks.copy(), ids[player][games]), masks, "the agent")
            actions[games] = chosen
            keys = digests(observations)
            for row in np.flatnonzero(keep(observations) & (np.count_nonzero(masks, axis=1) > 1)):
                if keys[row] not in known:
                    known.add(keys[row])
                    yield Part(observations[[row]], masks[[row]] != 0, chosen[[row]])
        step = batch.step(actions)


def _described(observation: np.ndarray, chances: np.ndarray, config: Config) -> dict[str, Any]:
    view, likeliest = View(observation, config=config), np.argsort(-chances, kind="stable")
    actions = {action_name(each, view.hand, config.pack): float(chances[each]) for each in likeliest if chances[each]}
    about = {"seat": SEATS[not view.elder], "asked": view.asked, "hand": str(view.hand)}
    return about | {"knows": in_words(view), "actions": actions}


def _cards_of(hand: Any, config: Config) -> list[Card]:
    cards = parse_cards(hand)
    if strays := cards_in(mask_of(cards) & ~config.dealt.cards):
        raise PiquetError(f"{card_name(strays[0])} is not in the {config.pack} pack")
    if len(cards) > config.dealt.hand:
        raise PiquetError(f"a hand of the {config.pack} pack has {config.dealt.hand} cards, not {len(cards)}")
    return list(cards)


def inspect_policy(
    agent: AgentOrSpec,
    hand: Any = (),
    seat: str | None = None,
    asked: str | None = None,
    limit: int = 20,
    deals: int = 20,
    seed: int = 0,
    progress: ProgressCallback = None,
    **options: Any,
) -> dict[str, Any]:
    """Describe a policy, as [`piquet inspect`](../exploitability.md#a-policy-in-words) does.

    Args:
        agent: An agent or its spec.
        hand: Only positions in which the player holds all these cards, given as text or ids.
        seat: Only `"elder"` or `"younger"`.
        asked: Only this question, such as `"discard"`, `"point"` or `"lead"`.
        limit: How many positions to describe; 0 for all.
        deals: Where the positions are too many to list, those of this many deals are taken.
        seed: Fixes those deals, and the agent's random choices.
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        `positions`, each with the `seat`, `hand`, what he is `asked` and `knows`, and the chances of the `actions`;
            how many `match`; `deals`, or `None` if all were listed; `repeats`, if the chances are counted choices; and
            the game's `options`.

    Raises:
        PiquetError: A filter names no card, seat or question of this game, or the agent cannot play it.
    """
    config = game_for([agent], options)
    config.require_two_players("inspecting a policy")
    cards, limit, deals = _cards_of(hand, config), check_int("limit", limit), check_int("deals", deals, 1, 100_000)
    keep = _keeper(
        cards, seat and check_choice("seat", seat, SEATS), asked and check_choice("question", asked, QUESTIONS)
    )
    require_game(agent := as_agent(agent, check_int("seed", seed), config=config), config)
    counted = not hasattr(agent, "probabilities")
    # One that may remember can be shown only real games, so each position has the one choice that it made there.
    repeats = 1 if may_remember(agent) else _REPEATS
    require_one_policy(agent, config)
    policy: Policy = CheckedPolicy(Frequencies(agent, repeats) if counted else agent, config, repeatable=not counted)
    game = config.options()
    if listing := is_cheap(agent) and is_exact(config) and size_of(exact_config(config)).games <= _MOST_GAMES:
        parts, policy = (
            _listed(agent, config, keep, as_progress(progress)),
            in_mode(policy, config := config.but(discard="set")),
        )
    else:
        generator = np.random.default_rng(seed)
        seats = [(seat or SEATS[deal % 2]) == "elder" for deal in range(deals)]
        parts = _met(agent, config, keep, [_dealt(config, cards, elder, generator) for elder in seats])
    found: list[dict[str, Any]] = []
    matching = 0
    for observations, masks, actions in parts:
        matching += len(masks)
        if room := min(len(masks), limit - len(found) if limit else len(masks)):
            if counted and repeats == 1 and actions is not None:
                chances = certain(actions, masks.shape[1])
            else:
                chances = policy.policy(observations[:room], masks[:room])
            found += [_described(*each, config) for each in zip(observations, chances, strict=False)]
    how = {"deals": None if listing else deals, "repeats": repeats if counted else None, "options": game}
    return {"positions": found, "match": matching} | how

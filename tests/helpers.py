"""What many tests share: ways to set a game up and to play it."""

import itertools
import random
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from safetensors.numpy import load_file

from piquet_agents import load
from piquet_env import Config, State, View, cards_text, parse_action, parse_cards

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
BLANCHE_SEED = 4254  # deals player 0 a carte blanche
TABLES = [{"variant": "normand"}, {"variant": "voleur"}] + [
    {"variant": "round_table", "players": n} for n in range(3, 8)
]

rules = st.fixed_dictionaries(
    {
        "younger_min_discard": st.integers(0, 1),
        "small_cards_count": st.booleans(),
        "melds": st.sampled_from(["pairwise", "best_takes_all"]),
        "elder_peeks": st.booleans(),
        "proof": st.sampled_from(["never", "always", "challenge"]),
        "double_under_fifty": st.booleans(),
    }
)
seeds = st.integers(0, 2**32)


def options(
    matches=("deal", "hundred", "rubicon"),
    packs=("full", "full", "full", "twenty", "small", "eight", "tiny", "1-789TJQKA-3-1"),
):
    return st.fixed_dictionaries(
        {
            "rules": rules,
            "match": st.sampled_from(matches),
            "pack": st.sampled_from(packs),
            "discard": st.sampled_from(["set", "cards"]),
            "declarations": st.sampled_from(["choose", "auto"]),
            "elder": st.sampled_from([0, 1, "random"]),
        }
    )


def view(state, player=None):
    return View(state.observe(state.player if player is None else player), **state.config.options())


def say(state, *names):
    for name in names:
        state.step(parse_action(name, view(state).hand, state.config.pack_name))
    return state


def walk(state, seed=0, agent=None):
    """The game at each decision, played by an agent or else at random."""
    generator = random.Random(seed)
    player = agent and load(agent, seed, **state.config.options())
    while not state.is_over():
        yield state
        state.step(ask(player, state) if player else generator.choice(state.legal_actions()))


def ask(agent, state):
    return int(agent.act(state.observe(state.player)[None], state.action_mask()[None])[0])


def finished(state, seed=0, agent=None):
    for _ in walk(state, seed, agent):
        pass
    return state


def pack_of(*groups):
    """These cards in this order, and then the rest of the full pack."""
    cards = [card for group in groups for card in parse_cards(group)]
    return cards_text(cards + [card for card in range(32) if card not in cards])


def after_exchange(elder, younger, scores=None, deals_played=None, **options):
    """A game in which each player has exchanged one card, and holds these."""
    elder, younger = parse_cards(elder), parse_cards(younger)
    spare = [card for card in range(32) if card not in elder + younger]
    deal = pack_of(elder[1:] + spare[:1], younger[1:] + spare[1:2], [elder[0], younger[0]])
    state = State.dealt(
        Config.of(**options), 0, start={"deals": [deal], "scores": scores, "deals_played": deals_played}
    )
    while view(state).asked == "carte_blanche":
        say(state, "pass")
    return say(state, f"discard {cards_text(spare[:1])}", f"discard {cards_text(spare[1:2])}")


def call_everything(state):
    while view(state).asked in ("point", "sequence", "set"):
        state.step(state.legal_actions()[-1])
    return state


def random_actions(masks, generator):
    return (masks * generator.uniform(0.1, 1, masks.shape)).argmax(axis=1)


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def same_agent(first, second):
    ours, theirs = (load_file(Path(folder, "agent.safetensors")) for folder in (first, second))
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.*")}


class Crash(Exception):
    pass


def crash_after(calls):
    """A `watch` that ends a run as a kill would, once it has saved so many iterations."""
    count = itertools.count(1)

    def watch(done, status):
        if next(count) == calls:
            raise Crash

    return watch

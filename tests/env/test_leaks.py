"""Nothing that a player cannot know reaches him by any way out, and all that he has seen does."""

import random
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import assume, given

from helpers import after_exchange, options, pack_of, say, seeds, view, walk
from piquet_env import Record, State, cards_text, parse_cards, piquet_v0
from piquet_env.render.ansi import table_text
from piquet_env.render.narration import Narrator
from piquet_env.render.picture import picture
from piquet_env.render.replay import replay
from piquet_env.render.scene import scene_of
from piquet_env.text.positions import one_line


def ways_out(state, player, with_picture=True):
    observation, mask = state.observe_with_mask(player)
    scene, seen = scene_of(state.games, state.config, player), view(state, player)
    drawn = picture(scene).tobytes() if with_picture else None
    words = one_line(seen) if seen.players else None
    return observation.tobytes(), mask.tobytes(), repr(seen), words, asdict(scene), table_text(scene), drawn


def swapped(state, first, second):
    """The same actions, with two cards changing places in the pack; None if they no longer fit."""
    change = {first: second, second: first}
    opening = state.opening()
    opening["deals"][-1] = cards_text(change.get(card, card) for card in parse_cards(opening["deals"][-1]))
    other = State.dealt(state.config, 0, start=opening)
    for action in state.history:
        picking = other.config.discard == "cards" and view(other).asked == "discard"
        action = change.get(action, action) if picking else action
        if action not in other.legal_actions():
            return None
        other.step(action)
    return other


@given(options(matches=["deal"], packs=["full"]), seeds)
def test_the_opponents_discards_and_the_unseen_stock_change_nothing(chosen, seed):
    generator, compared = random.Random(seed), 0
    for state in walk(State(seed, **chosen | {"discard": "cards"}), seed):
        me = generator.randrange(2)
        mine, his = view(state, me), view(state, 1 - me)
        out_of_play = [card for card in mine.unseen if card not in his.hand + his.me.played]
        # Before he has called, his hand is as hidden as the rest.
        hidden = out_of_play if his.me.calls else mine.unseen
        if len(hidden) < 2 or generator.random() < 0.7 or his.me.carte_blanche:
            continue
        other = swapped(state, *generator.sample(hidden, 2))
        if other and (other.player == me) == (state.player == me) and view(other, 1 - me).me.calls == his.me.calls:
            compared += 1
            assert ways_out(other, me, compared == 1) == ways_out(state, me, compared == 1)
    assume(compared)


@pytest.mark.parametrize("variant", ["normand", "voleur", "round_table"])
def test_at_a_larger_table_nobody_sees_the_others_cards_not_even_a_partner(variant):
    generator, compared = random.Random(0), 0
    for seed in range(6):
        for step, state in enumerate(walk(State(seed, variant=variant, discard="cards"), seed)):
            me = generator.randrange(state.config.players)
            other = swapped(state, *generator.sample(view(state, me).unseen, 2)) if step < 14 else None
            if other is None:
                continue
            calls = [
                [view(game, at).me.calls for at in range(state.config.players) if view(game, at).players]
                for game in (state, other)
            ]
            if calls[0] == calls[1] and other.player == state.player:
                compared += 1
                assert ways_out(other, me, False) == ways_out(state, me, False)
    assert compared > 20


def test_a_sunk_pass_is_the_same_as_a_forced_one():
    elder = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C"
    sunk = after_exchange(elder, "9S 7S KH QH 9H KD JD 9D KC QC JC 9C")
    forced = after_exchange(elder, "9S 7S KH QH 9H KD JD 9D AC QC JC 9C")
    say(sunk, "point of five", "quint to the ace", "trio of aces", "pass")
    say(forced, "point of five", "quint to the ace", "trio of aces")
    assert view(sunk).asked == view(forced).asked == "lead"
    assert ways_out(sunk, 0) == ways_out(forced, 0)
    assert replay(Record.of(sunk), side=0) == replay(Record.of(forced), side=0)


def test_being_asked_for_carte_blanche_is_not_seen():
    mine = "AS KS QS JS TS AH KH QH JH 8D 8C 7C"
    asked = State(deals=[pack_of("9S 8S 7S TH 9H 8H 7H AD TD 9D 7D AC", mine)])
    not_asked = State(deals=[pack_of("9S 8S 7S TH 9H 8H 7H AD TD 9D 7D KC", mine)])
    assert (view(asked).asked, view(not_asked).asked) == ("carte_blanche", "discard")
    assert ways_out(asked, 1) == ways_out(not_asked, 1) == ways_out(say(asked, "pass"), 1)


def test_infos_hold_nothing_and_off_turn_masks_are_empty():
    env = piquet_v0.env()
    env.reset(seed=0)
    for agent in env.agent_iter(20):
        other = next(each for each in env.agents if each != agent)
        assert env.infos == {"player_0": {}, "player_1": {}}
        assert not env.observe(other)["action_mask"].any()
        env.step(np.flatnonzero(env.observe(agent)["action_mask"])[0])


@given(options(matches=["deal"], packs=["full"]), seeds)
def test_whatever_he_has_seen_changes_his_observation(chosen, seed):
    generator = random.Random(seed)
    for state in walk(State(seed, **chosen), seed):
        me, seen = state.player, view(state)
        if generator.random() < 0.1 and seen.unseen:
            known = generator.choice([*seen.hand, *seen.discards, *seen.peeked])
            other = swapped(state, known, generator.choice(seen.unseen))
            assert other is None or not np.array_equal(other.observe(me), state.observe(me))
        after = {each.observe(me).tobytes() for each in _after(state, state.legal_actions()[:12])}
        assert len(after) == len(state.legal_actions()[:12])


def _after(state, actions):
    for action in actions:
        (other := state.clone()).step(action)
        yield other


def test_the_order_of_tricks_is_remembered_and_that_of_picks_is_not():
    hands = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C"
    start = after_exchange(*hands, declarations="auto")
    first, second = say(start.clone(), "AS", "7S", "KS", "9S"), say(start, "KS", "9S", "AS", "7S")
    assert not np.array_equal(first.observe(0), second.observe(0))
    start = State(deals=[pack_of(*hands)], discard="cards")
    assert np.array_equal(say(start.clone(), "7C", "8C").observe(0), say(start, "8C", "7C").observe(0))


def test_commentary_for_one_side_names_no_hidden_card():
    state, narrator = State(5), Narrator(0)
    for action in [each.history for each in walk(State(5), 5)][-1][:10]:
        narrator.before(state, action)
        state.step(action)
    narrator.catch_up(state)
    assert any("put out" in line for line in narrator.lines)
    assert not any(name in line for line in narrator.lines for name in str(view(state, 0).unseen).split())

"""The game in words: `rules`, `describe` and `parse`."""

import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import TABLES, after_exchange, call_everything, options, say, seeds, view, walk
from piquet_agents import arena, load, sample_states
from piquet_env import Config, PiquetError, State, action_name, parse_action, parse_cards, text
from piquet_env.engine.layout import OWN, QUESTIONS, ROUNDS_OF, SEAT
from piquet_env.view import GROUPS

ELDER, YOUNGER = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C"
any_game = st.one_of(options(), st.sampled_from(TABLES[:3]))


@given(any_game)
def test_the_rules_are_short_and_of_just_that_game(options):
    config = Config(**options)
    rules = text.rules(config)
    assert len(rules.split()) < 900
    assert f"dealt {config.dealt.hand} hidden cards" in rules
    assert ("challenge" in rules, "six deals" in rules) == (
        config.rules.proof == "challenge",
        config.match == "rubicon",
    )


@pytest.mark.slow
@given(any_game, seeds, st.booleans())
def test_a_description_loses_nothing(options, seed, as_json):
    config, told = Config(**options), {}
    for line in range(3):
        for game in islice(walk(State(seed, config=config), line), 70):
            for player in range(config.players):
                observation, mask = game.observe_with_mask(player)
                words = text.describe(observation, mask, config, as_json)
                assert told.setdefault(words, observation.tobytes()) == observation.tobytes()


@given(options(), seeds)
def test_a_description_names_no_hidden_card_and_is_the_same_whatever_they_are(options, seed):
    for game in islice(walk(State(seed, **options), seed), seed % 7, 40, 7):
        words = text.describe(*game.observe_with_mask(game.player), game.config)
        assert not {action_name(card) for card in view(game).unseen} & set(
            words.replace(",", " ").replace(".", " ").split()
        )
        (other,) = sample_states(game.observe(game.player), 1, seed, config=game.config)
        assert text.describe(*other.observe_with_mask(0), game.config) == words


@pytest.mark.slow
@given(any_game, seeds)
def test_every_move_that_we_print_is_read_back(options, seed):
    for game in islice(walk(State(seed, **options), seed), 30):
        shown, hand = game.observe_with_mask(game.player), view(game).hand
        for action in game.legal_actions()[:: 1 + len(game.legal_actions()) // 20]:
            name = action_name(action, hand, game.config.pack_name)
            for reply in (name, f"Hm.\nAnswer: {name}", name.replace("discard", "put out")):
                assert text.parse(reply, *shown, game.config) == action


def observation_from(facts):
    """What a player with only the JSON can rebuild."""
    observation = np.zeros(662, np.int8)

    def put(at, cards):
        observation[[at + card for card in parse_cards(cards)]] = 1

    def digits(at, places, number):
        observation[at : at + places] = list(map(int, f"{number:0{places}}"))

    for group in ("hand", "discards", "drawn", "peeked", "peeked_taken"):
        put(getattr(OWN, group), facts[group])
    for number, trick in enumerate(facts["tricks"], start=1):
        observation[[OWN.trick_number + card for card in parse_cards(trick["cards"])]] = number
        put(OWN.trick, trick["cards"] if len(trick["cards"]) == 1 else [])
    observation[OWN.asked + QUESTIONS.index(facts["asked"])] = 1
    digits(OWN.deal, 3, facts["deal"] - 1)
    for at, player in zip((OWN.end, OWN.end + SEAT.end), facts["players"], strict=True):
        put(at + SEAT.played, player["played"])
        for group, cards in player["shown"].items():
            put(at + SEAT.shown_blanche + 32 * GROUPS.index(group), cards)
        for call in player["calls"]:
            place = at + ROUNDS_OF[call["category"]][call["round"] - 1]
            observation[[place + SEAT.passed, place + SEAT.size, place + SEAT.scored]] = (
                not call["size"],
                call["size"],
                call["scored"],
            )
            if isinstance(call["height"], str):
                observation[place + SEAT.height] = "789TJQKA".index(call["height"]) + 1
            elif call["height"]:
                digits(at + SEAT.pips, 2, call["height"])
        leads = {"lead": player["name"] == "you", "follow": player["name"] != "you"}.get(
            facts["asked"], not player["seat"]
        )
        flags = {"elder": not player["seat"], "carte_blanche": player["carte_blanche"], "leads": leads}
        flags |= {"exchanged": player["draws"] is not None, "draws": player["draws"] or 0, "tricks": player["tricks"]}
        flags |= {"challenged": player["challenged"] is True, "declined": player["challenged"] is False}
        for name, value in flags.items():
            observation[at + getattr(SEAT, name)] = value
        digits(at + SEAT.points, 3, player["points"])
        digits(at + SEAT.total, 4, player["total"])
    return observation


@pytest.mark.parametrize("rules", ["regency", "club"])
@pytest.mark.parametrize("pack", ["tiny", "eight", "small", "twenty", "full"])
def test_a_player_who_sees_only_the_json_and_answers_in_words_plays_as_heuristic_does(pack, rules):
    config, heuristic = Config(pack=pack, rules=rules), load("heuristic", pack=pack, rules=rules)
    sizes = np.array([len(action_name(each, pack=pack).split()) - 2 for each in range(74, config.num_actions)])

    def reply_to(description):
        facts, mask = json.loads(description), np.zeros(config.num_actions, np.int8)
        mask[[parse_action(each) for each in facts.get("choices", [])]] = 1
        mask[74:] = (facts.get("fewest", 99) <= sizes) & (sizes <= facts.get("most", 0))
        (action,) = heuristic.act([observation_from(facts)], [mask])
        return f"I hold {' '.join(facts['hand'])}.\n**{action_name(action, facts['hand'], pack)}**"

    def player(observations, masks):
        shown = zip(observations, masks, strict=True)
        return np.array([text.parse(reply_to(text.describe(*each, config, True)), *each, config) for each in shown])

    margins = [arena([each, "random"], 8, config=config).margins for each in (player, heuristic)]
    assert np.array_equal(*margins)


def position(asked):
    if asked == "discard":
        return State(
            deals=[
                "7S 8H 9D AS KS QS 8S AH AD 7H 8C 7C " + "9S TS JS KH QH 9H KD JD 8D AC QC JC 9C TC KC 7D TD QD TH JH"
            ]
        )
    game = after_exchange(ELDER, YOUNGER)
    if asked in ("lead", "follow"):
        return say(call_everything(game), *["7H"] * (asked == "follow"))
    return say(game, "point of five") if asked == "sequence" else game


def read(asked, reply):
    game = position(asked)
    return action_name(text.parse(reply, *game.observe_with_mask(game.player), game.config), view(game).hand)


@pytest.mark.parametrize(
    ("asked", "reply", "move"),
    [
        ("lead", "I play the ace of spades.", "AS"),
        ("lead", "**AS**", "AS"),
        ("lead", "as", "AS"),
        ("lead", '```json\n{"why": "KS is weaker", "action": "AS"}\n```', "AS"),
        ("lead", "KS or QS would do, as would AH.\nBut the best is clear.\nAS", "AS"),
        ("lead", "<think>Answer: KS?</think>I lead the 10♠, as it wins.", "TS"),
        ("lead", "**Final answer:**\n\n`AS`\n\nThat beats KS.", "AS"),
        ("lead", r"So it is $\boxed{\text{AS}}$", "AS"),
        ("lead", "I play AS.\n\nGood luck!", "AS"),
        ("lead", "KS " * 350_000 + "\nAnswer: AS", "AS"),
        ("follow", "I take your 7H with the king of hearts.", "KH"),
        ("discard", "Discard: 7S, 8H, 9D", "discard 9D 8H 7S"),
        ("discard", "put out 7S 8H", "discard 8H 7S"),
        ("discard", '{"discard": ["7S", "8H"]}', "discard 8H 7S"),
        ("discard", "I keep AS and KS, and discard 7C and 8C because AH is safe.", "discard 7C 8C"),
        ("point", "I call a point of five.", "point of five"),
        ("point", "Answer: five cards, making 51", "point of five"),
        ("point", "I will pass.", "pass"),
        ("sequence", "A quint!", "quint to the ace"),
        ("sequence", "My best is the quart to the king, I think", "quart to the king"),
    ],
    ids=lambda each: each[:30],
)
def test_a_reply_is_read_as_it_is_meant(asked, reply, move):
    assert read(asked, reply) == move


@pytest.mark.parametrize(
    ("asked", "reply", "said"),
    [
        ("lead", "AS or KS", "could mean AS or KS"),
        ("lead", "I would not play AS.", "more than one move"),
        ("lead", "I play KH instead of AS", "could mean"),
        ("lead", "31", "no card"),
        ("lead", '{"action": 31}', "no card"),
        ("lead", "", "no card"),
        ("lead", "x" * 2**20, "no card"),
        ("lead", "KH", "you do not hold KH"),
        ("follow", "9S", "must follow suit"),
        ("discard", "Discard 7S or 8H", "more than one move"),
        ("discard", "I keep AS KS", "no cards"),
        ("discard", "Do not discard AS", "more than one move"),
        ("discard", "discard the 7 and then 8 of clubs", "its own suit"),
        ("discard", "nothing", "from 1 to 5 cards, not 0"),
        ("point", "32", "no call"),
        ("point", "Action: 2", "no call"),
        ("point", "point of five or pass", "could mean"),
        ("point", "point of seven", "not allowed"),
        ("sequence", "tierce", "could mean"),
    ],
    ids=lambda each: each[:30],
)
def test_a_reply_that_is_not_one_legal_move_is_refused_in_words_that_can_be_sent_back(asked, reply, said):
    with pytest.raises(PiquetError, match=said) as refusal:
        read(asked, reply)
    assert '"Answer:"' in str(refusal.value)


def test_no_bare_number_is_a_move():
    for number in range(100):
        with pytest.raises(PiquetError, match="bare number"):
            parse_action(f" {number}.")

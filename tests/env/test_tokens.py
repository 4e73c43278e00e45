import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers import TABLES, options, say, seeds, walk
from piquet_agents import ExactGame
from piquet_agents.tabular.sequence_form import shown
from piquet_env import Config, State, history, parse_card
from piquet_env.engine.layout import TOKEN_KINDS

KINDS = ["padding", *TOKEN_KINDS]


def distinct(rows):
    return len({row.tobytes() for row in rows})


def test_every_information_state_of_the_tiny_pack_has_tokens_of_its_own():
    game = ExactGame(pack="tiny")
    observations = shown(game.form, np.arange(game.states), game.config)[0]
    assert distinct(history(observations, pack="tiny")[0]) == game.states


@given(st.one_of(options(), st.sampled_from(TABLES[:3])), seeds)
def test_games_from_one_deal_have_equal_tokens_only_where_the_observations_are_equal(options, seed):
    config = Config(**options)
    observations = np.array(
        [
            game.observe(player)
            for line in range(4)
            for game in walk(State(seed, config=config), line)
            for player in range(config.players)
        ]
    )
    tokens, lengths = history(observations, config=config)
    assert distinct(tokens) == distinct(observations)
    assert ((tokens >= 0) & (tokens < config.token_sizes)).all()
    assert ((tokens[..., 0] != 0) == (np.arange(tokens.shape[1]) < lengths[:, None])).all()
    assert np.array_equal(history(observations[:1], config=config)[0][0], tokens[0, : lengths[0]])


def test_the_tokens_tell_the_deal_in_order():
    game = State(deals=["JC TC JD TD 9C 9D"], pack="tiny", declarations="auto")
    say(game, "discard TC", "discard TD", "JC", "9D")
    tokens, (length,) = history([game.observe(0)], config=game.config)
    told = [(KINDS[kind], player, card - 1) for kind, player, card, *_ in tokens[0, :length].tolist()]
    assert [each for each in told if each[0] in ("discard", "drawn", "play")] == [
        ("discard", 1, parse_card("TC")),
        ("drawn", 1, parse_card("9C")),
        ("play", 1, parse_card("JC")),
        ("play", 2, parse_card("9D")),
    ]

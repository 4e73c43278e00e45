import gymnasium
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

import piquet_env.openspiel  # noqa: F401
from helpers import finished, seeds
from piquet_agents import arena
from piquet_env import BatchEnv, Config, PiquetError, Record, State, piquet_v0
from piquet_env.cards import RANKS

EIGHT = {"suits": 2, "ranks": "9TJQ", "hand": 3, "elder_draws": 1}
EVERY = [
    f"{suits}-{RANKS[low:high]}-{hand}-{draws}"
    for suits in range(1, 5)
    for low in range(8)
    for high in range(low + 1, 9)
    for hand in range(1, 13)
    if 2 <= (stock := suits * (high - low) - 2 * hand) <= 8
    for draws in range(1, min(5, hand, stock - 1) + 1)
]


def test_a_pack_has_one_name_however_it_is_given(piquet):
    assert Config(pack=EIGHT) == Config(pack=EIGHT | {"ranks": "q, j, 10, 9"}) == Config(pack="eight")
    for typed in (
        "suits=2,ranks=789,hand=2,elder_draws=1",
        '{"suits": 2, "ranks": "789", "hand": 2, "elder_draws": 1}',
    ):
        assert piquet("arena", "random", "random", "--deals", 1, "--pack", typed, "--json")["options"] == {
            "pack": "2-789-2-1"
        }


@pytest.mark.parametrize(
    ("change", "limit"),
    [
        ({"suits": 5}, "suits must be a whole number from 1 to 4"),
        ({"ranks": "9JQK"}, "no gap"),
        ({"ranks": "99TJ"}, "each once"),
        ({"hand": 4}, "the stock must have 2 to 8 cards"),
        ({"suits": 4}, "the stock must have 2 to 8 cards"),
        ({"hand": 13}, "from 1 to 12"),
        ({"elder_draws": 2}, "one less than the stock"),
        ({"hands": 3}, "did you mean 'hand'"),
    ],
)
def test_an_impossible_pack_is_refused_with_the_limit_that_it_breaks(change, limit):
    with pytest.raises(PiquetError, match=limit):
        piquet_v0.env(pack=EIGHT | change)


@given(st.sampled_from(EVERY), st.sampled_from(["regency", "club"]), st.sampled_from(["set", "cards"]), seeds)
def test_any_pack_is_played_by_every_agent_and_recorded(pack, rules, discard, seed):
    options = {"pack": pack, "rules": rules, "discard": discard}
    game = finished(State(seed, **options), seed)
    assert Record.from_json(Record.of(game).to_json()).replay().returns() == game.returns()
    agents = ["heuristic", "pimc:samples=2,threads=1", "ismcts:iterations=4,threads=1"]
    assert arena(agents, 1, seed, **options).decisions.all()


def test_every_api_takes_a_pack_by_its_fields():
    pack = {"suits": 3, "ranks": "QKA", "hand": 2, "elder_draws": 2}
    actions = 74 + 1 + 2 + 1
    assert piquet_v0.env(pack=pack).action_space("player_0").n == actions
    assert BatchEnv(1, pack=pack).reset().action_mask.shape == (1, actions)
    assert gymnasium.make("piquet_env/Piquet-v0", pack=pack).action_space.n == actions
    game = pyspiel.load_game("python_piquet(pack=3-QKA-2-2)")
    assert game.num_distinct_actions() == actions
    pyspiel.random_sim_test(game, num_sims=5, serialize=False, verbose=False)

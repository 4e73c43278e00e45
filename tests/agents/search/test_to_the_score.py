import numpy as np
import pytest

from helpers import after_exchange, ask, call_everything, finished, pack_of, view, walk
from piquet_agents import Belief, MatchEquity, load
from piquet_agents.belief.observation import ASKED_POINT, ASKED_SEQUENCE, ASKED_SET, question
from piquet_agents.search.analyst import Analyst
from piquet_agents.search.equity import as_reward
from piquet_agents.search.racing import outcomes
from piquet_env import BatchEnv, Config, PiquetError, State, action_name, parse_cards
from piquet_env.cards import mask_of
from piquet_env.engine.state import BETWEEN_DEALS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "totals", "played"),
    [
        ({"match": "hundred"}, (0, 0), 0),
        ({"match": "hundred", "reward": "win"}, (85, 93), 0),
        ({"match": "rubicon"}, (60, 130), 4),
        ({"match": "rubicon", "rules": "club", "reward": "win"}, (90, 110), 2),
    ],
)
def test_equity_is_the_mean_result_of_real_matches(options, totals, played):
    batch, agent = (
        BatchEnv(4000, 9, autoreset=False, discard="cards", **options),
        load("heuristic", discard="cards", **options),
    )
    step = batch.reset(options={"scores": totals} | ({"deals_played": played} if played else {}))
    won = np.zeros(4000)
    while not step.terminated.all():
        actions = np.zeros(4000, int)
        actions[~step.terminated] = agent.act(step.observation[~step.terminated], step.action_mask[~step.terminated])
        step = batch.step(actions)
        won += step.rewards[:, 0]
    assert MatchEquity(**options).value(*totals, played) == pytest.approx(won.mean(), abs=3.5 * won.std() / 4000**0.5)


def test_equity_refuses_what_no_match_has():
    for wrong in (lambda: MatchEquity(), lambda: MatchEquity(match="rubicon").value(-1, 0)):
        with pytest.raises(PiquetError, match=r"longer match|from 0 to"):
            wrong()


def minimax(state, card, me):
    """To the end of the deal on the engine, and from there by equity."""
    if (end := state.finished_deal(card)).games["phase"].item() == BETWEEN_DEALS:
        elder = int(view(state, 1).elder)
        value = MatchEquity(config=state.config).value(end.scores[1 - elder], end.scores[elder], view(state).deal + 1)
        return -value if me == elder else value
    (after := state.clone()).step(card)
    if after.is_over():
        return after.returns()[me]
    return (max if after.player == me else min)(minimax(after, each, me) for each in after.legal_actions())


@pytest.mark.parametrize(
    "options",
    [{"match": "hundred"}, {"match": "hundred", "reward": "win"}, {"match": "rubicon"}, {"reward": "win"}],
    ids=str,
)
def test_cards_are_valued_by_equity_as_minimax_on_the_engine_values_them(options):
    config, checked = Config(**options), 0
    for seed in range(40):
        scores = [60 + seed % 7 * 5, 60 + seed % 5 * 7] if "match" in options else None
        for state in walk(State(seed, scores=scores, config=config), seed, "heuristic"):
            if len(view(state).hand) == 3 and len(legal := state.legal_actions()) > 1:
                known = Belief(state.observe(me := state.player), config=config).holding(
                    mask_of(view(state, 1 - me).hand)
                )
                means = Analyst(config, 1, None).cards(known, np.array(legal), seed).means
                wanted = [minimax(state, card, me) for card in legal]
                assert as_reward(means, config) == pytest.approx(wanted, abs=as_reward(0.3, config))
                checked += 1
                break
    assert checked > 20


def test_on_97_in_a_game_to_100_it_takes_the_sure_three_points():
    hands = "7C JC QC AC TD AD AH 7S 8S 9S JS QS", "9C KC 7D 8D 9D JD QD KD 9H QH KS AS"
    game = call_everything(after_exchange(*hands, scores=[94, 87], match="hundred"))
    assert game.scores == [97, 99]
    assert action_name(ask(load("pimc", config=game.config), game)) == "JS"  # the best for the deal's points
    finished(game, 0, "expert")
    assert game.scores == [100, 99]
    assert [action_name(card)[0] for card in view(game, 0).me.played[:2]] == ["A", "A"]


def test_short_of_the_rubicon_in_the_last_deal_it_goes_for_the_hundred(piquet):
    hand = "7C 9C QC AC 8H JH KH AH 8S TS KS AS"
    start = {"deals": [pack_of(hand)], "scores": [50, 200], "deals_played": 5}
    last, single = State.dealt(Config(match="rubicon"), 0, start=start), State(deals=start["deals"])
    discards = [
        action_name(ask(load("expert", config=each.config), each), parse_cards(hand)) for each in (last, single)
    ]
    sets, fifty_more = [mask_of(parse_cards(each.split()[1:])) for each in discards], np.indices((200, 200))[0] >= 50
    chances = outcomes(Belief(last.observe(0), match="rubicon"), np.array(sets), 4000, 1, 1.0 * fifty_more).mean(axis=1)
    assert chances[0] > 1.2 * chances[1]
    more = ["--match", "rubicon", "--scores", 50, 200, "--deals-played", 5, "--top", 1, "--samples", 64, "--json"]
    (best,) = piquet("advise", "--seat", "elder", "--hand", hand, *more)["choices"]
    assert best["equity"] < -250 < 0 < best["points"]
    assert ["TS" in each for each in (best["name"], *discards)] == [False, False, True]  # it keeps a quint in view


@pytest.mark.parametrize("rules", ["regency", "club"])
def test_a_call_is_valued_by_what_it_scores_and_not_by_fooling_heuristic(rules):
    config, costs = Config(rules=rules), []
    for seed in range(10):
        for state in walk(State(seed, config=config), seed, "heuristic"):
            seen, legal = state.observe(state.player), np.array(state.legal_actions())
            if ASKED_POINT <= question(seen) <= ASKED_SET and len(legal) > 1:
                worth = Analyst(config, 1, None).played_out(Belief(seen, config=config), legal, 20, seed).values
                costs += (worth[-1] - worth[:-1]).ravel().tolist()
    assert min(costs) == 0 < np.mean(costs)


def test_sure_to_be_rubiconed_it_sinks_the_points_that_would_count_against_it():
    hands = "7C 8C 9C TC JC QC KC 7D 9D 7H 9H 7S", "AC JD QD AD TH QH KH AH 9S TS QS AS"
    game = after_exchange(*hands, scores=[5, 300], deals_played=5, match="rubicon")
    while game.player or question(game.observe(0)) != ASKED_SEQUENCE:
        game.step(game.legal_actions()[-1])
    calls = [ask(load(f"expert:to_the_score={each}", config=game.config), game) for each in (True, False)]
    assert calls[0] < calls[1] == game.legal_actions()[-1]

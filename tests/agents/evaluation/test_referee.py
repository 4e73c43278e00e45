"""The estimate of what a responder wins must have the right mean, however little work the referee does."""

import numpy as np
import pytest

from piquet_agents import Entrant, Estimate, ExactGame, exploit, load
from piquet_agents.evaluation.games import dealt_games, play_games
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.intervals import after_stopping, deals_needed, mean_of
from piquet_agents.evaluation.responder.lookalikes import lookalikes
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.openings import luck_of, openings, surprising_openings
from piquet_agents.evaluation.responder.referee import Scored, replayed, score
from piquet_agents.oracles import together
from piquet_env import Config
from piquet_env.engine.state import PLAY


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["regency", "club"])
def test_with_the_least_work_it_is_unbiased_and_its_intervals_cover(rules):
    game = ExactGame(pack="tiny", rules=rules)
    agent = game.table(np.random.default_rng(0).random(game.sequences) ** 4)
    model = Model(agent, Config(pack="tiny", rules=rules))
    responder = Entrant("responder", Responder(model.policy, model.policy, 0, 32))
    found = Scored.of([score(responder, [Entrant("target", agent)] * 2, model, False, 1, 1, range(40 * 30))])
    truth, values = game.evaluate(agent), found.beyond.mean(axis=1)
    by_seat = truth.best_response_as_elder - truth.value, truth.best_response_as_younger + truth.value
    for seat, wanted in enumerate(by_seat):
        mean, ci95 = Estimate.of(found.beyond[:, seat])
        assert mean == pytest.approx(wanted, abs=1.5 * ci95)
    intervals = map(mean_of, values.reshape(40, 30))
    assert sum(abs(mean - truth.exploitability) <= ci95 for mean, ci95 in intervals) >= 34


@pytest.mark.parametrize(("rules", "seat"), [("regency", 1), ("club", 0)])
def test_lookalikes_are_calibrated_even_if_they_are_few(rules, seat):
    """On average the real hand gets the weight that a hand drawn by those weights gets, and not more or less."""
    config, deals = Config(rules=rules, elder=0), range(120)
    agent = load("selfplay-2:temperature=1.5", config=config)
    played = play_games([Entrant("agent", agent)] * 2, config, 3, deals)
    games, model = replayed(dealt_games(config, 3, deals), played.actions, seat), Model(agent, config)
    third_cards = [np.flatnonzero(each.games["phase"] == PLAY)[2:3] for each in games]
    found = together(
        [lookalikes(*each, (48, 48), model, key) for key, each in enumerate(zip(games, third_cards, strict=True))]
    )
    surprises, sizes = [], []
    for real, (number,), (alike,) in zip(games, third_cards, found, strict=True):
        hands = alike.games["hands"]
        assert (hands[:, seat] == real.games["hands"][number, seat]).all()
        same = hands[:, 1 - seat, None] == hands[:, 1 - seat]
        is_real = hands[:, 1 - seat] == real.games["hands"][number, 1 - seat]
        surprises.append(alike.weights @ is_real - alike.weights @ same @ alike.weights)
        sizes.append(len(np.unique(hands[:, 1 - seat])))
    mean, ci95 = Estimate.of(np.array(surprises))
    assert np.mean(sizes) > 2
    assert abs(mean) < 1.5 * ci95 < 0.06


def test_some_deals_have_an_opening_and_its_surprise_has_mean_zero():
    config = Config(pack="twenty", elder=0)
    model = Model(load("heuristic", config=config), config)
    mean, ci95 = Estimate.of(surprising_openings(model, 2, 0, range(3000)))
    assert abs(mean) < 1.5 * ci95
    assert openings(dealt_games(config, 0, range(300)), model).astype(bool).mean() > 0.05


def test_taking_out_the_luck_of_the_openings_is_unbiased_even_in_a_short_run():
    generator = np.random.default_rng(0)
    surprises = generator.exponential(size=(20_000, 10)) - 1
    values = (1 + surprises) ** 2
    luck = np.array([luck_of(*each).mean() for each in zip(values, surprises, strict=True)])
    mean, ci95 = Estimate.of(luck)
    assert abs(mean) < 1.5 * ci95
    assert (values.mean(axis=1) - luck).std() < 0.9 * values.mean(axis=1).std()


def test_it_takes_out_much_of_the_luck():
    found = exploit("heuristic", 256, pack="tiny")
    assert found.bound.ci95 < 0.6 * found.raw.ci95


def test_an_interval_covers_where_students_would_not():
    runs = np.random.default_rng(0).gamma(0.4, 5, (3000, 60))
    student, ours = (
        np.mean([abs(mean - 2) <= ci95 for mean, ci95 in map(how, runs)]) for how in (Estimate.of, mean_of)
    )
    assert student < 0.925 < 0.93 < ours < 0.96


def test_stopping_at_an_interval_keeps_its_coverage_when_a_few_deals_give_most_of_the_gain():
    generator, held, lengths = np.random.default_rng(0), 0, []
    for _ in range(300):
        values = generator.gamma(0.4, 5, 4000)
        length = next(n for n in range(16, 4000, 16) if n >= deals_needed(values[:n], 0.3))
        mean, ci95 = after_stopping(values[:length], 0.3)
        assert ci95 <= 0.3
        held += abs(mean - 2) <= ci95
        lengths.append(length)
    assert held >= 0.93 * 300
    assert np.mean(lengths) < 1.3 * (1.96 * 10**0.5 / 0.3) ** 2

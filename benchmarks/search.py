"""The solver, the belief, match equity, and the search agents' time."""

import time

import numpy as np
from common import IMAGES, main, python, row

from piquet_agents import Belief, Estimate, MatchEquity, Solver, arena, load
from piquet_agents.evaluation.reports.plots import new_figure, save_figure
from piquet_env import State, View
from piquet_env.engine.layout import OWN
from piquet_train.values import examples

SEED = 31_001


def solver() -> None:
    """2,000 random 12-trick positions, each from an empty table: trick-start nodes and milliseconds, on average"""
    for rules in ("regency", "club"):
        exact, generator, seconds = Solver(rules=rules), np.random.default_rng(SEED), []
        for _ in range(2000):
            cards = generator.permutation(32).tolist()
            exact.forget()
            started = time.perf_counter()
            exact.value(cards[:12], cards[12:24])
            seconds.append(time.perf_counter() - started)
        row(rules, f"{exact.nodes / len(seconds):,.0f}", f"{1000 * np.mean(seconds[1:]):.2f}")


def belief() -> None:
    """log loss per hidden card at the first lead, in 1,000 deals of heuristic: no calls, unweighted, weighted"""
    for rules in ("regency", "club"):
        agent, losses = load("heuristic", rules=rules), []
        for deal in range(1000):
            state = State(SEED + deal, rules=rules)
            while (view := View(state.observe(0), rules=rules)).asked != "lead":
                state.step(agent.act([state.observe(state.player)], [state.action_mask()])[0])
            hidden = list(view.unseen)
            held = np.isin(hidden, View(state.observe(1), rules=rules).hand)
            guesses = [Belief(state.observe(0), each, rules=rules).probabilities[hidden] for each in (False, True)]
            losses.append([-np.log(np.where(held, each, 1 - each)).mean() for each in (held.mean(), *guesses)])
        estimates = [Estimate.of(column) for column in np.transpose(losses)]
        row(rules, *(f"{mean:.3f} ± {ci95:.3f}" for mean, ci95 in estimates))


def values() -> None:
    """selfplay's values in 5,000 fresh games: the results' standard deviation, the root mean square error, and R²"""
    for rules in ("regency", "club"):
        agent = load("selfplay", rules=rules)
        observations, results = examples(agent, agent.config, 5000, SEED)
        errors, asked = agent.values(observations) - results, observations[:, OWN.asked : OWN.over]
        stages = {
            "at the discard": asked[:, 1],
            "at a call": asked[:, 2:5].any(axis=1),
            "at a card": asked[:, 6:].any(axis=1),
        }
        for stage, rows in stages.items():
            spread, error = results[rows != 0].std(), np.mean(errors[rows != 0] ** 2) ** 0.5
            row(f"`{rules}`", stage, f"{spread:.1f}", f"{error:.1f}", f"{1 - (error / spread) ** 2:.2f}")


def equity() -> None:
    """elder's equity at the start of a game to 100 and of a Rubicon; it draws the picture"""
    figure, panels = new_figure(2, 4.6, 3.8)
    views = [
        ("hundred", "win", 0, 100, "A game to 100, for the win"),
        ("rubicon", "points", 5, 200, "A Rubicon's last deal"),
    ]
    for axes, (match, reward, played, size, title) in zip(panels, views, strict=True):
        table = MatchEquity(match=match, reward=reward)
        row(match, reward, f"{table.value(0, 0):+.3f}")
        values = table.value(np.arange(size)[None], np.arange(size)[:, None], played)
        largest = np.abs(values).max()
        image = axes.imshow(values, origin="lower", cmap="RdBu", vmin=-largest, vmax=largest)
        axes.clabel(axes.contour(values, 8, colors="black", linewidths=0.5), fontsize=7)
        axes.set(title=title, xlabel="elder's total", ylabel="younger's total")
        axes.grid(False)
        figure.colorbar(image, label="elder's expected reward")
    save_figure(figure, IMAGES / "equity.png")


def scaling() -> None:
    """seconds for `piquet arena AGENT heuristic` in a fresh process with default threads, at two sizes"""
    for agent, deals in (("pimc", 40), ("ismcts", 40), ("expert", 10)):
        seconds = []
        for size in (1, deals, 10 * deals):  # the first fills the cache
            started = time.perf_counter()
            python(f"from piquet_cli.main import main; main('arena {agent} heuristic --deals {size}'.split())")
            seconds.append(time.perf_counter() - started)
        row(f"`{agent}`", deals, f"{seconds[1]:.1f}", 10 * deals, f"{seconds[2]:.1f}", f"{seconds[2] / seconds[1]:.1f}")


def decisions() -> None:
    """milliseconds a decision on one thread, in 50 duplicate deals against heuristic (1,000 for the quick agents)"""
    for agent in ("heuristic", "selfplay", "pimc", "ismcts", "expert"):
        searches = agent not in ("heuristic", "selfplay")
        spec, times = f"{agent}:threads=1" if searches else agent, []
        for rules in ("regency", "club"):
            arena([spec, "heuristic"], 2, rules=rules)
            report = arena([spec, "heuristic"], 50 if searches else 1000, SEED, rules=rules).report()
            times.append(f"{report['agents'][0]['ms_per_decision']:.2g}")
        row(f"`{agent}`", *times)


if __name__ == "__main__":
    main(solver, belief, values, equity, decisions, scaling)

"""The exact tools: CFR beside OpenSpiel's, and the small pack."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path

import pyspiel
from common import best_rates, main, python, read, row, trained
from open_spiel.python.algorithms import cfr
from open_spiel.python.algorithms import exploitability as theirs

from piquet_agents import AgentPolicy, Estimate, ExactGame, exploitability
from piquet_agents.tabular.size import probes
from piquet_env import Config
from piquet_env.engine.packs import NAMED
from piquet_train import lower_bound
from piquet_train.algorithms.cfr import Sweeper

EVALUATE = """
import time
started = time.perf_counter()
from piquet_agents.evaluation.exact import exploitability
exploitability({!r}, pack={!r})
status = open("/proc/self/status").read()
print(f"{{time.perf_counter() - started:.1f}} s, {{int(status.split('VmHWM:')[1].split()[0]) / 1e6:.2f}} GB")
"""


def _once(work: Callable[[], object]) -> Callable[[], int]:
    def job() -> int:
        work()
        return 1

    return job


def sizes() -> None:
    """deals; and estimates of the games and of the positions with a choice, each with its 95% interval"""
    for pack in NAMED:
        config = Config(pack=pack)
        means = [Estimate.of(each) for each in probes(config, 1_000_000)]
        row(pack, f"{config.dealt.deals:,}", *(f"{each.mean:.2g} ± {each.ci95:.1g}" for each in means))


def iterations() -> None:
    """CFR iterations a second on the tiny pack"""
    game = pyspiel.load_game("python_piquet(pack=tiny)")
    ours, count = Sweeper(ExactGame(pack="tiny"), discounted=False), itertools.count()
    jobs = {
        "our CFR+": lambda: ours.iterate(next(count)),
        "OpenSpiel's CFR+ in C++": pyspiel.CFRPlusSolver(game).evaluate_and_update_policy,
        "OpenSpiel's CFR+ in Python": cfr.CFRPlusSolver(game).evaluate_and_update_policy,
    }
    rates = best_rates({name: _once(job) for name, job in jobs.items()}, rounds=1)
    for name, rate in rates.items():
        row(name, f"{rate:.3g}", f"ours is {rates['our CFR+'] / rate:,.0f} times")


def agreement() -> None:
    """OpenSpiel's exploitability of our CFR+ policy on the tiny pack, and ours"""
    game, solver = pyspiel.load_game("python_piquet(pack=tiny)"), Sweeper(ExactGame(pack="tiny"), discounted=False)
    for iteration in range(20):
        solver.iterate(iteration)
    agent = solver.table()
    row(theirs.exploitability(game, AgentPolicy(game, agent)), solver.game.evaluate(agent).exploitability)


def _solved(rules: str, pack: str = "small") -> Path:
    settings = {
        "minutes": 10,
        "checkpoint_seconds": 5,
        "target": 0.01 if pack == "small" else 2e-4,
        "curve_deals": 0,
        "report_deals": 0,
    }
    return trained(f"solved-{pack}-{rules}", "cfr", environment={"pack": pack, "rules": rules}, **settings)


def _limits(pack: str) -> None:
    for rules in ("regency", "club"):
        exact = exploitability(folder := _solved(rules, pack), pack=pack, rules=rules)
        limits = f"{-exact.best_response_as_younger:.4f} to {exact.best_response_as_elder:.4f}"
        row(rules, f"{read(folder, 'report')['seconds']:.0f}", f"{exact.exploitability:.4f}", limits)


def eight() -> None:
    """discounted CFR: seconds, exploitability, and the limits that it sets on the game's value"""
    _limits("eight")


def small() -> None:
    """the same on the small pack"""
    _limits("small")


def evaluation() -> None:
    """one exact evaluation of a table on the small pack, in a fresh process, from the cache (Linux only)"""
    row(python(EVALUATE.format(str(_solved("regency")), "small")).stdout.strip())


def networks() -> None:
    """one exact evaluation of the plain track's network, in a fresh process, from the cache (Linux only)"""
    for pack in ("eight", "small"):
        briefly = {"steps": 100_000, "curve_deals": 0, "report_deals": 0, "environment": {"pack": pack}}
        folder = trained(f"plain-{pack}", "ppo", track="plain", **briefly)
        ExactGame(pack=pack)
        row(pack, python(EVALUATE.format(str(folder), pack)).stdout.strip())


def bound() -> None:
    """the trained response's bound beside the exact figure, on the small pack"""
    for agent in ("random", "heuristic"):
        started, found = time.perf_counter(), lower_bound(agent, steps=500_000, deals=20_000, seed=51_001, pack="small")
        seconds, exact = time.perf_counter() - started, exploitability(agent, pack="small").exploitability
        row(agent, Estimate(found["lower_bound"], found["ci95"]), f"{exact:.2f}", f"{seconds:.0f} s")


if __name__ == "__main__":
    main(sizes, iterations, agreement, eight, small, evaluation, networks, bound)

"""OpenSpiel's CFR+ on the tiny pack, measured by our exact tools."""

import pyspiel
from both_seats import report

from piquet_agents import exploitability, policy_agent

game = pyspiel.load_game("python_piquet", {"pack": "tiny", "declarations": "auto"})
solver = pyspiel.CFRPlusSolver(game)
for _ in range(10):
    solver.evaluate_and_update_policy()

agent = policy_agent(game, solver.average_policy())
print(f"exploitability: {exploitability(agent, pack='tiny', declarations='auto').exploitability:.3f}")
report(agent, pack="tiny", declarations="auto")

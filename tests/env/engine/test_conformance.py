import json
from pathlib import Path

import numpy as np
import pytest

from piquet_env import piquet_v0

GAMES = Path(__file__).parents[4] / "shared" / "conformance" / "games.jsonl"


@pytest.mark.skipif(not GAMES.exists(), reason="the conformance games are not here")
def test_every_conformance_game_replays_exactly():
    for number, line in enumerate(GAMES.read_text().splitlines(), start=1):
        game = json.loads(line)
        env = piquet_v0.env(fixed_turns=False, **game["options"])
        env.reset(options=game["reset"])
        for move, (player, ranges, action, totals) in enumerate(game["steps"]):
            where = f"line {number}, step {move}"
            legal = [each for first, last in ranges for each in range(first, last + 1)]
            assert env.agent_selection == f"player_{player}", where
            assert np.flatnonzero(env.last()[0]["action_mask"]).tolist() == legal, where
            env.step(action)
            assert env.scores == totals, where
        assert all(env.terminations.values()), f"line {number}"
        assert list(env.rewards.values()) == game["settlement"], f"line {number}"

"""The reviews of a whole file of games, summed up."""

from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np

from piquet_agents.evaluation.arena import Estimate
from piquet_agents.play.review import review
from piquet_agents.positions import PHASES
from piquet_agents.workers import Workers
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import brief
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.errors import PiquetError
from piquet_env.record import Record, read_records

_PART_OF = {"discard": "discards", "lead": "cards", "follow": "cards"}


def _seats(record: Record, player: int | str) -> list[int]:
    names = record.notes.get("agents")
    if isinstance(player, int):
        return [player]
    return [seat for seat, name in enumerate(names) if name == player] if isinstance(names, list) else []


def _games(path: str | PathLike, player: int | str) -> Iterator[tuple[Record, int]]:
    game = None
    for record in read_records(path):
        if record.replay().is_over() and (seats := _seats(record, player)):
            own = Config.of(**record.options).but(discard="set", elder=0)
            if own != (game := game or own):
                raise PiquetError(f"{record.source} has other options than the games before it: sum them up apart")
            yield from ((record, seat) for seat in seats)


def costs_in(record: Record, seat: int, samples: int, seed: int) -> np.ndarray:
    """What each part of the game cost, and then how many deals it had."""
    costs = dict.fromkeys(PHASES, 0.0)
    for decision in review(record, seat, samples, seed)["decisions"]:
        costs[_PART_OF.get(decision["asked"], "calls")] += decision["cost"]
    return np.array([*costs.values(), len(record.opening["deals"]) - record.opening.get("deals_played", 0)])


def review_all(
    path: str | PathLike,
    player: int | str,
    samples: int = 32,
    seed: int = 0,
    workers: Workers | None = None,
    progress: ProgressCallback = None,
) -> dict[str, Any]:
    """What one player lost a deal beside the adviser, over a file's finished games, as `piquet review --all` gives it.

    Args:
        path: The file of records.
        player: His name in them, or his number.
        samples: How many of the opponent's hands each cost is measured on. Their noise averages out.
        seed: Fixes the samples.
        workers: Where to work, such as `Processes()`; by default in this process.
        progress: Called with the fraction done.

    Returns:
        The `games` and `deals`; and the `mean` and `ci95` of the `cost`, and of each of its `parts`.

    Raises:
        PiquetError: He finishes no game there, or the games have different options.
    """
    games, report = list(_games(path, player)), as_progress(progress)
    if not games:
        raise PiquetError(f"{path} has no finished game of {brief(player)}")
    jobs = [(*game, samples, fold_in(seed_key(seed), number)) for number, game in enumerate(games)]
    by_cards: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(PHASES) + 1))
    for done, costs in enumerate((workers or Workers()).map(costs_in, jobs)):
        by_cards[games[done][0].opening["deals"][0]] += costs  # a deal that is played from both seats is one sample
        report((done + 1) / len(games))
    *parts, deals = np.transpose(list(by_cards.values()))

    def a_deal(costs: np.ndarray) -> dict[str, Any]:
        """A ratio of means, with its interval by the delta method."""
        ratio = costs.sum() / deals.sum()
        return Estimate.of(ratio + (costs - ratio * deals) / deals.mean())._asdict()

    about = {"piquet_review_all": 1, "player": player, "options": games[0][0].options, "games": len(games)}
    return about | {
        "deals": int(deals.sum()),
        "cost": a_deal(np.sum(parts, axis=0)),
        "parts": dict(zip(PHASES, map(a_deal, parts), strict=True)),
    }

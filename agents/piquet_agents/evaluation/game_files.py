"""A reduced pack's game as a file for other solvers. docs/exploitability.md has the formats."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.tabular.sequence_form import all_deals
from piquet_agents.tabular.size import exact_config, size_of
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import check_choice, require
from piquet_env._support.files import check_writable, replacing
from piquet_env.actions import action_name
from piquet_env.cards import cards_text
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.state import State
from piquet_env.text.positions import one_line
from piquet_env.view import View

VERSION = 1
FORMATS = (".npz", ".efg")
_FEW_STATES = 100_000  # to name unasked
_MOST_GAMES = 500_000  # of a tree written as text


def _parts(prefix: str, matrix: Any) -> dict[str, Any]:
    return {prefix + name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}


def _arrays(game: ExactGame, names: bool | None) -> dict[str, Any]:
    """The payoff matrix has the keys that `scipy.sparse.load_npz` reads."""
    matrices = game.matrices()
    arrays = {"piquet_export": VERSION, "options": json.dumps(game.played.options())}
    arrays |= _parts("", matrices.payoff) | {"format": b"csr", "_is_array": True}
    named = ("state_names", "action_names") if (game.states <= _FEW_STATES if names is None else names) else ()
    for seat, side in (("elder", matrices.elder), ("younger", matrices.younger)):
        arrays |= _parts(f"{seat}_", side.constraints)
        arrays |= {f"{seat}_{name}": getattr(side, name) for name in ("totals", "rows", "actions", "sinks", *named)}
    return arrays


class _Tree:
    """Gambit's nodes, in depth-first order. It numbers each player's information states, and the outcomes, from 1."""

    def __init__(self, config: Config, unit: float):
        self.config, self.unit = config, unit
        self.states: list[dict[bytes, str]] = [{}, {}]
        self.outcomes: dict[float, int] = {}

    def _decision(self, game: State) -> str:
        observation, known = game.observe(game.player), self.states[game.player]
        if (key := observation.tobytes()) not in known:
            view = View(observation, config=self.config)
            actions = " ".join(f'"{action_name(each, view.hand, self.config.pack)}"' for each in game.legal_actions())
            known[key] = f'p "" {game.player + 1} {len(known) + 1} "{one_line(view)}" {{ {actions} }} 0'
        return known[key]

    def below(self, game: State) -> Iterator[str]:
        while not game.is_over() and len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
        if game.is_over():
            won = game.returns()[0] * self.unit
            number = self.outcomes.setdefault(won, len(self.outcomes) + 1)
            payoffs = " ".join(np.format_float_positional(each + 0.0, trim="-") for each in (won, -won))
            yield f't "" {number} "" {{ {payoffs} }}'
            return
        yield self._decision(game)
        for action in legal:
            (child := game.clone()).step(action)
            yield from self.below(child)


def _efg(played: Config, progress: Progress) -> Iterator[str]:
    config = exact_config(played)
    if (games := size_of(config).games) > _MOST_GAMES:
        raise PiquetError(
            f"an .efg file lists every game, {_MOST_GAMES:,} at most, and the {config.pack} pack has about "
            f"{games:.0e}: use the tiny pack, or .npz"
        )
    hand, tree = config.dealt.hand, _Tree(config, 1.0 if played.reward == "win" else played.stake)
    deals = all_deals(config).reshape(-1, 32)[:, : config.dealt.cards.bit_count()].tolist()
    names = (" / ".join(map(cards_text, (each[:hand], each[hand : 2 * hand], each[2 * hand :]))) for each in deals)
    yield 'EFG 2 R "Piquet" { "elder" "younger" }'
    yield f'"piquet_export {VERSION}, options {json.dumps(played.options()).replace(chr(34), chr(39))}"'
    yield 'c "" 1 "deal" { ' + " ".join(f'"{name}" 1/{len(deals)}' for name in names) + " } 0"
    for done, deal in enumerate(deals, start=1):
        yield from tree.below(State(0, [deal], config=config))
        progress(done / len(deals))


def export_game(
    path: str | PathLike,
    names: bool | None = None,
    progress: ProgressCallback = None,
    **options: Any,
) -> None:
    """Write a game [for other solvers](../exploitability.md#other-solvers), as `piquet export` does.

    Args:
        path: Ending in `.npz` for the sequence form, or `.efg` for Gambit's game tree.
        names: Whether an `.npz` file names its states and actions; by default, if there are 100,000 states at most.
        progress: Called with the fraction done.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: The game is too large for the format, or the file cannot be written.
    """
    config, kind = Config.of(**options), check_choice("kind of file", Path(path).suffix.lower(), FORMATS)
    exact_config(config)
    check_writable(path)
    if kind == ".npz":
        require("scipy", "exact")
        arrays = _arrays(ExactGame(progress, config=config), names)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
    else:
        text = "".join(f"{line}\n" for line in _efg(config, as_progress(progress)))
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

"""A recorded game as text, as a GIF, or as one web page that steps through it."""

from dataclasses import asdict, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from piquet_env._support.checks import check_int, printable
from piquet_env._support.files import replacing, write_text
from piquet_env.config import Config
from piquet_env.engine.state import seat_of
from piquet_env.record import Record
from piquet_env.render.ansi import table_text
from piquet_env.render.narration import Narrator
from piquet_env.render.page import page
from piquet_env.render.picture import picture
from piquet_env.render.scene import Scene, default_names


class Replay(NamedTuple):
    scenes: list[Scene]
    told: list[int]  # how many of the lines go with each scene
    lines: list[str]
    turns: list[int]  # the scene of each of the side's own moves. Numbers of moves would betray a sunk call
    config: Config


def names_in(record: Record, config: Config) -> list[str]:
    names = record.notes.get("agents")
    if not isinstance(names, list) or len(names) != config.players:
        return default_names(config)
    names = [printable(name) for name in names]
    return [f"{name} {at}" if names.count(name) > 1 else name for at, name in enumerate(names)]


def replay(record: Record, side: int | None = None, names: list[str] | None = None) -> Replay:
    """With all the cards open, or from one player's side."""
    config = record.replay().config
    names = names or names_in(record, config)
    side = None if side is None else check_int("side", side, 0, config.players - 1)
    narrator = Narrator(side, names)
    shown = Replay([], [], narrator.lines, [], config)
    words = record.notes.get("words")
    said = iter(words if isinstance(words, list) else ())
    for game, action in record.moves():
        steps = [(scene, told) for kind, scene, told in narrator.moments if kind != "trick"]
        narrator.moments.clear()
        # From one side, the opponent's turns to call are left out: that he was asked would betray a sunk call.
        watched = game.games["played"].any() and side is not None and seat_of(game.games[0], side) >= 0
        if side in (None, game.player) or action is None or watched:
            narrator.catch_up(game)
            if game.is_over():
                narrator.settle(game)
            steps.append((narrator.scene(game), len(narrator.lines)))
        for scene, told in steps:
            shown.scenes.append(scene)
            shown.told.append(told)
        if action is not None:
            if side == game.player:
                shown.turns.append(len(shown.scenes) - 1)
            # Another player's reasoning would show his cards.
            if (reply := next(said, "")) and side in (None, game.player):
                narrator.lines.append(f"{names[game.player]} wrote: {printable(' '.join(str(reply).split()))}")
            narrator.before(game, action)
    return shown


def as_text(shown: Replay) -> str:
    """The table at the start of each deal, and the commentary."""
    parts, start = [], 0
    for scene, end in zip(shown.scenes, shown.told, strict=True):
        parts += shown.lines[start:end]
        if any(line.startswith("Deal ") for line in shown.lines[start:end]):
            parts.append("\n" + table_text(scene, speech=False) + "\n")
        start = end
    return "\n".join(parts)


def write_gif(shown: Replay, path: str | PathLike) -> None:
    *earlier, last = shown.scenes
    settlement = [line for line in shown.lines if line.startswith("Settlement: ")][-1:]
    scenes = [*earlier, replace(last, speech=last.speech + settlement)]
    # One palette for all, so that the felt does not flicker and frames differ only where the table does.
    samples = np.hstack([np.asarray(picture(scenes[at])) for at in (0, len(scenes) // 2)])
    palette = Image.fromarray(samples).quantize(255)
    frames = (picture(scene).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes)
    pauses = [700 if scene.trick or scene.last_trick else 1500 for scene in shown.scenes[:-1]] + [4000]
    with replacing(path) as draft:
        next(frames).save(draft, "GIF", save_all=True, append_images=frames, duration=pauses, loop=0)


def as_html(shown: Replay, **more: Any) -> str:
    """`more` may hold a `review`, and `back`, the address of the table."""
    steps = {"scenes": list(map(asdict, shown.scenes)), "told": shown.told, "lines": shown.lines, "turns": shown.turns}
    return page("replay", shown.config, steps | more)


def write_html(shown: Replay, path: str | PathLike, **more: Any) -> None:
    write_text(path, as_html(shown, **more))

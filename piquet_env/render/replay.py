"""A recorded game as text, as a GIF, or as one web page that steps through it."""

from dataclasses import asdict, replace
from os import PathLike
from typing import NamedTuple

import numpy as np
from PIL import Image

from piquet_env.errors import printable, whole
from piquet_env.files import replacing, write_text
from piquet_env.record import Record
from piquet_env.render.narration import Narrator
from piquet_env.render.page import page
from piquet_env.render.picture import picture
from piquet_env.render.scene import Scene, scene_of
from piquet_env.render.text import table_text


class Replay(NamedTuple):
    scenes: list[Scene]
    told: list[int]  # how many of the lines go with each scene
    lines: list[str]


def replay(record: Record, side: int | None = None) -> Replay:
    """With all the cards open, or from one player's side."""
    config = record.replay().config
    names = record.notes.get("agents")
    if isinstance(names, list) and len(names) == config.players:
        names = [printable(name) for name in names]
        names = [f"{name} {at}" if names.count(name) > 1 else name for at, name in enumerate(names)]
    else:
        names = None
    side = None if side is None else whole("side", side, 0, config.players - 1)
    narrator, scenes, told = Narrator(side, names), [], []
    for game, action in record.moves():
        # From one side, the opponent's turns to call are left out: that he was asked would betray a sunk call.
        if side in (None, game.player) or action is None or game.games["played"].any():
            narrator.catch_up(game)
            if game.is_over():
                narrator.settle(game)
            scenes.append(scene_of(game.games, config, "open" if side is None else side, names))
            told.append(len(narrator.lines))
        if action is not None:
            narrator.before(game, action)
    return Replay(scenes, told, narrator.lines)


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


def write_html(shown: Replay, path: str | PathLike) -> None:
    write_text(path, page("replay", shown._asdict() | {"scenes": [asdict(scene) for scene in shown.scenes]}))

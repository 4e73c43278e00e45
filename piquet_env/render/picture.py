"""The table as a picture. It needs no display."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw

from piquet_env.cards import Card
from piquet_env.render.faces import BACK, GOLD, IVORY, face, font
from piquet_env.render.scene import Place, Scene

SIZE = (928, 576)
_FELT = 640  # the panel of scores and talk takes the rest
_MUTED = "#a9c4b2"
_PANEL_TEXT = SIZE[0] - _FELT - 32


@cache
def _background() -> Image.Image:
    down, across = np.ogrid[: SIZE[1], : SIZE[0]]
    light = 1 - 0.42 * (((across - _FELT / 2) / 420) ** 2 + ((down - SIZE[1] / 2) / 400) ** 2)
    image = Image.fromarray((light.clip(0)[..., None] * (33, 112, 74)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.rectangle((_FELT, 0, *SIZE), "#14231c")
    draw.line((_FELT, 0, _FELT, SIZE[1]), GOLD, 2)
    return image


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int, span: int) -> Image.Image:
    text = text[:100]
    while font(size).getlength(text) > span and len(text) > 3:
        text = text[:-4] + "..."
    mask = Image.new("L", (int(font(size).getlength(text)) + 2, size * 3 // 2))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font(size))
    return mask


@lru_cache(maxsize=1024)
def _wrapped(text: str, size: int) -> tuple[str, ...]:
    lines = [""]
    for word in text.split():
        if lines[-1] and font(size).getlength(f"{lines[-1]} {word}") > _PANEL_TEXT:
            lines.append(f"    {word}")
        else:
            lines[-1] += f" {word}" if lines[-1] else word
    return tuple(lines)


def _write(
    image: Image.Image, x: int, y: int, text: str, size: int, colour: str, align: float = 0, span: int = 600
) -> None:
    mask = _lettering(text, size, span)
    image.paste(colour, (x - int(mask.width * align), y), mask)


def _fan(image: Image.Image, cards: Sequence[Card], middle: int, top: int, width: int, span: int) -> None:
    step = min(width * 0.68, (span - width) / max(1, len(cards) - 1))
    left = middle - (width + step * (len(cards) - 1)) / 2
    for place, card in enumerate(cards):
        sprite = face(card, width)
        image.paste(sprite, (round(left + place * step), top), sprite)


def _caption(place: Place) -> str:
    return place.name + (f", {place.role}" if place.role else "")


def _hands(image: Image.Image, places: list[Place]) -> None:
    span = (_FELT - 16) // (len(places) - 1)
    for at, place in enumerate(places[1:]):
        middle = 8 + span * at + span // 2
        _fan(image, place.cards + [BACK] * place.hidden, middle, 34, (66, 60, 56)[len(places) - 2], span - 16)
        _write(image, middle, 9, _caption(place), 15, IVORY, 0.5, span)
    _fan(image, places[0].cards, _FELT // 2, 426, 80, _FELT - 32)
    _write(image, _FELT // 2, 548, _caption(places[0]), 15, IVORY, 0.5)
    for place, top in ((places[0], 340), (places[-1], 142)):
        if place.discards:
            _fan(image, place.discards, 100, top, 40, 170)
            _write(image, 100, top + 58, "put out", 12, _MUTED, 0.5)


def _middle(image: Image.Image, scene: Scene) -> None:
    if scene.stock:
        _fan(image, scene.stock_cards + [BACK] * (scene.stock - len(scene.stock_cards)), 100, 236, 50, 170)
        _write(image, 100, 309, f"stock: {scene.stock}", 12, _MUTED, 0.5)
    spots = {2: [(0, 50), (0, -66)], 3: [(0, 50), (-46, -66), (46, -66)], 4: [(0, 52), (-82, -6), (0, -66), (82, -6)]}
    for who, card in scene.trick:
        across, down = spots[len(scene.places)][who]
        _fan(image, [card], _FELT // 2 + across, 232 + down, 76, 100)
    if scene.last_trick:
        _fan(image, [card for _, card in scene.last_trick], 540, 236, 50, 160)
        _write(image, 540, 309, "last trick", 12, _MUTED, 0.5)


def _panel(image: Image.Image, scene: Scene) -> None:
    left, right, y = _FELT + 16, SIZE[0] - 16, 66
    _write(image, left, 12, scene.title, 13, _MUTED, span=_PANEL_TEXT)
    _write(image, left, 32, scene.status, 17, GOLD, span=_PANEL_TEXT)
    rows: list[tuple] = [("", "tricks", "deal", "total")] if scene.places else []
    rows += [(place.name, place.tricks, place.points, place.total) for place in scene.places]
    if scene.balances:
        rows += [("", "", "", "balance")] + [(name, "", "", f"{balance:+g}") for name, balance in scene.balances]
    for name, *cells in rows:
        size, colour = (15, IVORY) if name else (12, _MUTED)
        _write(image, left, y, name, size, colour, span=120)
        for place, cell in enumerate(cells):
            _write(image, right - 46 * (2 - place), y, str(cell), size, colour, 1)
        y += 21
    ImageDraw.Draw(image).line((left, y + 6, right, y + 6), "#35513f")
    lines = [(line, IVORY if said.endswith('"') else GOLD) for said in scene.speech for line in _wrapped(said, 13)]
    for at, (line, colour) in enumerate(lines[-((SIZE[1] - y - 22) // 17) :]):
        _write(image, left, y + 14 + 17 * at, line, 13, colour, span=_PANEL_TEXT)


def picture(scene: Scene) -> Image.Image:
    image = _background().copy()
    if scene.places:
        _hands(image, scene.places)
        _middle(image, scene)
    _panel(image, scene)
    return image

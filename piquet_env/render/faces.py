"""The cards, drawn from shapes. The one font is the one inside Pillow."""

import math
from functools import cache, lru_cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from piquet_env.cards import ACE, JACK, KING, QUEEN, RANKS, Card

BACK = 32
WIDTH, HEIGHT = 70, 100  # the units that a card is drawn in
RED, BLACK, GOLD, IVORY, BLUE = "#b3202c", "#1d2028", "#c9a24a", "#fcf9f1", "#27457a"
_FINE = 6  # drawn this much larger and then reduced, for smooth edges
_COLUMNS = [(x, y) for x in (26, 46) for y in (24, 50, 76)]
_LONG_COLUMNS = [(x, y) for x in (26, 46) for y in (22, 41, 59, 78)]
_PIPS = (
    [*_COLUMNS, (36, 37)],
    [*_COLUMNS, (36, 37), (36, 63)],
    [*_LONG_COLUMNS, (36, 50)],
    [*_LONG_COLUMNS, (36, 31.5), (36, 68.5)],
)


@lru_cache(maxsize=32)
def font(size: int) -> Any:
    return ImageFont.load_default(size)


class _Pen:
    def __init__(self, image: Image.Image):
        self.draw = ImageDraw.Draw(image)

    def shape(self, points: list[tuple[float, float]], colour: str) -> None:
        self.draw.polygon([(x * _FINE, y * _FINE) for x, y in points], fill=colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.draw.ellipse([each * _FINE for each in (x - radius, y - radius, x + radius, y + radius)], fill=colour)

    def panel(self, box: tuple[float, ...], radius: float, fill: str | None, edge: str) -> None:
        self.draw.rounded_rectangle([each * _FINE for each in box], radius * _FINE, fill, edge, _FINE * 2 // 3)

    def pip(self, suit: int, x: float, y: float, size: float, colour: str, turned: bool = False) -> None:
        def at(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
            return [(x + across * size, y + down * size * (-1 if turned else 1)) for across, down in points]

        angles = [step * math.tau / 60 for step in range(60)]
        heart = [
            (
                0.92 * math.sin(t) ** 3,
                (-13 * math.cos(t) + 5 * math.cos(2 * t) + 2 * math.cos(3 * t) + math.cos(4 * t) - 2.5) / 15,
            )
            for t in angles
        ]
        if suit == 0:
            for centre in at([(0, -0.52), (-0.5, 0.2), (0.5, 0.2)]):
                self.disc(*centre, 0.45 * size, colour)
            self.disc(x, y, 0.25 * size, colour)
        elif suit == 1:
            self.shape(at([(0, -1.05), (0.78, 0), (0, 1.05), (-0.78, 0)]), colour)
        else:
            self.shape(at(heart if suit == 2 else [(0.95 * a, -0.82 * d - 0.22) for a, d in heart]), colour)
        if suit in (0, 3):
            self.shape(at([(0, 0), (0.1, 0.65), (0.38, 1), (-0.38, 1), (-0.1, 0.65)]), colour)

    def figure(self, rank: int, suit: int, colour: str) -> None:
        """The upper half of a court card."""
        robe, hair = (RED if colour == RED else BLUE), {JACK: "#7a4a22", QUEEN: "#d9a441", KING: "#b9b9b9"}[rank]
        self.disc(35, 29.5, 8, hair)
        self.shape([(17.5, 50), (20, 41), (30, 36), (40, 36), (50, 41), (52.5, 50)], robe)
        self.shape([(29, 36.5), (35, 47), (41, 36.5)], GOLD)
        self.disc(35, 29.5, 6, "#f3d3b0")
        for x in (32.6, 37.4):
            self.disc(x, 29, 0.7, BLACK)
        if rank == KING:
            self.shape([(29.5, 32), (35, 41), (40.5, 32), (35, 33.5)], hair)
            self.shape([(27.5, 25), (26, 14), (31, 19.5), (35, 12), (39, 19.5), (44, 14), (42.5, 25)], GOLD)
        elif rank == QUEEN:
            self.shape([(28.5, 25), (28, 19), (32, 21.5), (35, 17), (38, 21.5), (42, 19), (41.5, 25)], GOLD)
            for x, y in ((28, 18.4), (35, 16), (42, 18.4), (35, 32.8)):
                self.disc(x, y, 1.2, RED)
        else:
            self.shape([(39, 21), (48, 12), (44, 22)], GOLD)
            self.shape([(26.5, 26), (29, 19), (41, 19), (44.5, 26)], robe)
        for x in (24.5, 45.5):
            self.pip(suit, x, 45, 2.6, IVORY)


def _large(card: Card) -> Image.Image:
    image = Image.new("RGBA", (WIDTH * _FINE, HEIGHT * _FINE))
    pen = _Pen(image)
    pen.panel((0, 0, WIDTH - 0.2, HEIGHT - 0.2), 5, IVORY, "#8d8878")
    if card == BACK:
        pen.panel((4, 4, WIDTH - 4, HEIGHT - 4), 3, "#7a1f2b", "#7a1f2b")
        for row in range(11):
            for column in range(6 - row % 2):
                pen.pip(1, 12.5 + 9 * column + 4.5 * (row % 2), 13 + 7.4 * row, 3, GOLD if row % 2 else "#a5434d")
        return image
    suit, rank = divmod(card, 8)
    colour, half = (RED if suit in (1, 2) else BLACK), Image.new("RGBA", image.size)
    upper = _Pen(half)
    index = "10" if RANKS[rank] == "T" else RANKS[rank]
    size = (13 if index == "10" else 16) * _FINE
    upper.draw.text((9.6 * _FINE, 16.5 * _FINE), index, colour, font(size), "ms", stroke_width=2)
    upper.pip(suit, 9.6, 25, 5.2, colour)
    if rank == ACE:
        pen.pip(suit, 35, 50, 17, colour)
    elif rank >= JACK:
        pen.panel((17, 9, 53, 91), 2, "#f3ead2", GOLD)
        upper.figure(rank, suit, colour)
    else:
        for x, y in _PIPS[rank]:
            pen.pip(suit, x - 1, y, 6, colour, turned=y > 50)
    image.alpha_composite(half)
    image.alpha_composite(half.rotate(180))
    return image


@cache
def _master(card: Card) -> Image.Image:
    """Three pixels to the unit, from which each size is quick to make."""
    return _large(card).reduce(_FINE // 3)


@cache
def face(card: Card, width: int = WIDTH) -> Image.Image:
    """A card, or `BACK`, with transparent corners."""
    return _master(card).resize((width, width * HEIGHT // WIDTH), Image.Resampling.HAMMING)


def sheet(width: int) -> Image.Image:
    """Every card in id order, eight to a row, and then the back."""
    height = width * HEIGHT // WIDTH
    image = Image.new("RGBA", (8 * width, 5 * height))
    for card in range(BACK + 1):
        image.paste(face(card, width), (card % 8 * width, card // 8 * height))
    return image

"""The demo set: drawn leaves with four diseases, so that a first run needs no download."""

from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float32]  # one value per pixel
Colour = tuple[float, float, float]

_GROUNDS: tuple[tuple[Colour, Colour], ...] = (
    ((66, 46, 32), (132, 102, 72)),  # loam
    ((104, 62, 42), (160, 112, 80)),  # red earth
    ((128, 114, 90), (184, 168, 138)),  # sand
    ((20, 34, 22), (62, 78, 46)),  # undergrowth
    ((78, 78, 82), (138, 136, 132)),  # gravel
)


class _Picture:
    """A leaf on the ground, built up in translucent layers."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        self.planes = np.zeros((3, size, size), np.float32)
        self.axis = np.linspace(-1, 1, size, dtype=np.float32)
        self.grain = self.noise(size // 3)
        self._draw_ground()
        self.blade, self.veins = self._draw_leaf()

    def noise(self, cells: int) -> Field:
        """Smooth noise with a spread of about 1, and `cells` bumps across the picture."""
        grid = self.rng.standard_normal((cells, cells), np.float32)
        return np.asarray(cv2.resize(grid, (self.size, self.size), interpolation=cv2.INTER_CUBIC))

    def paint(self, colour: Colour, cover: Field | float, vary: float = 8) -> None:
        shade = (np.array(colour) + self.rng.normal(0, vary, 3)).astype(np.float32)
        self.planes += (shade[:, None, None] - self.planes) * np.clip(cover, 0, 1, dtype=np.float32)

    def stain(self, colour: Colour, cover: Field) -> None:
        self.paint(colour, cover.clip(0, 1) * self.blade)

    def spots(self, count: int, radius: float) -> Field:
        """The distance to the nearest of `count` spots on the blade, in that spot's radii."""
        nearest = np.full((self.size, self.size), np.inf, np.float32)
        for place in self.rng.choice(np.flatnonzero(self.blade > 0.9), count):
            row, column = divmod(place, self.size)
            scale = (radius * self.rng.uniform(0.6, 1.4)) ** -2
            down, across = ((self.axis - self.axis[centre]) ** 2 * scale for centre in (row, column))
            np.minimum(nearest, down[:, None] + across, out=nearest)
        return np.sqrt(nearest) * (1 + 0.07 * self.grain)

    def photograph(self) -> Image.Image:
        self.stain((225, 235, 215), (self.noise(4) - 0.6).clip(0, 1) * self.rng.uniform(0, 0.25))  # sheen
        light = self.rng.uniform(0.85, 1.15) + 0.07 * self.noise(3) + 0.015 * self.grain
        pixels = (self.planes * light).clip(0, 255).astype(np.uint8)
        return Image.merge("RGB", [Image.fromarray(plane) for plane in pixels])

    def _draw_ground(self) -> None:
        dark, pale = _GROUNDS[self.rng.integers(len(_GROUNDS))]
        self.paint(dark, 1, vary=4)
        self.paint(pale, 0.45 + 0.2 * self.noise(6) + 0.13 * self.noise(18) + 0.07 * self.grain, vary=4)
        self.paint((44, 72, 36), 0.7 * (self.noise(7) - 0.7).clip(0, 1))  # weeds, out of focus

    def _draw_leaf(self) -> tuple[Field, Field]:
        uniform = self.rng.uniform
        turn, length, width = uniform(0, 2 * np.pi), uniform(0.8, 1.1), uniform(0.42, 0.66)
        x, y = (self.axis + uniform(-0.14, 0.14))[None, :], (self.axis + uniform(-0.14, 0.14))[:, None]
        cos, sin = float(np.cos(turn)) / length, float(np.sin(turn)) / length
        along = x * cos + y * sin  # -1 at the stalk, 1 at the tip
        side = y * cos - x * sin + uniform(-0.22, 0.22) * (along * along - 0.4)
        across = np.abs(side)

        reach = ((along + 1) / 2).clip(0, 1)
        outline = width * np.sin(np.pi * reach ** uniform(0.6, 0.95)) * (1.1 - 0.3 * reach)
        teeth = 1 + uniform(0, 0.045) * np.sin(along * uniform(25, 50))
        inside = outline * teeth - across - 0.005
        blade = (inside * self.size / 2).clip(0, 1)
        ribs = np.abs(np.sin((along - 1.3 * across + 0.6 * across * across) * uniform(8, 13) + np.sign(side)))
        rib_distance = np.minimum(ribs, across * 14)

        shadow = np.roll(cv2.blur(blade, (self.size // 16 + 1,) * 2), (self.size // 36,) * 2, (0, 1))
        self.planes *= 1 - 0.5 * shadow
        self.paint((uniform(44, 84), uniform(108, 146), uniform(36, 62)), blade, vary=4)
        self.planes *= 1 + blade * (0.07 * np.sign(side) + 0.1 * rib_distance - 0.1 * (inside < 0.025) - 0.05)
        midrib = ((0.012 * (1.5 - along) - across) * self.size / 2).clip(0, 1) * (np.abs(along + 0.2) < 1.1)
        self.paint((150, 184, 104), np.maximum(0.8 * midrib, blade * (0.45 - 2.2 * ribs)))
        return blade, 1 - rib_distance


def _healthy(leaf: _Picture, severity: float) -> None:
    """Healthy leaves have their blemishes too, which makes early disease hard to call."""
    if severity > 0.65:
        leaf.stain((120, 104, 56), 1.3 - leaf.spots(2, 0.035))


def _leaf_spot(leaf: _Picture, severity: float) -> None:
    distance = leaf.spots(1 + int(10 * severity), 0.05 + 0.04 * severity)
    leaf.stain((196, 190, 66), 1.4 - 0.7 * distance)
    leaf.stain((70, 42, 26), 5 * (1 - distance))
    leaf.stain((186, 166, 130), 2 - 4 * distance)


def _mosaic(leaf: _Picture, severity: float) -> None:
    mottle = leaf.noise(16) + 0.5 * leaf.noise(5) - 0.9 * leaf.veins + severity
    leaf.stain((200, 204, 78), (2 * mottle - 0.6).clip(0, 1) * (0.2 + 0.65 * severity))


def _powdery_mildew(leaf: _Picture, severity: float) -> None:
    patches = (1.4 - leaf.spots(2 + int(10 * severity), 0.13)).clip(0, 1)
    leaf.stain((230, 234, 226), patches * (0.35 + 0.55 * severity) * (1 + 0.25 * leaf.grain))


def _rust(leaf: _Picture, severity: float) -> None:
    distance = leaf.spots(3 + int(40 * severity), 0.028)
    leaf.stain((206, 164, 48), 1 - 0.42 * distance)
    leaf.stain((190, 84, 22), 3 * (1.1 - distance))


CLASSES: dict[str, Callable[[_Picture, float], None]] = {
    "healthy": _healthy,
    "leaf_spot": _leaf_spot,
    "mosaic": _mosaic,
    "powdery_mildew": _powdery_mildew,
    "rust": _rust,
}


def draw_leaf(severities: Mapping[str, float], size: int, rng: np.random.Generator) -> Image.Image:
    """One leaf with any number of the classes, each as severe as it is given, from 0 to 1."""
    leaf = _Picture(size, rng)
    for name, severity in severities.items():
        CLASSES[name](leaf, severity)
    return leaf.photograph()


def draw_demo(folder: Path, per_class: int, size: int = 160, seed: int = 0) -> None:
    """Write class folders of JPEGs. Only the symptoms tell the classes apart, from faint to severe."""
    for number, (name, afflict) in enumerate(CLASSES.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for photo in range(per_class):
            rng = np.random.default_rng([seed, number, photo])
            leaf = _Picture(size, rng)
            afflict(leaf, rng.uniform())
            leaf.photograph().save(folder / name / f"{name}_{photo:03}.jpg", quality=90)

"""What happens to a photo on its way from a field to a model, each at a strength drawn from a usual range."""

import io
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

BILINEAR = Image.Resampling.BILINEAR


def _recompressed(image: Image.Image, random: Generator) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=round(random.uniform(40, 60)))
    return Image.open(file)


def _halved(image: Image.Image, random: Generator) -> Image.Image:
    scale = random.uniform(0.45, 0.6)
    smaller = round(scale * image.width), round(scale * image.height)
    return image.resize(smaller, BILINEAR).resize(image.size, BILINEAR)


def _dimmed(image: Image.Image, random: Generator) -> Image.Image:
    return _scaled(image, *[random.uniform(0.45, 0.75)] * 3)


def _tinted(image: Image.Image, random: Generator) -> Image.Image:
    warmth = random.choice([-1, 1]) * random.uniform(0.08, 0.2)
    return _scaled(image, 1 + warmth, 1, 1 - warmth)


def _blurred(image: Image.Image, random: Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.003, 0.006) * max(image.size)))


def _closer(image: Image.Image, random: Generator) -> Image.Image:
    share = random.uniform(0.7, 0.85)
    corner = (1 - share) * random.uniform(0.25, 0.75, 2)
    left, top, right, bottom = np.concatenate([corner, corner + share]) * np.tile(image.size, 2)
    return image.resize(image.size, BILINEAR, box=(left, top, right, bottom))


def _scaled(image: Image.Image, red: float, green: float, blue: float) -> Image.Image:
    return image.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0))


CHANGES: dict[str, Callable[[Image.Image, Generator], Image.Image]] = {
    "recompressed": _recompressed,
    "half size": _halved,
    "dim light": _dimmed,
    "colour cast": _tinted,
    "slight blur": _blurred,
    "closer crop": _closer,
}

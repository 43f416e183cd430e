"""Where a tool has painted over a photo's background. NumPy alone, since bundles use it."""

from dataclasses import dataclass

import numpy as np

from phytolab.data.grouping.detail import blurred

TOLERANCE = 5
MIN_SHARE = 0.02
# A backdrop or a sky can be nearly flat, so a colour other than black or white must be exact, and cover more.
MIN_EXACT_SHARE = 0.1

_PLACE_VALUES = np.array([1 << 16, 1 << 8, 1], np.int32)


@dataclass(frozen=True)
class Fill:
    colour: np.ndarray
    where: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        """The pixels that are clear of it. Those at its edge are a blend of fill and photo."""
        return blurred(self.where, 1) < 0.03


def find_fill(thumbnail: np.ndarray) -> Fill | None:
    colours = [np.full(3, 0), np.full(3, 255)]
    packed, counts = np.unique(thumbnail @ _PLACE_VALUES, return_counts=True)
    if counts.max() > MIN_EXACT_SHARE * counts.sum():
        colours.append(packed[counts.argmax()] // _PLACE_VALUES % 256)
    fills = [fill_of(thumbnail, colour) for colour in colours]
    widest = max(fills, key=lambda fill: fill.where.sum())
    return widest if widest.where.mean() >= MIN_SHARE else None


def fill_of(thumbnail: np.ndarray, colour: np.ndarray) -> Fill:
    return Fill(colour, distance(thumbnail, colour) <= TOLERANCE)


def distance(thumbnail: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each pixel, in the channel where it is greatest."""
    red, green, blue = np.abs(thumbnail.astype(np.int16) - other.astype(np.int16)).transpose(2, 0, 1)
    return np.asarray(np.maximum(np.maximum(red, green), blue))

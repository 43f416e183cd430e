"""Colour, texture and shape features of a preprocessed photo, each with a name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from phytolab.data.decode import Size, sides
from phytolab.parallel import in_threads

CHANNELS = {"red": 256, "green": 256, "blue": 256, "hue": 180, "saturation": 256, "value": 256}
GREY_LEVELS = 256
SHAPE_NAMES = ("aspect_ratio", "extent", "solidity", *(f"hu_{order}" for order in range(1, 8)))
HU_FLOOR = 1e-12


def colour(pixels: np.ndarray, bins: int) -> dict[str, float]:
    """The share of the pixels in each bin of each RGB and HSV channel."""
    spaces = [pixels, cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)]
    values: dict[str, float] = {}
    for place, (channel, top) in enumerate(CHANNELS.items()):
        counts = cv2.calcHist(spaces, [place], None, [bins], [0, top]).ravel()
        values |= {f"{channel}_{n}": share for n, share in enumerate((counts / counts.sum()).tolist())}
    return values


def texture(pixels: np.ndarray, angles: Sequence[int], distance: int) -> dict[str, float]:
    """Four properties of the symmetric grey-level co-occurrence matrix at each angle."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return {
        f"{name}_{angle}": value
        for angle in angles
        for name, value in _properties(_cooccurrence(grey, angle, distance)).items()
    }


def _cooccurrence(grey: np.ndarray, angle: int, distance: int) -> np.ndarray:
    down, right = (round(distance * part(np.radians(angle))) for part in (np.sin, np.cos))
    pairs = [_without_edge(grey, down, right), _without_edge(grey, -down, -right)]
    counts = cv2.calcHist(pairs, [0, 1], None, [GREY_LEVELS] * 2, [0, GREY_LEVELS] * 2)
    return cv2.add(counts, cv2.transpose(counts)).astype(np.float64) / (2 * pairs[0].size)


def _without_edge(grey: np.ndarray, down: int, right: int) -> np.ndarray:
    """The pixels that have a neighbour this far down and to the right."""
    height, width = grey.shape
    return grey[max(-down, 0) : height - max(down, 0), max(-right, 0) : width - max(right, 0)]


def _properties(matrix: np.ndarray) -> dict[str, float]:
    levels, shares = np.arange(GREY_LEVELS), matrix.sum(axis=0)
    variance = shares @ (levels - shares @ levels) ** 2
    # einsum keeps these sums out of BLAS, whose own threads would fight those that share out the photos.
    contrast, homogeneity = np.einsum("kij,ij->k", _gap_weights(), matrix)
    return {
        "contrast": contrast,
        "correlation": 1 - contrast / (2 * variance) if variance > 1e-15 else 1.0,
        "energy": np.sqrt(np.einsum("ij,ij", matrix, matrix)),
        "homogeneity": homogeneity,
    }


@cache
def _gap_weights() -> np.ndarray:
    squared = np.subtract.outer(np.arange(GREY_LEVELS), np.arange(GREY_LEVELS)) ** 2
    return np.stack([squared, 1 / (1 + squared)])


def shape(pixels: np.ndarray, canny: tuple[int, int]) -> dict[str, float]:
    """The proportions and Hu moments of the largest outer contour, or zeros where there is none."""
    edges = cv2.Canny(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), *canny)
    # Canny leaves gaps of a pixel at corners, and an outline with a gap encloses nothing.
    edges = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(contours, key=cv2.contourArea, default=None)
    if outline is None or not (area := cv2.contourArea(outline)):
        return dict.fromkeys(SHAPE_NAMES, 0.0)
    width, height = np.ptp(outline[:, 0], axis=0)
    hu = cv2.HuMoments(cv2.moments(outline)).ravel()
    # A plain log would turn the rounding noise in a symmetric shape's zero moments into the largest values.
    signed_log = np.sign(hu) * np.log10(1 + np.abs(hu) / HU_FLOOR)
    solidity = area / cv2.contourArea(cv2.convexHull(outline))
    values = [width / height, area / (width * height), solidity, *signed_log]
    return dict(zip(SHAPE_NAMES, values, strict=True))


BLOCKS: dict[str, Callable[..., dict[str, float]]] = {"colour": colour, "texture": texture, "shape": shape}


def in_column_order(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of those blocks that have any. Training and prediction must join them alike."""
    return {block: options[block] for block in BLOCKS if block in options}


def measure(photos: Iterable[np.ndarray], block: str, options: Mapping[str, Any]) -> np.ndarray:
    """One block's features, a row per photo, on all cores."""
    rows = in_threads(
        lambda pixels: np.fromiter(BLOCKS[block](pixels, **options).values(), np.float32), photos
    )
    return np.stack(list(rows))


def names(blocks: Mapping[str, Mapping[str, Any]], size: Size) -> list[str]:
    """The name of each column of these blocks."""
    blank = np.zeros((*sides(size), 3), np.uint8)
    return [
        f"{block}.{name}" for block, options in blocks.items() for name in BLOCKS[block](blank, **options)
    ]

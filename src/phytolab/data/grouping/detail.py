"""A thumbnail's veins, spots and edges, and their values at any spot. NumPy alone, since bundles use it.

A spot is the complex number x + iy, in pixels from the middle.
"""

from functools import cache

import numpy as np

THUMBNAIL = 64


def levels(thumbnail: np.ndarray) -> np.ndarray:
    return thumbnail @ np.array([0.299, 0.587, 0.114], np.float32)


def detail(grey: np.ndarray, sigmas: tuple[float, float], kept: np.ndarray | None = None) -> np.ndarray:
    """How much lighter each pixel is than its surroundings. Only the pixels that are `kept` have a say."""
    if kept is None:
        return blurred(grey, sigmas[0]) - blurred(grey, sigmas[1])
    near, far = (blurred(grey * kept, sigma) / (blurred(kept, sigma) + 1e-6) for sigma in sigmas)
    return (near - far) * kept


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    kernel = _kernel(len(values), sigma)
    return kernel @ values @ kernel.T


def sample(values: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Bilinear, and zero outside the thumbnail."""
    padded = np.zeros((THUMBNAIL + 3, THUMBNAIL + 3), values.dtype)
    padded[1:-2, 1:-2] = values
    x, y = (
        (part + (THUMBNAIL + 1) / 2).clip(0, THUMBNAIL + 1).astype(np.float32)
        for part in (spots.real, spots.imag)
    )
    left, top = np.floor(x), np.floor(y)
    corner, across, flat = (top * (THUMBNAIL + 3) + left).astype(np.intp), x - left, padded.ravel()
    upper, lower = (flat[at] + (flat[at + 1] - flat[at]) * across for at in (corner, corner + THUMBNAIL + 3))
    return upper + (lower - upper) * (y - top)


@cache
def _kernel(side: int, sigma: float) -> np.ndarray:
    distances = np.abs(np.arange(side) - np.arange(side)[:, None]) / sigma
    weights = np.exp(-(distances**2) / 2) * (distances < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

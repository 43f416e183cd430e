"""Say whether a prediction is confident, unsure, or made on a photo unlike the training photos."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENT, UNSURE, UNFAMILIAR = VERDICTS = ("confident", "unsure", "unfamiliar")


@dataclass(frozen=True)
class Verdicts:
    """A Mahalanobis distance to the nearest class, and the thresholds.

    The classes share one covariance: a few leading axes, and the same variance in every other direction.
    That is well conditioned on a few hundred photos, and small enough for a phone.
    """

    centres: NDArray[np.float32]  # (classes, width)
    axes: NDArray[np.float32]  # (axes, width), each scaled by how much an offset along it is discounted
    max_distance: float
    min_confidence: NDArray[np.float32]  # for each target; a plain number where there is one

    def distance(self, embeddings: ArrayLike) -> NDArray[np.float64]:
        x, c = unit_length(embeddings).astype(np.float64), self.centres.astype(np.float64)
        squared = _squared_gaps(x, c) - _squared_gaps(x @ self.axes.T, c @ self.axes.T)
        return np.sqrt(squared.min(axis=1).clip(0))

    def judge(self, distances: NDArray[np.float64], confidences: ArrayLike) -> NDArray[np.str_]:
        """A photo is confident only if every target is. `confidences` has a column for each."""
        sure = np.where((np.asarray(confidences) >= self.min_confidence).all(axis=1), CONFIDENT, UNSURE)
        return np.where(distances <= self.max_distance, sure, UNFAMILIAR)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {name: np.asarray(value, np.float32) for name, value in asdict(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike]) -> Self:
        stored = {name: np.asarray(value, np.float32) for name, value in arrays.items()}
        return cls(stored["centres"], stored["axes"], stored["max_distance"].item(), stored["min_confidence"])


def unit_length(embeddings: ArrayLike) -> NDArray[np.float32]:
    points = np.asarray(embeddings, np.float32)
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def _squared_gaps(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.square(a).sum(axis=1)[:, None] - 2 * a @ b.T + np.square(b).sum(axis=1)

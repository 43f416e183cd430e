"""Say whether a prediction is confident, unsure, or made on a photo unlike the training photos."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENT, UNSURE, UNFAMILIAR = VERDICTS = ("confident", "unsure", "unfamiliar")

AXES = 64
FAMILIAR_SHARE = 0.96
CONFIDENT_ACCURACY = 0.95
LOWEST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Verdicts:
    """A Mahalanobis distance to the nearest class, and the two thresholds.

    The classes share one covariance: a few leading axes, and the same variance in every other direction.
    That is well conditioned on a few hundred photos, and small enough for a phone.
    """

    centres: NDArray[np.float32]  # (classes, width)
    axes: NDArray[np.float32]  # (axes, width), each scaled by how much of an offset along it is forgiven
    max_distance: float
    min_confidence: float

    def distance(self, embeddings: ArrayLike) -> NDArray[np.float64]:
        return _distance(_unit(embeddings), self.centres, self.axes)

    def judge(self, embeddings: ArrayLike, probabilities: ArrayLike) -> NDArray[np.str_]:
        sure = np.where(np.max(probabilities, axis=1) >= self.min_confidence, CONFIDENT, UNSURE)
        return np.where(self.distance(embeddings) <= self.max_distance, sure, UNFAMILIAR)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {name: np.asarray(value, np.float32) for name, value in asdict(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike]) -> Self:
        stored = {name: np.asarray(value, np.float32) for name, value in arrays.items()}
        thresholds = stored["max_distance"].item(), stored["min_confidence"].item()
        return cls(stored["centres"], stored["axes"], *thresholds)


def fit_verdicts(
    train_embeddings: ArrayLike,
    train_labels: ArrayLike,
    val_embeddings: ArrayLike,
    val_probabilities: ArrayLike,
    val_labels: ArrayLike,
) -> Verdicts:
    """Fit the distance on the training photos, and both thresholds on the validation photos."""
    points = _unit(train_embeddings)
    present, labels = np.unique(np.asarray(train_labels), return_inverse=True)
    centres = np.stack([points[labels == label].mean(axis=0) for label in range(len(present))])
    axes = _forgiven_axes(points - centres[labels])
    distances = _distance(_unit(val_embeddings), centres, axes)
    max_distance = np.quantile(distances, FAMILIAR_SHARE, method="higher")
    min_confidence = _min_confidence(np.asarray(val_probabilities), np.asarray(val_labels))
    # Rounded as they will be stored, so that a loaded model judges as this one does.
    return Verdicts.from_arrays(Verdicts(centres, axes, float(max_distance), min_confidence).arrays())


def tally(verdicts: ArrayLike, right: ArrayLike) -> list[tuple[str, int, float | None]]:
    """Each verdict with its count of photos, and the accuracy on them."""
    parts = {verdict: np.asarray(right)[np.asarray(verdicts) == verdict] for verdict in VERDICTS}
    return [
        (verdict, len(part), float(part.mean()) if len(part) else None) for verdict, part in parts.items()
    ]


def _unit(embeddings: ArrayLike) -> NDArray[np.float32]:
    points = np.asarray(embeddings, np.float32)
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def _forgiven_axes(offsets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Probabilistic PCA: `I - axes.T @ axes` is the inverse covariance, up to a factor."""
    variances, directions = np.linalg.eigh((offsets.T @ offsets).astype(np.float64))
    count = min(AXES, len(offsets) // 4, len(variances) // 2)
    leading, rest = np.split(variances[::-1].clip(1e-12), [count])
    forgiven = np.sqrt((1 - rest.mean() / leading).clip(0))
    return (directions.T[::-1][:count] * forgiven[:, None]).astype(np.float32)


def _distance(
    points: NDArray[np.float32], centres: NDArray[np.float32], axes: NDArray[np.float32]
) -> NDArray[np.float64]:
    x, c = points.astype(np.float64), centres.astype(np.float64)
    squared = _squared_gaps(x, c) - _squared_gaps(x @ axes.T, c @ axes.T)
    return np.sqrt(squared.min(axis=1).clip(0))


def _squared_gaps(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.square(a).sum(axis=1)[:, None] - 2 * a @ b.T + np.square(b).sum(axis=1)


def _min_confidence(probabilities: NDArray[np.floating], labels: NDArray[np.integer]) -> float:
    """The lowest confidence above which predictions are accurate enough, and wrong half as often as all."""
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    confidence, wrong = probabilities.max(axis=1)[order], (probabilities.argmax(axis=1) != labels)[order]
    error = np.cumsum(wrong) / np.arange(1, len(wrong) + 1)
    good_enough = confidence[error <= min(1 - CONFIDENT_ACCURACY, error[-1] / 2)]
    return float(np.clip(good_enough.min(initial=1), LOWEST_CONFIDENCE, CONFIDENT_ACCURACY))

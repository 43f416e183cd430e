"""Fitting a model's verdicts, and counting how often each is right."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phytolab.models.verdicts import VERDICTS, Verdicts, unit_length

AXES = 64
FAMILIAR_SHARE = 0.96
CONFIDENT_ACCURACY = 0.95
LOWEST_CONFIDENCE = 0.5


def fit_verdicts(
    train_embeddings: ArrayLike,
    train_labels: ArrayLike,
    val_embeddings: ArrayLike,
    val_probabilities: ArrayLike,
    val_labels: ArrayLike,
) -> Verdicts:
    """Fit the distance on the training photos, and both thresholds on the validation photos."""
    points = unit_length(train_embeddings)
    present, labels = np.unique(np.asarray(train_labels), return_inverse=True)
    centres = np.stack([points[labels == label].mean(axis=0) for label in range(len(present))])
    axes = _principal_axes(points - centres[labels])
    distances = Verdicts(centres, axes, 0, 0).distance(val_embeddings)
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


def _principal_axes(offsets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Probabilistic PCA: `I - axes.T @ axes` is the inverse covariance, up to a factor."""
    variances, directions = np.linalg.eigh((offsets.T @ offsets).astype(np.float64))
    count = min(AXES, len(offsets) // 4, len(variances) // 2)
    leading, rest = np.split(variances[::-1].clip(1e-12), [count])
    forgiven = np.sqrt((1 - rest.mean() / leading).clip(0))
    return (directions.T[::-1][:count] * forgiven[:, None]).astype(np.float32)


def _min_confidence(probabilities: NDArray[np.floating], labels: NDArray[np.integer]) -> float:
    """The lowest confidence above which predictions are accurate enough, and wrong half as often as all."""
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    confidence, wrong = probabilities.max(axis=1)[order], (probabilities.argmax(axis=1) != labels)[order]
    error = np.cumsum(wrong) / np.arange(1, len(wrong) + 1)
    good_enough = confidence[error <= min(1 - CONFIDENT_ACCURACY, error[-1] / 2)]
    return float(np.clip(good_enough.min(initial=1), LOWEST_CONFIDENCE, CONFIDENT_ACCURACY))

"""Fitting a model's verdicts, and counting how often each is right."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phytolab.models.calibration import AmountCalibration, Calibration
from phytolab.models.verdicts import VERDICTS, Verdicts, unit_length

AXES = 64
FAMILIAR_SHARE = 0.99
BEYOND_THE_FARTHEST = 1.05
CONFIDENT_ACCURACY = 0.95
LOWEST_CONFIDENCE = 0.5


def fit_distance(embeddings: ArrayLike, labels: ArrayLike) -> Verdicts:
    """From training photos. The thresholds are yet to be set."""
    points = unit_length(embeddings)
    present, numbers = np.unique(np.asarray(labels), return_inverse=True)
    centres = np.stack([points[numbers == number].mean(axis=0) for number in range(len(present))])
    return Verdicts(centres, _principal_axes(points - centres[numbers]), 0, np.zeros((), np.float32))


def with_thresholds(verdicts: Verdicts, distances: ArrayLike, min_confidences: Sequence[float]) -> Verdicts:
    """From photos that were not trained on. Each threshold lies between two, so that no rounding tips one."""
    thresholds: dict[str, ArrayLike] = {
        "max_distance": _max_distance(np.asarray(distances)),
        "min_confidence": np.squeeze(min_confidences),
    }
    # Rounded as they will be stored, so that a loaded model judges as this one does.
    return Verdicts.from_arrays(verdicts.arrays() | thresholds)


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
    shrinkage = np.sqrt((1 - rest.mean() / leading).clip(0))
    return (directions.T[::-1][:count] * shrinkage[:, None]).astype(np.float32)


def _max_distance(distances: NDArray[np.floating]) -> float:
    """A new photo of the same kind lies within it with a probability of FAMILIAR_SHARE."""
    ordered = np.append(np.sort(distances), BEYOND_THE_FARTHEST * distances.max())
    within = min(math.ceil(FAMILIAR_SHARE * (len(distances) + 1)), len(distances))
    return float(ordered[within - 1 : within + 1].mean())


def min_confidence(calibration: Calibration, outputs: np.ndarray, truth: np.ndarray) -> float:
    """The lowest confidence above which one target's answers are accurate enough, and wrong half as often.

    Enough is one standard error more than CONFIDENT_ACCURACY, so that it holds on new photos too.
    """
    if isinstance(calibration, AmountCalibration):
        return LOWEST_CONFIDENCE  # a wide interval misses as often as a narrow one, so misses tell nothing
    if not (known := ~np.isnan(truth).any(axis=1)).any():
        return CONFIDENT_ACCURACY
    confidence, right = (
        calibration.confidence(outputs[known]),
        calibration.right(outputs[known], truth[known]),
    )
    order = np.argsort(-confidence, kind="stable")
    confidence, wrong = confidence[order], ~right[order]
    counts = np.arange(1, len(wrong) + 1)
    error, allowed = np.cumsum(wrong) / counts, 1 - CONFIDENT_ACCURACY
    margin = np.sqrt(allowed * CONFIDENT_ACCURACY / counts)
    cuts = (confidence + np.append(confidence[1:], 0)) / 2
    good_enough = cuts[error <= np.clip(allowed - margin, 0, error[-1] / 2)]
    return float(np.clip(good_enough.min(initial=1), LOWEST_CONFIDENCE, CONFIDENT_ACCURACY))

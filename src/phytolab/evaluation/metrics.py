"""Scores of class probabilities against labels, in NumPy alone so that bundles are scored without torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

CALIBRATION_BINS = 10
SMALLEST_PROBABILITY = 1e-12


def score(labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Every score of one set of photos, ready for JSON. A score that is undefined is None.

    A macro average gives the same weight to each class that has a photo here, and none to the others.
    """
    labels = np.asarray(labels, dtype=np.int64)
    probabilities = np.asarray(probabilities, dtype=np.float64)
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(confusion, (labels, probabilities.argmax(axis=1)), 1)
    support = confusion.sum(axis=1)
    rates = class_rates(confusion.diagonal(), support, confusion.sum(axis=0))
    aurocs = np.array([auroc(labels == index, probabilities[:, index]) for index in range(len(classes))])
    overall = {
        "accuracy": confusion.trace() / len(labels),
        "balanced_accuracy": macro(rates["recall"]),
        "baseline_accuracy": support.max() / len(labels),  # of always answering the largest class
        **{f"macro_{name}": macro(values) for name, values in rates.items()},
        "auroc": macro(aurocs),
        "ece": calibration_error(labels, probabilities),
        "log_loss": -np.log(probabilities[np.arange(len(labels)), labels].clip(SMALLEST_PROBABILITY)).mean(),
    }
    per_class = {
        name: {
            **{rate: plain(values[index]) for rate, values in rates.items()},
            "auroc": plain(aurocs[index]),
            "support": int(support[index]),
        }
        for index, name in enumerate(classes)
    }
    return {
        **{name: plain(value) for name, value in overall.items()},
        "photos": len(labels),
        "classes_present": int(np.count_nonzero(support)),
        "per_class": per_class,
        "confusion": confusion.tolist(),
    }


def class_rates(hits: np.ndarray, support: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    """Rates from each class's count of right answers, photos and predictions (classes on the last axis).

    A class without photos has none: a stray answer already costs the recall of the class that it missed.
    """
    others = support.sum(axis=-1, keepdims=True) - support
    rates = {
        "f1": ratio(2 * hits, support + called),
        # Never predicting a class must cost precision, not excuse the class.
        "precision": np.nan_to_num(ratio(hits, called)),
        "recall": ratio(hits, support),
        "specificity": ratio(others - (called - hits), others),
    }
    return {name: np.where(support > 0, rate, np.nan) for name, rate in rates.items()}


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, with NaN where `bottom` is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def macro(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of the values that are defined."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def auroc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive photo outscores a negative one; NaN unless there are both."""
    if positive.all() or not positive.any():
        return np.nan
    return float(share_below(scores[positive], scores[~positive]).mean())


def share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` that it exceeds. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def reliability(confidence: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean confidence, accuracy and photo count of each occupied, equally wide bin of confidence."""
    _, bins, photos = np.unique(confidence_bins(confidence), return_inverse=True, return_counts=True)
    return np.bincount(bins, confidence) / photos, np.bincount(bins, right) / photos, photos


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected calibration error: the gap between confidence and accuracy, averaged over photos."""
    confidence, accuracy, photos = reliability(
        probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    )
    return float(np.average(np.abs(confidence - accuracy), weights=photos))


def plain(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None

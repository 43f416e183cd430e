"""Fitting each target's calibration, so that its probabilities and intervals mean what they say."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from phytolab.data.target import Target, sigmoid
from phytolab.models.calibration import (
    COVERAGE,
    AmountCalibration,
    Calibration,
    GradeCalibration,
    LabelCalibration,
    TagsCalibration,
    softmax,
)

TEMPERATURE_RANGE = (0.05, 20.0)
SLOPE_RANGE = (0.01, 100.0)
# How far one output's log slope and intercept are expected to lie from those that suit all of them.
PLATT_SPREAD = np.array([0.5, 2.0])
PHOTOS_PER_BAND = 50
MOST_BANDS = 5
PERCENTAGE = re.compile("percent|pct|%", re.IGNORECASE)


def fit_calibration(target: Target, outputs: np.ndarray, truth: np.ndarray) -> Calibration:
    """From validation photos, of which those without a truth are passed over."""
    known = ~np.isnan(truth).any(axis=1)
    return _FITS[target.kind](target, outputs[known].astype(np.float64), truth[known].astype(np.float64))


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the least log loss on these validation photos.

    As in Platt scaling, a label is trusted (n + 1) / (n + 2). Otherwise a small validation part without a
    mistake would drive the temperature to zero and every confidence to 100 %.
    """
    from scipy.optimize import brentq  # `evaluate` imports this module, and a bundle has no SciPy

    logits = np.asarray(logits, dtype=np.float64)
    photos, classes = logits.shape
    doubt = 1 / (photos + 2)
    own = logits[np.arange(photos), labels]
    target = np.mean((1 - doubt) * own + doubt * (logits.sum(axis=1) - own) / (classes - 1))

    def overconfidence(temperature: float) -> float:
        """The loss is convex in 1/T, and least where the logit that the model expects equals the target's."""
        return float((softmax(logits, temperature) * logits).sum(axis=1).mean() - target)

    low, high = TEMPERATURE_RANGE
    if overconfidence(low) <= 0:
        return low
    return high if overconfidence(high) >= 0 else float(brentq(overconfidence, low, high))


def uncalibrated(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities as they were before they were scaled by `temperature`."""
    return softmax(np.log(np.maximum(probabilities, np.finfo(np.float64).tiny)), 1 / temperature)


def _fit_label(target: Target, outputs: np.ndarray, truth: np.ndarray) -> Calibration:
    return LabelCalibration(fit_temperature(outputs, truth.argmax(axis=1)) if len(truth) else 1.0)


def _fit_grade(target: Target, outputs: np.ndarray, truth: np.ndarray) -> Calibration:
    return GradeCalibration(*_fit_platt(outputs, truth))


def _fit_tags(target: Target, outputs: np.ndarray, truth: np.ndarray) -> Calibration:
    scaled = TagsCalibration(*_fit_platt(outputs, truth), thresholds=())
    return replace(scaled, thresholds=tuple(map(_best_threshold, scaled.chances(outputs).T)))


def _fit_platt(outputs: np.ndarray, truth: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Each output's slope and intercept. One with few cases, or none, borrows from the others."""
    shared = _platt(outputs.ravel(), truth.ravel(), np.zeros(2), spread=np.inf)
    own = np.array([_platt(*pair, shared, PLATT_SPREAD) for pair in zip(outputs.T, truth.T, strict=True)])
    return tuple(np.exp(own[:, 0]).tolist()), tuple(own[:, 1].tolist())


def _platt(
    scores: np.ndarray, truth: np.ndarray, prior: np.ndarray, spread: np.ndarray | float
) -> np.ndarray:
    """The logarithm of the slope, and the intercept."""
    from scipy.optimize import minimize

    yes, no = truth.sum(), (1 - truth).sum()
    if not yes or not no:
        return prior
    trusted = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, strayed = np.exp(point[0]) * scores, (point - prior) / spread
        logits = scaled + point[1]
        excess = sigmoid(logits) - trusted
        loss = (np.logaddexp(0, logits) - trusted * logits).sum() + strayed @ strayed / 2
        return loss / len(truth), (np.array([excess @ scaled, excess.sum()]) + strayed / spread) / len(truth)

    return minimize(loss_and_gradient, prior, jac=True, bounds=[np.log(SLOPE_RANGE), (None, None)]).x


def _best_threshold(chances: np.ndarray) -> float:
    """For calibrated probabilities, F1 is highest at a threshold of half that F1.

    The F1 is the one that the probabilities expect, since a counted one jumps with each of a rare tag's few
    photos. One sure find is added, so that without evidence the threshold is a half.
    """
    found = 1 + np.cumsum([0, *np.sort(chances)[::-1]])
    return float((found / (np.arange(1, len(found) + 1) + found[-1])).max())


def _fit_amount(target: Target, outputs: np.ndarray, truth: np.ndarray) -> Calibration:
    """Split conformal prediction within each band of outputs, since a larger amount often errs by more."""
    if not len(truth):
        return AmountCalibration()
    amounts, tail = truth[:, 0], (1 - COVERAGE) / 2
    is_percentage = amounts.max() == 100 or (amounts.max() < 100 and PERCENTAGE.search(target.name))
    banded = AmountCalibration(
        _band_edges(outputs[:, 0]),
        least=0.0 if amounts.min() >= 0 else None,
        most=100.0 if is_percentage else None,
        blind_width=float(np.ptp(np.quantile(amounts, [tail, 1 - tail]))),
    )
    errors, bands = np.abs(banded.value(outputs) - amounts), banded.band(outputs)
    return replace(banded, margins=tuple(_margin(errors[bands == band]) for band in np.unique(bands)))


def _band_edges(outputs: np.ndarray) -> tuple[float, ...]:
    """Each lies between two photos, so that no band is empty and no rounding moves a photo."""
    distinct = np.unique(outputs)
    bands = np.array_split(distinct, np.clip(len(distinct) // PHOTOS_PER_BAND, 1, MOST_BANDS))
    return tuple(float(lower[-1] + upper[0]) / 2 for lower, upper in pairwise(bands))


def _margin(errors: np.ndarray) -> float:
    """A new photo's error is within it with a probability of COVERAGE."""
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank <= len(errors):
        return float(np.sort(errors)[rank - 1])
    # So few errors prove no bound. The largest is widened by as much as they are too few.
    return float(errors.max() * COVERAGE / (1 - COVERAGE) / len(errors))


_FITS: dict[str, Callable[[Target, np.ndarray, np.ndarray], Calibration]] = {
    "label": _fit_label,
    "grade": _fit_grade,
    "amount": _fit_amount,
    "tags": _fit_tags,
}

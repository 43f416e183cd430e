"""How far a score can be trusted: intervals, paired tests, and the correction for making many of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from phytolab.evaluation.metrics import class_rates, macro, ratio, share_below

ALPHA = 0.05
RESAMPLES = 1000
RESAMPLES_AT_ONCE = 100


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A value whose error follows Student's t with `freedom` degrees of freedom."""

    value: float
    standard_error: float
    freedom: float

    @property
    def interval(self) -> Interval:
        reach = float(special.stdtrit(self.freedom, 1 - ALPHA / 2)) * self.standard_error
        return Interval(self.value - reach, self.value + reach)

    @property
    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        return float(2 * special.stdtr(self.freedom, -abs(self.value) / self.standard_error))


def over_folds(scores: np.ndarray, held_out: float, learned_from: float) -> Estimate:
    """The mean of one score, or paired difference, per fold, with Nadeau and Bengio's corrected variance.

    `held_out` and `learned_from` count a fold's photos. The spread counts as at least one photo: folds that
    agree to the photo do so by chance, and would otherwise make any difference certain.
    """
    spread = max(scores.std(ddof=1), 1 / held_out)
    error = spread * np.sqrt(1 / len(scores) + held_out / learned_from)
    return Estimate(float(scores.mean()), float(error), len(scores) - 1)


def difference_on_one_split(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> Estimate:
    """The gap in accuracy between two recipes, each given as (seeds, photos) of right and wrong.

    Its variance adds the choice of held-out groups to the luck of each recipe's seeds, with Welch's degrees
    of freedom. A recipe with one seed adds nothing, so the error is then only a lower bound.
    """
    gaps = first.mean(axis=0) - second.mean(axis=0)
    residuals = _sum_by_group(gaps[:, None] - gaps.mean(), groups)
    freedom = max(len(residuals) - 1, 1)
    of_groups = max(np.square(residuals).sum() * len(residuals) / freedom, 1) / len(gaps) ** 2
    seeded = [right.mean(axis=1) for right in (first, second) if len(right) > 1]
    parts = [
        (of_groups, freedom),
        *((scores.var(ddof=1) / len(scores), len(scores) - 1) for scores in seeded),
    ]
    variance = sum(part for part, _ in parts)
    welch = variance**2 / sum(part**2 / count for part, count in parts)
    return Estimate(float(gaps.mean()), float(np.sqrt(variance)), float(welch))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false alarm among them stays at the chosen level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def accuracy_interval(right: np.ndarray, groups: np.ndarray) -> Interval | None:
    """The percentile interval from resampling whole groups. `right` may be each photo's share of seeds."""
    if (right == 1).all():
        return _perfect(len(np.unique(groups)))
    hits, photos = _resample(np.column_stack([right, np.ones_like(right)]), groups).T
    return _percentiles(hits / photos)


def balanced_interval(right: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Interval | None:
    """As `accuracy_interval`, for the mean of the classes' recalls."""
    truth = labels[:, None] == np.unique(labels)
    if (right == 1).all():
        # A small class weighs as much as a large one, so the groups count for fewer than they are.
        counts = np.array([len(np.unique(groups[own])) for own in truth.T])
        return _perfect(len(counts) / np.mean(1 / counts))
    hits, photos = np.split(_resample(np.hstack([truth * right[:, None], truth]), groups), 2, axis=1)
    return _percentiles(macro(ratio(hits, photos)))


def score_intervals(
    labels: np.ndarray, probabilities: np.ndarray, groups: np.ndarray
) -> tuple[dict[str, Interval | None], list[Interval | None]]:
    """Intervals, from resampling whole groups, of the overall scores and of each class's F1."""
    classes = np.arange(probabilities.shape[1])
    truth, called = labels[:, None] == classes, probabilities.argmax(axis=1)[:, None] == classes
    placements = _placements(truth, probabilities)
    tallies = [truth & called, truth, called, placements * truth, placements * ~truth]
    hits, support, calls, above, below = np.split(_resample(np.hstack(tallies), groups), len(tallies), axis=1)

    rates = class_rates(hits, support, calls)
    # DeLong's linear form of the AUROC, which spares ranking the photos again for each resample.
    observed = ratio((placements * truth).sum(axis=0), truth.sum(axis=0))
    aurocs = ratio(above, support) + ratio(below, support.sum(axis=1, keepdims=True) - support) - observed
    right = (truth & called).any(axis=1)
    overall = {
        "accuracy": accuracy_interval(right, groups),
        "balanced_accuracy": balanced_interval(right, labels, groups),
        **{f"macro_{name}": _percentiles(macro(values)) for name, values in rates.items()},
        "auroc": _percentiles(macro(aurocs).clip(0, 1)),
    }
    return overall, [_percentiles(values) for values in rates["f1"].T]


def _perfect(groups: float) -> Interval:
    """Every resample would be perfect too. This is the exact bound for so many successes in a row."""
    return Interval((ALPHA / 2) ** (1 / groups), 1.0)


def _placements(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each photo and class, the share of the photos on the other side that it is rightly ordered with."""
    placements = np.zeros(truth.shape, np.float32)
    for placed, own, scores in zip(placements.T, truth.T, probabilities.T, strict=True):
        if own.any() and not own.all():
            placed[own] = share_below(scores[own], scores[~own])
            placed[~own] = 1 - share_below(scores[~own], scores[own])
    return placements


def _resample(tallies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Column totals of (photos, columns) `tallies` for each draw of groups with replacement."""
    totals = _sum_by_group(tallies, groups)
    random, count = np.random.default_rng(0), len(totals)
    batches = []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        drawn = random.integers(count, size=(RESAMPLES_AT_ONCE, count))
        batches.append(np.array([np.bincount(draw, minlength=count) for draw in drawn], float) @ totals)
    return np.concatenate(batches)


def _sum_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    _, starts = np.unique(groups[order], return_index=True)
    return np.add.reduceat(values[order], starts, dtype=np.float64)


def _percentiles(resampled: np.ndarray) -> Interval | None:
    """None where resampling shows no spread, which would read as certainty."""
    defined = resampled[np.isfinite(resampled)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, [ALPHA / 2, 1 - ALPHA / 2])
    return None if np.isclose(low, high) else Interval(float(low), float(high))

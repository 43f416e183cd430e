"""Intervals from resampling whole groups of related photos, in NumPy alone."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from phytolab.evaluation.metrics import macro, ratio

ALPHA = 0.05
RESAMPLES = 1000
RESAMPLES_AT_ONCE = 100


class Interval(NamedTuple):
    low: float
    high: float


class Draws:
    """Draws of the groups with replacement. A table's targets share them, so their scores vary together."""

    def __init__(self, groups: np.ndarray) -> None:
        self.groups = np.unique(groups)

    @cached_property
    def _counts(self) -> list[np.ndarray]:
        random, count = np.random.default_rng(0), len(self.groups)
        batches = (
            random.integers(count, size=(RESAMPLES_AT_ONCE, count))
            for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
        )
        return [np.array([np.bincount(draw, minlength=count) for draw in each], np.uint8) for each in batches]

    def totals(self, tallies: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """For each draw, the column totals of (photos, columns) `tallies`. Some groups may have no photo."""
        by_group = np.zeros((len(self.groups), tallies.shape[1]))
        by_group[self.groups.searchsorted(np.unique(groups))] = sum_by_group(tallies, groups)
        return np.concatenate([counts.astype(float) @ by_group for counts in self._counts])


def accuracy_interval(right: np.ndarray, groups: np.ndarray) -> Interval | None:
    """The percentile interval from resampling whole groups. `right` may be each photo's share of seeds."""
    if (right == 1).all():
        return perfect(len(np.unique(groups)))
    hits, photos = Draws(groups).totals(np.column_stack([right, np.ones_like(right)]), groups).T
    return percentiles(hits / photos)


def balanced_interval(right: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Interval | None:
    """As `accuracy_interval`, for the mean of the classes' recalls."""
    truth = labels[:, None] == np.unique(labels)
    if (right == 1).all():
        # A small class weighs as much as a large one, so the groups count for fewer than they are.
        counts = np.array([len(np.unique(groups[own])) for own in truth.T])
        return perfect(len(counts) / np.mean(1 / counts))
    totals = Draws(groups).totals(np.hstack([truth * right[:, None], truth]), groups)
    return percentiles(macro(ratio(*np.split(totals, 2, axis=1))))


def perfect(groups: float) -> Interval:
    """Every resample would be perfect too. This is the exact bound for so many successes in a row."""
    return Interval(float((ALPHA / 2) ** (1 / groups)), 1.0)


def sum_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    _, starts = np.unique(groups[order], return_index=True)
    return np.add.reduceat(values[order], starts, dtype=np.float64)


def percentiles(resampled: np.ndarray) -> Interval | None:
    """None where resampling shows no spread, which would read as certainty."""
    defined = resampled[np.isfinite(resampled)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, [ALPHA / 2, 1 - ALPHA / 2])
    return None if np.isclose(low, high, atol=1e-12) else Interval(float(low), float(high))

"""How far a mean or a gap can be trusted: t intervals, paired tests, and the correction for many tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from phytolab.evaluation.resampling import ALPHA, Interval, sum_by_group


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
    """The gap between two recipes, each given as (seeds, photos) of values whose mean is its score.

    Its variance adds the choice of held-out groups to the luck of each recipe's seeds, with Welch's degrees
    of freedom. A recipe with one seed adds nothing, so the error is then only a lower bound.
    """
    gaps = first.mean(axis=0) - second.mean(axis=0)
    residuals = sum_by_group(gaps[:, None] - gaps.mean(), groups)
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

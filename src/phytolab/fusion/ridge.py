"""A ridge regression to classes or to numbers, whose penalty comes from a closed form and needs no search."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import ridge_regression

from phytolab.models.blend import CLIP

PENALTIES = np.logspace(-2.5, 1.5, 13)  # for each feature
INTERCEPT_VARIANCE = 1e6
PENALTY_ROWS = 1200  # the eigendecomposition is cubic, and the best penalty hardly moves with the rows


class Ridge(ClassifierMixin, BaseEstimator):
    """Scores are clip((x − centre_) / spread_) @ coef_ + intercept_.

    scikit-learn solves it through the kernel while there are fewer rows than features, and through the
    covariance beyond, so the time grows no faster than the rows.
    """

    def __init__(self, penalty: float | None = None) -> None:
        self.penalty = penalty

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        """`y` is each row's class, or a row of numbers. A row of no weight only sways the scaling."""
        if y.ndim == 1:
            self.classes_ = np.unique(y)
            y = y[:, None] == self.classes_
        self.centre_, self.spread_ = _mean_and_spread(X)
        features, targets = self._standardised(X), y.astype(np.float32)
        weights = np.ones(len(y), np.float32) if sample_weight is None else sample_weight.astype(np.float32)
        groups = np.arange(len(y)) if groups is None else groups
        self.penalty_ = self.penalty or _best_penalty(features, targets, weights, groups)
        # Centred and weighted in place: scikit-learn would copy the features, a gigabyte at 20,000 photos.
        mean, share = (weights @ each / weights.sum() for each in (features, targets))
        root = np.sqrt(weights)[:, None]
        features -= mean
        features *= root
        penalty = self.penalty_ * X.shape[1]
        found = ridge_regression(features, root * (targets - share), penalty, solver="cholesky")
        self.coef_ = np.atleast_2d(found).T
        self.intercept_ = share - mean @ self.coef_
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._standardised(X) @ self.coef_ + self.intercept_

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = self.scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.scores(X).argmax(axis=1)]

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        features = X - self.centre_
        features /= self.spread_
        return features.clip(-CLIP, CLIP, out=features)


def _mean_and_spread(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few rows at a time, which stay in the processor's cache. `std` would go through a copy of all."""
    mean = X.mean(axis=0)
    squares = sum(np.square(X[start : start + 32] - mean).sum(axis=0) for start in range(0, len(X), 32))
    return mean, np.sqrt(squares / len(X)) + np.float32(1e-6)


def left_out_errors(
    kernel: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """For each penalty, the summed squared error on each group of a ridge fitted on all the others.

    With G = (kernel + penalty)⁻¹, a group's residuals are its own block of G, inverted, times G @ targets.
    Leaving out one photo would not do: its copy would stand in for it, and the least penalty would win.
    """
    values, vectors = np.linalg.eigh(kernel)
    shrinking = 1 / (values.clip(0) + penalties[:, None])
    duals = vectors @ (shrinking[:, :, None] * (vectors.T @ targets))
    errors = np.zeros(len(penalties))
    for rows in pd.Series(groups).groupby(groups).indices.values():
        blocks = (vectors[rows] * shrinking[:, None]) @ vectors[rows].T
        errors += np.square(np.linalg.solve(blocks, duals[:, rows])).sum(axis=(1, 2))
    return errors


def _best_penalty(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    rows = np.flatnonzero(weights)
    rows = rows[_whole_groups(groups[rows])]
    root = np.sqrt(weights[rows])[:, None]
    sample, wanted = (
        root * (each[rows] - np.average(each[rows], axis=0, weights=weights[rows]))
        for each in (features, targets)
    )
    # A heavy constant feature lets the intercept be refitted too. Without it the others would give a
    # left-out group away, since centred rows sum to zero.
    constant = root.astype(np.float64) / np.linalg.norm(root)
    kernel = sample @ sample.T / features.shape[1] + INTERCEPT_VARIANCE * constant @ constant.T
    return float(PENALTIES[left_out_errors(kernel, wanted, groups[rows], PENALTIES).argmin()])


def _whole_groups(groups: np.ndarray) -> np.ndarray:
    """At most PENALTY_ROWS rows, from at least ten groups if there are as many."""
    shuffled = pd.Series(pd.factorize(groups)[0]).sample(frac=1, random_state=0)
    kept = shuffled.groupby(shuffled).head(PENALTY_ROWS // 10)
    turn = np.random.default_rng(0).permutation(shuffled.max() + 1)
    return kept.index[np.argsort(turn[kept], kind="stable")][:PENALTY_ROWS].to_numpy()

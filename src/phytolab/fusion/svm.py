"""A soft-margin RBF support vector machine, exact or with Nyström's approximation of the kernel."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from phytolab.parallel import in_threads


class RbfSvm(ClassifierMixin, BaseEstimator):
    """Each class against the rest. Exact or not, margins are kernel(x, anchors_) @ coef_ + intercept_.

    `gamma` is in units of 1 / (the features' total variance), so one grid suits any weighting.
    `landmarks` is the rank of the approximation, or None for the exact kernel.
    """

    def __init__(self, C: float, gamma: float, landmarks: int | None, seed: int) -> None:
        self.C = C
        self.gamma = gamma
        self.landmarks = landmarks
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_ = np.unique(y)
        self.gamma_ = self.gamma / (float(X.var(axis=0).sum()) or 1)
        solve = self._solve_exactly if self.landmarks is None else self._solve_approximately
        self.anchors_, self.coef_, self.intercept_ = solve(X, y, sample_weight)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        margins = rbf_kernel(X, self.anchors_, gamma=self.gamma_) @ self.coef_ + self.intercept_
        return margins.ravel() if len(self.classes_) == 2 else margins

    def predict(self, X: np.ndarray) -> np.ndarray:
        margins = self.decision_function(X)
        return self.classes_[margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(int)]

    def _solve_exactly(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        # One matrix product for all classes: libsvm's own kernel loop takes several times as long.
        kernel = rbf_kernel(X.astype(np.float64), gamma=self.gamma_)
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_

        def against_the_rest(label: int) -> SVC:
            return SVC(C=self.C, kernel="precomputed").fit(kernel, y == label, weights)

        machines = list(in_threads(against_the_rest, positives))
        coef = np.zeros((len(X), len(machines)))
        for column, machine in enumerate(machines):
            coef[machine.support_, column] = machine.dual_coef_[0]
        support = coef.any(axis=1)
        return X[support], coef[support], np.concatenate([machine.intercept_ for machine in machines])

    def _solve_approximately(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        rank = min(self.landmarks or len(X), len(X))
        basis = Nystroem(gamma=self.gamma_, n_components=rank, random_state=self.seed)
        # 0.1 is liblinear's own tolerance for this solver, which scikit-learn tightens a thousandfold.
        linear = LinearSVC(C=self.C, loss="hinge", tol=0.1, max_iter=10_000, random_state=self.seed)
        linear.fit(basis.fit_transform(X), y, weights)
        return basis.components_, basis.normalization_.T @ linear.coef_.T, linear.intercept_

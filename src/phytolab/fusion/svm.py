"""RBF support vector machines for classes and for amounts, exact or with Nyström's approximation."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from phytolab.parallel import in_threads

EPSILON = 0.1  # the error that costs a regression nothing
# 0.1 is liblinear's own tolerance for this solver, which scikit-learn tightens a thousandfold.
_LIBLINEAR = {"tol": 0.1, "max_iter": 10_000}


class RbfMachine(BaseEstimator, ABC):
    """Exact or not, its margins are kernel(x, anchors_) @ coef_ + intercept_.

    `gamma` is in units of 1 / (the features' total variance), so one grid suits any weighting.
    `landmarks` is the rank of the approximation, or None for the exact kernel.
    """

    def __init__(self, C: float = 1, gamma: float = 1, landmarks: int | None = None, seed: int = 0) -> None:
        self.C = C
        self.gamma = gamma
        self.landmarks = landmarks
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.gamma_ = self.gamma / (float(X.var(axis=0).sum()) or 1)
        solve = self._solve_exactly if self.landmarks is None else self._solve_approximately
        self.anchors_, self.coef_, self.intercept_ = solve(X, y, sample_weight)
        return self

    def margins(self, X: np.ndarray) -> np.ndarray:
        return rbf_kernel(X, self.anchors_, gamma=self.gamma_) @ self.coef_ + self.intercept_

    @abstractmethod
    def _machines(self, kernel: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> list[BaseEstimator]:
        """Fitted, one for each margin."""

    @abstractmethod
    def _linear(self) -> BaseEstimator:
        """What learns from the approximation's features."""

    def _solve_exactly(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        # One matrix product for all classes: libsvm's own kernel loop takes several times as long.
        machines = self._machines(rbf_kernel(X.astype(np.float64), gamma=self.gamma_), y, weights)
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
        linear = self._linear().fit(basis.fit_transform(X), y, weights)
        return basis.components_, basis.normalization_.T @ np.atleast_2d(linear.coef_).T, linear.intercept_


class RbfSvm(ClassifierMixin, RbfMachine):
    """Each class against the rest, with a soft margin."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_ = np.unique(y)
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.margins(X).ravel() if len(self.classes_) == 2 else self.margins(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        margins = self.decision_function(X)
        return self.classes_[margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(int)]

    def _machines(self, kernel: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> list[BaseEstimator]:
        def against_the_rest(label: int) -> SVC:
            return SVC(C=self.C, kernel="precomputed").fit(kernel, y == label, weights)

        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        return list(in_threads(against_the_rest, positives))

    def _linear(self) -> BaseEstimator:
        return LinearSVC(C=self.C, loss="hinge", random_state=self.seed, **_LIBLINEAR)


class RbfSvmRegressor(RegressorMixin, RbfMachine):
    """For standardised amounts."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.margins(X).ravel()

    def _machines(self, kernel: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> list[BaseEstimator]:
        return [SVR(C=self.C, epsilon=EPSILON, kernel="precomputed").fit(kernel, y, weights)]

    def _linear(self) -> BaseEstimator:
        return LinearSVR(C=self.C, epsilon=EPSILON, random_state=self.seed, **_LIBLINEAR)

"""The last step of the Pipeline: for each question a copy of the classifier, or the regressor like it."""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from phytolab.data.splitting.stratify import Labelled, deal_folds
from phytolab.fusion.questions import Choice, Question, YesOrNo
from phytolab.fusion.ridge import Ridge
from phytolab.fusion.svm import RbfSvm, RbfSvmRegressor

CALIBRATION_FOLDS = 3
_ONLY_FOR_CLASSES = ("criterion", "class_weight", "objective", "scale_pos_weight", "base_score")


class Answerer(BaseEstimator):
    """Calibrated, a classifier's scores go through Platt's sigmoids, learned on grouped folds."""

    def __init__(self, classifier: BaseEstimator, calibrated: bool) -> None:
        self.classifier = classifier
        self.calibrated = calibrated

    def fit(self, X: np.ndarray, y: list[Question]) -> Self:
        self.fitted_ = [(question, self._fit(rows_of(X, question), question)) for question in y]
        return self

    def _fit(self, X: np.ndarray, question: Question) -> BaseEstimator:
        if not question.is_open:
            return DummyRegressor().fit([[0]], [_only_answer(question)])
        extras: dict[str, Any] = {"groups": question.groups} if isinstance(self.classifier, Ridge) else {}
        if not isinstance(question, Choice):
            regressor = TransformedTargetRegressor(_regressor(self.classifier), transformer=StandardScaler())
            return regressor.fit(X, question.answers, **extras)
        # Numbered again, since XGBoost takes no gap where a class has no training photo.
        labels, classifier = np.unique(question.answers, return_inverse=True)[1], clone(self.classifier)
        if self.calibrated:
            folds = grouped_folds(labels, question.groups)
            classifier = CalibratedClassifierCV(classifier, cv=folds, ensemble=False)
        return classifier.fit(X, labels, sample_weight=question.weights, **extras)


def rows_of(X: np.ndarray, question: Question) -> np.ndarray:
    """Without a copy where that is all of them."""
    return X if len(question.rows) == len(X) else X[question.rows]


def grouped_folds(labels: np.ndarray, groups: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """A class that lies in one fold, having a single group, cannot be held out: it stays in training too."""
    fold = deal_folds(Labelled(labels, pd.factorize(groups)[0]), CALIBRATION_FOLDS, seed=0)
    folds = []
    for held in (fold == number for number in np.unique(fold)):
        stranded = ~np.isin(labels, labels[~held])
        folds.append((np.flatnonzero(~held | stranded), np.flatnonzero(held)))
    return folds


def _only_answer(question: Question) -> np.ndarray:
    """The outputs for a question on which the training photos all agree, or are all silent."""
    if not isinstance(question, Choice):
        return np.array([question.answers[:1].sum()])
    # The rule of succession. An output as far out as a fitted one's would upset the others' calibration.
    logits = np.log(1 + np.bincount(question.answers, minlength=question.classes))
    return np.diff(logits) if isinstance(question, YesOrNo) else logits


class _RidgeRegressor(Ridge):
    def fit(self, X: np.ndarray, y: np.ndarray, *more: Any, **named: Any) -> Self:
        return super().fit(X, y[:, None], *more, **named)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.scores(X)[:, 0]


_REGRESSORS = {
    RbfSvm: RbfSvmRegressor,
    Ridge: _RidgeRegressor,
    RandomForestClassifier: RandomForestRegressor,
    DecisionTreeClassifier: DecisionTreeRegressor,
    MLPClassifier: MLPRegressor,
}


def _regressor(classifier: BaseEstimator) -> BaseEstimator:
    """With the parameters that mean the same to both. XGBoost is an extra, so it is imported late."""
    regressor = _REGRESSORS.get(type(classifier)) or import_module("xgboost").XGBRegressor
    shared = set(regressor().get_params()).difference(_ONLY_FOR_CLASSES)
    return regressor(**{key: value for key, value in classifier.get_params().items() if key in shared})

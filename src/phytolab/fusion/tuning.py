"""Picking α, C, γ and any other listed parameter on the validation photos."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline

from phytolab.data.sampling import balanced_sample
from phytolab.evaluation.calibration import fit_temperature
from phytolab.fusion.graph import LEAST_PROBABILITY
from phytolab.fusion.pipeline import fit
from phytolab.fusion.questions import Choice, Examples, Question
from phytolab.fusion.settings import Concat, FusionSettings, listed
from phytolab.models.calibration import softmax

SEARCH_PHOTOS = 4000
LEAST_GAIN = 1e-4
BLIND_TO_SCALE = ("random_forest", "decision_tree", "xgboost", "ridge")


@dataclass(frozen=True)
class Attempt:
    parameters: dict[str, Any]
    loss: float


def search_space(settings: FusionSettings) -> dict[str, list[Any]]:
    """The parameters that have more than one candidate, by their names in the Pipeline."""
    space = {f"classifier__{key}": listed(value) for key, value in settings.classifier}
    if weighs_blocks(settings) and isinstance(settings.fusion, Concat):
        space = {"fusion__alpha": settings.fusion.alpha, **space}
    return {key: values for key, values in space.items() if len(values) > 1}


def weighs_blocks(settings: FusionSettings) -> bool:
    """Whether a fixed α matters: it takes both kinds of feature, and a classifier that minds their scale."""
    features = settings.features
    return features.deep and bool(features.handcrafted) and settings.classifier.name not in BLIND_TO_SCALE


def search(
    pipeline: Pipeline, space: dict[str, list[Any]], train: Examples, validation: Examples, seed: int
) -> tuple[dict[str, Any], list[Attempt]]:
    """The best parameters, and all that were tried. They move one at a time, and a tie keeps the earlier."""
    if not space:
        return {}, []
    sample = train[balanced_sample(train.strata, SEARCH_PHOTOS, seed)]

    def attempt(parameters: dict[str, Any]) -> Attempt:
        fitted = fit(clone(pipeline).set_params(**parameters), sample, calibrated=False)
        return Attempt(parameters, _loss(fitted, validation))

    trials = [best := attempt({key: values[0] for key, values in space.items()})]
    for key, values in space.items():
        for value in values[1:]:
            trials.append(trial := attempt(best.parameters | {key: value}))
            if trial.loss < best.loss - LEAST_GAIN:
                best = trial
    return best.parameters, trials


def _loss(pipeline: Pipeline, validation: Examples) -> float:
    """The sum over the questions. On a few hundred photos, accuracy would tie or turn on one."""
    fused, total = pipeline[:-1].transform(validation.vectors), 0.0
    for (learned, estimator), asked in zip(pipeline[-1].fitted_, validation.questions, strict=True):
        if learned.is_open and len(asked.rows):
            if isinstance(asked, Choice):
                total += _log_loss(estimator, fused[asked.rows], learned, asked)
            else:  # half the squared error, in the training photos' standard deviations
                errors = estimator.predict(fused[asked.rows]) - asked.answers
                total += np.square(errors).mean() / learned.answers.var() / 2
    return float(total)


def _log_loss(classifier: BaseEstimator, fused: np.ndarray, learned: Question, asked: Choice) -> float:
    """At the best temperature, and over the classes that had training photos."""
    if hasattr(classifier, "predict_proba"):
        logits = np.log(classifier.predict_proba(fused).clip(LEAST_PROBABILITY))
    else:
        margins = classifier.decision_function(fused)
        logits = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    classes = np.unique(learned.answers)
    if not (known := np.isin(asked.answers, classes)).any():
        return 0
    logits, labels = logits[known], np.searchsorted(classes, asked.answers[known])
    probabilities = softmax(logits, fit_temperature(logits, labels))
    return log_loss(labels, probabilities, sample_weight=asked.weights[known], labels=classifier.classes_)

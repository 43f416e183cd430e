"""Unlabelled photos in the order in which their labels would teach a model the most.

The photos that a model is least sure of tend to be alike, or else are oddities, and either way their labels
teach little. So each next photo is the one that says most about all the unsure ones, given those before it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phytolab.audits.suspects import Opinion, Ranking
from phytolab.data.target import Targets
from phytolab.models.verdicts import unit_length

CANDIDATES = 1000  # the least certain photos. Half of them are chosen, and all others follow by uncertainty
NOISE = 0.3  # the variance of a label, beside 1 for an embedding


def next_labels(targets: Targets, answers: pd.DataFrame, embeddings: np.ndarray) -> Ranking:
    """A photo's score is the share of the list that it is ahead of, itself included."""
    unsure = np.array([Opinion(target, answers).uncertainty for target in targets])
    order = list(teaching_order(unsure.mean(axis=0), embeddings))
    table, scores = answers.iloc[order].reset_index(drop=True), np.linspace(1, 0, len(order), endpoint=False)
    return Ranking(table, targets, scores, unsure.argmax(axis=0)[order])


def teaching_order(uncertainty: np.ndarray, embeddings: np.ndarray) -> Iterator[int]:
    """Greedily, by how much a label lowers a linear model's variance where the answer is in doubt."""
    order = np.argsort(-uncertainty, kind="stable")
    candidates, waiting = order[:CANDIDATES], np.ones(len(order), bool)
    points, weights = unit_length(embeddings[candidates]), uncertainty[candidates].astype(np.float32)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-6)
    covariance = points @ points.T / points.shape[1]
    for _ in range(min(len(candidates), CANDIDATES // 2)):
        variances = covariance.diagonal() + NOISE
        gains = weights**2 * (weights @ np.square(covariance)) / variances
        best = np.where(waiting[: len(candidates)], gains, -1).argmax()
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
        waiting[best] = False
        yield int(candidates[best])
    yield from order[waiting].tolist()

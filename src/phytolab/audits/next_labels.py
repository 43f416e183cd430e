"""Unlabelled photos in the order in which their labels would teach a model the most."""

import numpy as np
import pandas as pd

from phytolab.audits.suspects import Opinion, Ranking
from phytolab.data.target import Targets


def next_labels(targets: Targets, answers: pd.DataFrame, embeddings: np.ndarray) -> Ranking:
    unsure = np.array([Opinion(target, answers).uncertainty for target in targets])
    order = np.argsort(-unsure.mean(axis=0), kind="stable")
    table = answers.iloc[order].reset_index(drop=True)
    return Ranking(table, targets, unsure.mean(axis=0)[order], unsure.argmax(axis=0)[order])

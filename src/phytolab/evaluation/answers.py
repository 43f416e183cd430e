"""From a model's raw outputs to calibrated answers: temperature, verdicts, and the table of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from phytolab.data.sampling import balanced_sample
from phytolab.data.variants import is_unchanged
from phytolab.errors import UserError
from phytolab.evaluation.calibration import fit_temperature, softmax
from phytolab.evaluation.verdicts import with_thresholds
from phytolab.models.description import Description
from phytolab.models.verdicts import Verdicts

DISTANCE_PHOTOS = 500  # enough for class centres, at a fraction of an epoch's cost
DISTANCE_PHOTOS_PER_KIND = 15


@dataclass(frozen=True)
class Answers:
    """On variants of photos that the model did not learn from. The last two axes of `logits` are theirs."""

    rows: pd.DataFrame
    labels: np.ndarray
    logits: np.ndarray
    distances: np.ndarray

    @classmethod
    def joined(cls, several: Sequence[Self]) -> Self:
        return cls(
            pd.concat([each.rows for each in several]),
            np.concatenate([each.labels for each in several]),
            np.concatenate([each.logits for each in several], axis=-2),
            np.concatenate([each.distances for each in several]),
        )


def distance_sample(training: pd.DataFrame) -> pd.DataFrame:
    """The variants that say what is familiar: of each class, as many changed as unchanged."""
    kinds = pd.Series(2 * pd.factorize(training["label"])[0] + is_unchanged(training))
    most = max(DISTANCE_PHOTOS // kinds.nunique(), DISTANCE_PHOTOS_PER_KIND)
    return training.iloc[balanced_sample(kinds, kinds.value_counts().clip(upper=most).sum())]


def calibrated(description: Description, distance: Verdicts, validation: Answers) -> Description:
    """The temperature suits photos as they are. The verdicts must also hold for changed ones."""
    logits, labels, unchanged = validation.logits, validation.labels, is_unchanged(validation.rows)
    if not np.isfinite(logits).all():
        raise UserError("The model's outputs are not finite. Try a lower learning rate.")
    temperature = fit_temperature(logits[unchanged], labels[unchanged])
    verdicts = with_thresholds(distance, validation.distances, softmax(logits, temperature), labels)
    return replace(description, temperature=temperature, verdicts=verdicts)


def tabulated(description: Description, answers: Answers, fold: int | None) -> pd.DataFrame:
    """The columns of predictions.csv, after each row's `change`."""
    assert description.verdicts
    classes, rows = description.classes, answers.rows
    probabilities = softmax(answers.logits, description.temperature)
    columns = {
        **{name: rows[name].to_numpy() for name in ("change", "path", "label")},
        "predicted": np.array(classes, object)[probabilities.argmax(axis=1)],
        "group": rows["group"].to_numpy(),
        "fold": fold,
        "confidence": probabilities.max(axis=1),
        "verdict": description.verdicts.judge_at(answers.distances, probabilities),
    }
    return pd.DataFrame(columns | {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)})

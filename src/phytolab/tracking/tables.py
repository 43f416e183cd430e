"""A finished run's tables for W&B. They hold scores and counts, and no photo's name or answer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phytolab.evaluation.kinds.amounts import AmountPredictions
from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.runs import Run, holds_out, targets_of
from phytolab.tracking.scores import target_key

Table = tuple[list[str], list[list[Any]]]  # columns and rows

AMOUNTS = "against_truth"
MOST_BANDS = 20
PHOTOS_PER_BAND = 5


def result_tables(run: Run) -> dict[str, Table]:
    """Of the held-out photos, or for a final model of the validation photos."""
    metrics = run.metrics
    part, table = ("held_out", run.predictions) if holds_out(metrics) else ("validation", run.validation)
    if table is None:
        return {}
    return {
        f"{part}/{target_key(predictions.target.name)}{name}": each
        for predictions in Scorecard.from_table(table, targets_of(metrics)).each
        for name, each in _TABLES[predictions.target.kind](predictions).items()
    }


def _of_classes(predictions: ClassPredictions) -> dict[str, Table]:
    figures, names = list(predictions.scores["per_class"].values()), predictions.confusion_names
    by_class = [[name, *row.values()] for name, row in zip(predictions.class_names, figures, strict=True)]
    confusion = [[name, *row] for name, row in zip(names, predictions.confusion.tolist(), strict=True)]
    return {
        "per_class": (["class", *figures[0]], by_class),
        "confusion": (["label", *(f"as {name}" for name in names)], confusion),
    }


def _of_amount(predictions: AmountPredictions) -> dict[str, Table]:
    """The means of bands of photos with a like truth."""
    order = np.argsort(predictions.truth, kind="stable")
    bands = np.array_split(order, np.clip(len(order) // PHOTOS_PER_BAND, 1, MOST_BANDS))
    values = predictions.truth, predictions.predicted, predictions.error, predictions.right
    rows = [[*(float(each[band].mean()) for each in values), len(band)] for band in bands if len(band)]
    return {AMOUNTS: (["true", "predicted", "mean_error", "coverage", "photos"], rows)}


_TABLES: dict[str, Callable[[Any], dict[str, Table]]] = {
    "label": _of_classes,
    "grade": _of_classes,
    "amount": _of_amount,
    "tags": _of_classes,
}

"""The charts of a measured quantity: how near the predictions are, and whether their intervals hold."""

import numpy as np
from matplotlib.axes import Axes

from phytolab.evaluation.figures import amount
from phytolab.evaluation.kinds.amounts import AmountPredictions
from phytolab.models.calibration import COVERAGE
from phytolab.reports.charts import GREEN, GREY, ORANGE, chart, shortened

MOST_POINTS = 1500
BANDS = 5


def truth_chart(predictions: AmountPredictions) -> Axes:
    name = shortened(predictions.target.name)
    with chart(f"True {name}", f"Predicted {name}", (4.4, 3.6)) as axes:
        _scatter(axes, predictions, predictions.truth, predictions.predicted)
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        both = min(ends), max(ends)
        axes.plot(both, both, color=GREY, linestyle="--", linewidth=0.8)
        axes.set(xlim=both, ylim=both)
    return axes


def error_chart(predictions: AmountPredictions) -> Axes:
    with chart(f"True {shortened(predictions.target.name)}", "Predicted minus true", (4.4, 3.6)) as axes:
        _scatter(axes, predictions, predictions.truth, predictions.predicted - predictions.truth)
        axes.axhline(0, color=GREY, linestyle="--", linewidth=0.8)
    return axes


def interval_chart(predictions: AmountPredictions) -> Axes:
    """By the prediction and not by the truth, which nobody knows of a new photo."""
    order = np.argsort(predictions.predicted, kind="stable")
    bands = np.array_split(order, min(BANDS, len(order)))
    with chart("Median prediction of the band", "Truths within their intervals, %") as axes:
        shares = [100 * predictions.right[band].mean() for band in bands]
        axes.bar_label(
            axes.bar(range(len(bands)), shares, color=GREEN), fmt="%.0f", label_type="center", color="white"
        )
        axes.set_xticks(range(len(bands)), [amount(np.median(predictions.predicted[band])) for band in bands])
        axes.axhline(100 * COVERAGE, color=ORANGE, linestyle="--", linewidth=1)
        axes.set_ylim(0, 102)
    return axes


def _scatter(axes: Axes, predictions: AmountPredictions, x: np.ndarray, y: np.ndarray) -> None:
    """Of many photos a fair sample, so that the page stays small."""
    shown = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS]
    for right, colour in (True, GREEN), (False, ORANGE):
        own = shown[predictions.right[shown] == right]
        axes.plot(x[own], y[own], "o", color=colour, alpha=0.6, markeredgewidth=0)

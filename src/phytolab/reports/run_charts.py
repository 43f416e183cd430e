"""The charts of one model: what it confuses, how it ranks, how sure it is and how it learned."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from phytolab.evaluation.calibration import uncalibrated
from phytolab.evaluation.metrics import calibration_error, ratio, reliability
from phytolab.evaluation.predictions import Predictions
from phytolab.output.wording import percent, points
from phytolab.reports.charts import GREEN, GREY, ORANGE, PALETTE, chart, heat_map, shortened

MOST_COUNTED_CLASSES = 12
CURVE_POINTS = 120
PERCENT_RANGE = (-2, 102)


def confusion_chart(predictions: Predictions) -> Axes:
    counts = np.array(predictions.scores["confusion"])
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    few = len(counts) <= MOST_COUNTED_CLASSES
    names = [shortened(name, 20) for name in predictions.classes]
    with chart("Predicted", "Label", (4.4, 3.6) if len(counts) <= 6 else (5.4, 4.6)) as axes:
        # Among many classes a mistake is a small share, which the root keeps visible.
        heat_map(axes, shares if few else np.sqrt(shares), names, names, counts.astype(str) if few else None)
    return axes


def roc_chart(predictions: Predictions) -> Axes:
    """One class against the rest. Only the weakest classes get a colour, when there are too few for all."""
    rows = enumerate(predictions.scores["per_class"].values())
    ranked = sorted((row["auroc"], index) for index, row in rows if row["auroc"] is not None)
    curves = [
        100 * _roc(predictions.labels == index, predictions.probabilities[:, index]) for _, index in ranked
    ]
    with chart("False positive rate, %", "True positive rate, %", (4.4, 3.6)) as axes:
        _diagonal(axes)
        axes.add_collection(LineCollection(curves[len(PALETTE) :], colors=GREY, linewidths=0.5, alpha=0.4))
        lines = [axes.plot(*curve.T, color=colour)[0] for curve, colour in zip(curves, PALETTE, strict=False)]
        names = [f"{shortened(predictions.classes[index])}  {points(area)}" for area, index in ranked]
        axes.legend(lines, names[: len(lines)], loc="lower right", frameon=True, edgecolor="none")
    return axes


def calibration_chart(predictions: Predictions, temperature: float | None) -> Axes:
    """With the one temperature that scaled them all, it also shows how they were before."""
    curves = [("calibrated" if temperature is None else "after", GREEN, predictions.probabilities)]
    if temperature is not None:
        curves.insert(0, ("before", ORANGE, uncalibrated(predictions.probabilities, temperature)))
    with chart("Confidence, %", "Accuracy, %") as axes:
        _diagonal(axes)
        for name, colour, probabilities in curves:
            confidence, accuracy, photos = reliability(predictions.labels, probabilities)
            label = f"{name}: ECE {percent(calibration_error(predictions.labels, probabilities))}"
            axes.plot(100 * confidence, 100 * accuracy, color=colour, linewidth=1, label=label)
            axes.scatter(
                100 * confidence, 100 * accuracy, 6 + 160 * photos / photos.sum(), colour, clip_on=False
            )
        axes.legend(loc="upper left")
    return axes


def coverage_chart(predictions: Predictions) -> Axes:
    """Accuracy when only the most confident share of the photos gets an answer."""
    order = np.argsort(-predictions.confidence)
    answered = np.arange(1, len(order) + 1)
    # No threshold can part photos that are equally confident.
    steps = _thinned(np.flatnonzero(np.diff(predictions.confidence[order], append=-1)))
    accuracy = predictions.right[order].cumsum() / answered
    with chart("Photos answered, most confident first, %", "Accuracy, %") as axes:
        axes.plot(100 * answered[steps] / len(order), 100 * accuracy[steps], marker="o", markevery=[-1])
        axes.set_xlim(PERCENT_RANGE)
    return axes


def learning_chart(history: pd.DataFrame, quantity: str, best_epoch: int | None) -> Axes:
    """`quantity` is `loss` or `accuracy`."""
    label, scale = {"loss": ("Loss", 1), "accuracy": ("Accuracy, %", 100)}[quantity]
    marker = "o" if len(history) <= 20 else ""
    with chart("Epoch", label, (4.4, 2.8)) as axes:
        for part, name, colour in ("train", "training", ORANGE), ("val", "validation", GREEN):
            axes.plot(
                history["epoch"],
                scale * history[f"{part}_{quantity}"],
                color=colour,
                marker=marker,
                label=name,
            )
        if best_epoch is not None:
            kept = history.set_index("epoch")["val_accuracy"][best_epoch]
            name = f"epoch kept: {percent(kept)}" if quantity == "accuracy" else "epoch kept"
            axes.axvline(best_epoch, color=GREY, linestyle=":", linewidth=1.2, label=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return axes


def _roc(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The curve's corners, which lie just before and just after each positive photo's score."""
    sides = np.sort(scores[~positive]), np.sort(scores[positive])
    thresholds = _thinned(np.unique(sides[1]))
    thresholds = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
    corners = np.column_stack([1 - side.searchsorted(thresholds) / len(side) for side in sides])
    return np.vstack([(1, 1), corners, (0, 0)])


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), CURVE_POINTS)).round().astype(int)]


def _diagonal(axes: Axes) -> None:
    axes.plot((0, 100), (0, 100), color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=PERCENT_RANGE, ylim=PERCENT_RANGE)

"""The charts of one model: what it confuses, how it ranks, how sure it is and how it learned."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from phytolab.evaluation.calibration import uncalibrated
from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.kinds.labels import GradePredictions, LabelPredictions
from phytolab.evaluation.kinds.tags import TagPredictions, precision_curve
from phytolab.evaluation.metrics import ratio, reliability
from phytolab.output.wording import percent, points
from phytolab.reports.charts import GREEN, GREY, ORANGE, PALETTE, chart, heat_map, shortened

Curve = Callable[[np.ndarray, np.ndarray], np.ndarray]

MOST_COUNTED_CLASSES = 12
CURVE_POINTS = 120
PERCENT_RANGE = (-2, 102)


def confusion_chart(predictions: ClassPredictions) -> Axes:
    counts = predictions.confusion
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    few = len(counts) <= MOST_COUNTED_CLASSES
    names = list(map(shortened, predictions.confusion_names))
    is_small = len(counts) <= 6 and max(map(len, names)) <= 20
    with chart("Predicted", "Label", (4.4, 3.6) if is_small else (5.4, 4.6)) as axes:
        # Among many classes a mistake is a small share, which the root keeps visible.
        heat_map(axes, shares if few else np.sqrt(shares), names, names, counts.astype(str) if few else None)
    return axes


def roc_chart(predictions: LabelPredictions) -> Axes:
    """One class against the rest."""
    with chart("False positive rate, %", "True positive rate, %", (4.4, 3.6)) as axes:
        _diagonal(axes)
        _class_curves(axes, predictions, "auroc", _roc, "lower right")
    return axes


def precision_chart(predictions: TagPredictions) -> Axes:
    with chart("Recall, %", "Precision, %", (4.4, 3.6)) as axes:
        axes.set(xlim=PERCENT_RANGE, ylim=PERCENT_RANGE)
        _class_curves(axes, predictions, "average_precision", _precision_by_recall, "lower left")
    return axes


def steps_chart(predictions: GradePredictions) -> Axes:
    steps, photos = np.unique(predictions.predicted - predictions.labels, return_counts=True)
    with chart("Predicted minus true grade", "Photos", (4.4, 3.6)) as axes:
        axes.bar_label(axes.bar(steps, photos, color=[ORANGE if step else GREEN for step in steps]))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return axes


def calibration_chart(predictions: LabelPredictions, temperature: float | None) -> Axes:
    """With the one temperature that scaled them all, it also shows how they were before."""
    with chart("Confidence, %", "Accuracy, %") as axes:
        _diagonal(axes)
        if temperature is not None:
            before = uncalibrated(predictions.probabilities, temperature)[predictions.called]
            _reliability(axes, "before", ORANGE, before, predictions.right)
        name = "calibrated" if temperature is None else "after"
        _reliability(axes, name, GREEN, predictions.confidence, predictions.right)
        axes.legend(loc="upper left")
    return axes


def tag_calibration_chart(predictions: TagPredictions) -> Axes:
    with chart("Probability of the tag, %", "Photos that have it, %") as axes:
        _diagonal(axes)
        _reliability(axes, "all tags", GREEN, predictions.probabilities.ravel(), predictions.truth.ravel())
        axes.legend(loc="upper left")
    return axes


def coverage_chart(predictions: LabelPredictions) -> Axes:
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
    """`quantity` is `loss`, `accuracy` or `score`."""
    label, scale = ("Loss", 1) if quantity == "loss" else (f"{quantity.capitalize()}, %", 100)
    marker = "o" if len(history) <= 20 else ""
    with chart("Epoch", label, (4.4, 2.8)) as axes:
        for part, name, colour in ("train", "training", ORANGE), ("val", "validation", GREEN):
            if (column := f"{part}_{quantity}") in history:
                axes.plot(history["epoch"], scale * history[column], color=colour, marker=marker, label=name)
        if best_epoch is not None:
            kept = history.set_index("epoch")[f"val_{quantity}"][best_epoch]
            name = "epoch kept" if quantity == "loss" else f"epoch kept: {percent(kept)}"
            axes.axvline(best_epoch, color=GREY, linestyle=":", linewidth=1.2, label=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return axes


def _class_curves(axes: Axes, predictions: ClassPredictions, area: str, curve: Curve, corner: Any) -> None:
    """Only the classes with the smallest areas get a colour, when there are too few for all."""
    rows = enumerate(predictions.scores["per_class"].values())
    ranked = sorted((row[area], index) for index, row in rows if row[area] is not None)
    curves = [100 * curve(predictions.truth[:, n], predictions.probabilities[:, n]) for _, n in ranked]
    axes.add_collection(LineCollection(curves[len(PALETTE) :], colors=GREY, linewidths=0.5, alpha=0.4))
    lines = [axes.plot(*each.T, color=colour)[0] for each, colour in zip(curves, PALETTE, strict=False)]
    names = [f"{shortened(predictions.class_names[index])}  {points(size)}" for size, index in ranked]
    axes.legend(lines, names[: len(lines)], loc=corner, frameon=True, edgecolor="none")


def _reliability(axes: Axes, name: str, colour: str, confidence: np.ndarray, right: np.ndarray) -> None:
    said, found, photos = reliability(confidence, right)
    label = f"{name}: ECE {percent(np.average(np.abs(said - found), weights=photos))}"
    axes.plot(100 * said, 100 * found, color=colour, linewidth=1, label=label)
    axes.scatter(100 * said, 100 * found, 6 + 160 * photos / photos.sum(), colour, clip_on=False)


def _precision_by_recall(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """In steps, so that the area under it is the average precision."""
    found, _, precision = precision_curve(positive, scores)
    steps = _thinned(np.flatnonzero(found))
    recall = np.append(0, found.cumsum()[steps] / found.sum())
    return np.column_stack([recall.repeat(2)[1:-1], precision[steps].repeat(2)])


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

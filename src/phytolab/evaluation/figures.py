"""The scores that are shown for each kind of target: their names, their order and how each is written."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from phytolab.data.target import Targets
from phytolab.output.wording import loggable, number, percent, points


def amount(value: float | None) -> str:
    """In a unit that is not known, so to three significant digits."""
    size = math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 2
    return number(value, min(max(2 - size, 0), 9))


@dataclass(frozen=True)
class Figure:
    """`key` is its name in metrics.json. A share is written in %, and anything else by `plain`."""

    key: str
    name: str
    plain: Callable[[float | None], str] | None = None

    @property
    def in_sentence(self) -> str:
        return (
            self.name
            if self.name.startswith(("Lin's", "F1", "AUROC"))
            else self.name[0].lower() + self.name[1:]
        )

    def text(self, value: float | None) -> str:
        return (self.plain or percent)(value)

    def cell(self, value: float | None) -> str:
        """For a table that says of its shares that they are in %."""
        return (self.plain or points)(value)

    def span(self, interval: Sequence[float] | None) -> str:
        return " to ".join(map(self.cell, interval or ()))


_COEFFICIENT = partial(number, digits=3)
ACCURACY = Figure("accuracy", "Accuracy")
BALANCED_ACCURACY = Figure("balanced_accuracy", "Balanced accuracy")
MACRO_F1 = Figure("macro_f1", "Macro F1")
MACRO_PRECISION = Figure("macro_precision", "Macro precision")
# The first of each is the target's part of a run's score, and the second is said beside it.
FIGURES = {
    "label": (
        BALANCED_ACCURACY,
        ACCURACY,
        MACRO_F1,
        MACRO_PRECISION,
        Figure("macro_specificity", "Macro specificity"),
        Figure("auroc", "Macro AUROC"),
    ),
    "grade": (
        Figure("kappa", "Quadratic kappa", _COEFFICIENT),
        ACCURACY,
        Figure("mean_error", "Mean error in grades", partial(number, digits=2)),
        Figure("within_one", "Within one grade"),
        BALANCED_ACCURACY,
    ),
    "amount": (
        Figure("concordance", "Lin's concordance", _COEFFICIENT),
        Figure("mean_error", "Mean error", amount),
        Figure("bias", "Bias", amount),
        Figure("coverage", "Interval coverage"),
        Figure("interval_width", "Interval width", amount),
    ),
    "tags": (
        MACRO_F1,
        Figure("accuracy", "All tags right"),
        MACRO_PRECISION,
        Figure("macro_recall", "Macro recall"),
        Figure("macro_average_precision", "Mean average precision"),
    ),
}
_RATES = Figure("precision", "Precision"), Figure("recall", "Recall"), Figure("f1", "F1")
_OF_CLASSES = *_RATES, Figure("specificity", "Specificity"), Figure("auroc", "AUROC")
CLASS_FIGURES: dict[str, tuple[Figure, ...]] = {
    "label": _OF_CLASSES,
    "grade": _OF_CLASSES,
    "amount": (),
    "tags": (*_RATES, Figure("average_precision", "Average precision")),
}
NOUNS = {"label": ("class", "classes"), "grade": ("grade", "grades"), "tags": ("tag", "tags")}
MEAN_SCORE = Figure("score", "Mean score")

Placed = dict[tuple[str, ...], Figure]  # by their keys in metrics.json


def leading_figures(targets: Targets, each: int = 1) -> Placed:
    """The first of each target's figures, under names that tell the targets apart."""
    return {
        ("targets", target.name, figure.key): replace(figure, name=f"{target.name}: {figure.in_sentence}")
        for target in targets
        for figure in FIGURES[target.kind][:each]
    }


def curve_name(target: str, key: str) -> str:
    """A target's validation score in history.csv and in the loggers."""
    return f"val_{key}_{loggable(target)}"


def run_figures(targets: Targets) -> Placed:
    """As many as fit in a table with a row for each run."""
    if targets.is_one_label:
        return {(figure.key,): figure for figure in (ACCURACY, *FIGURES["label"])}
    if len(targets.each) == 1:
        return leading_figures(targets, each=5)
    return {("score",): MEAN_SCORE} | leading_figures(targets, each=2 if len(targets.each) <= 3 else 1)

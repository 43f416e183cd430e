"""Which charts each kind of target gets, and what is said under them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.output.wording import number
from phytolab.reports import amount_charts, run_charts
from phytolab.reports.charts import Chart


@dataclass(frozen=True)
class _Plan:
    name: str
    title: str
    caption: str
    draw: Callable[[Any], Axes]


_CONFUSION = _Plan(
    "confusion",
    "Confusion matrix",
    "Photos by label and prediction, shaded by their share of the row.",
    run_charts.confusion_chart,
)
_ROC = _Plan(
    "roc",
    "ROC curves",
    "Each class against the rest, weakest first, with its AUROC in %.",
    run_charts.roc_chart,
)
_STEPS = _Plan(
    "steps", "How far off", "To the right of zero the model grades too high.", run_charts.steps_chart
)
_TRUTH = _Plan(
    "truth",
    "Against the truth",
    "On the diagonal a prediction is exact. Orange photos have a truth outside their interval.",
    amount_charts.truth_chart,
)
_ERRORS = _Plan(
    "errors", "Errors", "A slope means that the bias depends on the amount.", amount_charts.error_chart
)
_TAG_CONFUSION = _Plan(
    "confusion",
    "Which tag is taken for which",
    "Right answers are on the diagonal. Off it, a photo lost the row's tag and gained the column's, "
    "either of which may be none.",
    run_charts.confusion_chart,
)
_PRECISION = _Plan(
    "precision",
    "Precision against recall",
    "Each tag at every threshold, weakest first, with its average precision in %.",
    run_charts.precision_chart,
)
_TOO_SURE = "Below the diagonal the model is too sure. Larger dots hold more photos."
_CALIBRATION = _Plan(
    "calibration", "Calibration", _TOO_SURE, lambda each: run_charts.calibration_chart(each, None)
)
_COVERAGE = _Plan(
    "coverage",
    "Accuracy against coverage",
    "What is gained by answering only where the model is most confident, and leaving the rest to a person.",
    run_charts.coverage_chart,
)
_INTERVALS = _Plan(
    "intervals",
    "Do the intervals hold?",
    "Photos in equal bands by their prediction. The line is the stated 90 %.",
    amount_charts.interval_chart,
)
_TAG_CALIBRATION = _Plan(
    "calibration",
    "Calibration",
    "On the diagonal a tag is present as often as its probability says. Larger dots hold more photos.",
    run_charts.tag_calibration_chart,
)
_OF_SCORES = {
    "label": (_CONFUSION, _ROC),
    "grade": (_CONFUSION, _STEPS),
    "amount": (_TRUTH, _ERRORS),
    "tags": (_TAG_CONFUSION, _PRECISION),
}
_OF_TRUST = {
    "label": (_CALIBRATION, _COVERAGE),
    "grade": (_CALIBRATION, _COVERAGE),
    "amount": (_INTERVALS,),
    "tags": (_TAG_CALIBRATION,),
}
SCORE_CHART_NAMES = tuple(dict.fromkeys(plan.name for plans in _OF_SCORES.values() for plan in plans))


def score_charts(predictions: TargetPredictions) -> Iterator[Chart]:
    for plan in _OF_SCORES[predictions.target.kind] if len(predictions.rows) else ():
        yield Chart(plan.name, plan.title, plan.caption, plan.draw(predictions))


def trust_charts(scorecard: Scorecard, temperature: float | None) -> Iterator[Chart]:
    """`temperature` is the one that scaled every answer of one label."""
    several = len(scorecard.each) > 1
    for predictions in (each for each in scorecard.each if len(each.rows)):
        plans = _OF_TRUST[predictions.target.kind][: 1 if several else None]
        for plan in plans if temperature is None else (_before_and_after(temperature), _COVERAGE):
            title = f"{predictions.target.name}: {plan.title.lower()}" if several else plan.title
            yield Chart(plan.name, title, plan.caption, plan.draw(predictions))


def _before_and_after(temperature: float) -> _Plan:
    return _Plan(
        "calibration",
        "Calibration",
        f"Before and after scaling by a temperature of {number(temperature, 2)}, set on the validation "
        f"photos. {_TOO_SURE}",
        lambda each: run_charts.calibration_chart(each, temperature),
    )

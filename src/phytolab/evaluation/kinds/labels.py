"""Predictions of one class for each photo: a label, or a grade, whose classes rise."""

from functools import cached_property
from typing import Any

import numpy as np

from phytolab.evaluation.figures import Figure
from phytolab.evaluation.headline import against_baseline, leading_measure
from phytolab.evaluation.kinds.base import Arrays, Intervals, as_columns, per_photo
from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.metrics import (
    CALIBRATION_BINS,
    SMALLEST_PROBABILITY,
    class_rates,
    confidence_bins,
    macro,
    ratio,
    score,
    share_below,
)
from phytolab.evaluation.resampling import balanced_interval
from phytolab.output.wording import percent


class LabelPredictions(ClassPredictions):
    shares: tuple[str, ...] = ("accuracy",)

    def _read(self) -> None:
        numbers = {name: number for number, name in enumerate(self.target.classes)}
        answers = self.column(self.target.column("predicted"), object)
        self.labels, self.predicted = (
            np.array([numbers[cell] for cell in cells], int) for cells in (self.cells, answers)
        )
        self.truth, self.called = (
            each[:, None] == range(len(numbers)) for each in (self.labels, self.predicted)
        )
        self.probabilities = self._read_probabilities()
        self.confidence = self.probabilities[self.called]
        self.right = self.predicted == self.labels
        self.error = self.confidence

    def truth_text(self, photo: int) -> str:
        return self.class_names[self.labels[photo]]

    def answer_text(self, photo: int) -> str:
        return self.class_names[self.predicted[photo]]

    def certainty_text(self, photo: int) -> str:
        return f", {percent(self.confidence[photo], 0)}"

    def pull(self, photo: int) -> np.ndarray:
        """What raises every class alike is no evidence for one of them."""
        return self.called[photo] - self.called[photo].mean()

    @cached_property
    def confusion(self) -> np.ndarray:
        count = len(self.target.classes)
        return np.bincount(count * self.labels + self.predicted, minlength=count**2).reshape(count, count)

    @cached_property
    def intervals(self) -> Intervals:
        found = super().intervals
        if self.scores["accuracy"] == 1:
            return found | {"balanced_accuracy": balanced_interval(self.right, self.labels, self.groups)}
        return found

    def _tally(self) -> Arrays:
        placements = self._placements
        bins = confidence_bins(self.confidence)[:, None] == range(CALIBRATION_BINS)
        return {
            "hits": self.truth & self.called,
            "support": self.truth,
            "called": self.called,
            "above": placements * self.truth,
            "below": placements * ~self.truth,
            "too_sure": bins * (self.confidence - self.right)[:, None],
        } | as_columns(
            accuracy=self.right, log_loss=-np.log(self.probabilities[self.truth].clip(SMALLEST_PROBABILITY))
        )

    def _by_class(self, totals: Arrays) -> Arrays:
        support = totals["support"]
        # DeLong's linear form of the AUROC, which spares ranking the photos again for each resample.
        observed = ratio(self._totals["above"], self._totals["support"])
        aurocs = (
            ratio(totals["above"], support) + ratio(totals["below"], totals["photos"] - support) - observed
        )
        return class_rates(totals["hits"], support, totals["called"]) | {"auroc": aurocs}

    def _overall(self, totals: Arrays) -> Arrays:
        means = {name: macro(values) for name, values in self._by_class(totals).items()}
        photos, auroc = totals["photos"][:, 0], means.pop("auroc")
        return {
            **per_photo(totals, ["accuracy"]),
            "balanced_accuracy": means["recall"],
            "baseline_accuracy": ratio(totals["support"].max(axis=1), photos),
            **{f"macro_{name}": values for name, values in means.items()},
            "auroc": auroc.clip(0, 1),
            "ece": ratio(np.abs(totals["too_sure"]).sum(axis=1), photos),
            **per_photo(totals, ["log_loss"]),
        }

    @cached_property
    def _placements(self) -> np.ndarray:
        """For each photo and class, the share of those on the other side that it is rightly ordered with."""
        placements = np.zeros(self.truth.shape)
        for placed, own, scores in zip(placements.T, self.truth.T, self.probabilities.T, strict=True):
            if own.any() and not own.all():
                placed[own] = share_below(scores[own], scores[~own])
                placed[~own] = 1 - share_below(scores[~own], scores[own])
        return placements


class OnlyLabelPredictions(LabelPredictions):
    """Of a label that is the only target. Its accuracy leads, unless that is hollow."""

    @cached_property
    def scores(self) -> dict[str, Any]:
        return score(self.labels, self.probabilities, self.target.classes)

    @property
    def figures(self) -> tuple[Figure, ...]:
        leading = leading_measure(self.scores)
        return tuple(sorted(super().figures, key=lambda figure: figure.key != leading))

    @property
    def remarks(self) -> list[str]:
        hollow = leading_measure(self.scores) != "accuracy"
        return [against_baseline(self.scores)] * hollow + super().remarks

    def _leading(self, totals: Arrays) -> np.ndarray:
        return self._overall(totals)[self.figures[0].key]


class GradePredictions(LabelPredictions):
    shares = ("accuracy", "within_one")

    def _read(self) -> None:
        super()._read()
        self.steps = np.abs(self.predicted - self.labels)
        self.error = self.steps + self.confidence / 2

    def pull(self, photo: int) -> np.ndarray:
        return np.ones(self.target.width)

    def _tally(self) -> Arrays:
        steps = self.steps
        return super()._tally() | as_columns(mean_error=steps, within_one=steps <= 1, squared=steps**2)

    def _overall(self, totals: Arrays) -> Arrays:
        grades = np.arange(len(self.target.classes))
        by_chance = ((totals["support"] @ np.square(grades[:, None] - grades)) * totals["called"]).sum(axis=1)
        kappa = 1 - ratio((totals["squared"] * totals["photos"])[:, 0], by_chance)
        return {"kappa": kappa} | per_photo(totals, ["mean_error", "within_one"]) | super()._overall(totals)

"""A table of predictions scored for all its targets. In NumPy alone, since bundles are scored by it too."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from phytolab.data.target import Targets
from phytolab.evaluation.kinds.amounts import AmountPredictions
from phytolab.evaluation.kinds.base import Table, TargetPredictions
from phytolab.evaluation.kinds.labels import GradePredictions, LabelPredictions, OnlyLabelPredictions
from phytolab.evaluation.kinds.tags import TagPredictions
from phytolab.evaluation.metrics import macro, plain
from phytolab.evaluation.resampling import RESAMPLES, Draws, Interval, percentiles
from phytolab.evaluation.verdicts import tally

_KINDS: dict[str, type[TargetPredictions]] = {
    "label": LabelPredictions,
    "grade": GradePredictions,
    "amount": AmountPredictions,
    "tags": TagPredictions,
}


@dataclass(frozen=True)
class Scorecard:
    """Everything is worked out when it is first asked for, and only intervals take any time."""

    targets: Targets
    table: Table
    groups: np.ndarray
    each: tuple[TargetPredictions, ...]

    @classmethod
    def from_table(cls, table: Table, targets: Targets) -> Self:
        """With the columns of predictions.csv. Without `group`, each photo is a group of its own."""
        groups = _numbered_groups(table, len(table[targets.each[0].truth_column]))
        kinds, draws = {"label": OnlyLabelPredictions} if targets.is_one_label else _KINDS, Draws(groups)
        return cls(targets, table, groups, tuple(kinds[t.kind](t, table, groups, draws) for t in targets))

    @property
    def photos(self) -> int:
        return len(self.groups)

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def score(self) -> float:
        """The mean of the targets' leading figures that are defined. Higher is better, and 1 is perfect."""
        return float(macro(np.array([each.leading for each in self.each])))

    @cached_property
    def interval(self) -> Interval | None:
        """Of `score`."""
        if len(self._defined) == 1:
            return self._defined[0].intervals[self._defined[0].figures[0].key]
        return percentiles(self.resampled)

    @property
    def resampled(self) -> np.ndarray:
        """`score` for each draw of the groups. Tables of the same photos get the same draws."""
        draws = [each.resampled_leading for each in self._defined]
        return macro(np.column_stack(draws)) if draws else np.full(RESAMPLES, np.nan)

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The keys of metrics.json, without intervals. `headline` and `show_scores` take these."""
        if self.targets.is_one_label:
            return self.each[0].scores
        targets = {
            record["name"]: record | {"leading": each.figures[0].key} | each.scores
            for record, each in zip(self.targets.records(), self.each, strict=True)
        }
        return {"score": plain(self.score), "photos": self.photos, "targets": targets}

    @property
    def metrics(self) -> dict[str, Any]:
        """`scores` as metrics.json holds them: with `intervals` at each level, unless there is one label."""
        if self.targets.is_one_label:
            return self.scores
        targets = {
            name: _with_intervals(scores, each)
            for (name, scores), each in zip(self.scores["targets"].items(), self.each, strict=True)
        }
        return self.scores | {"intervals": {"score": self.interval}, "targets": targets}

    @cached_property
    def right(self) -> np.ndarray:
        """For each photo, whether every answer whose truth is known is right."""
        right = np.ones(self.photos, bool)
        for each in self.each:
            right[each.rows] &= each.right
        return right

    @property
    def by_verdict(self) -> list[tuple[str, int, float | None]]:
        return tally(self.table["verdict"], self.right)

    @property
    def contributions(self) -> np.ndarray:
        """A value for each photo. Their mean is `score`, and varies with the choice of photos as it does."""
        values = np.full(self.photos, self.score)
        for each in self._defined:
            values[each.rows] += each.influence * self.photos / len(self._defined)
        return values

    @cached_property
    def _defined(self) -> list[TargetPredictions]:
        return [each for each in self.each if np.isfinite(each.leading)]


def _numbered_groups(table: Table, photos: int) -> np.ndarray:
    """In the order of the paths, so that the order of the rows cannot move an interval."""
    if "group" not in table:
        return np.arange(photos)
    names = np.asarray(table["group"], object)
    order = np.argsort(np.asarray(table["path"], object), kind="stable") if "path" in table else range(photos)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names[order]))}
    return np.array([numbers[name] for name in names], int)


def _with_intervals(scores: dict[str, Any], predictions: TargetPredictions) -> dict[str, Any]:
    scores = scores | {"intervals": predictions.intervals}
    if "per_class" in scores:
        rows = zip(scores["per_class"].items(), predictions.class_intervals, strict=True)
        scores["per_class"] = {name: row | {"intervals": intervals} for (name, row), intervals in rows}
    return scores

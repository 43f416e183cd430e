"""A run against the earlier one whose split it follows, on the photos that both held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from phytolab.data.known import earlier_paths
from phytolab.data.target import Grade, Tags, Target, Targets
from phytolab.evaluation.figures import Figure
from phytolab.evaluation.lineage import lineage
from phytolab.evaluation.resampling import Interval, percentiles
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.sweeps.configurations import Configuration

UNCHANGED, EARLIER, LATER = "unchanged", "earlier", "later"


class Relabelled(NamedTuple):
    path: str  # as the later run has it
    target: str
    before: str
    after: str


@dataclass(frozen=True)
class Gap:
    """One figure of both runs, on the same photos and against the same `labels`."""

    target: Target
    figure: Figure
    labels: str
    photos: int
    before: float | None
    after: float | None
    interval: Interval | None  # of the difference, from the same draws of the groups for both

    @property
    def difference(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def is_beyond_noise(self) -> bool:
        return self.interval is not None and self.interval.low * self.interval.high > 0


@dataclass(frozen=True)
class Pair:
    """Each is answered by the first seed of every fold."""

    before: Configuration
    after: Configuration

    @property
    def folders(self) -> tuple[Path, Path]:
        """A run's, or a sweep's."""
        before, after = (
            each.first.run.folder.parent if len(each.results) > 1 else each.first.run.folder
            for each in (self.before, self.after)
        )
        return before, after

    @property
    def optimistic(self) -> bool:
        return any(result.metrics["optimistic"] for result in (*self.before.results, *self.after.results))

    @property
    def held_out(self) -> tuple[int, int]:
        return self.before.scorecard.photos, self.after.scorecard.photos

    @property
    def shared(self) -> int:
        return len(self._tables[0])

    @cached_property
    def targets(self) -> list[Target]:
        """What both were asked."""
        earlier = {(each.kind, each.name): each for each in self.before.first.targets}
        both = ((earlier.get((each.kind, each.name)), each) for each in self.after.first.targets)
        return [joint for theirs, ours in both if theirs and (joint := _joint(theirs, ours))]

    @cached_property
    def relabelled(self) -> list[Relabelled]:
        before, after = self._tables
        return [
            Relabelled(
                after["path"][row], target.name, *(each[target.truth_column][row] for each in (before, after))
            )
            for target in self.targets
            for row in np.flatnonzero(self._differs(target))
        ]

    @cached_property
    def gaps(self) -> list[Gap]:
        """Where labels have changed, neither set is neutral: so each run is also scored against both."""
        return [gap for target in self.targets for gap in self._gaps_of(target)]

    def _gaps_of(self, target: Target) -> Iterator[Gap]:
        before, after = (table[target.truth_column] for table in self._tables)
        differs = self._differs(target)
        truths = {UNCHANGED: after.mask(differs | (before == ""), "")}
        if differs.any():
            truths |= {EARLIER: before, LATER: after}
        figures = None
        for labels, truth in truths.items():
            if (truth == "").all():
                continue
            theirs, ours = (
                Scorecard.from_table(self._judged(table, target, truth), Targets((target,))).each[0]
                for table in self._tables
            )
            figures = figures[:1] if figures else ours.figures[:2]
            for figure in figures:
                scores = theirs.scores[figure.key], ours.scores[figure.key]
                interval = percentiles(ours.resampled(figure.key) - theirs.resampled(figure.key))
                yield Gap(target, figure, labels, len(ours.rows), *scores, interval)

    def _judged(self, table: pd.DataFrame, target: Target, truth: pd.Series) -> pd.DataFrame:
        """A model gives no chance to a class that it does not know."""
        unknown = dict.fromkeys(set(target.probability_columns) - set(table), 0.0)
        return table.assign(**unknown, **{target.truth_column: truth}, group=self._tables[1]["group"])

    def _differs(self, target: Target) -> np.ndarray:
        before, after = (target.truth(table[target.truth_column]) for table in self._tables)
        return np.asarray((np.abs(after - before) > 0).any(axis=1))

    @cached_property
    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The predictions of both, row by row of the same photos, under the later paths."""
        before, after = (pd.DataFrame(each.scorecard.table) for each in (self.before, self.after))
        later = self.after.first.run.photos
        was = after["path"].map(earlier_paths(self.before.first.run.photos, later).set_axis(later["path"]))
        shared = was.isin(before["path"]).to_numpy()
        before, after = before.set_index("path").loc[list(was[shared])], after[shared].reset_index(drop=True)
        return before.reset_index(drop=True).assign(path=after["path"]), after


def pairs_among(configurations: Sequence[Configuration]) -> list[Pair]:
    """Each that follows a split, with its nearest forebear among them, or else with one that shares one."""
    scored = (
        each for each in configurations if each.first.holds_out and each.first.metrics["protocol"] != "paper"
    )
    lines = sorted(((lineage(each.first.run), each) for each in scored), key=lambda line: len(line[0]))
    pairs = []
    for place, (marks, after) in enumerate(lines):
        kin = [(theirs, each) for theirs, each in lines[:place] if set(theirs) & set(marks[:-1])]
        if kin:
            _, before = max(kin, key=lambda line: (line[0][-1] in marks[:-1], len(line[0])))
            pairs.append(Pair(before, after))
    return pairs


def _joint(before: Target, after: Target) -> Target | None:
    """With the classes of both, but only the tags that both answer. Grades must be of one scale."""
    if isinstance(after, Tags):
        tags = tuple(tag for tag in after.classes if tag in before.classes)
        return replace(after, classes=tags) if tags else None
    classes = tuple(dict.fromkeys([*after.classes, *before.classes]))
    if isinstance(after, Grade):
        return next((each for each in (after, before) if len(each.classes) == len(classes)), None)
    return replace(after, classes=classes)

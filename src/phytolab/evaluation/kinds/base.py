"""What the predictions for every kind of target share.

A kind says what to tally for each photo, and how its scores follow from the totals. The same function of
resampled totals gives the intervals, and its slope gives each photo's part in a paired test.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from phytolab.data.target import Target
from phytolab.evaluation.figures import CLASS_FIGURES, FIGURES, Figure
from phytolab.evaluation.headline import caveats
from phytolab.evaluation.metrics import plain, ratio
from phytolab.evaluation.resampling import Draws, Interval, percentiles, perfect

Arrays = dict[str, np.ndarray]
Intervals = dict[str, Interval | None]
NUDGE = 1e-4


class Table(Protocol):
    """A data frame, or a dict of columns."""

    def __getitem__(self, column: str, /) -> Any: ...

    def __contains__(self, column: str, /) -> bool: ...


class TargetPredictions(ABC):
    """One target's, on the `rows` of a table where its truth is known. There may be none."""

    shares: tuple[str, ...]  # the scores that are a share of the photos
    mistake_names = "mistake", "mistakes"
    right: np.ndarray
    error: np.ndarray  # orders the mistakes, worst last

    def __init__(self, target: Target, table: Table, groups: np.ndarray, draws: Draws) -> None:
        cells = np.asarray(table[target.truth_column], object)
        self.target, self.rows = target, np.flatnonzero(cells != "")
        self.cells, self.groups = cells[self.rows], groups[self.rows]
        self._table, self._draws = table, draws
        self._read()

    @abstractmethod
    def _read(self) -> None:
        """Take the answers from the table, and judge them."""

    @abstractmethod
    def _tally(self) -> Arrays:
        """Each of shape (photos, columns)."""

    @abstractmethod
    def _overall(self, totals: Arrays) -> Arrays:
        """From totals of shape (draws, columns), each score of shape (draws,)."""

    def _by_class(self, totals: Arrays) -> Arrays:
        """The same, of shape (draws, classes)."""
        return {}

    def _counts(self) -> dict[str, Any]:
        """What metrics.json holds besides scores."""
        return {}

    @abstractmethod
    def truth_text(self, photo: int) -> str: ...

    @abstractmethod
    def answer_text(self, photo: int) -> str: ...

    def certainty_text(self, photo: int) -> str:
        """What follows the answer."""
        return ""

    def pull(self, photo: int) -> np.ndarray:
        """Weights on the target's outputs, for a map of the evidence behind a wrong answer.

        None is of evidence for less disease, which would light up the background of any photo.
        """
        return np.ones(self.target.width)

    def column(self, name: str, dtype: type = float) -> np.ndarray:
        return np.asarray(self._table[name], dtype)[self.rows]

    @property
    def figures(self) -> tuple[Figure, ...]:
        """With the leading one first."""
        return FIGURES[self.target.kind]

    @property
    def class_figures(self) -> tuple[Figure, ...]:
        return CLASS_FIGURES[self.target.kind]

    @property
    def class_names(self) -> list[str]:
        return [self.target.shown(name) for name in self.target.classes]

    @property
    def remarks(self) -> list[str]:
        """What must be read with the scores."""
        return caveats(self.scores | {"kind": self.target.kind, "display_names": self.target.display_names})

    @property
    def mistakes(self) -> int:
        return int((~self.right).sum())

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def leading(self) -> float:
        """Its part of the run's score: higher is better, and 1 is perfect. NaN where it is undefined."""
        return float(self._leading(self._totals)[0])

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Ready for JSON. A score that is undefined is None."""
        overall = {name: plain(values[0]) for name, values in self._overall(self._totals).items()}
        return overall | {"photos": len(self.rows)} | self._counts()

    @cached_property
    def intervals(self) -> Intervals:
        found = {name: percentiles(values) for name, values in self._overall(self._resampled).items()}
        return found | {name: perfect(self.group_count) for name in self.shares if self.scores[name] == 1}

    @cached_property
    def class_intervals(self) -> list[Intervals]:
        rates = self._by_class(self._resampled)
        return [
            {name: percentiles(values[:, index]) for name, values in rates.items()}
            for index in range(len(self.target.classes))
        ]

    def resampled(self, key: str) -> np.ndarray:
        """One score for each draw of the groups."""
        return self._overall(self._resampled)[key]

    def resampled_by_class(self, key: str) -> np.ndarray:
        """One of the classes' rates, of shape (draws, classes)."""
        return self._by_class(self._resampled)[key]

    @property
    def resampled_leading(self) -> np.ndarray:
        return self._leading(self._resampled)

    @property
    def influence(self) -> np.ndarray:
        """How far each photo moves the leading figure, to first order. These add up to zero."""
        tallies = np.nan_to_num(self._tallies[0].astype(float))
        totals, steps = tallies.sum(axis=0), NUDGE * np.abs(tallies).max(axis=0)
        above, below = (self._leading(self._named(totals + sign * np.diag(steps))) for sign in (1, -1))
        return tallies @ np.nan_to_num(ratio(above - below, 2 * steps))

    def _leading(self, totals: Arrays) -> np.ndarray:
        return self._overall(totals)[FIGURES[self.target.kind][0].key]

    @cached_property
    def _tallies(self) -> tuple[np.ndarray, Mapping[str, int]]:
        """Side by side, with the width of each."""
        tallies = self._tally() | {"photos": np.ones((len(self.rows), 1), bool)}
        return np.hstack(list(tallies.values())), {name: each.shape[1] for name, each in tallies.items()}

    def _named(self, totals: np.ndarray) -> Arrays:
        widths = self._tallies[1]
        return dict(zip(widths, np.split(totals, np.cumsum(list(widths.values()))[:-1], axis=1), strict=True))

    @cached_property
    def _totals(self) -> Arrays:
        return self._named(self._tallies[0].sum(axis=0, keepdims=True, dtype=float))

    @cached_property
    def _resampled(self) -> Arrays:
        if not len(self.rows):
            return self._totals
        return self._named(self._draws.totals(self._tallies[0], self.groups))


def per_photo(totals: Arrays, names: Iterable[str]) -> Arrays:
    """The means of tallies that have one column."""
    return {name: ratio(totals[name], totals["photos"])[:, 0] for name in names}


def as_columns(**values: np.ndarray) -> Arrays:
    return {name: each[:, None] for name, each in values.items()}

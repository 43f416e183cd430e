"""Labels that a model disputes, and photos typical of each class, from answers on photos it had not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from phytolab.data.target import Amount, Tags, Target, Targets

TYPICAL_PHOTOS = 4
AMOUNT_BANDS = 12


@dataclass(frozen=True)
class Opinion:
    """A model's answers for one target. `table` has the columns of predictions.csv."""

    target: Target
    table: pd.DataFrame

    @cached_property
    def given(self) -> pd.Series:
        return self.table[self.target.truth_column]

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.table[self.target.probability_columns].to_numpy(float)

    @cached_property
    def likely(self) -> list[str]:
        """As a label table would hold them."""
        target = self.target
        if isinstance(target, Tags):
            found = self.table[[f"predicted_{tag}" for tag in target.classes]].to_numpy(bool)
            return [target.cell(np.array(target.classes)[row].tolist()) for row in found]
        if isinstance(target, Amount):
            return [np.format_float_positional(x, 3, fractional=False, trim="-") for x in self._amount()]
        return list(self.table[target.column("predicted")])

    @cached_property
    def support(self) -> np.ndarray:
        """The probability of each given truth, or of the least likely tag's. NaN where none is given.

        Where labels slip at random, this alone says how likely one is to be a slip: a rival class's
        probability adds nothing. An amount gets a half at the edge of its interval, and falls off beyond.
        """
        target = self.target
        if isinstance(target, Amount):
            return 1 / (1 + self._misses() ** 4)
        if isinstance(target, Tags):
            return 1 - np.abs(target.truth(self.given) - self.probabilities).max(axis=1)
        places = pd.Index(target.classes).get_indexer(pd.Index(self.given))
        return np.where(places < 0, np.nan, self.probabilities[np.arange(len(places)), places])

    @property
    def uncertainty(self) -> np.ndarray:
        """From 0 to 1, where two answers are equally likely, or an amount's interval is the widest."""
        if isinstance(self.target, Amount):
            return np.nan_to_num(self._margins() / np.fmax(self._margins().max(), 1e-12), nan=1)
        if isinstance(self.target, Tags):
            return 1 - np.abs(2 * self.probabilities - 1).min(axis=1)
        return 1 - np.ptp(np.sort(self.probabilities, axis=1)[:, -2:], axis=1)

    def typical(self) -> dict[str, list[int]]:
        """The rows whose truth has most support, for each class or tag, or for some values of an amount.

        Photos of different groups go first, and so do those that show a tag by itself.
        """
        rows = pd.DataFrame({"name": list(self._names()), "doubt": -self.support})
        rows = rows.assign(group=self.table["group"].to_numpy(), names=rows["name"].map(len))
        rows = rows.explode("name").dropna().sort_values(["names", "doubt"], kind="stable")
        rows = rows.assign(turn=rows.groupby(["name", "group"]).cumcount()).sort_values("turn", kind="stable")
        return {str(name): list(own.index[:TYPICAL_PHOTOS]) for name, own in rows.groupby("name")}

    def _names(self) -> Iterator[list[str]]:
        if not isinstance(self.target, Amount):
            return map(self.target.names, self.given)
        amounts = pd.Series(self.target.truth(self.given)[:, 0], dtype=float)
        middles = amounts.groupby(np.ceil(AMOUNT_BANDS * amounts.rank(pct=True))).transform("median")
        return ([] if np.isnan(middle) else [f"{middle:g}"] for middle in middles)

    def _amount(self, what: str = "predicted") -> np.ndarray:
        return pd.to_numeric(self.table[self.target.column(what)], errors="coerce").to_numpy(float)

    def _margins(self) -> np.ndarray:
        """The wider side, since an interval is cut off at the least and the largest amount."""
        return np.maximum(self._amount("high") - self._amount(), self._amount() - self._amount("low"))

    def _misses(self) -> np.ndarray:
        """In margins. Too few validation photos leave a run without intervals."""
        misses = np.abs(self.target.truth(self.given)[:, 0] - self._amount())
        usual = pd.Series(misses).quantile(0.9)
        return misses / np.fmax(np.where(np.isnan(self._margins()), usual, self._margins()), 1e-12)


@dataclass(frozen=True)
class Ranking:
    """Photos in the order in which to look at them."""

    table: pd.DataFrame  # their answers
    targets: Targets
    scores: np.ndarray
    causes: np.ndarray  # the place of the target that put each photo where it is

    @cached_property
    def opinions(self) -> list[Opinion]:
        return [Opinion(target, self.table) for target in self.targets]


def suspects(targets: Targets, answers: pd.DataFrame) -> Ranking:
    """Worst first. A photo's score is 1 less the support of its least likely truth."""
    support = np.nan_to_num([Opinion(target, answers).support for target in targets], nan=1)
    order = np.argsort(least := support.min(axis=0), kind="stable")
    table = answers.iloc[order].reset_index(drop=True)
    return Ranking(table, targets, 1 - least[order], support.argmin(axis=0)[order])

"""Predictions of any number of conditions on each photo."""

from functools import cached_property

import numpy as np

from phytolab.data.target import NO_TAG
from phytolab.evaluation.kinds.base import Arrays, as_columns, per_photo
from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.metrics import SMALLEST_PROBABILITY, class_rates, macro


class TagPredictions(ClassPredictions):
    """An answer is right where every tag is."""

    shares = ("accuracy",)

    def _read(self) -> None:
        self.truth = self.target.truth(self.cells) > 0
        self.called = np.column_stack([self.column(f"predicted_{tag}") for tag in self.target.classes]) > 0
        self.probabilities = self._read_probabilities()
        self.right = (self.truth == self.called).all(axis=1)
        self.error = (np.abs(self.probabilities - self.truth) * (self.truth != self.called)).max(axis=1)

    def truth_text(self, photo: int) -> str:
        return self._listed(self.truth[photo])

    def answer_text(self, photo: int) -> str:
        return self._listed(self.called[photo])

    def pull(self, photo: int) -> np.ndarray:
        return self.called[photo] != self.truth[photo]

    def _listed(self, present: np.ndarray) -> str:
        return " and ".join(np.array(self.class_names, object)[present]) or self.target.shown(NO_TAG)

    @property
    def confusion_names(self) -> list[str]:
        return [*self.class_names, "no tag"]

    @cached_property
    def confusion(self) -> np.ndarray:
        """A photo counts for each tag that it missed, against each that it was wrongly given.

        The last column has the tags missed with none in their place, and the last row those given in the
        place of none. The diagonal has the tags found, and then the photos rightly left without any.
        """
        missed, added = self.truth & ~self.called, self.called & ~self.truth
        rows, columns = (np.column_stack([each, ~each.any(axis=1)]).astype(float) for each in (missed, added))
        counts = (rows.T @ columns).astype(int)
        bare = self.right & ~self.truth.any(axis=1)
        np.fill_diagonal(counts, [*(self.truth & self.called).sum(axis=0), bare.sum()])
        return counts

    def _tally(self) -> Arrays:
        said = np.where(self.truth, self.probabilities, 1 - self.probabilities).clip(SMALLEST_PROBABILITY)
        return {
            "hits": self.truth & self.called,
            "support": self.truth,
            "called": self.called,
            "swing": np.column_stack([swing for _, swing in self._average_precisions]),
        } | as_columns(accuracy=self.right, log_loss=-np.log(said).mean(axis=1))

    def _by_class(self, totals: Arrays) -> Arrays:
        rates = class_rates(totals["hits"], totals["support"], totals["called"])
        # In its linear form, which spares ranking the photos again for each resample.
        areas = np.array([area for area, _ in self._average_precisions]) + totals["swing"]
        return {name: rates[name] for name in ("f1", "precision", "recall")} | {
            "average_precision": np.where(totals["support"] > 0, areas.clip(0, 1), np.nan)
        }

    def _overall(self, totals: Arrays) -> Arrays:
        means = {f"macro_{name}": macro(values) for name, values in self._by_class(totals).items()}
        return means | per_photo(totals, ["accuracy", "log_loss"])

    @cached_property
    def _average_precisions(self) -> list[tuple[float, np.ndarray]]:
        return list(map(_average_precision, self.truth.T, self.probabilities.T))


def precision_curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct score, highest first: its positives, all photos down to it, and the precision."""
    _, places, photos = np.unique(-scores, return_inverse=True, return_counts=True)
    found, passed = np.bincount(places, positive), photos.cumsum()
    return found, passed, found.cumsum() / passed


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """With its derivative by each photo's weight."""
    if not positive.any():
        return np.nan, np.zeros(len(scores))
    found, passed, precision = precision_curve(positive, scores)
    area, places = float(found @ precision / found.sum()), np.unique(-scores, return_inverse=True)[1]
    # A photo is counted in the precision at each positive that scores no higher than it does.
    gain, cost = (each[::-1].cumsum()[::-1][places] for each in (found / passed, found * precision / passed))
    return area, (positive * (precision[places] - area + gain) - cost) / found.sum()

"""What labels, grades and tags share: rates for each class, and a confusion matrix."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from phytolab.evaluation.figures import NOUNS
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.metrics import plain


class ClassPredictions(TargetPredictions):
    """The arrays are of shape (photos, classes)."""

    truth: np.ndarray
    called: np.ndarray
    probabilities: np.ndarray

    @property
    @abstractmethod
    def confusion(self) -> np.ndarray:
        """Photos by truth and answer, under `confusion_names`."""

    @property
    def noun(self) -> str:
        return NOUNS[self.target.kind][0]

    @property
    def confusion_names(self) -> list[str]:
        return self.class_names

    @cached_property
    def groups_by_class(self) -> list[int]:
        return [len(np.unique(self.groups[own])) for own in self.truth.T]

    @property
    def weakest(self) -> list[str]:
        """The classes that share the lowest F1, of those that have photos. None if no class does better."""
        scores = {name: row["f1"] or 0 for name, row in self.scores["per_class"].items() if row["support"]}
        lowest = [name for name, f1 in scores.items() if f1 == min(scores.values())]
        return lowest if len(lowest) < len(scores) else []

    def most_confused(self, most: int = 5) -> list[tuple[str, str, int]]:
        """Truth, answer and count of the commonest mistakes. A name is empty where it stands for no tag."""
        names = [*self.class_names, ""][: len(self.confusion)]
        wrong = self.confusion * ~np.eye(len(names), dtype=bool)
        cells = [divmod(int(cell), len(names)) for cell in np.argsort(-wrong, None, "stable")[:most]]
        return [
            (names[row], names[column], int(wrong[row, column]))
            for row, column in cells
            if wrong[row, column]
        ]

    def _read_probabilities(self) -> np.ndarray:
        return np.column_stack([self.column(name) for name in self.target.probability_columns])

    def _counts(self) -> dict[str, Any]:
        rates, support = self._by_class(self._totals), self.truth.sum(axis=0)
        per_class = {
            name: {rate: plain(values[0, index]) for rate, values in rates.items()}
            | {"support": int(support[index])}
            for index, name in enumerate(self.target.classes)
        }
        return {
            "classes_present": int(np.count_nonzero(support)),
            "per_class": per_class,
            "confusion": self.confusion.tolist(),
        }

"""A run's table of predictions as arrays, and their scores with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from phytolab.data.target import Targets
from phytolab.evaluation.headline import against_baseline, caveats, leading_measure
from phytolab.evaluation.metrics import score
from phytolab.evaluation.resampling import Interval
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.verdicts import tally

SCORE_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "macro_precision": "Macro precision",
    "macro_specificity": "Macro specificity",
    "auroc": "Macro AUROC",
}


@dataclass(frozen=True)
class Predictions:
    classes: Sequence[str]
    paths: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray
    verdicts: np.ndarray

    @classmethod
    def from_table(cls, table: pd.DataFrame, classes: Sequence[str]) -> Self:
        return cls(
            classes,
            table["path"].to_numpy(),
            pd.Index(classes).get_indexer(pd.Index(table["label"])),
            pd.factorize(table["group"])[0],
            table[[f"p_{name}" for name in classes]].to_numpy(float),
            table["verdict"].to_numpy(),
        )

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @cached_property
    def right(self) -> np.ndarray:
        return self.predicted == self.labels

    @property
    def mistakes(self) -> int:
        return int((~self.right).sum())

    @property
    def by_verdict(self) -> list[tuple[str, int, float | None]]:
        return tally(self.verdicts, self.right)

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @cached_property
    def groups_by_class(self) -> list[int]:
        return [len(np.unique(self.groups[self.labels == label])) for label in range(len(self.classes))]

    @cached_property
    def scores(self) -> dict[str, Any]:
        return score(self.labels, self.probabilities, self.classes)

    @property
    def score_names(self) -> dict[str, str]:
        """With the leading figure first."""
        leading = leading_measure(self.scores)
        return {leading: SCORE_NAMES[leading]} | SCORE_NAMES

    @property
    def remarks(self) -> list[str]:
        """What must be read with the scores."""
        hollow = leading_measure(self.scores) != "accuracy"
        return [against_baseline(self.scores)] * hollow + caveats(self.scores)

    @cached_property
    def intervals(self) -> tuple[dict[str, Interval | None], list[Interval | None]]:
        """Of the overall scores, and of each class's F1."""
        names = np.array(self.classes, object)
        table = {"label": names[self.labels], "predicted": names[self.predicted], "group": self.groups}
        table |= {f"p_{name}": p for name, p in zip(self.classes, self.probabilities.T, strict=True)}
        (own,) = Scorecard.from_table(table, Targets.one_label(self.classes)).each
        return own.intervals, [each["f1"] for each in own.class_intervals]

    def most_confused(self, most: int = 5) -> list[tuple[str, str, int]]:
        """Label, prediction and count of the commonest mistakes."""
        wrong = pd.DataFrame({"label": self.labels, "predicted": self.predicted})[~self.right]
        pairs = wrong.value_counts().head(most).reset_index().to_numpy()
        return [(self.classes[label], self.classes[predicted], count) for label, predicted, count in pairs]

"""How far a bundle is from its run on the same photos, and whether that is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phytolab.deploy.predictor import Prediction

STANDARD_ERRORS = 1.645  # a one-sided test at 5 %
MOST_CHANGED = 0.1
ON_THRESHOLDS = 2  # each verdict threshold lies exactly on a validation photo, which any rounding can tip
ROUNDING = 1e-3
MOST_BEYOND_ROUNDING = 0.02  # a rounding error can send a photo down another branch of a tree


@dataclass(frozen=True)
class Comparison:
    """Counts of photos."""

    photos: int
    right: int  # by the bundle
    lost: int  # right by the run alone
    gained: int  # right by the bundle alone
    other_class: int
    other_verdict: int
    beyond_rounding: int

    @property
    def is_exact(self) -> bool:
        return self.beyond_rounding <= MOST_BEYOND_ROUNDING * self.photos

    @property
    def flaw(self) -> str:
        """Why this bundle is worse than its run, or nothing."""
        if self.lost - self.gained > _noise(self.lost + self.gained):  # McNemar's test
            return f"it lost {self.lost} right answers and gained {self.gained}, which is beyond noise"
        allowed = MOST_CHANGED * self.photos
        changes = ("class", self.other_class, 0), ("verdict", self.other_verdict, ON_THRESHOLDS)
        for what, changed, excused in changes:
            if changed - excused > allowed + _noise(allowed):
                return f"it changed the {what} of {changed} of {self.photos} photos"
        return ""


def compare(run: Sequence[Prediction], bundle: Sequence[Prediction], labels: Sequence[str]) -> Comparison:
    rows = list(zip(run, bundle, labels, strict=True))
    return Comparison(
        photos=len(rows),
        right=sum(new.label == label for _, new, label in rows),
        lost=sum(old.label == label != new.label for old, new, label in rows),
        gained=sum(new.label == label != old.label for old, new, label in rows),
        other_class=sum(old.label != new.label for old, new, _ in rows),
        other_verdict=sum(old.verdict != new.verdict for old, new, _ in rows),
        beyond_rounding=sum(not _within_rounding(old, new) for old, new, _ in rows),
    )


def _noise(count: float) -> float:
    return STANDARD_ERRORS * float(np.sqrt(count))


def _within_rounding(old: Prediction, new: Prediction) -> bool:
    return all(abs(p - new.probabilities[name]) <= ROUNDING for name, p in old.probabilities.items())

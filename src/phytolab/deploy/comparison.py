"""How far a bundle is from its run on the same photos, and whether that is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from phytolab.deploy.predictor import Prediction

STANDARD_ERRORS = 1.645  # a one-sided test at 5 %
MOST_CHANGED = 0.1


@dataclass(frozen=True)
class Agreement:
    """Counts of photos."""

    photos: int
    right: int  # by the bundle
    lost: int  # right by the run alone
    gained: int  # right by the bundle alone
    other_class: int
    other_verdict: int

    @property
    def flaw(self) -> str:
        """Why this bundle is worse than its run, or nothing."""
        if self.lost - self.gained > _noise(self.lost + self.gained):  # McNemar's test
            return f"it lost {self.lost} right answers and gained {self.gained}, which is beyond noise"
        allowed = MOST_CHANGED * self.photos
        for what, changed in ("class", self.other_class), ("verdict", self.other_verdict):
            if changed > allowed + _noise(allowed):
                return f"it changed the {what} of {changed} of {self.photos} photos"
        return ""


def compare(run: Sequence[Prediction], bundle: Sequence[Prediction], labels: Sequence[str]) -> Agreement:
    rows = list(zip(run, bundle, labels, strict=True))
    return Agreement(
        photos=len(rows),
        right=sum(new.label == label for _, new, label in rows),
        lost=sum(old.label == label != new.label for old, new, label in rows),
        gained=sum(new.label == label != old.label for old, new, label in rows),
        other_class=sum(old.label != new.label for old, new, _ in rows),
        other_verdict=sum(old.verdict != new.verdict for old, new, _ in rows),
    )


def _noise(count: float) -> float:
    return STANDARD_ERRORS * math.sqrt(count)

"""How far a bundle is from its run on the same photos, and whether that is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from phytolab.data.target import Targets
from phytolab.deploy.prediction import Answer, Prediction
from phytolab.evaluation.scorecard import Scorecard

STANDARD_ERRORS = 1.645  # a one-sided test at 5 %
MOST_CHANGED = 0.1
# An amount has changed once it moves by this share of its interval, which adds a twelfth to a typical error.
MOVED = 1 / 8


@dataclass(frozen=True)
class Agreement:
    """Counts of photos, for one target."""

    photos: int
    right: int  # by the bundle
    lost: int  # right by the run alone
    gained: int  # right by the bundle alone
    other_answer: int
    other_verdict: int
    unknown: int = 0  # without a truth
    target: str = ""

    @property
    def accuracy(self) -> float | None:
        return self.right / (self.photos - self.unknown) if self.photos > self.unknown else None

    @property
    def flaw(self) -> str:
        """Why this bundle is worse than its run, or nothing."""
        if self.lost - self.gained > _noise(self.lost + self.gained):  # McNemar's test
            which = f" for {self.target}" if self.target else ""
            return f"it lost {self.lost} right answers{which} and gained {self.gained}, which is beyond noise"
        allowed = MOST_CHANGED * self.photos
        for what, changed in (self.target or "class", self.other_answer), ("verdict", self.other_verdict):
            if changed > allowed + _noise(allowed):
                return f"it changed the {what} of {changed} of {self.photos} photos"
        return ""


def answered(rows: pd.DataFrame, predictions: Sequence[Prediction]) -> pd.DataFrame:
    """Rows of a run's table, with these answers in the place of its own."""
    return rows.assign(**{name: [each.row[name] for each in predictions] for name in predictions[0].row})


def compare(
    run: Sequence[Prediction], bundle: Sequence[Prediction], rows: pd.DataFrame, targets: Targets
) -> list[Agreement]:
    """Each target by itself, or a sound one would hide one that is spoilt."""
    before, after = (Scorecard.from_table(answered(rows, each), targets).each for each in (run, bundle))
    pairs = list(zip(run, bundle, strict=True))
    return [
        Agreement(
            photos=len(rows),
            right=int(new.right.sum()),
            lost=int((old.right & ~new.right).sum()),
            gained=int((new.right & ~old.right).sum()),
            other_answer=sum(_differ(one.answers[name], other.answers[name]) for one, other in pairs),
            other_verdict=sum(one.verdict != other.verdict for one, other in pairs),
            unknown=len(rows) - len(new.rows),
            target=new.target.name,
        )
        for name, old, new in zip(run[0].answers, before, after, strict=True)
    ]


def _differ(old: Answer, new: Answer) -> bool:
    if isinstance(old.value, float) and isinstance(new.value, float):
        low, high = old.interval or (0, abs(old.value))
        return not math.isclose(old.value, new.value, rel_tol=1e-3, abs_tol=MOVED * (high - low))
    return old.value != new.value


def _noise(count: float) -> float:
    return STANDARD_ERRORS * math.sqrt(count)

"""A search's trials and their validation scores, as search.json keeps them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError, field_validator

from phytolab.errors import UserError
from phytolab.evaluation.headline import Measure, leading_measure
from phytolab.output import files

FORMAT = 1
FILE = "search.json"


class Scores(BaseModel):
    """Of one job, on its validation photos. A search reads nothing else of a run's metrics."""

    photos: int
    accuracy: float
    balanced_accuracy: float
    baseline_accuracy: float
    classes_present: int


class TargetScores(BaseModel):
    """The same, for targets other than one label."""

    photos: int
    score: float

    @field_validator("score", mode="before")
    @classmethod
    def _undefined_is_chance(cls, score: float | None) -> float:
        return score or 0


def read_scores(validation: Mapping[str, Any]) -> Scores | TargetScores:
    return (TargetScores if "score" in validation else Scores).model_validate(validation)


class Trial(BaseModel):
    number: int
    point: dict[str, str]
    state: Literal["running", "done", "pruned", "failed"] = "running"
    halfway: float | None = None  # of its first job
    scores: list[Scores | TargetScores] = []  # one for each fold and seed so far

    def mean(self, name: str, jobs: int | None = None) -> float:
        """Over its first jobs, each weighed by its photos as in the summary."""
        scores = self.scores[:jobs]
        mean = np.average([getattr(each, name) for each in scores], weights=[each.photos for each in scores])
        return round(float(mean), 9)


class Trials(BaseModel):
    format: int = FORMAT
    space: dict[str, str]  # every swept key, with its values as typed
    config: dict[str, Any]  # at one corner of the space
    trials: list[Trial] = []

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (path := folder / FILE).exists():
            return None
        try:
            stored = path.read_bytes()
            files.require_format(_Header.model_validate_json(stored).format, FORMAT, f"The search {path}")
            return cls.model_validate_json(stored)
        except ValidationError:
            raise UserError(
                f"{path} cannot be read. Delete it, and the same command reuses the finished jobs."
            ) from None

    def write(self, folder: Path) -> None:
        files.write_json(folder / FILE, self.model_dump())

    def that_are(self, state: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == state]

    @property
    def measure(self) -> Measure:
        """What the summary would rank the finished trials by."""
        if any(isinstance(scores, TargetScores) for trial in self.trials for scores in trial.scores):
            return "score"
        best = max(self.that_are("done"), key=lambda trial: trial.mean("accuracy"), default=None)
        pooled: Mapping[str, float] = {name: best.mean(name) for name in Scores.model_fields} if best else {}
        return leading_measure(pooled) if pooled else "accuracy"


class _Header(BaseModel):
    format: int

"""The members of `fit`'s blend, learned from any subset of the photos out of the cached pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from phytolab.data.cache import cached
from phytolab.data.shelf import Rows, RowsOnDisk
from phytolab.data.splitting.folds import Cut, Mask
from phytolab.data.target import Target, Targets
from phytolab.data.variants import is_unchanged
from phytolab.evaluation.answers import Answers, distance_sample
from phytolab.evaluation.verdicts import fit_distance
from phytolab.fusion.blend.frozen import FEATURES
from phytolab.fusion.blend.heads import HeadTrainer, Lesson
from phytolab.fusion.ridge import Ridge
from phytolab.models.checkpoint import read_tensors, write_tensors
from phytolab.models.objectives import Objective, class_weights
from phytolab.models.verdicts import Verdicts

HEAD_FORMAT = 1  # keys the cached heads: raise it when their training changes


@dataclass(frozen=True)
class TrainedHead:
    state: dict[str, torch.Tensor]
    logits: np.ndarray  # by variant; zero for those that it learned from


@dataclass(frozen=True)
class Course:
    """A kind of head. `rows` are its trainer's examples, as `Members.rows` are the variants."""

    trainer: HeadTrainer
    rows: pd.DataFrame


@dataclass(frozen=True)
class Pooled:
    """What is learned from the pooled features. It takes seconds, so it is not cached."""

    ridges: list[Ridge]  # one for each target
    distance: Verdicts


@dataclass(frozen=True)
class Members:
    """`rows` has every variant, with its photo's place in a `Mask` as `photo`."""

    rows: pd.DataFrame
    frozen: Rows
    targets: Targets
    subject: int | None
    class_balance: float

    @cached_property
    def features(self) -> RowsOnDisk:
        return self.frozen.rows_of(FEATURES)

    def pooled(self, training: Mask) -> Pooled:
        rows = self._of(training)
        sample = distance_sample(rows, self.targets)
        return Pooled(self.ridges(training), fit_distance(self._subjects(sample), sample["label"]))

    def ridges(self, training: Mask) -> list[Ridge]:
        """Each learns its target's truth, less what outputs of zero expect, so as to stand beside logits."""
        rows = self._of(training)
        tie = "group" if rows["group"].nunique() > 1 else "related"  # one farm cannot be left out of itself
        features, ridges = self._features(rows), []
        for target in self.targets:
            wanted = target.truth(rows[target.truth_column]) - target.expect(np.zeros(target.width))
            weights = self._chances(rows) * self._balance(rows, target)
            ridges.append(Ridge().fit(features, np.nan_to_num(wanted), weights, rows[tie].to_numpy()))
        return ridges

    def head(self, course: Course, training: Mask, seed: int) -> TrainedHead:
        """Cached, so that a stopped job resumes."""
        trainer, rows = course.trainer, course.rows[training[course.rows["photo"]]]
        photos = self._of(training)
        known = self.targets.truth(photos[is_unchanged(photos)])
        objective = Objective(self.targets, known, trainer.settings.smoothing, self.class_balance)
        examples = rows["variant"].to_numpy(), self.targets.truth(rows), self._chances(rows)

        def build(folder: Path) -> None:
            head = trainer.train(Lesson(*examples, objective), np.random.default_rng(seed))
            logits = torch.zeros(len(self.features), self.targets.width)
            if len(others := self._of(~training)["variant"].tolist()):
                logits[others] = torch.from_numpy(trainer.logits(head, np.array(others)))
            write_tensors(folder / "head.pt", {"state": head.cpu().state_dict(), "logits": logits})

        inputs = [trainer.examples.key, trainer.inputs.key, *(each.tolist() for each in examples)]
        kinds = [(target.kind, target.width) for target in self.targets]
        recipe = [kinds, self.class_balance, trainer.settings.model_dump(), trainer.steps, seed]
        stored = read_tensors(cached(trainer.name, [HEAD_FORMAT, inputs, recipe], build) / "head.pt")
        return TrainedHead(stored["state"], stored["logits"].numpy())

    def answers(self, cut: Cut, pooled: Pooled, kinds: Sequence[Sequence[TrainedHead]]) -> Answers:
        """On the held-out photos. The first axis of its logits is the ridge, then each kind's mean."""
        rows = self._of(cut.held_out)
        means = [np.mean([head.logits[rows["variant"]] for head in heads], axis=0) for heads in kinds]
        logits = np.stack([self._scores(pooled.ridges, rows), *means])
        return Answers(rows, self.targets.truth(rows), logits, pooled.distance.distance(self._subjects(rows)))

    def ridge_alone(self, cut: Cut) -> Answers:
        rows = self._of(cut.held_out)
        scores = self._scores(self.ridges(cut.training), rows)
        return Answers(rows, self.targets.truth(rows), scores, np.zeros(len(rows)))

    def _scores(self, ridges: Sequence[Ridge], rows: pd.DataFrame) -> np.ndarray:
        features = self._features(rows)
        return np.hstack([ridge.scores(features) for ridge in ridges])

    def _of(self, photos: Mask) -> pd.DataFrame:
        return self.rows[photos[self.rows["photo"]]]

    def _features(self, rows: pd.DataFrame) -> np.ndarray:
        return self.features[rows["variant"].to_numpy()]

    def _subjects(self, rows: pd.DataFrame) -> np.ndarray:
        return self._features(rows)[:, : self.subject]

    def _chances(self, rows: pd.DataFrame) -> np.ndarray:
        """However many they are, the changed variants together weigh no more than the photos as they are."""
        unchanged = is_unchanged(rows)
        return np.where(unchanged, 1, unchanged.sum() / max((~unchanged).sum(), unchanged.sum()))

    def _balance(self, rows: pd.DataFrame, target: Target) -> np.ndarray:
        """A weight for each row by how common its class is: 1 for the average photo, and 0 if unknown."""
        cells = rows[target.truth_column]
        if not (cells != "").any():
            return np.ones(len(rows))  # nothing is known, so the ridge learns to answer zero
        counts = cells[is_unchanged(rows) & (cells != "")].value_counts()
        # An amount has no classes. Balanced by its values, a common one such as 0 would hardly count.
        balance = self.class_balance if target.classes else 0
        weights = pd.Series(class_weights(counts.to_numpy(), balance).numpy(), counts.index)
        return cells.map(weights).fillna(0).to_numpy()

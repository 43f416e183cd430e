"""The members of `fit`'s blend, learned from any subset of the photos out of the cached pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from phytolab.data.cache import cached
from phytolab.data.splitting.folds import Cut, Mask
from phytolab.data.target import Targets
from phytolab.data.variants import is_unchanged
from phytolab.evaluation.answers import Answers, distance_sample
from phytolab.evaluation.verdicts import fit_distance
from phytolab.fusion.blend.frozen import FEATURES
from phytolab.fusion.blend.patch_heads import PatchTrainer
from phytolab.fusion.chunks import Chunks, RowsOnDisk
from phytolab.fusion.ridge import Ridge
from phytolab.models.checkpoint import read_tensors, write_tensors
from phytolab.models.verdicts import Verdicts

HEAD_FORMAT = 1  # keys the cached heads: raise it when their training changes


@dataclass(frozen=True)
class TrainedHead:
    state: dict[str, torch.Tensor]
    logits: np.ndarray  # by variant; zero for those that it learned from


@dataclass(frozen=True)
class Pooled:
    """What is learned from the pooled features. It takes seconds, so it is not cached."""

    ridge: Ridge
    distance: Verdicts


@dataclass(frozen=True)
class Members:
    """`rows` has every variant, with its photo's place in a `Mask` as `photo`, and its class as `number`."""

    rows: pd.DataFrame
    chunks: Chunks
    targets: Targets
    subject: int | None
    class_balance: float

    @cached_property
    def features(self) -> RowsOnDisk:
        return self.chunks.rows_of(FEATURES)

    def pooled(self, training: Mask) -> Pooled:
        rows = self._of(training)
        sample = distance_sample(rows, self.targets)
        return Pooled(self.ridge(training), fit_distance(self._subjects(sample), sample["label"]))

    def ridge(self, training: Mask) -> Ridge:
        rows = self._of(training)
        tie = "group" if rows["group"].nunique() > 1 else "related"  # one farm cannot be left out of itself
        labels, groups = rows["number"].to_numpy(), rows[tie].to_numpy()
        weights = self._chances(rows) * self._balance(rows)[labels]
        return Ridge().fit(self._features(rows), labels, weights, groups)

    def head(self, trainer: PatchTrainer, training: Mask, seed: int) -> TrainedHead:
        """Cached, so that a stopped job resumes."""
        rows, others = self._of(training), self._of(~training)["variant"].to_numpy()
        lesson = (
            rows["variant"].to_numpy(),
            rows["number"].to_numpy(),
            self._chances(rows),
            self._balance(rows),
        )

        def build(folder: Path) -> None:
            head = trainer.train(*lesson, seed)
            logits = torch.zeros(len(self.features), self.targets.width)
            if len(others):
                logits[others] = torch.from_numpy(trainer.logits(head, others))
            write_tensors(folder / "head.pt", {"state": head.cpu().state_dict(), "logits": logits})

        inputs = [[folder.name for folder in self.chunks.folders], *(each.tolist() for each in lesson)]
        key = [HEAD_FORMAT, inputs, trainer.settings.model_dump(), trainer.steps, seed]
        stored = read_tensors(cached("patch-head", key, build) / "head.pt")
        return TrainedHead(stored["state"], stored["logits"].numpy())

    def answers(self, cut: Cut, pooled: Pooled, heads: Sequence[TrainedHead]) -> Answers:
        """On the held-out photos. The first axis of its logits is the ridge, then the heads' mean."""
        rows = self._of(cut.held_out)
        # A rare class can miss from an inner fold.
        ridge = np.zeros((len(rows), self.targets.width), np.float32)
        ridge[:, pooled.ridge.classes_] = pooled.ridge.scores(self._features(rows))
        logits = np.stack([ridge, np.mean([head.logits[rows["variant"]] for head in heads], axis=0)])
        return Answers(rows, self.targets.truth(rows), logits, pooled.distance.distance(self._subjects(rows)))

    def ridge_alone(self, cut: Cut) -> pd.DataFrame:
        """The held-out variants, each with the number of the class that it `answered`."""
        rows = self._of(cut.held_out)
        return rows.assign(answered=self.ridge(cut.training).predict(self._features(rows)))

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

    def _balance(self, rows: pd.DataFrame) -> np.ndarray:
        """A weight for each class, which is 1 for the average photo."""
        counts = np.bincount(rows["number"][is_unchanged(rows)], minlength=self.targets.width)
        weights = counts.clip(1).astype(float) ** -self.class_balance
        return weights / np.average(weights, weights=counts)

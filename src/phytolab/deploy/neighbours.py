"""The training photos that a model finds most like a new one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from phytolab.data.embeddings import Embeddings
from phytolab.data.index.archives import photo_folder
from phytolab.data.survey import content_digest
from phytolab.data.target import Targets
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import answers, locate_photos
from phytolab.errors import UserError
from phytolab.models.verdicts import unit_length
from phytolab.output.terminal import track
from phytolab.runs import Run

NEIGHBOURS = 4


@dataclass(frozen=True)
class Neighbour:
    path: str  # as the run names it
    label: str
    caption: str  # its label, with display names
    similarity: float  # the cosine of the two embeddings
    file: Path | None  # None if it has moved or changed


@dataclass(frozen=True)
class TrainingPhotos:
    run: Run
    targets: Targets
    table: pd.DataFrame  # rows of split.csv, with a `digest` where the run has them
    vectors: np.ndarray

    @classmethod
    def of(cls, run: Run, predictor: Predictor) -> Self:
        training = run.split.query("role == 'train'").drop_duplicates("path")
        table = training.merge(run.photos.filter(["path", "digest"]), how="left")
        stored = run.embeddings or _embedded(run, predictor, table)
        vectors, verdicts = stored.take(table["path"]).vectors, predictor.description.verdicts
        if not verdicts or vectors.shape[1] != verdicts.centres.shape[1]:
            raise UserError(f"The embeddings in {run.folder} are another model's. Copy the run again.")
        return cls(run, predictor.targets, table, vectors)

    def nearest(self, embedding: np.ndarray) -> list[Neighbour]:
        """One of each group, so that a burst of one leaf cannot take every place."""
        ranked = self.table.assign(similarity=(self.vectors @ unit_length(embedding[None])[0]).clip(-1, 1))
        ranked = ranked.sort_values("similarity", ascending=False, kind="stable").drop_duplicates("group")
        return [
            Neighbour(row["path"], row["label"], self._caption(row), row["similarity"], self._file(row))
            for _, row in ranked.head(NEIGHBOURS).iterrows()
        ]

    def _caption(self, row: pd.Series) -> str:
        cells = ((target, row[target.truth_column]) for target in self.targets)
        return self.targets.caption(
            [" and ".join(map(target.shown, target.names(cell))) or cell for target, cell in cells]
        )

    def _file(self, row: pd.Series) -> Path | None:
        """Each is checked alone, so that a set that was weeded since still shows the rest."""
        with suppress(OSError, UserError):
            file = photo_folder(self.run.root) / str(row["path"])
            if file.is_file() and ("digest" not in row or content_digest(file) == row["digest"]):
                return file
        return None


def _embedded(run: Run, predictor: Predictor, table: pd.DataFrame) -> Embeddings:
    """A run from before 0.4.0 has no embeddings, so its photos go through the model now."""
    try:
        root = locate_photos(run)
    except UserError:
        raise UserError(
            f"The run has no embeddings, and its photos in {run.root} have moved or changed."
        ) from None
    found = track(answers(predictor, root, table["path"]), "Reading the training photos", len(table))
    return Embeddings.of(table, np.stack([each.embedding for each in found]))

"""The training photos that a model finds most like a new one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from phytolab.data.embeddings import Embeddings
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
    similarity: float  # the cosine of the two embeddings


@dataclass(frozen=True)
class TrainingPhotos:
    table: pd.DataFrame  # rows of split.csv
    vectors: np.ndarray
    root: Path | None  # None if they have moved or changed

    @classmethod
    def of(cls, run: Run, predictor: Predictor) -> Self:
        """A run from before 0.4.0 has no embeddings, so its photos go through the model now."""
        table = run.split.query("role == 'train'").drop_duplicates("path")
        try:
            root = locate_photos(run)
        except UserError:
            root = None
        if (stored := run.embeddings) is None:
            if root is None:
                raise UserError(
                    f"The run has no embeddings, and its photos in {run.root} have moved or changed."
                )
            found = track(answers(predictor, root, table["path"]), "Reading the training photos", len(table))
            stored = Embeddings.of(table, np.stack([each.embedding for each in found]))
        vectors, verdicts = stored.take(table["path"]).vectors, predictor.description.verdicts
        if not verdicts or vectors.shape[1] != verdicts.centres.shape[1]:
            raise UserError(f"The embeddings in {run.folder} are another model's. Copy the run again.")
        return cls(table, vectors, root)

    def nearest(self, embedding: np.ndarray) -> list[Neighbour]:
        """One of each group, so that a burst of one leaf cannot take every place."""
        ranked = self.table.assign(similarity=(self.vectors @ unit_length(embedding[None])[0]).clip(-1, 1))
        ranked = ranked.sort_values("similarity", ascending=False, kind="stable").drop_duplicates("group")
        rows = ranked[["path", "label", "similarity"]].head(NEIGHBOURS)
        return [Neighbour(*row) for row in rows.itertuples(index=False)]

"""A photo set with its split: what `train` and `fuse` learn from and are scored on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phytolab.data.index.listing import Part
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splits import SplitPlan, protocol_of


@dataclass(frozen=True)
class Parts:
    """`table` is the photo table with a `role` and a `copy` for each row."""

    photos: PhotoSet
    table: pd.DataFrame
    plan: SplitPlan

    @property
    def protocol(self) -> str:
        """The plan's, or "given" where the user's own split or folds took its place."""
        return protocol_of(self.photos.table, self.plan)

    @property
    def optimistic(self) -> bool:
        """Paper A picks its epoch on the photos that it reports."""
        return self.plan.protocol == "paper"

    def part(self, role: Part) -> pd.DataFrame:
        return self.table[self.table["role"] == ("test" if self.optimistic and role == "val" else role)]

    def labels(self, part: pd.DataFrame) -> np.ndarray:
        return pd.Index(self.photos.classes).get_indexer(pd.Index(part["label"])).astype(np.int64)

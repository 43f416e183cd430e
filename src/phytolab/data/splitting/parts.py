"""A photo set with its split: what `train` and `fuse` learn from and are scored on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phytolab.data.index.listing import Part
from phytolab.data.known import with_digests
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.relatives import flattered
from phytolab.data.splitting.splits import DROPPED, SplitPlan, dealt_folds, protocol_of, sites_of


@dataclass(frozen=True)
class Parts:
    """`table` is the photo table with a `role`, a `copy` and the `reason` for a drop in each row."""

    photos: PhotoSet
    table: pd.DataFrame
    plan: SplitPlan

    @property
    def protocol(self) -> str:
        """The plan's, or "given" where the user's own split or folds took its place."""
        return protocol_of(self.photos.table, self.plan)

    @property
    def turns(self) -> Sequence["Parts"]:
        """A split for each model that is scored."""
        return [self]

    def with_site(self, table: pd.DataFrame) -> pd.DataFrame:
        """Any table of these photos, with a `site` after its `group` if sites are held out."""
        photos = self.photos.table
        if (sites := sites_of(photos, self.plan)) is None:
            return table
        table = table.copy()
        table.insert(
            list(table).index("group") + 1,
            "site",
            table["path"].map(sites.set_axis(photos["path"])).to_numpy(),
        )
        return table

    @property
    def validates_on_held_out(self) -> bool:
        """Paper A picks its epoch on the photos that it reports."""
        return self.plan.protocol == "paper"

    @property
    def leaked(self) -> int:
        """How many held-out and validation photos have a relative that the model learns from."""
        related, grouped = (flattered(self.table["role"], self.table[tie]) for tie in ("related", "group"))
        return int((related | grouped).sum())

    @property
    def optimistic(self) -> bool:
        """Judged by the split and not by the keys, since an earlier release may have cut it."""
        return self.validates_on_held_out or self.leaked > 0

    @property
    def dropped(self) -> dict[str, str]:
        """The reason, by path."""
        rows = self.table[self.table["role"] == DROPPED]
        return dict(zip(rows["path"], rows["reason"], strict=True))

    @property
    def record(self) -> pd.DataFrame:
        """What split.csv holds."""
        extra = ["copy"] * self.validates_on_held_out + ["reason"] * bool(self.dropped)
        return self.with_site(self.table[[*self._described, *extra]])

    @property
    def photo_folds(self) -> np.ndarray | None:
        """Every photo's fold, whichever of them is held out. Sites, a fixed split and `paper` have none."""
        if self.protocol in ("grouped", "random"):
            return dealt_folds(self.table, self.plan, self.plan.folds)
        has_folds = self.protocol == "given" and "split" not in self.table
        return self.table["fold"].to_numpy(int) if has_folds else None

    @property
    def register(self) -> pd.DataFrame:
        """What photos.csv holds: all that a later run needs to know these photos again."""
        register = with_digests(self.photos, self.table)
        if (folds := self.photo_folds) is not None:
            register["fold"] = folds
        return register.drop_duplicates("path")

    @property
    def _described(self) -> list[str]:
        truths = (target.truth_column for target in self.photos.targets)
        return list(dict.fromkeys(["path", "label", "group", "role", *truths]))

    def part(self, role: Part) -> pd.DataFrame:
        stands_in = self.validates_on_held_out and role == "val"
        return self.table[self.table["role"] == ("test" if stands_in else role)]

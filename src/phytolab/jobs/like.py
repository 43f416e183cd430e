"""`split.like`: the photos that an earlier run knew keep their folds, and their part in validation."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phytolab.config.earlier import runs_named
from phytolab.config.keys import LIKE
from phytolab.config.trees import Tree, value_at
from phytolab.data.known import earlier_paths, with_digests
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.kept import FOLD, SITE_FOLD, VALIDATES
from phytolab.data.splitting.sites import in_order
from phytolab.data.splitting.splits import SplitPlan, labelled, numbered, protocol_of, sites_of
from phytolab.data.splitting.stratify import deal_folds
from phytolab.errors import UserError
from phytolab.evaluation.lineage import lineage
from phytolab.output.wording import counted
from phytolab.runs import Run


def like_run(config: Tree) -> "Earlier | None":
    if not (folder := value_at(config, LIKE)):
        return None
    runs = runs_named(config, LIKE)
    if len({lineage(run)[-1] for run in runs}) > 1:
        raise UserError(
            f"The runs in {folder} differ in their photos or splits. "
            f"Give split.like one of them, such as {runs[0].folder}."
        )
    return Earlier(Path(folder), tuple(runs))


@dataclass(frozen=True)
class Earlier:
    """Finished runs of one split."""

    folder: Path
    runs: tuple[Run, ...]

    @property
    def marks(self) -> dict[str, Any]:
        return {"lineage": lineage(self.runs[0])}

    def fitted_within(self, minutes: float | None) -> dict[str, Any] | None:
        """The plan of a `fit`, unless another budget is asked for than it had."""
        fits = (run for run in self.runs if run.status["kind"] == "fit")
        return next((run.metrics["fit"] for run in fits if minutes in (None, run.config["budget"])), None)

    def mismatch(self, table: pd.DataFrame, plan: SplitPlan) -> str:
        """Why these photos cannot be split as those were, or nothing."""
        theirs, ours = self.runs[0].metrics["protocol"], protocol_of(table, plan)
        if "paper" in (theirs, ours):
            return "Under protocol=paper a photo's copies lie in several folds, so it has none to keep."
        if ours == "given":
            return (
                f"These photos come with a split or folds, and those of {self.folder} did not. "
                "Add split.refold=true to keep that run's folds instead."
            ) * (theirs != "given")
        if (theirs == "sites") != (ours == "sites"):
            return (
                f"{self.folder} held out {'sites' if theirs == 'sites' else 'folds'}, and this run would not."
            )
        folds = self.runs[0].config["split"]["folds"]
        if theirs == "given":
            if self._folds.isna().any():
                return (
                    f"{self.folder} followed the split that came with its photos, and records no folds. "
                    "Give the new photos their parts in that split."
                )
            folds = self._folds.nunique()
        if folds != plan.folds:
            return f"{self.folder} has {folds} folds, which are kept. Set split.folds={folds}."
        return ""

    def kept_by(self, photos: PhotoSet, plan: SplitPlan, *, required: bool = True) -> PhotoSet:
        """The photos with what is settled for them. Unless it is `required`, none need be known."""
        table, protocol = photos.table, protocol_of(photos.table, plan)
        if reason := self.mismatch(table, plan):
            raise UserError(f"split.like: {reason}")
        was = earlier_paths(self._photos, with_digests(photos, table), edited=True)
        if was.isna().all():
            if required:
                raise UserError(f"split.like: {self.folder} knows none of the photos in {photos.root}.")
            return photos
        columns = {}
        if protocol == "sites" and plan.every_fold and "fold" in (split := self.runs[0].split):
            by_site = was.map(split.set_index("path")["fold"])
            columns[SITE_FOLD] = by_site.where(by_site < plan.folds)
        if protocol in ("grouped", "random") or (protocol == "sites" and "fold" in self._photos):
            columns[FOLD] = self._kept_folds(table, was, plan)
        if twin := self._holding_out_the_same(table, plan):
            columns[VALIDATES] = was.map(twin.split.set_index("path")["role"].eq("val").astype(float))
        note = self._note(table, was, are_dealt=protocol in ("grouped", "random"))
        return replace(photos, table=table.assign(**columns), notes=(*photos.notes, note))

    @cached_property
    def _photos(self) -> pd.DataFrame:
        """A sweep that an earlier release began has more on record in the jobs that came later."""
        return max((run.photos for run in self.runs), key=lambda photos: len(photos.columns))

    @cached_property
    def _folds(self) -> pd.Series:
        """By path. Before 0.4.0 a run recorded only the fold that it held out."""
        photos = self._photos.set_index("path")
        if "fold" in photos:
            return photos["fold"]
        folds = pd.Series(np.nan, photos.index)
        for held_out in (run.predictions for run in self.runs):
            if held_out is not None:
                folds[list(held_out["path"])] = held_out["fold"].to_numpy()
        return folds

    def _kept_folds(self, table: pd.DataFrame, was: pd.Series, plan: SplitPlan) -> pd.Series:
        recorded = sorted(self._folds.dropna().unique())
        # Given folds need not count from 0. As for `fold`, 0 then stands for the last of them.
        in_turn = recorded if 0 in recorded else recorded[-1:] + recorded[:-1]
        is_given = self.runs[0].metrics["protocol"] == "given"
        folds = was.map(self._folds.map(in_turn.index) if is_given else self._folds).astype(float)
        # Of these it is only known that they were in none of the folds on record.
        if len(untold := table[was.notna() & folds.isna()]):
            others = np.setdiff1d(range(plan.folds), recorded)
            folds[untold.index] = others[deal_folds(labelled(untold, plan), len(others), plan.seed)]
        return folds

    def _holding_out_the_same(self, table: pd.DataFrame, plan: SplitPlan) -> Run | None:
        """Each fold has a validation part of its own, and under `fit` that is the other folds."""
        if plan.every_fold:
            return None
        fold, sites = numbered(table, plan).fold, sites_of(table, plan)
        for run in (run for run in self.runs if run.status["kind"] != "fit"):
            if sites is None or not isinstance(fold, int):
                if run.metrics["fold"] == fold:
                    return run
            elif in_order(sites)[fold] in set(run.split.query("role == 'test'")["site"]):
                return run
        return None

    def _note(self, table: pd.DataFrame, was: pd.Series, *, are_dealt: bool) -> str:
        known, labels = table[was.notna()], self.runs[0].split.set_index("path")["label"]
        changes = {
            "renamed or moved": (known["path"] != was.dropna()).sum(),
            "relabelled": (known["label"] != was.dropna().map(labels)).sum(),
        }
        changed = ", ".join(f"{count:,} {what}" for what, count in changes.items() if count)
        held_out = (
            "Only the new ones were dealt" if are_dealt else "Their split or sites say what is held out"
        )
        return (
            f"Against the run {self.folder.name}: {counted(len(known), 'known photo')}"
            f"{f' ({changed})' * bool(changed)}, {len(table) - len(known):,} new and "
            f"{len(labels) - len(known):,} gone. {held_out}."
        )

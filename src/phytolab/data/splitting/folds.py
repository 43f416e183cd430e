"""Every fold of a set at once, each with inner folds of its training photos to make its choices on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.kept import SITE_FOLD
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.relatives import relatives_of
from phytolab.data.splitting.sites import in_order
from phytolab.data.splitting.splits import SplitPlan, dealt_folds, hold_out, labelled, protocol_of, with_roles
from phytolab.data.splitting.stratify import deal_folds
from phytolab.errors import UserError

INNER_FOLDS = 5
NEIGHBOURS = (1, 2, -2, -1)
SITES_IN_TURN = 10  # each costs as much as two grouped folds

Mask = NDArray[np.bool_]  # over the photo table, sorted by path


@dataclass(frozen=True, eq=False)
class Cut:
    training: Mask
    held_out: Mask


@dataclass(frozen=True, eq=False)
class Fold(Cut):
    parts: Parts
    inner: tuple[Cut, ...]  # which never reach beyond `training`


@dataclass(frozen=True)
class AllFolds(Parts):
    """The roles are those of the final model, which trains on every photo. Leaks and drops are the folds'."""

    folds: tuple[Fold, ...]
    grouped: tuple[Fold, ...] = ()  # beside folds of sites: the usual ones, which pay no heed to sites

    @property
    def learned(self) -> tuple[Fold, ...]:
        """Every fold that costs time."""
        return self.folds + self.grouped

    @property
    def turns(self) -> Sequence[Parts]:
        return [fold.parts for fold in self.folds]

    @property
    def leaked(self) -> int:
        """A given validation part is only more training photos here."""
        tables = (fold.parts.table.replace({"role": {"val": "train"}}) for fold in self.folds)
        return sum(Parts(self.photos, table, self.plan).leaked for table in tables)

    @property
    def dropped(self) -> dict[str, str]:
        return {path: reason for fold in self.folds for path, reason in fold.parts.dropped.items()}

    @property
    def photo_folds(self) -> np.ndarray | None:
        if self.grouped:
            return dealt_folds(self.table, self.plan, min(self.plan.folds, INNER_FOLDS))
        return super().photo_folds

    @property
    def record(self) -> pd.DataFrame:
        record = self.with_site(self.table[self._described]).assign(fold=None)
        for fold in self.folds:
            record.loc[fold.held_out, "fold"] = fold.parts.plan.fold
        dropped = self.dropped
        return record.assign(reason=record["path"].map(dropped).fillna("")) if dropped else record


def all_folds(photos: PhotoSet, plan: SplitPlan) -> AllFolds:
    """A given split makes one fold."""
    if protocol_of(photos.table, plan) == "sites":
        return _across_sites(photos, replace(plan, fold=0, every_fold=False))
    plans = [replace(plan, fold=number, every_fold=False) for number in _numbers(photos.table, plan)]
    parts = [Parts(photos, hold_out(photos.table, each), each) for each in plans]
    folds = _with_inner(parts)
    return AllFolds(photos, parts[0].table.assign(role="train"), replace(plan, fold=None), folds)


def _across_sites(photos: PhotoSet, plan: SplitPlan) -> AllFolds:
    table = hold_out(photos.table, plan)

    def parts(folds: np.ndarray) -> list[Parts]:
        roles = {int(number): np.where(folds == number, "test", "train") for number in np.unique(folds)}
        return [
            Parts(photos, with_roles(table, own, plan), replace(plan, fold=n)) for n, own in roles.items()
        ]

    names = in_order(table["site"])
    if len(names) <= max(SITES_IN_TURN, plan.folds):
        by_site = pd.Index(names).get_indexer(pd.Index(table["site"]))
    else:  # whole sites share a fold, so that each is still scored by a model that never saw it
        known = table[SITE_FOLD].groupby(table["site"]).transform("first") if SITE_FOLD in table else None
        by_site = deal_folds(labelled(table.assign(group=table["site"]), plan), plan.folds, plan.seed, known)
    # Neighbours would take a whole site from every inner fold. As many inner folds are dealt instead, so
    # that the two scores differ in what was held out and not in how many heads answered.
    usual = min(plan.folds, INNER_FOLDS)
    folds = _with_inner(parts(by_site), dealt=len(NEIGHBOURS) if usual == INNER_FOLDS else INNER_FOLDS)
    grouped = _with_inner(parts(dealt_folds(table, plan, usual)))
    return AllFolds(photos, table.assign(role="train"), replace(plan, fold=None), folds, grouped)


def _with_inner(parts: Sequence[Parts], dealt: int = 0) -> tuple[Fold, ...]:
    """The inner folds are the neighbours, unless those are too few or so many are to be `dealt`."""
    cuts = [Cut(_has_role(each, "train", "val"), _has_role(each, "test")) for each in parts]
    folds = []
    for place, (cut, own) in enumerate(zip(cuts, parts, strict=True)):
        if dealt or len(cuts) < INNER_FOLDS:
            found = _dealt(own, cut.training, dealt or INNER_FOLDS)
        else:
            found = _from_neighbours(cuts, place)
        if not (inner := tuple(each for each in found if each.training.any() and each.held_out.any())):
            raise UserError(
                f"Nothing is left to validate on: the {cut.training.sum()} training photos of a fold are all "
                "related, or in one group. `fit` needs three groups: add photos of other plants or places."
            )
        folds.append(Fold(cut.training, cut.held_out, own, inner))
    return tuple(folds)


def _numbers(table: pd.DataFrame, plan: SplitPlan) -> list[int]:
    if protocol_of(table, plan) != "given":
        return list(range(plan.folds))
    return [0] if "split" in table else sorted(map(int, set(table["fold"])))


def _has_role(parts: Parts, *roles: str) -> Mask:
    return parts.table["role"].isin(roles).to_numpy()


def _from_neighbours(cuts: list[Cut], place: int) -> Iterator[Cut]:
    """Other folds are the inner ones. What is learned without two folds serves both: half the work."""
    training = cuts[place].training
    for other in (cuts[(place + step) % len(cuts)] for step in NEIGHBOURS):
        yield Cut(training & other.training, training & other.held_out)


def _dealt(parts: Parts, training: Mask, count: int) -> Iterator[Cut]:
    table, plan = parts.table, parts.plan
    fold = np.full(len(table), -1)
    fold[training] = deal_folds(labelled(table[training], plan), count, plan.seed)
    for held_out in (fold == number for number in range(count)):
        rest = training & ~held_out
        if plan.drops_relatives:
            rest[relatives_of(table[held_out], table[rest], "validation").index] = False
        yield Cut(rest, held_out)

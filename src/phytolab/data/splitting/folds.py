"""Every fold of a set at once, each with inner folds of its training photos to make its choices on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.relatives import relatives_of
from phytolab.data.splitting.splits import SplitPlan, hold_out, labelled, protocol_of
from phytolab.data.splitting.stratify import deal_folds
from phytolab.errors import UserError

INNER_FOLDS = 5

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

    @property
    def leaked(self) -> int:
        """A given validation part is only more training photos here."""
        tables = (fold.parts.table.replace({"role": {"val": "train"}}) for fold in self.folds)
        return sum(Parts(self.photos, table, self.plan).leaked for table in tables)

    @property
    def dropped(self) -> dict[str, str]:
        return {path: reason for fold in self.folds for path, reason in fold.parts.dropped.items()}

    @property
    def record(self) -> pd.DataFrame:
        record = self.table[["path", "label", "group", "role"]].assign(fold=None)
        for fold in self.folds:
            record.loc[fold.held_out, "fold"] = fold.parts.plan.fold
        dropped = self.dropped
        return record.assign(reason=record["path"].map(dropped).fillna("")) if dropped else record


def all_folds(photos: PhotoSet, plan: SplitPlan) -> AllFolds:
    """A given split makes one fold."""
    plans = [replace(plan, fold=number, every_fold=False) for number in _numbers(photos.table, plan)]
    parts = [Parts(photos, hold_out(photos.table, each), each) for each in plans]
    cuts = [Cut(_has_role(each, "train", "val"), _has_role(each, "test")) for each in parts]
    folds = []
    for place, (cut, own) in enumerate(zip(cuts, parts, strict=True)):
        found = _from_neighbours(cuts, place) if len(cuts) >= INNER_FOLDS else _dealt(own, cut.training)
        if not (inner := tuple(each for each in found if each.training.any() and each.held_out.any())):
            raise UserError(
                f"Nothing is left to validate on: the {cut.training.sum()} training photos of a fold are all "
                "related, or in one group. `fit` needs three groups: add photos of other plants or places."
            )
        folds.append(Fold(cut.training, cut.held_out, own, inner))
    return AllFolds(photos, parts[0].table.assign(role="train"), replace(plan, fold=None), tuple(folds))


def _numbers(table: pd.DataFrame, plan: SplitPlan) -> list[int]:
    if protocol_of(table, plan) != "given":
        return list(range(plan.folds))
    return [0] if "split" in table else sorted(map(int, set(table["fold"])))


def _has_role(parts: Parts, *roles: str) -> Mask:
    return parts.table["role"].isin(roles).to_numpy()


def _from_neighbours(cuts: list[Cut], place: int) -> Iterator[Cut]:
    """Other folds are the inner ones. What is learned without two folds serves both: half the work."""
    training = cuts[place].training
    for other in (cuts[(place + step) % len(cuts)] for step in (1, 2, -2, -1)):
        yield Cut(training & other.training, training & other.held_out)


def _dealt(parts: Parts, training: Mask) -> Iterator[Cut]:
    table, plan = parts.table, parts.plan
    fold = np.full(len(table), -1)
    fold[training] = deal_folds(labelled(table[training], plan), INNER_FOLDS, plan.seed)
    for held_out in (fold == number for number in range(INNER_FOLDS)):
        rest = training & ~held_out
        if plan.drops_relatives:
            rest[relatives_of(table[held_out], table[rest], "validation").index] = False
        yield Cut(rest, held_out)

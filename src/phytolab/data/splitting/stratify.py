"""Divide photos by whole groups, keeping the classes in proportion.

scikit-learn's StratifiedGroupKFold can leave a fold without a class, and has no counterpart for one share.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.target import NO_TAG, Amount, Grade, Label, Tags, Targets

QUANTILES = 5


class Stratum(NamedTuple):
    """One thing that is known of a photo. A number stands for its quantile among the photos being divided."""

    target: str
    value: str | float
    needed: str  # what a model cannot do without some photos of, as a message calls it; or nothing


@dataclass(frozen=True)
class Labelled:
    """Each photo's class and group, both numbered from 0 without gaps.

    Where a photo is in several classes, `classes` has them all, and `photos` says whose each is.
    """

    classes: NDArray[np.intp]
    groups: NDArray[np.intp]
    photos: NDArray[np.intp] | None = None

    def group_contents(self) -> list[Counter[int]]:
        """For each group, how many photos of each class it holds."""
        contents: list[Counter[int]] = [Counter() for _ in range(self.groups.max() + 1)]
        groups = self.groups if self.photos is None else self.groups[self.photos]
        for label, group in zip(self.classes.tolist(), groups.tolist(), strict=True):
            contents[group][label] += 1
        return contents


def strata_of(targets: Targets, cells: Sequence[str]) -> tuple[Stratum, ...]:
    """A photo's `strata`. A rare grade is learnt from its neighbours, so no single one is needed."""

    def each() -> Iterator[Stratum]:
        for target, cell in zip(targets, cells, strict=True):
            match target:
                case Amount() if cell:
                    yield Stratum(target.name, float(cell), target.name)
                case Grade() if cell:
                    yield Stratum(target.name, cell, target.name)
                case Tags():
                    yield from (
                        Stratum(target.name, tag, tag * (tag != NO_TAG)) for tag in target.names(cell)
                    )
                case Label() if cell:
                    yield Stratum(target.name, cell, f"{target.name}: {cell}")

    return tuple(each())


def stratified(table: pd.DataFrame, groups: NDArray[np.intp]) -> Labelled:
    """These rows of the photo table. Classes are numbered by their first photo, so names change nothing."""
    if "strata" not in table:
        return Labelled(table["label"].factorize()[0], groups)
    strata = pd.DataFrame([stratum for own in table["strata"] for stratum in own])
    numbers = strata[[isinstance(value, float) for value in strata["value"]]].astype({"value": float})
    # The lowest rank, so that the many zeros of healthy plants are one stratum and push no other out.
    ranks = numbers.groupby("target")["value"].rank(method="min", pct=True)
    strata.loc[ranks.index, "value"] = np.ceil(ranks * QUANTILES)
    classes = strata.groupby(["target", "value"], sort=False).ngroup().to_numpy()
    return Labelled(classes, groups, np.repeat(np.arange(len(table)), table["strata"].map(len)))


def by_class(table: pd.DataFrame) -> pd.DataFrame:
    """A photo's row once for each thing that it is needed for, which is then its `label`."""
    if "strata" not in table:
        return table
    needed = [[stratum.needed for stratum in own if stratum.needed] for own in table["strata"]]
    return table.assign(label=needed).explode("label", ignore_index=True).dropna(subset="label")


def deal_folds(photos: Labelled, folds: int, seed: int) -> NDArray[np.intp]:
    """Each photo's fold. Every group goes to the fold that is shortest of its classes."""
    contents = photos.group_contents()
    totals = np.bincount(photos.classes).tolist()
    held = [[0] * len(totals) for _ in range(folds)]
    sizes = [0] * folds
    fold_of = np.zeros(len(contents), np.intp)

    def awkwardness(group: int) -> tuple[bool, float]:
        return len(contents[group]) > 1, max(n / totals[label] for label, n in contents[group].items())

    def cost(content: Counter[int], fold: int) -> tuple[float, float, int]:
        gaps_filled = sum(1 / totals[label] for label in content if not held[fold][label])
        crowding = sum(n * held[fold][label] / totals[label] ** 2 for label, n in content.items())
        return -gaps_filled, crowding, sizes[fold]

    # Mixed and large groups go first, while small ones remain to even out what they leave.
    for group in sorted(_shuffled(len(contents), seed), key=awkwardness, reverse=True):
        costs = [cost(contents[group], fold) for fold in range(folds)]
        fold_of[group] = fold = costs.index(min(costs))
        for label, n in contents[group].items():
            held[fold][label] += n
            sizes[fold] += n
    return fold_of[photos.groups]


def cut_share(photos: Labelled, share: float, seed: int) -> NDArray[np.bool_]:
    """A mask of about `share` of each class. No class loses its last group, and each gives one if it can."""
    contents = photos.group_contents()
    totals = np.bincount(photos.classes).tolist()
    taken = [0] * len(totals)
    chosen = np.zeros(len(contents), bool)

    def take(group: int) -> None:
        if not chosen[group] and all(
            taken[label] + n < totals[label] for label, n in contents[group].items()
        ):
            chosen[group] = True
            for label, n in contents[group].items():
                taken[label] += n

    def brings_closer(content: Counter[int]) -> bool:
        overshoot = (n * (taken[c] + n / 2 - share * due[c]) / totals[c] ** 2 for c, n in content.items())
        return sum(overshoot) < 0

    order = _shuffled(len(contents), seed)
    # With several classes a photo, the last rare ones would bring along common ones that are full. So the
    # share is then kept all the way, of the photos that have come up so far.
    paced = photos.photos is not None
    due = Counter({} if paced else dict(enumerate(totals)))
    for group in order:
        if paced:
            due.update(contents[group])
        if brings_closer(contents[group]):
            take(group)
    for group in sorted(order, key=lambda group: contents[group].total()):
        if not all(taken[label] for label in contents[group]):
            take(group)
    return chosen[photos.groups]


def _shuffled(count: int, seed: int) -> list[int]:
    # RandomState's stream is frozen across NumPy releases, unlike Generator's, so a split can be made again.
    order: list[int] = np.random.RandomState(seed % 2**32).permutation(count).tolist()
    return order

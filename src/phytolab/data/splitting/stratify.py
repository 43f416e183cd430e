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

    def tally(self, places: NDArray[np.intp], count: int) -> list[list[int]]:
        """For each of so many places, how many photos of each class are there. One at -1 is in none."""
        places = places if self.photos is None else places[self.photos]
        classes = self.classes.max() + 1
        return [np.bincount(self.classes[places == at], minlength=classes).tolist() for at in range(count)]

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


def deal_folds(photos: Labelled, folds: int, seed: int, kept: pd.Series | None = None) -> NDArray[np.intp]:
    """Each photo's fold. Every group goes to the fold that is shortest of its classes.

    `kept` has the folds of the groups that are placed already, by photo, and NaN for the others.
    """
    contents = photos.group_contents()
    totals = np.bincount(photos.classes).tolist()
    places, order = _unplaced(photos, kept, seed)
    held = photos.tally(places, folds)
    sizes = list(map(sum, held))
    fold_of = np.zeros(len(contents), np.intp)

    def awkwardness(group: int) -> tuple[bool, float]:
        return len(contents[group]) > 1, max(n / totals[label] for label, n in contents[group].items())

    def cost(content: Counter[int], fold: int) -> tuple[float, float, int]:
        gaps_filled = sum(1 / totals[label] for label in content if not held[fold][label])
        crowding = sum(n * held[fold][label] / totals[label] ** 2 for label, n in content.items())
        return -gaps_filled, crowding, sizes[fold]

    # Mixed and large groups go first, while small ones remain to even out what they leave.
    for group in sorted(order, key=awkwardness, reverse=True):
        costs = [cost(contents[group], fold) for fold in range(folds)]
        fold_of[group] = fold = costs.index(min(costs))
        for label, n in contents[group].items():
            held[fold][label] += n
            sizes[fold] += n
    return np.where(places < 0, fold_of[photos.groups], places)


def cut_share(photos: Labelled, share: float, seed: int, kept: pd.Series | None = None) -> NDArray[np.bool_]:
    """A mask of about `share` of each class. No class loses its last group, and each gives one if it can.

    `kept` is as for `deal_folds`, with 1 for a photo in the share and 0 for one outside it.
    """
    contents = photos.group_contents()
    totals = np.bincount(photos.classes).tolist()
    places, order = _unplaced(photos, kept, seed)
    left, taken = photos.tally(places, 2)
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

    # With several classes a photo, the last rare ones would bring along common ones that are full. So the
    # share is then kept all the way, of the photos that have come up so far.
    paced = photos.photos is not None
    due = Counter(dict(enumerate(np.add(left, taken).tolist() if paced else totals)))
    for group in order:
        if paced:
            due.update(contents[group])
        if brings_closer(contents[group]):
            take(group)
    for group in sorted(order, key=lambda group: contents[group].total()):
        if not all(taken[label] for label in contents[group]):
            take(group)
    return chosen[photos.groups] | (places == 1)


def _unplaced(photos: Labelled, kept: pd.Series | None, seed: int) -> tuple[NDArray[np.intp], list[int]]:
    """Each photo's place, which is -1 where it has none yet, and those photos' groups in a random order."""
    places = np.full(len(photos.groups), -1) if kept is None else kept.fillna(-1).to_numpy(np.intp)
    # RandomState's stream is frozen across NumPy releases, unlike Generator's, so a split can be made again.
    order = np.random.RandomState(seed % 2**32).permutation(photos.groups.max() + 1)
    return places, order[np.isin(order, photos.groups[places < 0])].tolist()

"""Divide photos by whole groups, keeping the classes in proportion.

scikit-learn's StratifiedGroupKFold can leave a fold without a class, and has no counterpart for one share.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Labelled:
    """Each photo's class and group, both numbered from 0 without gaps."""

    classes: NDArray[np.intp]
    groups: NDArray[np.intp]

    def group_contents(self) -> list[Counter[int]]:
        """For each group, how many photos of each class it holds."""
        contents: list[Counter[int]] = [Counter() for _ in range(self.groups.max() + 1)]
        for label, group in zip(self.classes.tolist(), self.groups.tolist(), strict=True):
            contents[group][label] += 1
        return contents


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
        overshoot = (n * (taken[c] + n / 2 - share * totals[c]) / totals[c] ** 2 for c, n in content.items())
        return sum(overshoot) < 0

    order = _shuffled(len(contents), seed)
    for group in order:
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

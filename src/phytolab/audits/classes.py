"""Every kind of target as plain classes, which is all that the audit's tests know.

A photo is in one class of a label or a grade, in a third of an amount's range, and in each of its tags.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phytolab.data.photo_set import PhotoSet
from phytolab.data.target import Amount, Tags, Target


def classes_of(photos: PhotoSet, target: Target) -> pd.Series:
    """A class's name for each photo that is in it, indexed by the row of the photo table."""
    cells = _known(photos, target)
    names = _thirds(cells.astype(float)) if isinstance(target, Amount) else cells.map(target.names).explode()
    return f"{target.name}: " + names.astype(str) if len(photos.targets.each) > 1 else names


def all_classes(photos: PhotoSet) -> pd.Series:
    return pd.concat([classes_of(photos, target) for target in photos.targets])


def questions(photos: PhotoSet) -> Iterator[tuple[str, pd.Series]]:
    """What a rule could be asked, with the one answer for each photo that has one. Each tag is a question."""
    for target in photos.targets:
        if isinstance(target, Tags):
            tags = _known(photos, target).map(target.names)
            for tag in target.classes:
                yield (
                    f"the tag {tag}",
                    pd.Series([tag if tag in own else f"no {tag}" for own in tags], tags.index),
                )
        else:
            yield target.name, classes_of(photos, target)


def _known(photos: PhotoSet, target: Target) -> pd.Series:
    cells = photos.table[target.truth_column]
    return cells[cells != ""]


def _thirds(amounts: pd.Series) -> pd.Series:
    """Named by their ranges. Equal amounts stay together."""
    thirds = amounts.groupby(np.ceil(3 * amounts.rank(method="min", pct=True)))
    ends = zip(thirds.transform("min"), thirds.transform("max"), strict=True)
    return pd.Series([f"{a:g}" if a == b else f"{a:g} to {b:g}" for a, b in ends], amounts.index, dtype=str)

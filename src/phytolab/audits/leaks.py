"""Related photos that a set's own labels, split, folds or groups have set apart."""

from dataclasses import dataclass

import pandas as pd

from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.relatives import flattered
from phytolab.data.target import Amount

OTHER_AMOUNT = 0.5  # standard deviations. Two people who measure one leaf differ a little


@dataclass(frozen=True)
class Leaks:
    """Each mask is true for the rows of the photo table whose score would be flattered."""

    column: str
    """`split`, `fold` or `group`: what divides the set."""
    scored: pd.Series
    copies: pd.Series
    relatives: pd.Series
    """A burst or another crop of the shot is on the other side, but no copy."""
    groups: pd.Series
    """Only the label table's `group` links it to the other side."""


def under_two_labels(photos: PhotoSet) -> pd.Series:
    """Copies that disagree about some target. An empty cell disagrees with nothing."""
    table = photos.table
    torn = pd.Series(False, table.index)
    for target in photos.targets:
        cells = table[target.truth_column].mask(table[target.truth_column] == "")
        if isinstance(target, Amount):
            amounts = cells.astype(float)
            low, high = (amounts.groupby(table["copies"]).transform(end) for end in ("min", "max"))
            torn |= high - low > OTHER_AMOUNT * amounts.std()
        else:
            torn |= cells.groupby(table["copies"]).transform("nunique") > 1
    return torn


def find_leaks(table: pd.DataFrame) -> Leaks:
    """Where no split, folds or groups are given, the groups are phytolab's own and nothing leaks."""
    column = next(name for name in ("split", "fold", "group") if name in table)
    kinds = "copies", "related", "group"
    if column == "split":
        scored = flattered(table["split"], pd.Series(0, table.index))  # all but the first part
        copies, related, grouped = (flattered(table["split"], table[kind]) for kind in kinds)
    else:
        scored = pd.Series(True, table.index)
        copies, related, grouped = (_divided(table, kind, column) for kind in kinds)
    return Leaks(column, scored, copies, related & ~copies, grouped & ~related)


def _divided(table: pd.DataFrame, kind: str, column: str) -> pd.Series:
    return table.groupby(kind)[column].transform("nunique") > 1

"""Related photos that a set's own labels, split, folds or groups have set apart."""

from dataclasses import dataclass

import pandas as pd

from phytolab.data.listing import PARTS
from phytolab.data.photo_set import PhotoSet


@dataclass(frozen=True)
class Leaks:
    """Each mask is true for the rows of the photo table whose score would be flattered."""

    column: str
    """`split`, `fold` or `group`: what divides the set."""
    scored: pd.Series
    copies: pd.Series
    relatives: pd.Series
    """A burst or another crop of the shot is on the other side, but no copy."""


def with_groups(photos: PhotoSet) -> pd.DataFrame:
    """The photo table, with a column for each way in which its photos belong together."""
    return photos.table.assign(
        **{kind: rows[photos.table["row"]] for kind, rows in vars(photos.groups).items()}
    )


def under_two_labels(table: pd.DataFrame) -> pd.Series:
    return _divided(table, "copies", "label")


def find_leaks(table: pd.DataFrame) -> Leaks:
    """Where no split, folds or groups are given, the groups are phytolab's own and nothing leaks."""
    column = next(name for name in ("split", "fold", "group") if name in table)
    if column == "split":
        # Each part can only be flattered by those before it: val by train, test by both.
        stage = table["split"].map(PARTS.index)
        scored = stage > stage.min()
        copies, related = (
            stage > stage.groupby(table[kind]).transform("min") for kind in ("copies", "related")
        )
    else:
        scored = pd.Series(True, table.index)
        copies, related = (_divided(table, kind, column) for kind in ("copies", "related"))
    return Leaks(column, scored, copies, related & ~copies)


def _divided(table: pd.DataFrame, kind: str, column: str) -> pd.Series:
    return table.groupby(kind)[column].transform("nunique") > 1

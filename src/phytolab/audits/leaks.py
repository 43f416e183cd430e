"""Related photos that a set's own labels, split, folds or groups have set apart."""

from dataclasses import dataclass

import pandas as pd

from phytolab.data.splitting.relatives import flattered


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


def under_two_labels(table: pd.DataFrame) -> pd.Series:
    return _divided(table, "copies", "label")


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

"""Related photos that a user's own groups, split or folds have set apart."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from phytolab.data.grouping.groups import LONG_SECONDS
from phytolab.data.index.listing import PARTS

# Two photos are tied where a column of the scored one equals a column of the other. The closest tie is first.
TIES = (
    ("a copy of", "copies", "copies"),
    ("cut from the same shot as", "crops", "crops"),
    ("in one burst with", "related", "related"),
    ("taken just after", "next_shot", "row"),
    ("taken just before", "row", "next_shot"),
    ("in one group with", "group", "group"),
)


def with_given_groups(table: pd.DataFrame, taken: pd.Series) -> pd.DataFrame:
    """Add the label table's `group` to the groups that were detected. Two given groups are never merged."""
    given = table["group"].where(table["group"] != table["path"])  # the index fills an empty cell so
    # Only the clock ties a burst. If it ran too long to show one leaf, and the table names the plant of
    # every shot, the table knows better.
    times, named = (column.groupby(table["bursts"]) for column in (taken, given.notna()))
    settled = (times.transform("max") - times.transform("min") > LONG_SECONDS) & named.transform("all")
    related = _joined(table["copies"], table["crops"], table["related"].mask(settled))
    inherited, own = (names.groupby(related).transform("first") for names in (given, table["path"]))
    cuts = {"cut": table["cut"] & ~settled, "next_shot": table["next_shot"].mask(settled)}
    return table.assign(group=given.fillna(inherited).fillna(own), related=related, **cuts)


def relatives_of(scored: pd.DataFrame, others: pd.DataFrame, called: str) -> pd.Series:
    """Those of `others` that are tied to a scored photo, each with a phrase that names it."""
    phrases = pd.Series(index=others.index, dtype=object)
    for tie, theirs, own in (each for each in TIES if each[1] in others and each[2] in others):
        phrase = f"{tie} the {called} photo " + scored.groupby(theirs)["path"].first()
        phrases = phrases.where(phrases.notna(), others[own].map(phrase))
    return phrases.dropna()


def flattered(parts: pd.Series, families: pd.Series) -> pd.Series:
    """True where a photo's family is also in an earlier part: train flatters val, and both flatter test."""
    stage = parts.map({part: place for place, part in enumerate(PARTS)})
    return stage > stage.groupby(families).transform("min")


def _joined(*columns: pd.Series) -> np.ndarray:
    """A number for each row, the same for rows that agree in any of the columns."""
    rows = DisjointSet(columns[0].index)
    for column in map(pd.Series.dropna, columns):
        for row, first in column.index.to_series().groupby(column).transform("first").items():
            rows.merge(row, first)
    return pd.Series([rows[row] for row in columns[0].index]).factorize()[0]

"""Related photos that a user's own groups, split or folds have set apart."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from phytolab.data.grouping.groups import LONG_SECONDS
from phytolab.data.index.listing import PARTS

# The columns of the photo table that tie two photos, the closest tie first.
TIES = {
    "copies": "a copy of",
    "crops": "cut from the same shot as",
    "related": "in one burst with",
    "group": "in one group with",
}


def with_given_groups(table: pd.DataFrame, taken: pd.Series) -> pd.DataFrame:
    """Add the label table's `group` to the groups that were detected. Two given groups are never merged."""
    given = table["group"].where(table["group"] != table["path"])  # the index fills an empty cell so
    # Only the clock ties a burst. If it ran too long to show one leaf, and the table names the plant of
    # every shot, the table knows better.
    times, named = (column.groupby(table["bursts"]) for column in (taken, given.notna()))
    settled = (times.transform("max") - times.transform("min") > LONG_SECONDS) & named.transform("all")
    related = _joined(table["copies"], table["crops"], table["related"].mask(settled))
    inherited, own = (names.groupby(related).transform("first") for names in (given, table["path"]))
    return table.assign(
        group=given.fillna(inherited).fillna(own), related=related, cut=table["cut"] & ~settled
    )


def relatives_of(scored: pd.DataFrame, others: pd.DataFrame, called: str) -> pd.Series:
    """Those of `others` that are tied to a scored photo, each with a phrase that names it."""
    phrases = pd.Series(index=others.index, dtype=object)
    for column in (column for column in TIES if column in others):
        phrase = f"{TIES[column]} the {called} photo " + scored.groupby(column)["path"].first()
        phrases = phrases.where(phrases.notna(), others[column].map(phrase))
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

"""Which photos of a set are those of an earlier one, although they were renamed, moved or relabelled."""

import pandas as pd

from phytolab.data.photo_set import PhotoSet


def with_digests(photos: PhotoSet, rows: pd.DataFrame) -> pd.DataFrame:
    """The path of each of these rows of the photo table, and the digest of its file."""
    return rows[["path"]].assign(digest=rows["row"].map(photos.survey.facts["digest"]))


def earlier_paths(earlier: pd.DataFrame, later: pd.DataFrame, *, edited: bool = False) -> pd.Series:
    """For each row of `later`, the path that its photo had, or NaN. No earlier photo is given twice.

    Where both tables have a `digest`, the file's content decides, and with `edited` then the path. Otherwise
    the path decides, and then the file's name if no other photo has it.
    """
    clues = [["path"], ["name"]]
    if "digest" in earlier and "digest" in later:
        clues = [["digest", "path"], ["digest"], *[["path"]] * edited]
    earlier, later = (table.assign(name=_unique_names(table["path"])) for table in (earlier, later))
    found = pd.Series(index=later.index, dtype=object)
    for clue in clues:
        theirs = _in_turn(earlier[~earlier["path"].isin(found)], clue).assign(was=earlier["path"])
        found = found.combine_first(
            _in_turn(later[found.isna()], clue).reset_index(names="row").merge(theirs).set_index("row")["was"]
        )
    return found.reindex(later.index)


def _unique_names(paths: pd.Series) -> pd.Series:
    names = paths.str.rpartition("/")[2]
    return names.mask(names.duplicated(keep=False))


def _in_turn(table: pd.DataFrame, clue: list[str]) -> pd.DataFrame:
    """Identical files pair up one by one."""
    table = table[clue].dropna()
    return table.assign(turn=table.groupby(clue).cumcount())

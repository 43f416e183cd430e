"""What earlier runs have settled, as columns that the photo table may have. A new photo has NaN."""

import pandas as pd

FOLD = "kept_fold"
SITE_FOLD = "kept_site_fold"  # where whole sites share a fold
VALIDATES = "kept_validation"  # 1 or 0
# The model that a run starts from has learned from the photo, or from a relative of it.
LEARNED = "learned"
# The same, or the photo has only validated that model.
SEEN = "seen"


def kept(table: pd.DataFrame, column: str, whole_groups: bool) -> pd.Series | None:
    """That column, in which each new photo has joined its closest known relative.

    A known photo never moves. So a new one that is related to photos of two folds leaves a group across
    both, whose other half is dropped from training while one is held out.
    """
    if column not in table:
        return None
    places = table[column]
    if whole_groups:
        group = table["group"]
        copies, related = (table.get(tie, group) for tie in ("copies", "related"))
        places = places.fillna(places.groupby([group, copies]).transform("first"))
        places = places.fillna(places.groupby(group).transform("first"))
        # A given group that is all new may still hold a copy of a known photo.
        places = places.fillna(places.groupby(related).transform("first").groupby(group).transform("first"))
    return places

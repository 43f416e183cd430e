"""A sweep that another release began goes on with that release's split.

One group more or less deals every fold anew. Old and new jobs would then hold out the same photos twice,
and could be neither pooled nor compared. Whatever leaks this release finds still mark a run as optimistic.
"""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from phytolab.config.trees import without
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.splits import SplitPlan, split
from phytolab.runs import Run


def by_another_release(run: Run) -> bool:
    return (
        run.status["versions"]["phytolab"] != version("phytolab") or "keep_copies" not in run.config["split"]
    )


def split_as_begun(earlier: Sequence[Run], photos: PhotoSet, plan: SplitPlan) -> pd.DataFrame:
    """With the groups of a finished run that had these photos and this plan. Without one, as usual."""
    for run in earlier:
        config = run.config
        theirs = replace(plan, protocol=config["protocol"], **without(config["split"], "like".__eq__))
        if run.status["fingerprint"] == photos.fingerprint and theirs == plan:
            groups = dict(zip(run.split["path"], run.split["group"], strict=True))
            # Nothing was dropped before there was a key.
            keep_copies = config["split"].get("keep_copies", True)
            table = photos.table.assign(group=photos.table["path"].map(groups))
            return split(table, replace(plan, keep_copies=keep_copies))
    return split(photos.table, plan)

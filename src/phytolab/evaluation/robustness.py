"""How a model's answers hold when the photos arrive changed."""

from typing import Any

import pandas as pd

from phytolab.data.changes import CHANGES
from phytolab.data.variants import is_unchanged
from phytolab.models.verdicts import CONFIDENT, UNFAMILIAR


def under_changes(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Each change reaches only some photos, so `unchanged_accuracy` is that of the same ones as they were."""
    table = table.assign(right=table["predicted"] == table["label"])
    before = table[is_unchanged(table)].groupby("path")["right"].first()
    scores = {}
    for change in CHANGES:
        if len(rows := table[table["change"] == change]):
            confident = rows["right"][rows["verdict"] == CONFIDENT]
            scores[change] = {
                "photos": len(rows),
                "accuracy": float(rows["right"].mean()),
                "unchanged_accuracy": float(before[rows["path"]].mean()),
                "unfamiliar": float((rows["verdict"] == UNFAMILIAR).mean()),
                "confident": len(confident) / len(rows),
                "confident_accuracy": float(confident.mean()) if len(confident) else None,
            }
    return scores

"""How a model's answers hold when the photos arrive changed."""

from typing import Any

import pandas as pd

from phytolab.data.changes import CHANGES
from phytolab.data.target import Targets
from phytolab.data.variants import is_unchanged
from phytolab.evaluation.metrics import plain
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.verdicts import CONFIDENT, UNFAMILIAR


def under_changes(table: pd.DataFrame, targets: Targets) -> dict[str, dict[str, Any]]:
    """Each change reaches only some photos, so an `unchanged_` figure is of the same ones as they were."""
    before = table[is_unchanged(table)].drop_duplicates("path").set_index("path")
    scores = {}
    for change in CHANGES:
        if len(rows := table[table["change"] == change]):
            changed, unchanged = (
                Scorecard.from_table(each, targets) for each in (rows, before.loc[rows["path"]])
            )
            confident = changed.right[rows["verdict"] == CONFIDENT]
            scores[change] = {
                "photos": len(rows),
                **_compared(changed, unchanged),
                "unfamiliar": float((rows["verdict"] == UNFAMILIAR).mean()),
                "confident": len(confident) / len(rows),
                "confident_accuracy": float(confident.mean()) if len(confident) else None,
            }
    return scores


def _compared(changed: Scorecard, unchanged: Scorecard) -> dict[str, Any]:
    if changed.targets.is_one_label:
        return {"accuracy": float(changed.right.mean()), "unchanged_accuracy": float(unchanged.right.mean())}
    targets = {
        after.target.name: {"score": plain(after.leading), "unchanged_score": plain(before.leading)}
        for after, before in zip(changed.each, unchanged.each, strict=True)
    }
    return {"score": plain(changed.score), "unchanged_score": plain(unchanged.score), "targets": targets}

"""Would more photos help? A quick ridge learns from ever larger shares of each fold's training groups.

It is only reported. Nothing in the model depends on it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.splitting.folds import Cut, Mask
from phytolab.data.target import Target, Targets
from phytolab.evaluation.answers import interim_table
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.resampling import percentiles
from phytolab.evaluation.scorecard import Scorecard
from phytolab.fusion.ridge import Ridge
from phytolab.models.objectives import class_weights

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
MOST_FEATURES = 1100  # of thousands that say much the same, so that the time grows only as the photos do
PENALTY = 0.3  # the same at every size, as a prior would be
MOST_ORDERS = 3
PHOTOS_IN_ALL_ORDERS = 6000  # the larger a set, the less it matters which of its groups come first


def learning_curve(
    features: np.ndarray,
    photos: pd.DataFrame,
    folds: Sequence[Cut],
    targets: Targets,
    balance: float,
    seed: int,
) -> dict[str, Any] | None:
    """As metrics.json holds it. None where the groups are too few to be halved."""
    features = np.ascontiguousarray(features[:, :: math.ceil(features.shape[1] / MOST_FEATURES)])
    random, orders = (
        np.random.default_rng(seed),
        min(math.ceil(PHOTOS_IN_ALL_ORDERS / len(photos)), MOST_ORDERS),
    )
    turns = [(fold, _turns(photos, fold.training, random)) for _ in range(orders) for fold in folds]

    def scored(cuts: Sequence[Cut]) -> Scorecard:
        """Pooled, so a photo counts once for each order. It stays in its group, and so in one draw."""
        rows = photos.iloc[np.concatenate([np.flatnonzero(cut.held_out) for cut in cuts])]
        outputs = np.hstack(
            [_outputs(features, photos[target.truth_column], target, cuts, balance) for target in targets]
        )
        table = interim_table(targets, rows, outputs, calibrate=False)
        return Scorecard.from_table(
            table | {name: rows[name].to_numpy() for name in ("path", "group")}, targets
        )

    cuts_by_size: dict[int, Sequence[Cut]] = {}
    for share in SHARES:
        cuts = [Cut(turn < share, fold.held_out) for fold, turn in turns] if share < 1 else folds
        cuts_by_size[round(np.mean([cut.training.sum() for cut in cuts]))] = cuts
    if len(cuts_by_size) < 2:
        return None
    by_target = zip(*(scored(cuts).each for cuts in cuts_by_size.values()), strict=True)
    return {"photos": list(cuts_by_size), "targets": [_record(sizes) for sizes in by_target]}


def _turns(photos: pd.DataFrame, training: Mask, random: np.random.Generator) -> np.ndarray:
    """When each training photo joins, from 0 to 1. A group joins whole, and each label at an even pace."""
    groups = photos[training].drop_duplicates("group").sample(frac=1, random_state=random)
    labels = groups.groupby("label", sort=False)
    turns = (labels.cumcount() + random.random(labels.ngroups)[labels.ngroup()]) / labels["group"].transform(
        "size"
    )
    by_group = pd.Series((turns - turns.min()).to_numpy(), groups["group"])  # so that no share is empty
    return np.where(training, photos["group"].map(by_group), np.inf)


def _outputs(
    features: np.ndarray, cells: pd.Series, target: Target, cuts: Sequence[Cut], balance: float
) -> np.ndarray:
    """On the held-out photos of each cut in turn. Rare classes weigh more, as in `fit`'s own ridge."""
    wanted, kinds = target.truth(cells) - target.expect(np.zeros(target.width)), cells.factorize()[0]

    def answer(cut: Cut) -> np.ndarray:
        if not (known := cut.training & ~np.isnan(wanted[:, 0])).any():
            return np.zeros((cut.held_out.sum(), target.width))
        weights = class_weights(np.bincount(kinds[known]), balance if target.classes else 0).numpy()
        ridge = Ridge(PENALTY).fit(features[known], wanted[known], weights[kinds[known]])
        return ridge.scores(features[cut.held_out])

    return np.vstack([answer(cut) for cut in cuts])


def _record(sizes: Sequence[TargetPredictions]) -> dict[str, Any]:
    """A gain is that of the last step. Both its ends are scored on the same draws of the groups."""
    *_, before, last = sizes
    key, classes = last.figures[0].key, last.target.classes
    record = {
        "figure": key,
        "scores": [each.scores[key] for each in sizes],
        "gain_interval": percentiles(last.resampled(key) - before.resampled(key)),
    }
    gains = (last.resampled_by_class("f1") - before.resampled_by_class("f1")).T if classes else []
    per_class = {
        name: {
            "f1": [each.scores["per_class"][name]["f1"] for each in sizes],
            "gain_interval": percentiles(gain),
        }
        for name, gain in zip(classes, gains, strict=True)
    }
    return record | {"per_class": per_class}

"""Scores by held-out site, and their gap to grouped folds on the same photos: `sites` in metrics.json."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from phytolab.data.splitting.sites import in_order
from phytolab.data.target import Target, Targets
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.resampling import percentiles
from phytolab.evaluation.scorecard import Scorecard

# What sites are compared by, where that is not the target's leading figure. Kappa, concordance and F1 sink
# or vanish on a farm whose plants are all alike, however right the answers are.
COMPARED_BY = {"grade": "mean_error", "amount": "mean_error", "tags": "accuracy"}
LOWER_IS_BETTER = ("mean_error",)


def score_sites(
    targets: Targets,
    held_out: pd.DataFrame,
    splits: Mapping[Any, pd.DataFrame],
    grouped: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """`held_out` are predictions with a `site`, and `splits` has the split.csv of each of their folds.

    `grouped` are the same method's predictions under grouped folds, for any of the photos.
    """
    sites = next(iter(splits.values()))["site"]
    photos = len(sites)
    facts = {
        "count": sites.nunique(),
        "folds": len(splits),
        "training_share": _training_share(held_out, photos),
    }
    both = None
    if grouped is not None and (common := held_out["path"].isin(grouped["path"])).any():
        facts["grouped_folds"] = grouped["fold"].nunique()
        facts["grouped_training_share"] = _training_share(grouped, photos)
        both = held_out[common], held_out[["path"]].merge(grouped)
    each = {target.name: _of_target(target, held_out, splits, both) for target in targets}
    return facts | (each[""] if targets.is_one_label else {"targets": each})


def worst_first(sites: Mapping[str, Mapping[str, Any]], key: str) -> list[str]:
    """Of two that tie, the larger is first. A site without a score is last."""
    sign = -1 if key in LOWER_IS_BETTER else 1
    ranks = {name: (own[key] is None, sign * (own[key] or 0), -own["photos"]) for name, own in sites.items()}
    return sorted(ranks, key=ranks.__getitem__)


def _of_target(
    target: Target,
    held_out: pd.DataFrame,
    splits: Mapping[Any, pd.DataFrame],
    both: tuple[pd.DataFrame, pd.DataFrame] | None,
) -> dict[str, Any]:
    pooled = _scored(held_out, target)
    leading = [figure.key for figure in pooled.figures]
    keys = list(dict.fromkeys([COMPARED_BY.get(target.kind, leading[0]), *leading]))[:2]
    learned = {fold: _classes(split[split["role"] == "train"], target) for fold, split in splits.items()}
    by_site = {}
    for name in in_order(held_out["site"]):
        own = (held_out["site"] == name).to_numpy()
        fold, scored = int(held_out["fold"][own].iloc[0]), _scored(held_out[own], target)
        by_site[name] = {"fold": fold, **_figures(scored, keys), "unseen": _unseen(scored, learned[fold])}
        if both and len(both[1]) == len(held_out):
            by_site[name]["grouped"] = _scored(both[1][own], target).scores[keys[0]]
    worst = worst_first(by_site, keys[0])[0]
    return {
        "figures": keys,
        "by_site": by_site,
        "pooled": _figures(pooled, keys),
        "worst": None if by_site[worst][keys[0]] is None else worst,
        "gap": _gap(*both, target, keys) if both else None,
    }


def _scored(table: pd.DataFrame, target: Target) -> TargetPredictions:
    return Scorecard.from_table(table, Targets((target,))).each[0]


def _figures(scored: TargetPredictions, keys: list[str]) -> dict[str, Any]:
    return {
        "photos": len(scored.rows),
        "groups": scored.group_count,
        **{key: scored.scores[key] for key in keys},
        "intervals": {key: scored.intervals[key] for key in keys},
    }


def _gap(on_sites: pd.DataFrame, grouped: pd.DataFrame, target: Target, keys: list[str]) -> dict[str, Any]:
    """The rows pair up and get the same groups, so each resample draws the same photos from both."""
    ours, theirs = (
        _scored(on_sites.assign(group=grouped["group"].to_numpy()), target),
        _scored(grouped, target),
    )
    gap: dict[str, Any] = {"photos": len(ours.rows)}
    for key in keys:
        one, other = ours.scores[key], theirs.scores[key]
        gap[key] = {
            "sites": one,
            "grouped": other,
            "difference": None if one is None or other is None else one - other,
            "interval": percentiles(ours.resampled(key) - theirs.resampled(key)),
        }
    return gap


def _classes(table: pd.DataFrame, target: Target) -> set[str]:
    return {name for cell in set(table[target.truth_column]) for name in target.names(cell)}


def _unseen(scored: TargetPredictions, learned: set[str]) -> dict[str, dict[str, int]]:
    """The site's classes that its model had no photo of."""
    return {
        name: {"photos": row["support"], "missed": round(row["support"] * (1 - row["recall"]))}
        for name, row in scored.scores.get("per_class", {}).items()
        if row["support"] and name not in learned
    }


def _training_share(predictions: pd.DataFrame, photos: int) -> float:
    """Of all the photos, those outside the fold of the average scored one."""
    return float(1 - predictions.groupby("fold")["path"].transform("size").mean() / photos)

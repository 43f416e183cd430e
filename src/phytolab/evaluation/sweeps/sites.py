"""A configuration's runs on several sites, pooled and set against its own runs under grouped folds."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sites import score_sites
from phytolab.evaluation.sweeps.configurations import PLACEMENT_KEYS, Configuration, Result
from phytolab.runs import Run

_DIVIDING_KEYS = re.compile(r"protocol|(split|launcher)\b.*|data\.(name|columns\.(site|fold))")


def pooled_sites(configuration: Configuration, others: Iterable[Configuration]) -> BySite | None:
    """From each fold's first seed. None unless it holds out sites."""
    first = configuration.first
    if "sites" not in first.metrics or "fit" in first.metrics:  # a fit has every site, and grouped folds
        return BySite.of(first.metrics)
    twins = (each for each in others if _is_grouped_twin(each.first, first))
    twin = max(twins, key=lambda each: len(each.folds), default=None)
    splits = {fold[0].metrics["fold"]: fold[0].run.split for fold in configuration.folds}
    scores = score_sites(first.targets, _held_out(configuration), splits, twin and _held_out(twin))
    return BySite(first.targets, scores)


def _held_out(configuration: Configuration) -> pd.DataFrame:
    return pd.concat([fold[0].table() for fold in configuration.folds], ignore_index=True)


def _is_grouped_twin(other: Result, result: Result) -> bool:
    """The same method on the same photos with the same truths."""

    def photos(each: Result) -> tuple[object, ...]:
        return each.status.get("contents"), each.run.split[["path", "label"]].to_numpy().tolist()

    return (
        other.metrics["protocol"] == "grouped"
        and other.holds_out
        and _method(other.config) == _method(result.config)
        and photos(other) == photos(result)
    )


def _method(config: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A fusion's includes how its network was trained, as far as that run is still there to tell."""
    own = {
        key: value
        for key, value in _flat(config)
        if value is not None and not (PLACEMENT_KEYS.fullmatch(key) or _DIVIDING_KEYS.fullmatch(key))
    }
    if not (trained := config.get("run")):
        return [own]
    base = Run(Path(trained))
    return [own, *(_method(base.config) if base.exists else [{"run": trained}])]


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value

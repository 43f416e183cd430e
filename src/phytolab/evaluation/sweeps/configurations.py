"""Runs read once, and pooled into configurations: the same settings on the same photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from phytolab.data.target import Targets
from phytolab.errors import UserError
from phytolab.evaluation.headline import Measure, measures_of
from phytolab.evaluation.metrics import ratio
from phytolab.evaluation.resampling import Interval, accuracy_interval, balanced_interval, percentiles
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.statistics import Estimate, over_folds
from phytolab.models.names import network_name
from phytolab.runs import Run, holds_out, targets_of

# Keys that say on what, where and how often a configuration runs, and not what it is.
PLACEMENT_KEYS = re.compile(
    r"~?(fold|seed|run|output_dir|data\.(root|labels)|split\.like|(hydra|logger)\b.*)"
)


@dataclass(frozen=True)
class Result:
    """A finished run. Two results with the same `split` gave every photo the same role."""

    run: Run
    status: dict[str, Any]
    config: dict[str, Any]
    metrics: dict[str, Any]
    split: tuple[str, int]
    photos: Counter[str]  # by role

    @classmethod
    def read(cls, run: Run) -> Self:
        status, table = run.status, run.split
        # Under `fit` every photo trains, and only the folds and their drops tell two splits apart.
        truths = table.filter(regex="^true_").columns
        roles = table.filter(["path", "label", *truths, "role", *["fold", "reason"] * ("fold" in table)])
        split = status["fingerprint"], int(pd.util.hash_pandas_object(roles, index=False).sum())
        return cls(run, status, run.config, run.metrics, split, Counter(roles["role"].tolist()))

    @property
    def holds_out(self) -> bool:
        return holds_out(self.metrics)

    @cached_property
    def targets(self) -> Targets:
        return targets_of(self.metrics)

    @property
    def held_out_name(self) -> str:
        """Its site, or else its fold's number."""
        return sites.names[0] if (sites := BySite.of(self.metrics)) else str(self.metrics["fold"])

    @property
    def seed(self) -> int:
        """Fusions of a sweep over seeds are told apart by their network's."""
        swept = str(self.status["swept"].get("seed"))
        return int(swept if swept.isdecimal() else self.config["seed"])

    @property
    def settings(self) -> dict[str, str]:
        """What was typed or swept for this job, apart from its placement."""
        typed = dict(override.lstrip("+").partition("=")[::2] for override in self.status["overrides"])
        swept = {key: str(value) for key, value in self.status["swept"].items() if key not in typed}
        return {key: value for key, value in (typed | swept).items() if not PLACEMENT_KEYS.fullmatch(key)}

    @property
    def model_name(self) -> str:
        name, fusion = network_name(self.config["model"]), self.metrics.get("fusion")
        if not fusion:
            return name
        source = f" of {name}" if self.uses_network else ""
        return f"{fusion['features']} features{source}, {fusion['classifier']}"

    @property
    def uses_network(self) -> bool:
        return self.metrics["multiply_adds"] > 0

    @property
    def data_name(self) -> str:
        return self.config["data"]["name"]

    def figure(self, *keys: str) -> float:
        """The one under these keys of metrics.json. NaN where it is absent."""
        value: Any = self.metrics
        for key in keys:
            value = (value or {}).get(key)
        return np.nan if value is None else float(value)

    def table(self, held_out: bool = True) -> pd.DataFrame:
        """The predictions for the held-out photos, or else for the validation photos."""
        table = self.run.predictions if held_out else self.run.validation
        if table is None:
            raise UserError(f"The run {self.run.folder} has lost its predictions. Copy the whole run folder.")
        return table.sort_values("path", kind="stable")


@dataclass(frozen=True)
class LeftOut:
    """A job that has no place in the figures, and why."""

    run: Run
    state: str
    cause: str
    settings: str = ""


@dataclass(frozen=True, eq=False)
class Configuration:
    """`folds` holds, for each split, one result per seed."""

    name: str
    folds: tuple[tuple[Result, ...], ...]

    @property
    def first(self) -> Result:
        return self.folds[0][0]

    @property
    def results(self) -> list[Result]:
        return [result for fold in self.folds for result in fold]

    @property
    def splits(self) -> tuple[object, ...]:
        return tuple(fold[0].split for fold in self.folds)

    @cached_property
    def settings(self) -> dict[str, str]:
        others = [result.settings for result in self.results]
        return {key: value for key, value in others[0].items() if all(o.get(key) == value for o in others)}

    def by_fold(self, *keys: str) -> np.ndarray:
        """The figure under these keys of metrics.json, averaged over each fold's seeds. NaN where absent."""
        return np.array([np.mean([result.figure(*keys) for result in fold]) for fold in self.folds])

    def mean(self, *keys: str) -> float:
        """Each fold weighs by the photos it scored, so that an accuracy is the share of all of them."""
        part = keys[:-1] if keys[0] in ("validation", "targets") else ()
        photos = np.nan_to_num(self.by_fold(*part, "photos"), nan=1)
        return float(ratio((self.by_fold(*keys) * photos)[photos > 0].sum(), photos.sum()))

    def overall(self, *part: str) -> dict[str, float]:
        """The means that decide which figure leads: the held-out ones, or those under "validation"."""
        names = "accuracy", "balanced_accuracy", "baseline_accuracy", "classes_present"
        return {
            name: self.mean(*part, name) for name in (names if self.first.targets.is_one_label else ["score"])
        }

    def deviation(self, *keys: str) -> float:
        """The standard deviation over all runs."""
        values = [result.figure(*keys) for result in self.results]
        return float(np.std(values, ddof=1)) if len(values) > 1 else np.nan

    def estimate(self, scores: np.ndarray) -> Estimate:
        """The mean of one score for each of these folds."""
        photos = [fold[0].photos for fold in self.folds]
        held_out = np.mean([count["test"] for count in photos])
        learned_from = np.mean([count["train"] + count["val"] for count in photos])
        return over_folds(scores, float(held_out), float(learned_from))

    @cached_property
    def intervals(self) -> dict[Measure, Interval | None]:
        """Of the held-out scores: over the folds, or over the groups where there is one fold."""
        measures = measures_of(self.first.targets)
        if not self.first.holds_out:
            return dict.fromkeys(measures)
        over = self._over_folds if len(self.folds) > 1 else self._over_groups
        return {measure: over(measure) for measure in measures}

    @property
    def interval(self) -> Interval | None:
        """Of one label's held-out accuracy, or else of the held-out score."""
        return next(iter(self.intervals.values()))

    def _over_folds(self, measure: Measure) -> Interval | None:
        low, high = replace(self.estimate(self.by_fold(measure)), value=self.mean(measure)).interval
        lowest = -1 if measure == "score" else 0  # kappa and concordance can be negative
        return Interval(max(low, lowest), min(high, 1)) if np.isfinite(low) else None

    def _over_groups(self, measure: Measure) -> Interval | None:
        first = self.seeds[0]
        if measure == "score":
            draws = np.mean([each.resampled for each in self.seeds], axis=0)
            return percentiles(draws) or first.interval
        right = np.mean([each.right for each in self.seeds], axis=0)
        if measure == "accuracy":
            return accuracy_interval(right, first.groups)
        return balanced_interval(right, first.each[0].cells, first.groups)

    def by_photo(self, measure: Measure) -> np.ndarray:
        """On the first fold: (seeds, photos) of values whose mean over the photos is that seed's score."""
        if measure == "score":
            return np.array([each.contributions for each in self.seeds])
        # Balanced accuracy is the accuracy with each photo weighted by the rarity of its class.
        _, labels, counts = np.unique(self.seeds[0].each[0].cells, return_inverse=True, return_counts=True)
        rarity = 1 / counts[labels] if measure == "balanced_accuracy" else np.ones(len(labels))
        return rarity / rarity.mean() * np.array([each.right for each in self.seeds])

    @cached_property
    def seeds(self) -> list[Scorecard]:
        """Of the first fold's held-out photos."""
        return [Scorecard.from_table(result.table(), result.targets) for result in self.folds[0]]

    @cached_property
    def scorecard(self) -> Scorecard:
        """The held-out photos of every fold, each answered by its fold's first seed."""
        return Scorecard.from_table(pd.concat([fold[0].table() for fold in self.folds]), self.first.targets)


def pool(runs: Iterable[Run]) -> tuple[list[Configuration], list[LeftOut]]:
    """Finished runs by configuration, and the others.

    A repeat of a fold and seed is no new evidence, unless it fuses another trained network. Of a trial
    that a search has pruned, only the job at which it stopped is listed.
    """
    pools: dict[object, dict[object, Result]] = defaultdict(dict)
    read = [_read(run) for run in runs]
    left_out = [job for job in read if isinstance(job, LeftOut)]
    pruned = {_trial_of(job.run) for job in left_out if job.state == "pruned"}
    for result in read:
        if isinstance(result, LeftOut) or _trial_of(result.run) in pruned:
            continue
        members = pools[result.status["configuration"], result.status["fingerprint"], result.holds_out]
        repeat = result.split, result.config["seed"], result.status.get("trained")
        earlier = members.setdefault(repeat, result)
        if earlier is not result:
            left_out.append(LeftOut(result.run, "repeated", f"The same job as {earlier.run.folder.name}."))
    return _named([Configuration("", _by_split(members.values())) for members in pools.values()]), left_out


def varying_keys(configurations: Sequence[Configuration]) -> list[str]:
    keys = dict.fromkeys(key for configuration in configurations for key in configuration.settings)
    return [key for key in keys if len({each.settings.get(key) for each in configurations}) > 1]


def _trial_of(run: Run) -> tuple[object, str]:
    """With its sweep, since another one may have finished the same configuration."""
    return run.folder.parent, run.status["configuration"]


def _read(run: Run) -> Result | LeftOut:
    try:
        status = run.status
        if status["state"] == "done":
            return Result.read(run)
    except UserError as error:
        return LeftOut(run, "unreadable", str(error))
    settings = " ".join(f"{key}={value}" for key, value in status.get("swept", {}).items())
    return LeftOut(run, status["state"], status.get("error") or "Still running, or interrupted.", settings)


def _by_split(results: Iterable[Result]) -> tuple[tuple[Result, ...], ...]:
    folds = defaultdict(list)
    for result in sorted(results, key=lambda r: (r.metrics["fold"] or 0, r.split, r.seed)):
        folds[result.split].append(result)
    return tuple(map(tuple, folds.values()))


def _named(configurations: Sequence[Configuration]) -> list[Configuration]:
    """Each named by the settings that set it apart, and also by its folder if those do not."""
    kinds = sorted({each.first.status["kind"] for each in configurations})
    names = {}
    for kind in kinds:
        alike = [each for each in configurations if each.first.status["kind"] == kind]
        keys, prefix = varying_keys(alike), f"{kind} " * (len(kinds) > 1)
        for each in alike:
            settings = " ".join(f"{key}={each.settings[key]}" for key in keys if key in each.settings)
            names[each] = prefix + (settings or each.first.model_name)
    uses = Counter((name, each.splits) for each, name in names.items())
    return [
        replace(each, name=name if uses[name, each.splits] == 1 else f"{name} ({each.first.run.folder.name})")
        for each, name in names.items()
    ]

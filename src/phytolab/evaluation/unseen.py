"""Each photo's answer from a model that had not learned from it, gathered from a run or a sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from phytolab.errors import UserError
from phytolab.evaluation.headline import measures_of
from phytolab.evaluation.sweeps.configurations import Configuration, pool
from phytolab.runs import Run, find_runs, open_run


@dataclass(frozen=True)
class Unseen:
    """`answers` has the columns of predictions.csv, and each photo at most once."""

    configuration: Configuration
    answers: pd.DataFrame

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Validation photos fill in where none was held out, as in the training part of a given split."""
        runs = [open_run(folder)] if Run(folder).exists else find_runs([folder])
        configuration = _chosen(folder, pool(runs)[0])
        results = [fold[0] for fold in configuration.folds]
        tables = [each.table() for each in results if each.holds_out]
        tables += [each.table(held_out=False) for each in results]
        answers = pd.concat(tables).drop_duplicates("path").sort_values("path", ignore_index=True)
        return cls(configuration, answers)


def _chosen(folder: Path, configurations: list[Configuration]) -> Configuration:
    """Of those with the most folds, the best on validation."""
    if not configurations:
        raise UserError(f"There is no finished run in {folder}. Name a run of `fit`, or a sweep over folds.")
    if len({each.first.status["fingerprint"] for each in configurations}) > 1:
        raise UserError(f"The runs in {folder} differ in their photos or labels. Name one run or one sweep.")
    honest = [each for each in configurations if each.first.metrics["protocol"] != "paper"]
    if not honest:
        raise UserError(
            "Under protocol=paper a model learns from copies of the photos that it is scored on, and so "
            "repeats their labels. Review a run of `fit`, or a sweep over folds."
        )

    def merit(each: Configuration) -> tuple[int, float]:
        folds = len(each.folds) * each.first.holds_out
        folds = each.first.metrics.get("fit", {}).get("folds", folds)
        return folds, float(np.nan_to_num(each.mean("validation", measures_of(each.first.targets)[0])))

    return max(honest, key=merit)

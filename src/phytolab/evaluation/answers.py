"""From a model's raw outputs to calibrated answers: calibrations, verdicts, and the table of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phytolab.data.sampling import balanced_sample
from phytolab.data.target import Targets
from phytolab.data.variants import is_unchanged
from phytolab.errors import UserError
from phytolab.evaluation.calibration import fit_calibration
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.verdicts import min_confidence, with_thresholds
from phytolab.models.description import Description
from phytolab.models.verdicts import Verdicts

DISTANCE_PHOTOS = 500  # enough for class centres, at a fraction of an epoch's cost
DISTANCE_PHOTOS_PER_KIND = 15
MOST_CENTRES = 16
PHOTOS_PER_CENTRE = 5


@dataclass(frozen=True)
class Answers:
    """On variants of photos that the model did not learn from. The last two axes of `logits` are theirs."""

    rows: pd.DataFrame
    truth: np.ndarray  # as `Targets.truth` gives it
    logits: np.ndarray
    distances: np.ndarray

    @classmethod
    def joined(cls, several: Sequence[Self]) -> Self:
        return cls(
            pd.concat([each.rows for each in several]),
            np.concatenate([each.truth for each in several]),
            np.concatenate([each.logits for each in several], axis=-2),
            np.concatenate([each.distances for each in several]),
        )


def distance_sample(training: pd.DataFrame, targets: Targets) -> pd.DataFrame:
    """The variants that say what is familiar: of each `label`, as many changed as unchanged.

    Each label gets a centre. Other targets can make a label for every photo, so the rare ones are made one.
    """
    if not targets.is_one_label:
        counts = training["label"][is_unchanged(training)].value_counts()
        common = counts[counts >= PHOTOS_PER_CENTRE].index[: MOST_CENTRES - 1]
        training = training.assign(label=training["label"].where(training["label"].isin(common), ""))
    kinds = pd.Series(2 * pd.factorize(training["label"])[0] + is_unchanged(training))
    most = max(DISTANCE_PHOTOS // kinds.nunique(), DISTANCE_PHOTOS_PER_KIND)
    return training.iloc[balanced_sample(kinds, kinds.value_counts().clip(upper=most).sum())]


def calibrated(description: Description, distance: Verdicts, validation: Answers) -> Description:
    """The calibrations suit photos as they are. The verdicts must also hold for changed ones."""
    logits, truth, unchanged = validation.logits, validation.truth, is_unchanged(validation.rows)
    if not np.isfinite(logits).all():
        raise UserError("The model's outputs are not finite. Try a lower learning rate.")
    calibrations, thresholds = [], []
    for target, span in description.targets.spans:
        calibrations.append(fit_calibration(target, logits[unchanged, span], truth[unchanged, span]))
        thresholds.append(min_confidence(calibrations[-1], logits[:, span], truth[:, span]))
    verdicts = with_thresholds(distance, validation.distances, thresholds)
    return replace(description, calibrations=tuple(calibrations), verdicts=verdicts)


def tabulated(description: Description, answers: Answers, fold: int | str | None) -> pd.DataFrame:
    """The columns of predictions.csv, after each row's `change`."""
    answered, targets = description.answer(answers.logits, answers.distances), description.targets

    def given(*names: str) -> dict[str, np.ndarray]:
        return {name: answers.rows[name].to_numpy() for name in names}

    return pd.DataFrame(
        {
            **given("change", "path", "label"),
            **({"predicted": answered["predicted"]} if targets.is_one_label else {}),
            **given("group"),
            "fold": fold,
            **given(*(target.truth_column for target in targets)),
            **answered,
        }
    )


def interim_scores(
    targets: Targets, rows: pd.DataFrame, outputs: np.ndarray, calibrate: bool
) -> dict[str, Any]:
    return Scorecard.from_table(interim_table(targets, rows, outputs, calibrate), targets).scores


def interim_table(
    targets: Targets, rows: pd.DataFrame, outputs: np.ndarray, calibrate: bool
) -> dict[str, np.ndarray]:
    """Of an unfinished model. Only validation photos may `calibrate`; without it, heed only the answers."""
    table = {target.truth_column: rows[target.truth_column].to_numpy() for target in targets}
    truth, evidence = targets.truth(rows), slice(None if calibrate else 0)
    for target, span in targets.spans:
        calibration = fit_calibration(target, outputs[evidence, span], truth[evidence, span])
        table |= calibration.columns(target, outputs[:, span])
    return table

"""The answers that a model card is scored on: those of the files that ship, wherever photos are left."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from phytolab.deploy.card import Scored
from phytolab.deploy.comparison import answered
from phytolab.deploy.precisions import Reference, originals, write_best
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import answers
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.checkpoint import load_model
from phytolab.output.terminal import track
from phytolab.runs import Run, holds_out, targets_of

CROSS_VALIDATED = (
    "The model in this folder learned from every photo, so none is left to score it on. The scores are those "
    "of models made in the same way, each on the photos that it had not seen."
)
DISTILLED = (
    "The model in this folder was distilled from a larger one, and every photo trained or calibrated it. "
    "The scores are those of models made in the same way, in the same precision, each on the photos that "
    "neither it nor its teacher had seen."
)


def score_shipped(run: Run, shipped: Predictor, root: Path) -> Scored:
    """The bundle's own answers on the photos that the run was scored on."""
    held_out = holds_out(run.metrics)
    rows = originals(run, run.predictions if held_out else run.validation)
    if run.status["kind"] == "fit":
        return Scored(Scorecard.from_table(rows, shipped.targets), held_out, CROSS_VALIDATED)
    scorecard = Scorecard.from_table(_answered(rows, shipped, root), shipped.targets)
    return Scored(scorecard, held_out, "Every score is measured with the files in this folder.")


def score_students(teacher: Run, folds: Sequence[Run], root: Path, precision: str) -> Scored:
    """Each becomes a bundle first, so that the scores include what its precision costs."""

    def held_out(run: Run) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            write_best(Path(folder), Reference(run, load_model(run.checkpoint), root), [precision])
            return _answered(originals(run, run.predictions), Predictor.load(Path(folder)), root)

    tables = pd.concat(map(held_out, folds)), originals(teacher, teacher.predictions)
    small, full = (Scorecard.from_table(table, targets_of(teacher.metrics)) for table in tables)
    return Scored(small, held_out=True, source=DISTILLED, teacher=full)


def _answered(rows: pd.DataFrame, shipped: Predictor, root: Path) -> pd.DataFrame:
    found = track(answers(shipped, root, rows["path"]), "Scoring the bundle", len(rows))
    return answered(rows, list(found))

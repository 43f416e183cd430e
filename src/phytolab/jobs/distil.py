"""`export --small`: a student of a `fit` run for each of its folds, and a final one of all its photos."""

import math
import warnings
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phytolab.config.composition import composer, resolve
from phytolab.config.identity import identity
from phytolab.config.schema import TrainSettings, check
from phytolab.data.cache import cached
from phytolab.data.photo_set import PhotoSet
from phytolab.data.preprocess import Preprocess
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.splits import split
from phytolab.data.splitting.stratify import strata_of
from phytolab.data.survey import read_photos
from phytolab.data.target import Target, Targets
from phytolab.deploy.export import Students
from phytolab.errors import UserError
from phytolab.fusion.blend import budget
from phytolab.jobs.display import show_device
from phytolab.models.description import Description
from phytolab.output.terminal import say
from phytolab.runs import Run
from phytolab.training.process import prepare_process
from phytolab.training.train import new_model, train

RECIPE = ("experiment=student", "logger=csv")
TEACHER_SHARE = 0.5  # of what a student learns from; the rest is the truth


def distil(run: Run, teacher: Description, root: Path) -> Students:
    """Each student is a run in the cache, so a stopped export resumes with the next one."""
    lessons, held_out = _tables(run)
    with composer("train", None) as hydra:
        config = resolve(hydra.compose(list(RECIPE))) | {key: run.config[key] for key in ("seed", "protocol")}
    if run.metrics["protocol"] == "sites":  # which named folds are too, and which lets a fold lack a class
        config["protocol"] = "sites"
    settings = check(TrainSettings, config)
    preprocess = _in_shape(teacher.preprocess, settings.preparation)
    photos = _photos(run, teacher.targets, root, preprocess)

    def student(name: str, answers: pd.DataFrame, training: pd.Series, test: pd.Series) -> Run:
        say(f"Distilling {name}.")
        plan, table = replace(settings.plan, fold=None), photos.table
        learning = split(table[table["path"].isin(training)], plan)
        scored = table[table["path"].isin(test)].assign(role="test", copy=0, reason="")
        parts = Parts(photos, pd.concat([learning, scored], ignore_index=True), plan)
        return _trained(parts, _soft_truths(photos, answers), config, preprocess)

    with warnings.catch_warnings():  # a job silences them all, and the caller gets theirs back
        prepare_process()
        show_device(settings)
        folds = [
            student(f"without fold {fold}", own, own["path"], held_out["path"][held_out["fold"] == fold])
            for fold, own in lessons.groupby("fold")
        ]
        pooled = pd.concat([held_out, lessons]).drop_duplicates("path")
        return Students(student("from all photos", pooled, photos.table["path"], pd.Series()), folds)


def _tables(run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    if (kind := run.status["kind"]) != "fit":
        raise UserError(
            f"--small needs a run of `phytolab fit`, whose folds teach and score the small model. "
            f"{run.folder} was made by `phytolab {kind}`. Leave out --small, or fit these photos."
        )
    lessons, held_out = run.teacher, run.predictions
    if lessons is None or held_out is None:
        raise UserError(f"The run {run.folder} lacks a table. Copy the whole run folder.")
    return lessons, held_out


def _in_shape(teacher: Preprocess, student: Preprocess) -> Preprocess:
    """The teacher's shape and filters, with about as many pixels as the student's recipe has."""
    height, width = teacher.shape
    area = math.prod(student.shape) / budget.USUAL_SIDE**2
    return replace(teacher, size=budget.shape_for(area, height / width))


def _photos(run: Run, targets: Targets, root: Path, preprocess: Preprocess) -> PhotoSet:
    """As split.csv has them: the label table may be gone, and the folder may have grown."""
    truths = [target.truth_column for target in targets]
    table = run.split[list(dict.fromkeys(["path", "label", "group", *truths]))]
    if not targets.is_one_label:
        table = table.assign(strata=[strata_of(targets, cells) for cells in table[truths].values])
    survey, pixels = read_photos(root, list(table["path"]), preprocess)
    return PhotoSet(
        root=root,
        table=table.assign(related=table["group"], row=np.arange(len(table))),
        targets=targets,
        groups_given=False,
        unreadable=(),
        skipped={},
        notes=(),
        fingerprint=run.status["fingerprint"],
        survey=survey,
        prepared=pixels,
    )


def _soft_truths(photos: PhotoSet, answers: pd.DataFrame) -> np.ndarray:
    """Where either the truth or the teacher's answer is missing, the other stands alone."""
    truth, answers = (
        photos.targets.truth(photos.table),
        answers.set_index("path").reindex(photos.table["path"]),
    )
    taught = np.hstack([_expected(target, answers) for target in photos.targets])
    mixed = TEACHER_SHARE * taught + (1 - TEACHER_SHARE) * truth.astype(float)
    return np.where(np.isnan(mixed), np.fmax(taught, truth), mixed).astype(np.float32)


def _expected(target: Target, answers: pd.DataFrame) -> np.ndarray:
    """The truth that these answers expect: that of each class by its probability, or the amount."""
    columns = target.probability_columns or [target.column("predicted")]
    values = answers[columns].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    return values @ target.truth(target.classes) if target.classes else values


def _trained(parts: Parts, taught: np.ndarray, config: dict[str, Any], preprocess: Preprocess) -> Run:
    def build(folder: Path) -> None:
        run, settings = Run(folder), check(TrainSettings, config)
        run.update_status(kind="train")
        model = new_model(settings.model, parts.photos.targets, preprocess, settings.seed)
        train(run, parts, model, settings.recipe, taught=taught)
        run.last_checkpoint.unlink()

    lesson = [parts.photos.pixels.key, parts.record.to_csv(), taught.tolist()]
    return Run(cached("student", [version("phytolab"), identity(config), lesson], build))

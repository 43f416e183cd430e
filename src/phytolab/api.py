"""The verbs as Python functions. Each imports its libraries only once it is called."""

import gc
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from phytolab.data.index.source import Headers, LabelFrom, Source
from phytolab.errors import UserError

if TYPE_CHECKING:
    from phytolab.deploy.export import Format, Precision
    from phytolab.reports.summary import Summary

Place = str | os.PathLike[str]
Tables = Place | Sequence[Place] | None
Grades = str | Sequence[str] | None
Classes = str | Mapping[str, str | None] | None


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """torch's import makes a million objects that never die, on which the collector spends seconds."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def fit(
    *overrides: str, multirun: bool = False, again: Place | None = None, config_dir: Place | None = None
) -> Path:
    """Make the best model of some photos, and score it by k folds. Returns the folder, like `train`."""
    return _launch("fit", overrides, multirun, again, config_dir)


def train(
    *overrides: str,
    multirun: bool = False,
    again: Place | None = None,
    trust_code: bool = False,
    config_dir: Place | None = None,
    model: object = None,
    loss: object = None,
    augment: object = None,
    optimizer: object = None,
    scheduler: object = None,
    callbacks: object = None,
    logger: object = None,
) -> Path:
    """Train and score a network, with settings as `KEY=VALUE`. Returns the folder of the run or the sweep.

    `model` to `logger` take parts of your own: an instance, or a class or a function that makes one.
    """
    objects = {"model": model, "loss": loss, "augment": augment, "optimizer": optimizer}
    objects |= {"scheduler": scheduler, "callbacks": callbacks, "logger": logger}
    return _launch("train", overrides, multirun, again, config_dir, trust_code=trust_code, objects=objects)


def fuse(
    *overrides: str, multirun: bool = False, again: Place | None = None, config_dir: Place | None = None
) -> Path:
    """Fuse the features of a trained run (`run=`) or a frozen backbone. Returns the folder, like `train`."""
    return _launch("fuse", overrides, multirun, again, config_dir)


@seldom_collecting()
def audit(
    photos: Place,
    *,
    out: Place,
    labels: Tables = (),
    columns: Mapping[str, Headers] | None = None,
    label_from: LabelFrom = "auto",
    grades: Grades = None,
    classes: Classes = None,
) -> Path:
    """Look for copies, leaks and shortcuts in a set of photos. Returns the page."""
    from phytolab.reports.audit import audit

    return _shown(audit(_source(photos, labels, columns, label_from, grades, classes), Path(out)))


@seldom_collecting()
def report(
    *folders: Place,
    out: Place | None = None,
    max_mb: float | None = None,
    max_ms: float | None = None,
    photos: Place | None = None,
) -> "Summary":
    """Write a run's report, or compare all the runs under some folders."""
    from phytolab.reports.report import report

    summary = report([Path(folder) for folder in folders], _path(out), max_mb, max_ms, _path(photos))
    _shown(summary.out / "summary.html")
    return summary


@seldom_collecting()
def review(run: Place, *, out: Place, photos: Place | None = None, root: Place | None = None) -> Path:
    """Rank a run's doubtful labels, or with `photos` the unlabelled ones worth a label. Returns the page."""
    from phytolab.reports.review import review

    return review(Path(run), Path(out), _path(photos), _path(root))


@seldom_collecting()
def export(
    run: Place,
    *,
    out: Place,
    web: bool = False,
    guide: Place | None = None,
    format: "Format | None" = None,
    small: bool = False,
    precision: "Precision" = "auto",
    photos: Place | None = None,
) -> Path:
    """Make a bundle that predicts without torch, or with `small` distil a `fit` run. Returns its folder."""
    from phytolab.deploy.export import Format, Precision, export

    if precision not in get_args(Precision):
        raise UserError(f"precision is one of {', '.join(get_args(Precision))}, not {precision!r}.")
    if format and format not in get_args(Format):
        raise UserError(f"format is one of {', '.join(get_args(Format))}, not {format!r}.")
    if guide and not web:
        raise UserError("A guide is for the page for phones. Add --web.")
    if small:
        from phytolab.jobs.distil import distil  # Lightning, which a plain export need not load
    export(
        Path(run), Path(out), web, precision, _path(photos), distil if small else None, format, _path(guide)
    )
    return Path(out)


@seldom_collecting()
def predict(model: Place, *photos: Place, out: Place | None = None, explain: bool = False) -> None:
    """Print each photo's answers, or write a table. For values, use `deploy.predictor.Predictor`."""
    from phytolab.deploy.predict import predict

    predict(Path(model), [Path(photo) for photo in photos], _path(out), explain)


@seldom_collecting()
def evaluate(
    model: Place,
    photos: Place,
    *,
    out: Place,
    labels: Tables = (),
    columns: Mapping[str, Headers] | None = None,
    label_from: LabelFrom = "auto",
    grades: Grades = None,
    classes: Classes = None,
) -> dict[str, Any]:
    """Score a model on other labelled photos. Returns what it writes to metrics.json."""
    from phytolab.deploy.evaluate import evaluate

    return evaluate(Path(model), _source(photos, labels, columns, label_from, grades, classes), Path(out))


@seldom_collecting()
def doctor() -> None:
    """Print what this machine offers. Raises a UserError if runs would fail, be wrong or leave a GPU idle."""
    from phytolab.jobs.doctor import doctor

    doctor()


@seldom_collecting()
def _launch(
    verb: str,
    overrides: Sequence[str],
    multirun: bool,
    again: Place | None,
    config_dir: Place | None,
    **own: Any,
) -> Path:
    from phytolab.jobs.launch import launch

    with warnings.catch_warnings():  # a job silences them all, and the caller gets theirs back
        folder = launch(
            verb,
            list(overrides),
            multirun=multirun,
            again=_path(again),
            config_dir=_path(config_dir),
            show=False,
            **own,
        )
    assert folder is not None
    _shown(folder / "summary.html" if (folder / "summary.html").exists() else folder / "report.html")
    return folder


def _shown(page: Path) -> Path:
    from phytolab.output.terminal import show_page

    show_page(page)
    return page


def _source(
    photos: Place,
    labels: Tables,
    columns: Mapping[str, Headers] | None,
    label_from: LabelFrom,
    grades: Grades,
    classes: Classes,
) -> Source:
    data = {"root": photos, "labels": labels, "columns": columns, "label_from": label_from}
    return Source.of(data | {"grades": grades, "classes": classes}, flags=True)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)

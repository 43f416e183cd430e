"""The verbs. Each imports its libraries only once it is called, so that `--help` is instant."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from phytolab import api
from phytolab.data.index.source import LabelFrom
from phytolab.data.index.typed import names_in
from phytolab.errors import cause_of, is_foreseen


def _version() -> str:
    from importlib.metadata import distributions

    return next(
        each.version for name in ("phytolab", "phytolab-runtime") for each in distributions(name=name)
    )


app = App(
    name="phytolab",
    version=_version,
    help="From a folder of plant photos to a disease classifier with an accuracy that you can defend.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)

Multirun = Annotated[bool, Parameter(name=["--multirun", "-m"], help="Run every combination of the values.")]
Again = Annotated[Path | None, Parameter(help="Start from this run's config.yaml in place of the defaults.")]
TrustCode = Annotated[bool, Parameter(help="With --again, import the code that the run's config.yaml names.")]
ConfigDir = Annotated[Path | None, Parameter(help="A folder with config groups of your own.")]
Show = Annotated[bool, Parameter(name=["--show-config"], help="Print the resolved config, and run nothing.")]
Fetch = Annotated[bool, Parameter(help="Download the weights that this command needs, and run nothing.")]
Overrides = Annotated[str, Parameter(name="KEY=VALUE", help="Settings, such as data.root=PHOTOS.")]
Labels = Annotated[tuple[Path, ...], Parameter(help="A table of labels. Repeat it for one table per part.")]
From = Annotated[
    LabelFrom, Parameter(help="Where the labels stand, if the photos can be read in more than one way.")
]
Column = Annotated[
    tuple[str, ...],
    Parameter(
        help="A table's column, as ROLE=HEADER. The roles are label, grade, amount and tags, which can be "
        "repeated, and path, site, group, fold and split."
    ),
]
Grades = Annotated[str | None, Parameter(help="Grades that are words, from the lowest: none,low,high.")]
Classes = Annotated[
    str | None, Parameter(help='Renames, merges or leaves out classes: "{old: new, junk: null}".')
]


@app.command(sort_key=0)
def fit(
    *overrides: Overrides,
    multirun: Multirun = False,
    again: Again = None,
    config_dir: ConfigDir = None,
    show: Show = False,
    fetch: Fetch = False,
) -> None:
    """Make the best model of a folder of photos (data.root=), and score it by k folds."""
    from phytolab.jobs.launch import launch

    launch(
        "fit", list(overrides), multirun=multirun, again=again, config_dir=config_dir, show=show, fetch=fetch
    )


@app.command(sort_key=1)
def train(
    *overrides: Overrides,
    multirun: Multirun = False,
    again: Again = None,
    trust_code: TrustCode = False,
    config_dir: ConfigDir = None,
    show: Show = False,
    fetch: Fetch = False,
) -> None:
    """Train a network on a folder of photos, and score it."""
    from phytolab.jobs.launch import launch

    launch(
        "train",
        list(overrides),
        multirun=multirun,
        again=again,
        config_dir=config_dir,
        show=show,
        fetch=fetch,
        trust_code=trust_code,
    )


@app.command(sort_key=2)
def fuse(
    *overrides: Overrides,
    multirun: Multirun = False,
    again: Again = None,
    config_dir: ConfigDir = None,
    show: Show = False,
    fetch: Fetch = False,
) -> None:
    """Fuse handcrafted and deep features of a trained run (run=RUN) or a frozen backbone (data.root=)."""
    from phytolab.jobs.launch import launch

    launch(
        "fuse", list(overrides), multirun=multirun, again=again, config_dir=config_dir, show=show, fetch=fetch
    )


@app.command(sort_key=3)
def audit(
    photos: Path,
    /,
    *,
    out: Path = Path("audit"),
    labels: Labels = (),
    column: Column = (),
    label_from: From = "auto",
    grades: Grades = None,
    classes: Classes = None,
) -> None:
    """Look for copies, leaks and shortcuts in a set of photos.

    Parameters
    ----------
    photos
        The folder of photos, or a zip or tar archive.
    out
        The folder for audit.html and images.csv.
    """
    api.audit(
        photos,
        out=out,
        labels=labels,
        columns=_columns(column),
        label_from=label_from,
        grades=grades,
        classes=classes,
    )


@app.command(sort_key=4)
def report(
    *folders: Path,
    out: Path | None = None,
    max_mb: float | None = None,
    max_ms: float | None = None,
    photos: Path | None = None,
) -> None:
    """Write a run's report, or compare all the runs under some folders.

    Parameters
    ----------
    folders
        Runs, or folders that hold runs.
    out
        The folder for the summary; by default the one given, or with several the current one.
    max_mb
        Pick the best model of at most this size.
    max_ms
        Pick the best model of at most this latency.
    photos
        Where the runs' photos are now, if they have moved.
    """
    api.report(*folders, out=out, max_mb=max_mb, max_ms=max_ms, photos=photos)


@app.command(sort_key=5)
def review(run: Path, /, *, out: Path, photos: Path | None = None, root: Path | None = None) -> None:
    """Write a page on which to correct doubtful labels, or to label new photos.

    Parameters
    ----------
    run
        A run of `fit`, or a sweep over the folds.
    out
        The folder for review.html and suspects.csv.
    photos
        New photos to label, in the order in which their labels teach the most.
    root
        Where the run's own photos are now, if they have moved.
    """
    api.review(run, out=out, photos=photos, root=root)


@app.command(sort_key=6)
def export(
    run: Path,
    /,
    *,
    out: Path,
    web: bool = False,
    guide: Path | None = None,
    format: Literal["onnx", "litert"] | None = None,
    small: bool = False,
    precision: Literal["auto", "int8", "int8-weights", "float"] = "auto",
    photos: Path | None = None,
) -> None:
    """Make a bundle that predicts without torch.

    Parameters
    ----------
    run
        A finished run.
    out
        The folder for the bundle.
    web
        Add a page for phones.
    guide
        A YAML file with the page's crop, advice and translations.
    format
        Add one file for an app, from pixels to the answer: app.onnx, or app.tflite.
    small
        Distil a run of `fit` into a model of at most 2 MB. This trains, and takes minutes.
    precision
        By default, the first of the three that costs no accuracy.
    photos
        Where the run's photos are now, if they have moved.
    """
    api.export(
        run, out=out, web=web, guide=guide, format=format, small=small, precision=precision, photos=photos
    )


@app.command(sort_key=7)
def predict(model: Path, /, *photos: Path, out: Path | None = None, explain: bool = False) -> None:
    """Name the class of each photo, or give its grades, amounts and tags.

    Parameters
    ----------
    model
        A run or a bundle.
    photos
        Photos, or folders of them.
    out
        A CSV file for the predictions.
    explain
        Also write each photo's heat map, and its nearest training photos.
    """
    api.predict(model, *photos, out=out, explain=explain)


@app.command(sort_key=8)
def evaluate(
    model: Path,
    photos: Path,
    /,
    *,
    out: Path,
    labels: Labels = (),
    column: Column = (),
    label_from: From = "auto",
    grades: Grades = None,
    classes: Classes = None,
) -> None:
    """Score a model on other labelled photos.

    Parameters
    ----------
    model
        A run or a bundle.
    photos
        The folder of photos, or a zip or tar archive.
    out
        The folder for the scores and the predictions.
    """
    api.evaluate(
        model,
        photos,
        out=out,
        labels=labels,
        columns=_columns(column),
        label_from=label_from,
        grades=grades,
        classes=classes,
    )


@app.command(sort_key=9)
def dashboard(sweep: Path, /) -> None:
    """Send a sweep's summary to W&B, and build a workspace for it there.

    Parameters
    ----------
    sweep
        The sweep's folder.
    """
    from phytolab.tracking.dashboard import dashboard

    dashboard(sweep)


@app.command(sort_key=10)
def doctor() -> None:
    """Check this machine's device, cache, weights and W&B login, and say what to do about any problem."""
    api.doctor()


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and return its exit code."""
    try:
        app(list(arguments))
    except Exception as error:
        if os.environ.get("PHYTOLAB_DEBUG") or not is_foreseen(error):
            raise
        from phytolab.output.terminal import complain

        complain(cause_of(error))
        return 1
    return 0


def main() -> None:
    _restart_if_ascii()
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # As an exception, so that a stopped job cleans up and records it as it does for Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with api.seldom_collecting():
        code = run(sys.argv[1:])
        gc.freeze()
    sys.exit(code)


def _restart_if_ascii() -> None:
    """Under an ASCII locale Python cannot name most files, and only its start can change that."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.environ["PYTHONUTF8"] = "1"  # for the workers too
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _columns(pairs: Sequence[str]) -> dict[str, str | list[str]]:
    columns: dict[str, list[str]] = {}
    for role, _, header in (pair.partition("=") for pair in pairs):
        columns.setdefault(role, []).extend(names_in(header))
    return {role: headers[0] if len(headers) == 1 else headers for role, headers in columns.items()}

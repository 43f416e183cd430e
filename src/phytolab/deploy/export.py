"""The `export` verb: from a run to the smallest bundle that predicts as the run does."""

import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.preprocess import Preprocess
from phytolab.data.sampling import balanced_sample
from phytolab.deploy import bundle as bundles
from phytolab.deploy import browser_runtime, graphs, site
from phytolab.deploy.bundle import Bundle
from phytolab.deploy.card import Candidate, Scored, write_card
from phytolab.deploy.comparison import answered, compare
from phytolab.deploy.predictor import BATCH, Prediction, Predictor, onnx_network
from phytolab.deploy.provenance import answers, locate_photos, require_same_model
from phytolab.deploy.seen import late_fingerprints
from phytolab.errors import UserError
from phytolab.evaluation.headline import headline
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model, load_model
from phytolab.models.description import Description
from phytolab.models.network import infer
from phytolab.output.checksums import write_checksums
from phytolab.output.destinations import require_outside, whole_folder
from phytolab.output.terminal import say, track, warn
from phytolab.output.wording import counted, percent
from phytolab.parallel import in_threads
from phytolab.runs import Run, holds_out, open_run, targets_of

Precision = Literal["auto", "int8", "int8-weights", "float"]
Format = Literal["onnx", "litert"]
PRECISIONS: tuple[Precision, ...] = ("int8", "int8-weights", "float")  # the smallest and fastest first

CALIBRATION_PHOTOS = 128
VALIDATION_PHOTOS = 1000
BLEND_PHOTOS = 64  # its weights are in 8 bits already, so only a fault could make the bundle differ
CROSS_VALIDATED = (
    "The model in this folder learned from every photo, so none is left to score it on. The scores are those "
    "of models made in the same way, each on the photos that it had not seen."
)
DISTILLED = (
    "The model in this folder was distilled from a larger one, and every photo trained or calibrated it. "
    "The scores are those of models made in the same way, in the same precision, each on the photos that "
    "neither it nor its teacher had seen."
)
FLOAT_ROUNDING = 1e-3  # as a share of an output's length


@dataclass(frozen=True)
class Students:
    """The runs of a distilled model: the one that ships, and one for each fold, which is scored."""

    final: Run
    folds: Sequence[Run]


def export(
    run: Path,
    out: Path,
    web: bool = False,
    precision: Precision = "auto",
    photos: Path | None = None,
    distil: Callable[[Run, Description, Path], Students] | None = None,
    app: Format | None = None,
    guide: Path | None = None,
) -> None:
    """`photos` is where the run's photos are now, if they have moved. With `distil`, a student ships."""
    source = open_run(run)
    require_outside(out, [photos or source.root])
    with whole_folder(out, (*bundles.FILES, *site.FILES)) as folder:
        model = load_model(source.checkpoint)
        if web:
            site.require_servable(model.description.fusion)
        runtime = browser_runtime.find_runtime() if web else None
        root = locate_photos(source, photos)
        model = model.described(
            fingerprints=model.description.fingerprints or late_fingerprints(source, root)
        )
        # Only once the precision is chosen is a bundle shown the held-out photos.
        if distil:
            students = distil(source, model.description, root)
            model = load_model(students.final.checkpoint)
            tried = _write_best(folder, students.final, model, root, _order(precision, never="float"))
            scored = _score_students(source, students.folds, root, tried[-1].precision)
        else:
            if (is_blend := isinstance(model.network, Blend)) and precision == "int8":
                raise UserError(
                    "int8 ruins a model of `fit`, and no photo is left to show by how much. "
                    "Leave out --precision, or add --small."
                )
            order = _order(precision, never="int8" if is_blend else None)
            tried = _write_best(folder, source, model, root, order)
            scored = _score_shipped(source, Predictor.load(folder), root)
        write_card(folder / bundles.CARD, source, model, tried, scored)
        if runtime:
            site.write_site(folder, runtime)
    say(f"Wrote {out}: {tried[-1].precision}, {tried[-1].megabytes:.2f} MB of ONNX. See its {bundles.CARD}.")
    if scored.held_out and scored.source != CROSS_VALIDATED:
        scores, flag = scored.scorecard.scores, " (optimistic)" * source.metrics["optimistic"]
        say(headline(scores, f"on {counted(scores['photos'], 'held-out photo')}{flag}"))
    if scored.teacher and model.description.targets.is_one_label:
        say(f"The full model's accuracy on them is {percent(scored.teacher.scores['accuracy'])}.")
    elif scored.teacher:
        say(f"The full model, on the same photos: {headline(scored.teacher.scores)}")
    if web:
        serve = shlex.join(["python", "-m", "http.server", "--directory", str(out), "--bind", "127.0.0.1"])
        say(f"Put the folder on any https host, or try it at http://localhost:8000 with: {serve}")


def _score_shipped(run: Run, shipped: Predictor, root: Path) -> Scored:
    """The bundle's own answers on the photos that the run was scored on."""
    held_out = holds_out(run.metrics)
    rows = _originals(run, run.predictions if held_out else run.validation)
    if run.status["kind"] == "fit":
        return Scored(Scorecard.from_table(rows, shipped.targets), held_out, CROSS_VALIDATED)
    scorecard = Scorecard.from_table(_answered(rows, shipped, root), shipped.targets)
    return Scored(scorecard, held_out, "Every score is measured with the files in this folder.")


def _score_students(teacher: Run, folds: Sequence[Run], root: Path, precision: str) -> Scored:
    """Each becomes a bundle first, so that the scores include what its precision costs."""

    def held_out(run: Run) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            _write_best(Path(folder), run, load_model(run.checkpoint), root, [precision])
            return _answered(_originals(run, run.predictions), Predictor.load(Path(folder)), root)

    tables = pd.concat(map(held_out, folds)), _originals(teacher, teacher.predictions)
    small, full = (Scorecard.from_table(table, targets_of(teacher.metrics)) for table in tables)
    return Scored(small, held_out=True, source=DISTILLED, teacher=full)


def _answered(rows: pd.DataFrame, shipped: Predictor, root: Path) -> pd.DataFrame:
    found = track(answers(shipped, root, rows["path"]), "Scoring the bundle", len(rows))
    return answered(rows, list(found))


def _order(wanted: Precision, never: Precision | None) -> list[Precision]:
    return [each for each in PRECISIONS if each != never] if wanted == "auto" else [wanted]


def _write_best(folder: Path, run: Run, model: Model, root: Path, order: Sequence[str]) -> list[Candidate]:
    """Every bundle that was tried, ending with the one that is left in `folder`."""
    require_same_model(run, original := Predictor.from_model(model), root)
    rows = _originals(run, run.validation).sample(frac=1, random_state=0)
    rows = rows.head(BLEND_PHOTOS if isinstance(model.network, Blend) else VALIDATION_PHOTOS)
    validation = _read(root, rows, original.preprocess)
    expected = _predict(original, validation)

    training = (split := run.split)[split["role"] == "train"].drop_duplicates("path")
    calibration = training.iloc[balanced_sample(training["label"], CALIBRATION_PHOTOS)]
    plain, tried = _float_bundle(model, validation[:BATCH]), []
    for bundle in _candidates(plain, order, partial(_read, root, calibration, original.preprocess)):
        bundles.write_bundle(folder, bundle)
        write_checksums(folder)
        agreements = compare(expected, _predict(Predictor.load(folder), validation), rows, original.targets)
        megabytes = sum(graph.stat().st_size for graph in folder.glob("*.onnx")) / 1e6
        tried.append(Candidate(bundle.precision, megabytes, agreements, asked=len(order) == 1))
        if not (flaw := tried[-1].flaw):
            break
        kept = bundle.precision == order[-1]
        warn(f"{'Kept' if kept else 'Not kept'}: {bundle.precision}; {flaw}.")
    return tried


def _float_bundle(model: Model, pixels: NDArray[np.uint8]) -> Bundle:
    """Its network must compute what the run's does. A fused head is the same graph in both."""
    description = model.description
    if not description.uses_network:
        return Bundle(description, "float", None)
    graph = graphs.float_graph(model.network, description.preprocess.size)
    # Target by target, since a large amount would drown any fault in the others.
    cuts = [span.stop for _, span in description.targets.spans][:-1]
    both = onnx_network(graph)(pixels), infer(model.network, pixels)
    for found, expected in zip(*([*np.hsplit(logits, cuts), rest] for logits, rest in both), strict=True):
        if not np.linalg.norm(found - expected) <= FLOAT_ROUNDING * np.linalg.norm(expected):
            raise UserError(
                "The ONNX network disagrees with the run's, so no bundle was written. "
                "Predict with the run itself, or train another model."
            )
    return Bundle(description, "float", graph)


def _candidates(
    plain: Bundle, order: Sequence[str], calibration: Callable[[], NDArray[np.uint8]]
) -> Iterator[Bundle]:
    if plain.network is None and "float" not in order:
        raise UserError(
            "This fused run uses no network, so there is nothing to quantise. Leave out --precision."
        )
    if plain.network and "int8" in order:
        yield replace(plain, precision="int8", network=graphs.int8_graph(plain.network, calibration()))
    if plain.network and "int8-weights" in order:
        yield replace(plain, precision="int8-weights", network=graphs.int8_weights_graph(plain.network))
    if "float" in order:
        yield plain


def _originals(run: Run, table: pd.DataFrame | None) -> pd.DataFrame:
    """Under protocol=paper, a photo also has a row for each of its altered copies."""
    if table is None:
        raise UserError(f"The run {run.folder} lacks its predictions. Copy the whole run folder.")
    return table.drop_duplicates("path")


def _read(root: Path, rows: pd.DataFrame, preprocess: Preprocess) -> NDArray[np.uint8]:
    pixels = in_threads(preprocess.load, (root / path for path in rows["path"]))
    return np.stack(list(track(pixels, "Reading photos", len(rows))))


def _predict(predictor: Predictor, pixels: NDArray[np.uint8]) -> list[Prediction]:
    starts = track(range(0, len(pixels), BATCH), "Checking")
    return [answer for start in starts for answer in predictor.predict_pixels(pixels[start : start + BATCH])]

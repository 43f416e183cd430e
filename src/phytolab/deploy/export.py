"""The `export` verb: from a run to the smallest bundle that predicts as the run does."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from phytolab.data.decode import Unreadable
from phytolab.data.preprocess import Preprocess
from phytolab.data.sampling import balanced_sample
from phytolab.deploy import bundle as bundles
from phytolab.deploy import graphs, site
from phytolab.deploy.bundle import Bundle
from phytolab.deploy.card import Trial, write_card
from phytolab.deploy.comparison import compare
from phytolab.deploy.predictor import BATCH, Pixels, Prediction, Predictor
from phytolab.errors import UserError
from phytolab.models.checkpoint import Model, load_model
from phytolab.output.checksums import write_checksums
from phytolab.output.destinations import require_outside, whole_folder
from phytolab.output.terminal import say, track, warn
from phytolab.parallel import in_threads
from phytolab.runs import Run, open_run

Precision = Literal["auto", "int8", "int8-weights", "float"]

CALIBRATION_PHOTOS = 128
VALIDATION_PHOTOS = 1000


@dataclass(frozen=True)
class _Sample:
    pixels: Pixels
    labels: list[str]

    def predictions(self, predictor: Predictor) -> list[Prediction]:
        starts = track(range(0, len(self.pixels), BATCH), "Checking")
        return [p for start in starts for p in predictor.predict_pixels(self.pixels[start : start + BATCH])]


def export(
    run: Path, out: Path, web: bool = False, precision: Precision = "auto", photos: Path | None = None
) -> None:
    """`photos` is where the run's photos are now, if they have moved."""
    source = open_run(run)
    root = photos or source.root
    require_outside(out, [root])
    with whole_folder(out, (*bundles.FILES, *site.FILES)) as folder:
        model = load_model(source.checkpoint)
        if web:
            site.require_servable(model.description.fusion)
        runtime = site.find_runtime() if web else None
        training, validation = _samples(source, root, model.description.preprocess)
        trials = _write_best(folder, model, precision, training, validation)
        write_card(folder / bundles.CARD, source, model, trials)
        if runtime:
            site.write_site(folder, runtime)
    say(
        f"Wrote {out}: {trials[-1].precision}, {trials[-1].megabytes:.2f} MB of ONNX. See its {bundles.CARD}."
    )
    if web:
        serve = shlex.join(["python", "-m", "http.server", "--directory", str(out), "--bind", "127.0.0.1"])
        say(f"Put the folder on any https host, or try it at http://localhost:8000 with: {serve}")


def _write_best(
    folder: Path, model: Model, wanted: Precision, training: _Sample, validation: _Sample
) -> list[Trial]:
    """Every bundle that was tried, ending with the one that is left in `folder`."""
    expected = validation.predictions(Predictor.from_model(model))

    def attempt(bundle: Bundle) -> Trial:
        bundles.write_bundle(folder, bundle)
        write_checksums(folder)
        comparison = compare(expected, validation.predictions(Predictor.load(folder)), validation.labels)
        size = sum(graph.stat().st_size for graph in folder.glob("*.onnx"))
        return Trial(bundle.precision, size / 1e6, comparison, asked=wanted != "auto")

    plain = _float_bundle(model)
    if not (exact := attempt(plain).comparison).is_exact:
        raise UserError(
            f"The ONNX model disagrees with the run on {exact.beyond_rounding} of {exact.photos} validation "
            "photos, so no bundle was written. Predict with the run itself, or train another model."
        )
    trials = []
    for bundle in _candidates(plain, wanted, training):
        trials.append(trial := attempt(bundle))
        # Float is exact by now. It can still tip the two validation photos that the thresholds lie on.
        if bundle is plain or not trial.comparison.flaw:
            break
        warn(f"{'Kept as asked' if trial.asked else 'Not kept'}: {trial.precision}; {trial.comparison.flaw}.")
    return trials


def _float_bundle(model: Model) -> Bundle:
    description = model.description
    size = description.preprocess.size
    network = graphs.float_graph(model.network, size) if description.uses_network else None
    return Bundle(description, "float", network)


def _candidates(plain: Bundle, wanted: Precision, training: _Sample) -> Iterator[Bundle]:
    if plain.network is None and wanted not in ("auto", "float"):
        raise UserError(
            "This fused run uses no network, so there is nothing to quantise. Leave out --precision."
        )
    if plain.network and wanted in ("auto", "int8"):
        yield replace(plain, precision="int8", network=graphs.int8_graph(plain.network, training.pixels))
    if plain.network and wanted in ("auto", "int8-weights"):
        yield replace(plain, precision="int8-weights", network=graphs.int8_weights_graph(plain.network))
    if wanted in ("auto", "float"):
        yield plain


def _samples(run: Run, root: Path, preprocess: Preprocess) -> tuple[_Sample, _Sample]:
    split = run.split.sample(frac=1, random_state=0)
    # Under protocol=paper there is no validation part, and the run itself validates on the held-out one.
    role = "test" if run.metrics["protocol"] == "paper" else "val"
    training = split[split["role"] == "train"].drop_duplicates("path")
    validation = split[split["role"] == role].drop_duplicates("path")
    calibration = training.iloc[balanced_sample(training["label"], CALIBRATION_PHOTOS)]
    return (
        _read(root, calibration, preprocess),
        _read(root, validation.head(VALIDATION_PHOTOS), preprocess),
    )


def _read(root: Path, rows: pd.DataFrame, preprocess: Preprocess) -> _Sample:
    def load(path: str) -> Pixels:
        try:
            return preprocess.load(root / path)
        except Unreadable as cause:
            raise UserError(
                f"Export checks the bundle on the run's photos, and cannot read {root / path} ({cause}).\n"
                "Put it back, or if the photos have moved, name their folder with --photos."
            ) from cause

    pixels = list(track(in_threads(load, rows["path"]), "Reading photos", len(rows)))
    return _Sample(np.stack(pixels), list(rows["label"]))

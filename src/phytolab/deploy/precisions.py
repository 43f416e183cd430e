"""Choosing a bundle's precision: the smallest and fastest that predicts as its run does."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.preprocess import Preprocess
from phytolab.data.sampling import balanced_sample
from phytolab.deploy import graphs
from phytolab.deploy.bundle import Bundle, write_bundle
from phytolab.deploy.card import Candidate
from phytolab.deploy.comparison import compare
from phytolab.deploy.predictor import BATCH, Prediction, Predictor, onnx_network
from phytolab.deploy.provenance import require_same_model
from phytolab.errors import UserError
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model
from phytolab.models.network import infer
from phytolab.output.checksums import write_checksums
from phytolab.output.terminal import track, warn
from phytolab.parallel import in_threads
from phytolab.runs import Run

Precision = Literal["auto", "int8", "int8-weights", "float"]
PRECISIONS: tuple[Precision, ...] = ("int8", "int8-weights", "float")  # the smallest and fastest first

SAMPLED_PHOTOS = 128
VALIDATION_PHOTOS = 1000
BLEND_PHOTOS = 64  # its weights are in 8 bits already, so only a fault could make the bundle differ
FLOAT_ROUNDING = 1e-3  # as a share of an output's length


def precisions_to_try(wanted: Precision, model: Model, distilled: bool) -> list[Precision]:
    if not model.description.uses_network:
        if wanted not in ("auto", "float"):
            raise UserError(
                "This fused run uses no network, so there is nothing to quantise. Leave out --precision."
            )
        return ["float"]
    never = "float" if distilled else "int8" if isinstance(model.network, Blend) else None
    if wanted == never == "int8":
        raise UserError(
            "int8 ruins a model of `fit`, and no photo is left to show by how much. "
            "Leave out --precision, or add --small."
        )
    return [each for each in PRECISIONS if each != never] if wanted == "auto" else [wanted]


def _training_sample(run: Run, root: Path) -> list[Path]:
    training = (split := run.split)[split["role"] == "train"].drop_duplicates("path")
    return [root / path for path in training["path"].iloc[balanced_sample(training["label"], SAMPLED_PHOTOS)]]


class Reference:
    """A run's answers on its validation photos, which whatever is made from its model must match.

    `training` is a sample of the photos that it learned from.
    """

    def __init__(self, run: Run, model: Model, root: Path) -> None:
        self.model, self.training = model, _training_sample(run, root)
        require_same_model(run, original := Predictor.from_model(model), root)
        rows = originals(run, run.validation).sample(frac=1, random_state=0)
        self.rows = rows.head(BLEND_PHOTOS if isinstance(model.network, Blend) else VALIDATION_PHOTOS)
        self.pixels = _read([root / path for path in self.rows["path"]], original.preprocess)
        self.expected = _predict(original, self.pixels)

    def try_in_turn(
        self, order: Sequence[str], make: Callable[[str], tuple[Predictor, int]]
    ) -> list[Candidate]:
        """The precisions up to the first without a flaw. `make` gives the model in one, and its bytes."""
        tried = []
        for precision in order:
            predictor, size = make(precision)
            agreements = compare(
                self.expected, _predict(predictor, self.pixels), self.rows, predictor.targets
            )
            tried.append(Candidate(precision, size / 1e6, agreements, asked=len(order) == 1))
            if not (flaw := tried[-1].flaw):
                break
            warn(f"{'Kept' if precision == order[-1] else 'Not kept'}: {precision}; {flaw}.")
        return tried


def write_best(folder: Path, reference: Reference, order: Sequence[str]) -> list[Candidate]:
    """Every bundle that was tried, ending with the one that is left in `folder`."""
    model = reference.model
    plain = _float_graph(model, reference.pixels[:BATCH]) if model.description.uses_network else None

    def write(precision: str) -> tuple[Predictor, int]:
        network = plain
        if plain and precision == "int8":
            network = graphs.int8_graph(plain, _read(reference.training, model.description.preprocess))
        if plain and precision == "int8-weights":
            network = graphs.int8_weights_graph(plain)
        write_bundle(folder, Bundle(model.description, precision, network))
        write_checksums(folder)
        return Predictor.load(folder), sum(graph.stat().st_size for graph in folder.glob("*.onnx"))

    return reference.try_in_turn(order, write)


def _float_graph(model: Model, pixels: NDArray[np.uint8]) -> bytes:
    """It must compute what the run's network does."""
    description = model.description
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
    return graph


def originals(run: Run, table: pd.DataFrame | None) -> pd.DataFrame:
    """Under protocol=paper, a photo also has a row for each of its altered copies."""
    if table is None:
        raise UserError(f"The run {run.folder} lacks its predictions. Copy the whole run folder.")
    return table.drop_duplicates("path")


def _read(photos: Sequence[Path], preprocess: Preprocess) -> NDArray[np.uint8]:
    pixels = in_threads(preprocess.load, photos)
    return np.stack(list(track(pixels, "Reading photos", len(photos))))


def _predict(predictor: Predictor, pixels: NDArray[np.uint8]) -> list[Prediction]:
    starts = track(range(0, len(pixels), BATCH), "Checking")
    return [answer for start in starts for answer in predictor.predict_pixels(pixels[start : start + BATCH])]

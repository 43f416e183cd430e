"""What an app's developer is given: one file, test pictures with its outputs, and how to call it."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from phytolab.data.decode import resize
from phytolab.deploy.app import litert
from phytolab.deploy.app.graphs import class_names, whole_graph
from phytolab.deploy.app.pictures import PICTURES, drawn
from phytolab.deploy.bundle import read_bundle
from phytolab.deploy.card import render
from phytolab.deploy.precisions import Reference
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.models.onnx_session import open_session, outputs_of
from phytolab.models.verdicts import VERDICTS

APPS = {"onnx": "app.onnx", "litert": "app.tflite"}
EXPECTED = "test-pictures.json"
README = "README.md"
FILES = (*APPS.values(), EXPECTED, README, *PICTURES)

CHECKED_PHOTOS = 9
ROUNDING = 0.05  # of a typical photo's answers, as a share of their length: 8 bits magnify a grey level

App = Callable[[Image.Image], dict[str, np.ndarray]]


def write_onnx(folder: Path, photos: Sequence[Path]) -> None:
    """Add it to the bundle in `folder`, if it answers these photos as the bundle does."""
    bundle = read_bundle(folder)
    session, targets = open_session(graph := whole_graph(bundle)), bundle.description.targets

    def app(image: Image.Image) -> dict[str, np.ndarray]:
        return outputs_of(session, {"image": np.asarray(image)})

    _require_same(app, Predictor.from_bundle(bundle), photos)
    readme = render("onnx.md", targets=targets, classes=class_names(targets), precision=bundle.precision)
    _write(folder / APPS["onnx"], graph, app, readme)


def write_litert(folder: Path, reference: Reference, order: Sequence[str]) -> None:
    content, tried = litert.best_file(reference, order)
    description, run = reference.model.description, litert.runner(content)
    targets, shape = description.targets, description.preprocess.shape

    def app(image: Image.Image) -> dict[str, np.ndarray]:
        outputs = run(resize(image, shape))
        return {name: outputs[name] for name in outputs if name not in litert.NETWORK_OUTPUTS}

    _require_same(app, litert.predictor(description, run), reference.training)
    readme = render("litert.md", targets=targets, classes=class_names(targets), shape=shape, tried=tried)
    _write(folder / APPS["litert"], content, app, readme)


def _require_same(app: App, predictor: Predictor, photos: Sequence[Path]) -> None:
    def gap(photo: Path) -> float:
        found, expected = app(predictor.preprocess.decode(photo).image), predictor.predict(photo)
        if found["verdict"].item() not in (expected.verdict, VERDICTS.index(expected.verdict)):
            return np.inf
        ours, pairs = expected.answers.values(), []
        if probabilities := [p for each in ours for p in each.probabilities.values()]:
            pairs.append((found["probabilities"], probabilities))
        if amounts := [each.value for each in ours if isinstance(each.value, float)]:
            pairs.append((found["amounts"][:, 0], amounts))
        return max(float(np.linalg.norm(a - b) / max(float(np.linalg.norm(b)), 1)) for a, b in pairs)

    if not np.median([gap(photo) for photo in photos[:: len(photos) // CHECKED_PHOTOS + 1]]) <= ROUNDING:
        raise UserError(
            "The app's file disagrees with its model, so nothing was written. Leave out --format."
        )


def _write(file: Path, content: bytes, app: App, readme: str) -> None:
    file.write_bytes(content)
    file.with_name(README).write_text(readme, encoding="utf-8")
    expected = {}
    for name in PICTURES:
        (picture := drawn(name)).save(file.with_name(name))
        expected[name] = {output: _plain(values) for output, values in app(picture).items()}
    file.with_name(EXPECTED).write_text(json.dumps(expected, indent=2) + "\n", encoding="utf-8")


def _plain(values: np.ndarray) -> object:
    """JSON has no NaN, which stands for an interval that is not known."""
    if values.dtype.kind != "f":
        return values.tolist()
    return np.where(np.isnan(values), np.array(None), values.astype(str).astype(float)).tolist()

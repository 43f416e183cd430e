"""What an app's developer is given: app.onnx, test pictures with its outputs, and how to call it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phytolab.deploy.app.graphs import class_names, whole_graph
from phytolab.deploy.app.pictures import PICTURES, write_picture
from phytolab.deploy.bundle import read_bundle
from phytolab.deploy.card import render
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.models.onnx_session import open_session, outputs_of

APP = "app.onnx"
EXPECTED = "test-pictures.json"
README = "README.md"
FILES = (APP, EXPECTED, README, *PICTURES)

CHECKED_PHOTOS = 9
ROUNDING = 0.05  # of a typical photo's answers, as a share of their length: 8 bits magnify a grey level


def write_app(folder: Path, photos: Sequence[Path]) -> None:
    """Add it to the bundle in `folder`, if it answers these photos as the bundle does."""
    graph = whole_graph(bundle := read_bundle(folder))
    session, predictor = open_session(graph), Predictor.from_bundle(bundle)

    def answer(image: NDArray[np.uint8]) -> dict[str, np.ndarray]:
        return outputs_of(session, {"image": image})

    def gap(photo: Path) -> float:
        found = answer(np.asarray(predictor.preprocess.decode(photo).image))
        ours = predictor.predict(photo).answers.values()
        pairs = [(found["probabilities"], [p for each in ours for p in each.probabilities.values()])]
        if amounts := [each.value for each in ours if isinstance(each.value, float)]:
            pairs.append((found["amounts"][:, 0], amounts))
        return max(float(np.linalg.norm(a - b) / max(float(np.linalg.norm(b)), 1)) for a, b in pairs)

    if not np.median([gap(photo) for photo in photos[:: len(photos) // CHECKED_PHOTOS + 1]]) <= ROUNDING:
        raise UserError(f"{APP} disagrees with the bundle, so nothing was written. Leave out --format.")
    (folder / APP).write_bytes(graph)
    expected = {
        name: {output: _plain(values) for output, values in answer(write_picture(folder, name)).items()}
        for name in PICTURES
    }
    (folder / EXPECTED).write_text(json.dumps(expected, indent=2) + "\n", encoding="utf-8")
    targets = bundle.description.targets
    readme = render("app.md", targets=targets, classes=class_names(targets), precision=bundle.precision)
    (folder / README).write_text(readme, encoding="utf-8")


def _plain(values: np.ndarray) -> object:
    """JSON has no NaN, which stands for an interval that is not known."""
    if values.dtype == object:
        return values.tolist()
    return np.where(np.isnan(values), np.array(None), values.astype(str).astype(float)).tolist()

"""The files with which the page predicts: the runtime, the graphs around the bundle's, and a known answer."""

import gzip
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phytolab.data.decode import BACKGROUND, DRAFT_FLOOR, MAX_PIXELS
from phytolab.deploy import browser_runtime
from phytolab.deploy.app import quality
from phytolab.deploy.app.graphs import graph_after, graph_before
from phytolab.deploy.app.pictures import drawn
from phytolab.deploy.bundle import HEAD, NETWORK, read_bundle
from phytolab.deploy.predictor import Predictor
from phytolab.models.onnx_session import open_session, outputs_of
from phytolab.parallel import in_threads

MANIFEST = "engine.json"
BEFORE, AFTER = "before.onnx", "after.onnx"
PICTURE = "test-picture-2.png"
# Not .mjs, which some hosts serve with a type that browsers refuse, nor .gz, which some unpack on the way.
SCRIPT, WASM = "onnxruntime.js", "onnxruntime.wasm.gzip"
FILES = (MANIFEST, BEFORE, AFTER, PICTURE, SCRIPT, WASM, "onnxruntime.wasm")  # the last is 0.3.0's

# How far a browser may be from the known answer. In 8 bits, sound processors differ by a few percent.
EMBEDDING_LEEWAY = 0.1  # of its length
PROBABILITY_LEEWAY = 0.25


def downloads(folder: Path) -> list[str]:
    """Every file that web/predictor.js asks for."""
    return [
        name for name in (MANIFEST, WASM, BEFORE, NETWORK, HEAD, AFTER, PICTURE) if (folder / name).exists()
    ]


def write_engine(folder: Path, runtime: Path, photos: Sequence[Path]) -> None:
    """Add them to the bundle in `folder`. `photos` are some that its model learned from."""
    bundle = read_bundle(folder)
    description, preprocess = bundle.description, bundle.description.preprocess
    shutil.copyfile(runtime / browser_runtime.SCRIPT, folder / SCRIPT)
    (folder / WASM).write_bytes(gzip.compress((runtime / browser_runtime.WASM).read_bytes(), 6, mtime=0))
    graphs = {BEFORE: graph_before(preprocess), AFTER: graph_after(description)}
    for name, graph in graphs.items():
        (folder / name).write_bytes(graph)
    before, after = map(open_session, graphs.values())

    def measured(photo: Path) -> dict[str, np.ndarray]:
        return outputs_of(before, {"image": np.asarray(preprocess.decode(photo).image)})

    (picture := drawn(PICTURE)).save(folder / PICTURE)
    pixels = outputs_of(before, {"image": np.asarray(picture)})["pixels"]
    logits, embeddings = Predictor.from_bundle(bundle).infer(pixels)
    known = {"embeddings": (embeddings[0], EMBEDDING_LEEWAY * float(np.linalg.norm(embeddings)))}
    if not description.fusion:  # any rounding can send a picture down another branch of a tree
        answers = outputs_of(after, {"logits": logits, "embeddings": embeddings})
        known["probabilities"] = answers["probabilities"], PROBABILITY_LEEWAY
    manifest = {
        "targets": description.targets.records(),
        "runtime": WASM,
        "graphs": [BEFORE, NETWORK, *([HEAD] if description.fusion else []), AFTER],
        "decoding": {
            "side": max(*preprocess.shape, DRAFT_FLOOR),
            "max_pixels": MAX_PIXELS,
            "background": BACKGROUND,
            "colour_profiles": preprocess.colour_profiles,
        },
        "limits": quality.limits(list(in_threads(measured, photos))),
        "picture": PICTURE,
        "known": {
            name: {"values": values.astype(str).astype(float).tolist(), "leeway": leeway}
            for name, (values, leeway) in known.items()
        },
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, ensure_ascii=False), encoding="utf-8")

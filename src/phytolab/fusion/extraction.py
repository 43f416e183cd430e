"""Every photo's feature vector. Each block is extracted once for a photo set, and cached."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from phytolab.data.cache import cached
from phytolab.data.photo_set import PhotoSet
from phytolab.fusion.handcrafted import measure
from phytolab.fusion.settings import Features
from phytolab.models.checkpoint import Model
from phytolab.models.description import FUSION_FORMAT
from phytolab.models.folding import for_inference
from phytolab.models.network import infer
from phytolab.output.terminal import track

BATCH = 64


@dataclass(frozen=True)
class Vectors:
    """A row for each row of the photo set's pixels: `handcrafted` columns, and then the deep ones."""

    values: np.ndarray
    handcrafted: int
    seconds_per_photo: float  # as measured when the blocks were extracted, now or earlier


def extract(photos: PhotoSet, backbone: Model, features: Features) -> Vectors:
    blocks = [
        _block(photos, name, options, partial(measure, block=name, options=options))
        for name, options in features.handcrafted.items()
    ]
    handcrafted = sum(values.shape[1] for values, _ in blocks)
    if features.deep:
        network = cache(partial(for_inference, backbone.network))  # not folded at all for a cached block
        blocks.append(_block(photos, "deep", _identity(backbone), lambda pixels: infer(network(), pixels)[1]))
    values = np.hstack([values for values, _ in blocks])
    return Vectors(values, handcrafted, sum(seconds for _, seconds in blocks) / len(values))


def _block(
    photos: PhotoSet, name: str, key: object, describe: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, float]:
    def build(folder: Path) -> None:
        rows = np.arange(len(photos.survey.facts))
        batches = track(np.split(rows, rows[BATCH::BATCH]), f"Extracting {name} features")
        start = time.perf_counter()
        values = np.vstack([describe(photos.pixels.take(batch)) for batch in batches])
        np.savez(folder / "block.npz", values=values, seconds=time.perf_counter() - start)

    with np.load(cached(name, [FUSION_FORMAT, photos.pixels.key, key], build) / "block.npz") as stored:
        return stored["values"], float(stored["seconds"])


def _identity(model: Model) -> list[str]:
    """What the embeddings depend on. That leaves out the last layer, which is random in a frozen network."""
    weights = hashlib.sha256()
    for name, tensor in model.network.state_dict().items():
        if not name.startswith("head."):
            weights.update(tensor.cpu().numpy().tobytes())
    return [model.architecture.model_dump_json(), weights.hexdigest()]

"""The feature vectors of `fuse`. Each block is extracted once for a photo, and cached."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from phytolab.data.photo_set import PhotoSet
from phytolab.fusion.chunks import SECONDS, Extractor, extracted
from phytolab.fusion.handcrafted import measure
from phytolab.fusion.settings import Features
from phytolab.models.checkpoint import Model
from phytolab.models.folding import for_inference
from phytolab.models.network import infer


@dataclass(frozen=True)
class Vectors:
    """A row for each variant: `handcrafted` columns, and then the deep ones."""

    values: np.ndarray
    handcrafted: int
    seconds_per_photo: float  # as measured when the blocks were extracted, now or earlier


def extract(photos: PhotoSet, variants: pd.DataFrame, backbone: Model, features: Features) -> Vectors:
    def block(
        name: str, key: object, describe: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, float]:
        extractor = Extractor(name, key, lambda pixels: {"values": describe(pixels)})
        rows = extracted(photos.pixels, variants, extractor)
        return rows.whole("values"), sum(rows.values(SECONDS))

    blocks = [
        block(name, options, partial(measure, block=name, options=options))
        for name, options in features.handcrafted.items()
    ]
    handcrafted = sum(values.shape[1] for values, _ in blocks)
    if features.deep:
        network = cache(partial(for_inference, backbone.network))  # not folded at all for a cached block
        blocks.append(block("deep", backbone_identity(backbone), lambda pixels: infer(network(), pixels)[1]))
    values = np.hstack([values for values, _ in blocks])
    return Vectors(values, handcrafted, float(sum(seconds for _, seconds in blocks)) / len(values))


def backbone_identity(model: Model) -> list[str]:
    """What the embeddings depend on. That leaves out the last layers, which are yet to learn."""
    weights = hashlib.sha256()
    for name, tensor in model.network.state_dict().items():
        if not name.startswith(("head.", "tuned_heads.", "shares")):
            weights.update(tensor.cpu().numpy().tobytes())
    return [model.architecture.model_dump_json(exclude={"blend"}), weights.hexdigest()]

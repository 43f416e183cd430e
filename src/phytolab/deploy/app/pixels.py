"""`Preprocess` as ONNX: from a photo of any size to the pixels that a model learned from."""

import numpy as np

from phytolab.data.decode import DRAFT_FLOOR
from phytolab.data.preprocess import Preprocess
from phytolab.deploy.app.clahe import clahe
from phytolab.models.onnx_builder import Value

DRAFT_FACTORS = np.array([1, 2, 4, 8])


def resized(image: Value, preprocess: Preprocess) -> Value:
    """Pillow's bilinear filter, which widens as the photo shrinks. Both are uint8, height × width × RGB."""
    batch = _drafted(image, max(*preprocess.shape, DRAFT_FLOOR)).then("Unsqueeze", [0])
    sizes = [1, *preprocess.shape, 3]
    return batch.then("Resize", "", "", sizes, mode="linear", antialias=1, exclude_outside=1).take(0)


def filtered(pixels: Value, preprocess: Preprocess) -> Value:
    if preprocess.median:
        pixels = _median(pixels, preprocess.shape, preprocess.median)
    if preprocess.clahe_clip:
        pixels = clahe(pixels, preprocess.shape, preprocess.clahe_clip, preprocess.clahe_tiles)
    return pixels


def _drafted(image: Value, side: int) -> Value:
    """Training decodes a large JPEG at a half, a quarter or an eighth of its size, which averages blocks.

    A resize alone would leave the photo softer than the model knows it.
    """
    graph, lengths = image.graph, image.then("Shape", end=2)
    spare = lengths.reduce("Min", 0) / side
    factor = graph("Where", spare >= DRAFT_FACTORS, DRAFT_FACTORS, 1).reduce("Max", 0, keep=True)
    blocks = (lengths + factor - 1) / factor
    margins = graph("Concat", [0, 0, 0], blocks * factor - lengths, [0], axis=0)
    bands = image.then("Pad", margins, mode="edge").then(
        "Reshape", graph("Concat", blocks.take([0]), factor, [-1], axis=0)
    )
    # A product of integers sums the rows of each band. As floats, 12 megapixels would take 144 MB.
    ones = graph("Expand", np.ones((1, 1), np.uint8), factor)
    columns = graph("MatMulInteger", ones, bands).astype(np.float32)
    across = graph("Tile", np.eye(3), graph("Concat", factor, [1], axis=0))
    sums = columns.then("Reshape", graph("Concat", [-1], 3 * factor, axis=0)) @ across
    means = (sums / (factor * factor).astype(np.float32)).then("Round").astype(np.uint8)
    return means.then("Reshape", graph("Concat", blocks, [3], axis=0))


def _median(pixels: Value, shape: tuple[int, int], window: int) -> Value:
    steps = np.arange(window) - window // 2
    rows, columns = ((np.arange(side)[:, None] + steps).clip(0, side - 1) for side in shape)
    around = pixels.take(rows).take(columns, axis=2).then("Transpose", perm=[0, 2, 4, 1, 3])
    brighter_half = around.reshape(*shape, 3, window**2).astype(np.float32).largest(window**2 // 2 + 1)
    return brighter_half.take(-1, axis=3).astype(np.uint8)

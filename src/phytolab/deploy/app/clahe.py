"""OpenCV's CLAHE on the L of LAB, as ONNX."""

import numpy as np

from phytolab.models.onnx_builder import Value

LEVELS = 256
# From linear sRGB to XYZ, relative to the D65 white.
TO_XYZ = np.array(
    [[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.950456], [1], [1.088754]])


def clahe(pixels: Value, shape: tuple[int, int], clip: float, tiles: int) -> Value:
    """Equalises each tile by itself, and blends the four tiles around each pixel."""
    # Unless the tiles fit both sides, OpenCV pads both: one that they do fit, by a pixel for each tile.
    padding = any(side % tiles for side in shape)
    high, wide = (side // tiles + padding for side in shape)
    lab = _to_lab(pixels)
    lightness = lab.take([0], axis=2).astype(np.int64)
    tables = _equalisers(_histograms(lightness, shape, (high, wide), tiles), high * wide, clip).reshape(-1)
    shares = [
        tables.take(lightness + LEVELS * tiles * row[:, None, None] + LEVELS * column[:, None])
        * down[:, None, None]
        * across[:, None]
        for row, down in _neighbours(shape[0], high, tiles)
        for column, across in _neighbours(shape[1], wide, tiles)
    ]
    equalised = pixels.graph("Sum", *shares).then("Round")
    return _to_rgb(pixels.graph("Concat", equalised, lab.take([1, 2], axis=2), axis=2))


def _histograms(lightness: Value, shape: tuple[int, int], tile: tuple[int, int], tiles: int) -> Value:
    rows, columns = (
        np.pad(np.arange(side), (0, tiles * length - side), "reflect").reshape(tiles, length)
        for side, length in zip(shape, tile, strict=True)
    )
    by_tile = lightness.reshape(*shape).take(rows).take(columns, axis=2).then("Transpose", perm=[0, 2, 1, 3])
    graph, levels = lightness.graph, by_tile.reshape(tiles**2, -1)
    zeros, ones = graph("Expand", 0.0, [tiles**2, LEVELS]), graph("Expand", 1.0, levels.then("Shape"))
    return zeros.then("ScatterElements", levels, ones, axis=1, reduction="add").astype(np.int64)


def _equalisers(histograms: Value, area: int, clip: float) -> Value:
    """What is clipped off is spread over all levels, and its remainder over evenly spaced ones."""
    clipped = histograms.then("Min", max(int(clip * area / LEVELS), 1))
    excess = area - clipped.reduce("Sum", 1, keep=True)
    rest, levels = excess % LEVELS, histograms.graph.constant(np.arange(LEVELS))
    step = LEVELS / rest.then("Max", 1)
    extra = (levels % step).then("Equal", 0) & (levels / step < rest)
    below = (clipped + excess / LEVELS + extra.astype(np.int64)).then("CumSum", 1)
    return (below.astype(np.float32) * (255 / area)).then("Round")


def _neighbours(side: int, length: int, tiles: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pixel along a side: the tile before it with its weight, and the tile after it."""
    before, beyond = np.divmod(np.arange(side) / length - 0.5, 1)
    return [
        ((before + i).clip(0, tiles - 1).astype(int), weight) for i, weight in enumerate((1 - beyond, beyond))
    ]


def _to_lab(pixels: Value) -> Value:
    """CLAHE magnifies small errors in L, so this keeps OpenCV's fixed point, which float32 holds exactly."""
    graph, level, share = pixels.graph, np.arange(LEVELS) / 255, np.arange(3072) / 2040
    linear = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    root = np.where(share < 216 / 24389, share * 841 / 108 + 16 / 116, np.cbrt(share))
    xyz = graph("Gather", np.round(2040 * linear), pixels.astype(np.int64)) @ np.round(4096 * TO_XYZ.T)
    roots = graph("Gather", np.round(2**15 * root), (xyz / 4096.0 + 0.5).astype(np.int64))
    differences = roots @ np.array([[0, 1, 0], [1, -1, 1], [0, 0, -1]], float)
    return (differences * (np.array([296, 500, 200]) / 2**15) + [-40.8 + 0.5, 0.5, 0.5]).then("Floor")


def _to_rgb(lab: Value) -> Value:
    graph = lab.graph
    roots = lab @ np.array([[1 / 2.55 / 116] * 3, [1 / 500, 0, 0], [0, 0, -1 / 200]]) + 16 / 116
    xyz = graph("Where", roots > 6 / 29, roots * roots * roots, (roots - 16 / 116) * (108 / 841))
    linear = (xyz @ np.linalg.inv(TO_XYZ).T).then("Clip", 0.0, 1.0)
    level = graph("Where", linear > 0.0031308, 1.055 * linear.then("Pow", 1 / 2.4) - 0.055, 12.92 * linear)
    return (255.0 * level).then("Round").astype(np.uint8)

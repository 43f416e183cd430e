"""Whether a photo is too dark or too blurred to judge, measured at the size that the model sees."""

from collections.abc import Mapping, Sequence

import numpy as np

from phytolab.models.onnx_builder import Value

LUMA = ((0.299,), (0.587,), (0.114,))  # a column, since ONNX Runtime is slow to multiply by a vector
BRIGHTEST = 0.02  # of the pixels: a leaf on black cloth is well lit
WIDE_STEP = 3
GRAIN = 0.75  # grey levels, which sensors and compression leave in any photo
LIMITS = {"dark": 40.0, "blurred": 0.09}
LEEWAY = 0.25  # of a limit, below the worst of a model's own photos


def add_quality(pixels: Value, shape: tuple[int, int]) -> None:
    """An output for each of LIMITS, which falls as the photo gets worse."""
    graph, grey = pixels.graph, pixels.astype(np.float32) @ LUMA
    brightest = grey.reshape(-1).largest(max(round(BRIGHTEST * shape[0] * shape[1]), 1))
    graph.output("dark", brightest.reduce("Mean", 0), np.float32, [])
    fine, coarse = (_curvatures(grey.reshape(1, 1, *shape), step) for step in (1, WIDE_STEP))
    # The worst direction counts, since a shaken camera blurs in only one.
    graph.output("blurred", ((fine - GRAIN) / (coarse + GRAIN)).reduce("Min", 0, 1), np.float32, [])


def limits(own_photos: Sequence[Mapping[str, np.ndarray]]) -> dict[str, float]:
    """Lowered for a model that learned from dark or soft photos, and so can judge them."""
    return {
        name: min(limit, float(np.quantile([photo[name] for photo in own_photos], 0.02)) - LEEWAY * limit)
        for name, limit in LIMITS.items()
    }


def _curvatures(grey: Value, step: int) -> Value:
    """The root mean square of the second difference, along each of four directions."""
    kernels = np.zeros((4, 1, 3, 3))
    for kernel, (row, column) in zip(kernels, ((0, 0), (0, 1), (0, 2), (1, 0)), strict=True):
        kernel[0, [row, 1, 2 - row], [column, 1, 2 - column]] = 1, -2, 1
    differences = grey.then("Conv", kernels, dilations=[step, step])
    return (differences * differences).reduce("Mean", 2, 3).then("Sqrt")

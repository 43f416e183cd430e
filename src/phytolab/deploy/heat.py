"""Heat maps: which parts of a photo speak for an answer. NumPy and Pillow alone, so bundles have them too."""

import math

import numpy as np
from PIL import Image, ImageFilter

from phytolab.deploy.predictor import Images, Infer, Predictor

WINDOWS = 36
BLUR = 1 / 12  # of the photo's side: enough to dissolve a lesion
RAMP = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])


def heat_maps(predictor: Predictor, pixels: Images, pulls: np.ndarray) -> np.ndarray:
    """Of one preprocessed photo: for each row of weights on the outputs, where their sum is raised."""
    maps = predictor.evidence(pixels, pulls) if predictor.evidence else None
    return _through_windows(predictor.infer, pixels, pulls) if maps is None else maps


def _through_windows(infer: Infer, pixels: Images, pulls: np.ndarray) -> np.ndarray:
    """For a model without gradients: its answer when all is blurred but one window, against the median's.

    Covering one place instead would find nothing on a leaf with several lesions, since the others suffice.
    """
    height, width, _ = pixels.shape
    side = math.sqrt(height * width)
    blurred = np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(BLUR * side)), np.float32)
    rows, columns = (
        _windows(length, math.ceil(math.sqrt(WINDOWS) * length / side)) for length in (height, width)
    )

    def along(row: np.ndarray) -> np.ndarray:
        sharp = row[:, None, None] * columns[:, None, :, None]
        return infer((blurred + sharp * (pixels - blurred)).round().astype(np.uint8))[0]

    leads = np.stack([along(row) for row in rows]) @ pulls.T
    return np.moveaxis(leads - np.median(leads, axis=(0, 1)), 2, 0)


def _windows(length: int, count: int) -> np.ndarray:
    """Along one side. Each is clear over its own cell, and fades out over a quarter of the next."""
    offsets = (np.arange(length) + 0.5) * count / length - (np.arange(count)[:, None] + 0.5)
    return (3 - 4 * np.abs(offsets)).clip(0, 1)


def overlaid(photo: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The photo in grey, under what is positive of the map. That is scaled to its own peak."""
    smooth = Image.fromarray(heat.astype(np.float32)).resize(photo.shape[1::-1], Image.Resampling.BICUBIC)
    places = np.asarray(smooth) * ((len(RAMP) - 1) / max(heat.max(), 1e-12))
    colours = np.dstack([np.interp(places, range(len(RAMP)), channel) for channel in RAMP.T])
    return ((photo.mean(axis=2, keepdims=True) + colours) / 2).astype(np.uint8)

"""Drawn pictures, on which an app or a browser can show that it computes what the bundle does."""

import numpy as np
from PIL import Image

from phytolab.data.demo import draw_leaf

DRAWN_SIDE = 96
# Each one's symptoms, width and height: one to be enlarged, an upright one, and one of a camera's size.
PICTURES: dict[str, tuple[dict[str, float], tuple[int, int]]] = {
    "test-picture-1.png": ({}, (160, 120)),
    "test-picture-2.png": ({"mosaic": 1}, (481, 643)),
    "test-picture-3.png": ({"powdery_mildew": 1}, (2403, 1801)),
}


def drawn(name: str) -> Image.Image:
    """Its hard edges show up a wrong resize, and keep the file small."""
    symptoms, size = PICTURES[name]
    leaf = draw_leaf(symptoms, DRAWN_SIDE, np.random.default_rng(size))
    return leaf.resize(size, Image.Resampling.NEAREST)

"""Build a large set of distinct pictures from a folder of class folders, for checks of time and memory.

    python benchmarks/large_set.py PHOTOS OUT --count 50000

Each picture is a photo of its class, turned and bent at random, so that no two are copies. Their likeness
makes more work for the search for copies than a real set does. Run it again to finish an interrupted set.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.preprocess import Preprocess
from phytolab.output.terminal import track
from phytolab.parallel import in_threads

KNOTS = 6


def bend(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    side = len(pixels)
    steps = np.linspace(-0.4, 0.4, KNOTS)
    knots = np.add.outer(1j * steps, steps) * np.exp(2j * np.pi * random.random())
    places = np.dstack([knots.real, knots.imag]) + random.normal(0, 0.035, (KNOTS, KNOTS, 2)) + 0.5
    field = cv2.resize((places * side).astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(pixels, field, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def build(photos: Path, out: Path, count: int, side: int) -> None:
    listing = index(Source(photos))
    entries = listing.entries[:: max(1, len(listing.entries) // count)]  # a small set draws on every class

    def multiply(place: int) -> None:
        folder = out / entries[place].label
        folder.mkdir(parents=True, exist_ok=True)
        pixels = Preprocess(side).load(listing.root / entries[place].path)
        for number in range(place, count, len(entries)):
            if not (file := folder / f"picture{number}.jpg").exists():
                Image.fromarray(bend(pixels, np.random.default_rng(number))).save(file, quality=85)

    sources = range(min(count, len(entries)))
    for _ in track(in_threads(multiply, sources), "Bending photos", len(sources)):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--side", type=int, default=224, help="2000 gives a camera's 4 megapixels")
    build(**vars(parser.parse_args()))

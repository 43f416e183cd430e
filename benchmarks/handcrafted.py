"""Photos a second for each block of handcrafted features at 224 px, and for texture in scikit-image.

python benchmarks/handcrafted.py PHOTOS
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops

from phytolab.config.composition import composer, resolve
from phytolab.data.index.walk import find_photos
from phytolab.data.preprocess import Preprocess
from phytolab.fusion.handcrafted import measure
from phytolab.fusion.settings import Features
from phytolab.parallel import cores, in_threads

PHOTOS = 500


def scikit_image_texture(pixels: np.ndarray, angles: list[int], distance: int) -> list[np.ndarray]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    matrices = graycomatrix(grey, [distance], np.radians(angles), symmetric=True, normed=True)
    return [graycoprops(matrices, name) for name in ("contrast", "correlation", "energy", "homogeneity")]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(folder: Path) -> None:
    with composer("fuse", again=None) as configs:
        blocks = Features(**resolve(configs.compose([]))["features"]).handcrafted
    photos = list(in_threads(Preprocess(224).load, islice(find_photos([folder]), PHOTOS)))
    times = {block: seconds(partial(measure, photos, block, options)) for block, options in blocks.items()}
    times["all three"] = sum(times.values())
    peer = partial(scikit_image_texture, **blocks["texture"])
    times["texture in scikit-image"] = seconds(lambda: list(in_threads(peer, photos)))
    print(f"{len(photos)} photos, {cores()} cores")
    for name, taken in times.items():
        print(f"{name}: {len(photos) / taken:,.0f} photos/s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

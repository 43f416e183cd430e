"""Time the decoder beside plain Pillow: python benchmarks/decoding.py PHOTOS."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageOps

from phytolab.data.decode import decode, resize
from phytolab.data.index.walk import find_photos

SIZE = 224
REPEATS = 3


def plain(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def milliseconds(read: Callable[[Path], Image.Image], paths: list[Path]) -> float:
    """CPU time per photo, from the file to a square of pixels."""
    start = time.process_time()
    for path in paths:
        resize(read(path), SIZE)
    return 1000 * (time.process_time() - start) / len(paths)


if __name__ == "__main__":
    paths = list(find_photos(map(Path, sys.argv[1:])))
    megapixels = sum(photo.width * photo.height for photo in (decode(path, SIZE) for path in paths)) / 1e6
    print(f"{len(paths)} photos of {megapixels / len(paths):.1f} megapixels on average")
    for name, read in {"plain Pillow": plain, "phytolab": lambda path: decode(path, SIZE).image}.items():
        print(f"{name}: {min(milliseconds(read, paths) for _ in range(REPEATS)):.1f} ms a photo")

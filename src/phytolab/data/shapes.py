"""How many photos a set has, and of what shape, from a look at a few of them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phytolab.data.cache import digest
from phytolab.data.decode import Unreadable, decode
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.parallel import in_threads

LOOKED_AT = 48


@dataclass(frozen=True)
class Glance:
    photos: int
    aspect: float  # height over width. Upright and lying photos in equal numbers make a square
    pixels: float


def glance(source: Source) -> Glance:
    listing = index(source)
    # Shuffled by name, so that more photos seldom change the few, and with them a shape that is cached.
    paths = sorted((entry.path for entry in listing.entries), key=lambda path: digest(Path(path).name))

    def sides_of(path: str) -> list[tuple[int, int]]:
        with suppress(Unreadable):  # it is named when the whole set is read
            photo = decode(listing.root / path, 1)
            return [(photo.height, photo.width)]
        return []

    found = in_threads(sides_of, paths[:LOOKED_AT])
    height, width = np.exp(np.log([sides for each in found for sides in each] or [(1, 1)]).mean(axis=0))
    return Glance(len(paths), float(height / width), float(height * width))

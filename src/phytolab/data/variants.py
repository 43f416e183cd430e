"""A set's photos as they are and as they might arrive: an endless, numbered row of variants.

The first pass over the photos leaves them as they are, and each later pass gives every photo another change.
A pass takes the photos in one shuffled order, so however many variants are taken, they are a fair sample.
Nothing here looks at a label.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from phytolab.data.changes import CHANGES

UNCHANGED = ""
MOST_CHECKED = 1200


def variants(photos: int, count: int) -> pd.DataFrame:
    """The first `count`, each with the `row` of its photo, and its `change`."""
    numbers = np.arange(count)
    passes, places = np.divmod(numbers, photos)
    changes = np.array(list(CHANGES), object)[(places + passes) % len(CHANGES)]
    rows = np.random.default_rng(0).permutation(photos)[places]
    return pd.DataFrame({"variant": numbers, "row": rows, "change": np.where(passes, changes, UNCHANGED)})


def enough_to_check(photos: int) -> pd.DataFrame:
    """Variants that suffice to calibrate a model for the changes, and to score it under them."""
    return variants(photos, photos + min(2 * photos, MOST_CHECKED))


def with_variants(part: pd.DataFrame, among: pd.DataFrame) -> pd.DataFrame:
    """A row for each variant of these photos, the unchanged ones first and in their order."""
    joined = part.merge(among, on="row")
    joined = joined[is_unchanged(joined) | (joined["copy"] == 0)]  # paper A's copies are altered already
    return joined.sort_values("change", key=lambda change: change != UNCHANGED, kind="stable")


def is_unchanged(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return (rows["change"] == UNCHANGED).to_numpy()


def changed(pixels: NDArray[np.uint8], rows: pd.DataFrame) -> NDArray[np.uint8]:
    """The pixels of these variants, from those of their photos. Half of the changed ones are mirrored too."""
    pixels = pixels.copy()
    for place in np.flatnonzero(~is_unchanged(rows)):
        random = np.random.default_rng(rows["variant"].iloc[place])
        image = Image.fromarray(pixels[place, :, :: random.choice([1, -1])])
        pixels[place] = np.asarray(CHANGES[rows["change"].iloc[place]](image, random))
    return pixels

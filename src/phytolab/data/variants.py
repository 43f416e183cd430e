"""A set's photos as they are and as they might arrive: an endless, numbered row of variants.

The first pass over the photos leaves them as they are, and each later pass gives every photo another change.
A pass takes the photos in one shuffled order, so however many variants are taken, they are a fair sample.
That order comes from the photos' contents, and so nearly every photo keeps its variants as the set changes.
Nothing here looks at a label or a name.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from xxhash import xxh3_64_intdigest

from phytolab.data.changes import CHANGES

UNCHANGED = ""
MOST_CHECKED = 1200


def variants(contents: Sequence[str], count: int) -> pd.DataFrame:
    """The first `count`, each with the `row` of its photo, its `change`, and a `seed` that is its alone."""
    repeats = pd.Series(contents).groupby(np.array(contents)).cumcount()
    lots = np.array(
        [xxh3_64_intdigest(f"{c} {n}".encode()) >> 2 for c, n in zip(contents, repeats, strict=True)]
    )
    numbers = np.arange(count)
    passes, places = np.divmod(numbers, len(lots))
    changes = np.array(list(CHANGES), object)[(places + passes) % len(CHANGES)]
    rows = _in_turns(np.argsort(lots))[places]
    changes, seeds = np.where(passes, changes, UNCHANGED), lots[rows] + passes
    return pd.DataFrame({"variant": numbers, "row": rows, "change": changes, "seed": seeds})


def _in_turns(order: NDArray[np.intp]) -> NDArray[np.intp]:
    """One from each of as many stretches as there are changes, in turn.

    The changes go round too, so a stretch shares one. A new photo then moves only those at a stretch's end,
    where dealing `order` itself would give every later photo another change.
    """
    dealt = np.empty_like(order)
    for turn, stretch in enumerate(np.array_split(order, len(CHANGES))):
        dealt[turn :: len(CHANGES)] = stretch
    return dealt


def enough_to_check(contents: Sequence[str]) -> pd.DataFrame:
    """Variants that suffice to calibrate a model for the changes, and to score it under them."""
    return variants(contents, len(contents) + min(2 * len(contents), MOST_CHECKED))


def names_of(rows: pd.DataFrame) -> list[str]:
    """What each variant is called in any set that has it."""
    return [f"{seed:x} {change}" for seed, change in zip(rows["seed"], rows["change"], strict=True)]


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
        random = np.random.default_rng(rows["seed"].iloc[place])
        image = Image.fromarray(pixels[place, :, :: random.choice([1, -1])])
        pixels[place] = np.asarray(CHANGES[rows["change"].iloc[place]](image, random))
    return pixels

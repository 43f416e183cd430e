"""Arrays computed once from each variant of a photo, whatever set it is in."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.shelf import Row, Rows, Shelf
from phytolab.data.survey import PixelCache
from phytolab.data.variants import changed, names_of
from phytolab.models.description import FUSION_FORMAT

SECONDS = "seconds"

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Extractor:
    name: str
    key: object  # all that its arrays depend on, but the pixels
    describe: Callable[[np.ndarray], Arrays]  # each with a row for each photo
    batch: int = 64
    map: Callable[[Any, Iterable[Any]], Iterator[Arrays]] = map
    alter: Callable[[np.ndarray, pd.DataFrame], np.ndarray] = changed


def extracted(
    pixels: PixelCache, variants: pd.DataFrame, extractor: Extractor, unread: Collection[str] = ()
) -> Rows:
    """Beside the extractor's arrays, the value `SECONDS` is the time that each row took, now or earlier."""

    def describe(rows: pd.DataFrame) -> Arrays:
        return extractor.describe(extractor.alter(pixels.take(rows["row"].to_numpy()), rows))

    def make(places: list[int]) -> Iterator[Row]:
        starts, before = range(0, len(places), extractor.batch), time.perf_counter()
        batches = [variants.iloc[places[start : start + extractor.batch]] for start in starts]
        for batch, arrays in zip(batches, extractor.map(describe, batches), strict=True):
            seconds, before = ((now := time.perf_counter()) - before) / len(batch), now
            for place in range(len(batch)):
                yield {SECONDS: seconds} | {name: array[place] for name, array in arrays.items()}

    shelf = Shelf(extractor.name, [FUSION_FORMAT, asdict(pixels.preprocess), extractor.key], unread)
    return shelf.fill(names_of(variants), make, f"Extracting {extractor.name} features")

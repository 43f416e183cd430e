"""Arrays computed once from variants of photos. They are cached in chunks, so a stopped job loses little."""

import time
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from phytolab.data.cache import cached
from phytolab.data.survey import PixelCache
from phytolab.data.variants import changed
from phytolab.models.description import FUSION_FORMAT
from phytolab.output.terminal import progress

CHUNK = 512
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


@dataclass(frozen=True)
class Chunks:
    """The rows of an array run on from one folder to the next."""

    folders: tuple[Path, ...]

    def __add__(self, other: Self) -> Self:
        return type(self)(self.folders + other.folders)

    def whole(self, name: str) -> np.ndarray:
        return np.concatenate([np.load(folder / f"{name}.npy") for folder in self.folders])

    def rows_of(self, name: str) -> "RowsOnDisk":
        return RowsOnDisk([folder / f"{name}.npy" for folder in self.folders])


class RowsOnDisk:
    """An array too large for memory. Rows are read from its files: mapped, they would stay resident."""

    def __init__(self, files: list[Path]) -> None:
        self._files, self._offsets, self._starts = files, [], [0]
        for file in files:  # one at a time, since a map holds its file open and macOS allows only 256
            mapped = np.load(file, mmap_mode="r")
            self._offsets.append(mapped.offset)
            self._starts.append(len(self) + len(mapped))
        self._shape, self._dtype = mapped.shape[1:], mapped.dtype

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def key(self) -> list[str]:
        """The cache names each folder by all that its arrays depend on."""
        return [file.parent.name for file in self._files]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        taken = np.empty((len(rows), *self._shape), self._dtype)
        for row, place in zip(rows, taken, strict=True):
            chunk = bisect(self._starts, row) - 1
            with self._files[chunk].open("rb", buffering=0) as file:
                file.seek(self._offsets[chunk] + (row - self._starts[chunk]) * place.nbytes)
                file.readinto(place)
        return taken


def extracted(pixels: PixelCache, variants: pd.DataFrame, extractor: Extractor) -> Chunks:
    """Beside the extractor's arrays, `SECONDS` holds the time that each chunk took, now or earlier."""

    def describe(rows: pd.DataFrame) -> Arrays:
        arrays = extractor.describe(extractor.alter(pixels.take(rows["row"].to_numpy()), rows))
        bar.advance(task, len(rows))
        return arrays

    def build(chunk: pd.DataFrame, folder: Path) -> None:
        start = time.perf_counter()
        batches = list(extractor.map(describe, _pieces(chunk, extractor.batch)))
        np.save(folder / SECONDS, [time.perf_counter() - start])
        for name in batches[0]:
            np.save(folder / name, np.concatenate([batch[name] for batch in batches]))

    folders, done = [], 0
    with progress() as bar:
        task = bar.add_task(f"Extracting {extractor.name} features", total=len(variants))
        for chunk in _pieces(variants, CHUNK):
            key = [FUSION_FORMAT, pixels.key, extractor.key, chunk["variant"].iloc[[0, -1]].tolist()]
            folders.append(cached(extractor.name, key, partial(build, chunk)))
            bar.update(task, completed=(done := done + len(chunk)))
    return Chunks(tuple(folders))


def _pieces(rows: pd.DataFrame, length: int) -> list[pd.DataFrame]:
    return [rows.iloc[start : start + length] for start in range(0, len(rows), length)]

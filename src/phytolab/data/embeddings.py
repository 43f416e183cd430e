"""Where each photo of a run lies among the others, as its model sees them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile
from zlib import error as BadStream

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.errors import UserError
from phytolab.output import files

FORMAT = 1
COLUMNS = {"path": str, "day": str, "site": str, "x": np.float32, "y": np.float32}


@dataclass(frozen=True)
class Embeddings:
    """Only their directions are kept, in a byte for each number.

    In `photos`, a day or a site that is not known is empty. `x` and `y` are NaN for a photo that is not on
    the report's map.
    """

    photos: pd.DataFrame  # a row each, with COLUMNS
    codes: NDArray[np.int8]

    @classmethod
    def of(cls, photos: pd.DataFrame, vectors: np.ndarray) -> Self:
        peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-30)
        table = photos.reindex(columns=list(COLUMNS)).reset_index(drop=True)
        return cls(table, np.rint(vectors / peaks * 127).astype(np.int8))

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """Of unit length, so that the product of two is their cosine similarity."""
        vectors = self.codes.astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)

    def take(self, paths: pd.Series) -> Self:
        """Those of these photos, in this order."""
        rows = pd.Index(self.photos["path"]).get_indexer(pd.Index(paths))
        if (rows < 0).any():
            raise UserError(f"The run has no embedding of {paths[rows < 0].iloc[0]}. Copy the run again.")
        return type(self)(self.photos.iloc[rows].reset_index(drop=True), self.codes[rows])

    def write(self, path: Path) -> None:
        columns = {name: self.photos[name].to_numpy(kind) for name, kind in COLUMNS.items()}
        with files.whole(path) as scratch:
            np.savez_compressed(scratch, format=FORMAT, codes=self.codes, **columns)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as stored:
                files.require_format(stored["format"].item(), FORMAT, str(path))
                photos = pd.DataFrame({name: stored[name].astype(kind) for name, kind in COLUMNS.items()})
                codes = stored["codes"].astype(np.int8)
            if codes.ndim != 2 or len(codes) != len(photos) or not photos["path"].is_unique:
                raise ValueError("its arrays do not fit together")
        except (BadStream, BadZipFile, EOFError, KeyError, OSError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged. Copy it again from its run, or delete it.") from error
        return cls(photos, codes)

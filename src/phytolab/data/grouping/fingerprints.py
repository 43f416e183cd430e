"""A few bytes for each photo that a model learned from, by which it and its copies are known again.

A fingerprint says only whether the photo is lighter or darker than its surroundings at some fixed spots.
It keeps no colour, no grey level and no name.
"""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from phytolab.data.grouping.detail import detail, levels, sample
from phytolab.errors import UserError
from phytolab.output import files

if TYPE_CHECKING:  # a bundle reads its fingerprints without pandas
    import pandas as pd

    from phytolab.data.photo_set import PhotoSet

# Raise it with any change to what is stored: bundles in the field hold these bits.
FORMAT = 1
COARSE, FINE = (2.0, 5.0), (0.9, 1.8)  # the two blurs, in pixels, whose difference is the detail

# Spots are x + iy, in pixels from the middle of the thumbnail.
RINGS = np.linspace(5, 26, 8)[:, None] * np.exp(2j * np.pi * np.arange(32) / 32)
GRID = np.linspace(-28.75, 28.75, 24) + 1j * np.linspace(-28.75, 28.75, 24)[:, None]

RECORD = np.dtype([("digest", "<u8"), ("rings", "u1", RINGS.size // 8), ("grid", "u1", GRID.size // 8)])
_MAGIC = b"phytolab fingerprints "


def fingerprints_of(photos: "PhotoSet", rows: "pd.DataFrame", inherited: bytes = b"") -> bytes:
    """`rows` are those of the photo table that a model learned from, or that chose anything for it."""
    return take_fingerprints((photos.survey.thumbnails[row] for row in rows["row"].unique()), inherited)


def take_fingerprints(thumbnails: Iterable[np.ndarray], inherited: bytes = b"") -> bytes:
    """Sorted by their digests, so that their order says nothing of names or classes."""
    records = np.array([_record(thumbnail) for thumbnail in thumbnails], RECORD)
    if inherited:  # from the model that this one started from
        records = np.concatenate([read_fingerprints(inherited), records])
    distinct = np.unique(records["digest"], return_index=True)[1]
    return b"%s%d\n%s" % (_MAGIC, FORMAT, records[distinct].tobytes())


def read_fingerprints(content: bytes) -> np.ndarray:
    """The records, of type `RECORD`."""
    header, _, records = content.partition(b"\n")
    version = header.removeprefix(_MAGIC)
    if version.isdigit() and len(version) < 9:
        files.require_format(int(version), FORMAT, "The record of the model's training photos")
        if records and not len(records) % RECORD.itemsize:
            return np.frombuffer(records, RECORD)
    raise UserError("The fingerprints of the model's training photos are damaged. Copy the model again.")


def digest(thumbnail: np.ndarray) -> int:
    """Knows the very same picture, even one without any detail."""
    return int.from_bytes(hashlib.sha256(thumbnail.tobytes()).digest()[:8])


def _record(thumbnail: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    grey = levels(thumbnail)
    rings, grid = sample(detail(grey, COARSE), RINGS), sample(detail(grey, FINE), GRID)
    return digest(thumbnail), np.packbits(rings > 0), np.packbits(grid > 0)

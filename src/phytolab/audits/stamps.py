"""Marks that sit in the same place in many photos: a date stamp, a watermark, a ruler."""

from dataclasses import dataclass

import cv2
import numpy as np

from phytolab.audits.classes import all_classes
from phytolab.data.decode import DRAFT_FLOOR
from phytolab.data.photo_set import PhotoSet
from phytolab.data.preprocess import Preprocess
from phytolab.data.sampling import balanced_sample
from phytolab.parallel import in_threads

SAMPLE = 240
MIN_CONTRAST = 6
MIN_SHARE = 0.3
MIN_STANDARD_ERRORS = 5
MIN_PIXELS = 20
MARGIN = 4
EXAMPLES = 4


@dataclass(frozen=True)
class Stamp:
    label: str | None
    """The class that bears it, or None where the whole set does."""
    box: tuple[slice, slice]
    average: np.ndarray
    """The mean of the photos looked at, in which all that moves is blurred away."""
    examples: list[str]
    """Paths of the photos that show it best."""

    @property
    def place(self) -> str:
        down, across = (3 * (span.start + span.stop) // (2 * DRAFT_FLOOR) for span in self.box)
        return f"{('top', '', 'bottom')[down]} {('left', 'centre', 'right')[across]}".strip()


def find_stamp(photos: PhotoSet) -> Stamp | None:
    """Looks at one photo of a group at most, since a burst repeats its whole scene."""
    table = photos.table.drop_duplicates("related")
    sample = table.iloc[balanced_sample(table["label"], SAMPLE)]
    if len(sample) < MIN_STANDARD_ERRORS**2:
        return None
    paths, classes = sample["path"].to_numpy(), all_classes(photos)
    pictures = np.stack(
        list(in_threads(Preprocess(DRAFT_FLOOR).load, (photos.root / path for path in paths)))
    )
    lines = np.stack([_lines(picture) for picture in pictures])
    for label in (None, *sorted(set(classes))):
        among = np.flatnonzero(sample.index.isin(classes.index[classes == label]) | (label is None))
        if (pattern := _common(lines[among])).any():
            likeness = (lines[among] * pattern).sum(axis=(1, 2))
            examples = paths[among[np.argsort(-likeness, kind="stable")[:EXAMPLES]]].tolist()
            return Stamp(label, _box(pattern), pictures[among].mean(axis=0).astype(np.uint8), examples)
    return None


def _lines(picture: np.ndarray) -> np.ndarray:
    """+1 on fine light lines, -1 on fine dark ones."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 1)
    return (np.sign(detail) * (np.abs(detail) > MIN_CONTRAST)).astype(np.int8)


def _common(lines: np.ndarray) -> np.ndarray:
    """The lines of the largest patch that too many photos share for chance, or all zeros."""
    net, drawn = lines.sum(axis=0), np.abs(lines).sum(axis=0)
    steady = np.abs(net) > np.maximum(MIN_SHARE * len(lines), MIN_STANDARD_ERRORS * np.sqrt(drawn))
    patches = cv2.connectedComponents(cv2.dilate(steady.astype(np.uint8), np.ones((9, 9), np.uint8)))[1]
    sizes = np.bincount(patches[steady], minlength=1)
    return np.sign(net) * (steady & (patches == sizes.argmax()) & (sizes.max() >= MIN_PIXELS))


def _box(pattern: np.ndarray) -> tuple[slice, slice]:
    down, across = (
        slice(max(int(at.min()) - MARGIN, 0), min(int(at.max()) + 1 + MARGIN, DRAFT_FLOOR))
        for at in np.nonzero(pattern)
    )
    return down, across

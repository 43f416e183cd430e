"""Copies whose background was painted over, and the photos that they were made from."""

from collections.abc import Iterator, Sequence

import numpy as np

from phytolab.data.grouping.detail import detail, levels
from phytolab.data.grouping.fills import Fill, distance, fill_of, find_fill
from phytolab.data.grouping.in_place import KeyIndex, keys_of, posed
from phytolab.data.grouping.overlay import agree
from phytolab.data.shelf import Row, Rows
from phytolab.output.terminal import track

# Shares of the thumbnail.
MIN_PAINTED = 0.02
MIN_DETAILED = 0.008

# Grey levels.
CLEAR_OF_FILL = 15
BLEEDING = 25  # JPEG smears colours across an edge
COLOUR_TOLERANCE = 7
UNTOUCHED = 2.5
MIN_DETAIL = 2

MOST_UNEXPLAINED = 0.05  # of the untouched pixels


def fill_marks(picture: np.ndarray) -> Row:
    fill = find_fill(picture)
    return {"fill": fill and fill.colour.tolist(), "keys": keys_of(picture, fill, poses=1)[0]}


def find_cut_outs(pictures: Sequence[np.ndarray], marks: Rows) -> Iterator[tuple[int, int]]:
    """Pairs of a cut-out and its original, by their places in the sequence. `marks` are `fill_marks`."""
    colours = enumerate(marks.values("fill"))
    filled = {place: fill_of(pictures[place], np.array(colour)) for place, colour in colours if colour}
    if not filled:
        return
    index = KeyIndex(marks.whole("keys"))

    def painted(suspect: tuple[int, int]) -> int:
        return int(fill.where.sum()) if (fill := filled.get(suspect[0])) else 0

    for own, fill in track(filled.items(), "Looking for cut-outs", len(filled)):
        # One original each, the most complete: a scrap of a fixed background must not tie a set together.
        for other, pose in sorted(index.suspects(own, keys_of(pictures[own], fill)), key=painted):
            cut_out = np.ascontiguousarray(posed(pictures[own], pose))
            if _is_cut_from(cut_out, Fill(fill.colour, posed(fill.where, pose)), pictures[other]):
                yield own, other
                break


def _is_cut_from(cut_out: np.ndarray, fill: Fill, whole: np.ndarray) -> bool:
    if np.mean(fill.where & (distance(whole, fill.colour) > CLEAR_OF_FILL)) < MIN_PAINTED:
        return False
    kept = fill.kept
    return _is_blend(cut_out, fill, whole) or (_tells(whole, kept) and agree(cut_out, whole, kept))


def _is_blend(cut_out: np.ndarray, fill: Fill, whole: np.ndarray) -> bool:
    """Under a ragged mask few pixels are clear of the edge, but each is a blend of the photo and the fill."""
    left, full = (picture.astype(np.float32) - fill.colour for picture in (cut_out, whole))
    remains, before = np.abs(levels(left)), np.abs(levels(full))
    blend = full * (remains / (before + 1e-6)).clip(max=1)[..., None]
    unexplained = (distance(left, blend) > BLEEDING) | (remains > before + UNTOUCHED + 1)
    untouched = (distance(left, full) <= COLOUR_TOLERANCE) & (np.abs(before - remains) < UNTOUCHED)
    untouched &= before > CLEAR_OF_FILL
    return bool(unexplained.sum() <= MOST_UNEXPLAINED * untouched.sum()) and _tells(whole, untouched)


def _tells(picture: np.ndarray, where: np.ndarray) -> bool:
    """A plain background equals any other, and proves nothing."""
    fine = detail(levels(picture), (0.8, 2), where.astype(np.float32))
    return bool(np.mean(np.abs(fine) > MIN_DETAIL) >= MIN_DETAILED)

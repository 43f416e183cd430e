"""Tell the masks of a set that also serves segmentation from its photos."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phytolab.data.decode import DRAFT_FLOOR, Unreadable, decode
from phytolab.data.index.listing import spread, stem_of, words_of

MOST_COLOURS = 64

_MASK_WORDS = re.compile(r"\b(masks?|annotations?|ground ?truths?|segmentations?|trimaps?|m[aá]scaras?)\b")
_SHORT_WORDS = re.compile(r"\b(gt|seg|ann|labels?)\b")  # these may mean other things, so the colours decide


def find_masks(root: Path, paths: list[str]) -> set[str]:
    """Files that show two of three signs: a mask's name, a photo of the same name, and flat colours.

    Files are judged together that share a folder, an extension and an addition to their photo's name.
    """
    shared = len(posixpath.commonpath([posixpath.dirname(path) for path in paths]))
    named = {path for path in paths if _MASK_WORDS.search(words_of(path[shared:]))}
    hinted = {path for path in paths if _SHORT_WORDS.search(words_of(path[shared:]))}
    by_stem = defaultdict(list)
    for path in paths:
        if path not in named:
            by_stem[stem_of(path)].append(path)

    kinds: dict[tuple[object, ...], dict[str, str | None]] = defaultdict(dict)
    for path in paths:
        twins = (
            (added, t) for stem, added in _cuts(stem_of(path)) for t in by_stem.get(stem, ()) if t != path
        )
        added, twin = next(twins, ("", None))
        if twin or path in named or path in hinted:
            kinds[posixpath.dirname(path), posixpath.splitext(path)[1], added, path in named][path] = twin

    def are_masks(twins: dict[str, str | None]) -> bool:
        sample = spread(list(twins), 3)
        if sample[0] in named:
            return 2 * sum(map(bool, twins.values())) > len(twins) or all(_is_flat(root / p) for p in sample)
        return all(_is_flat(root / p) and (p in hinted or not _is_flat(root / str(twins[p]))) for p in sample)

    masks = {path for twins in kinds.values() if are_masks(twins) for path in twins}
    return masks if len(masks) < len(paths) else set()


def _cuts(stem: str) -> Iterator[tuple[str, str]]:
    """The names that a photo of this mask could have, each with what was added: `leaf7` and `_gt`."""
    for cut in list(re.finditer(r"[-_. ]|(?<=\d)(?=[^\W\d_])", stem))[-2:]:
        if not re.search(r"\d", stem[cut.start() :]):
            yield stem[: cut.start()], stem[cut.start() :]
    if prefix := re.match(r"[^\W\d_]+[-_. ]", stem):
        yield stem[prefix.end() :], prefix[0]
    yield stem, ""


def _is_flat(path: Path) -> bool:
    """A few exact colours; or black and white alone, give or take what JPEG does to their edges."""
    try:
        image = decode(path, DRAFT_FLOOR).image
    except Unreadable:
        return False
    pixels = np.asarray(image)
    black, white = (pixels.max(axis=2) < 48).mean(), (pixels.min(axis=2) > 207).mean()
    return image.getcolors(MOST_COLOURS) is not None or (black + white > 0.97 and min(black, white) > 0.01)

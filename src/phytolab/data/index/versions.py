"""Notice a set that was published in several versions, such as colour, grey and cut out, and keep one."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from phytolab.data.decode import DRAFT_FLOOR, Unreadable, decode
from phytolab.data.index.class_folders import Folder, unwrapped
from phytolab.data.index.listing import CONTAINERS, class_key, parts_among, spread, stem_of, words_of

LEAST_CORRELATION = 0.9
_SIDE = 48

_ORIGINAL = re.compile(r"colou?r(ed)?|rgb|orig(inals?)?|raw|(without|no|not|non|un) ?aug\w*")
_DERIVED = re.compile(
    r"gr[ae]y( ?scale)?|segmented|masked|(with )?aug(mented|mentation)?|resized|cropped|enhanced"
    r"|(pre ?)?processed|(background|bg) removed|(no|without) ?(background|bg)"
)


def other_versions(root: Path, folder: Folder) -> Iterator[tuple[Folder, list[Folder]]]:
    """Each original, with the folders beside it that hold its photos again."""
    subfolders = unwrapped(root, folder).subfolders()
    if parts := parts_among(subfolders):
        for name in parts:
            yield from other_versions(root, subfolders[name])
    elif found := _hold_the_same_folders(list(subfolders.values())) and _versions(root, subfolders):
        yield found
    else:  # `rust/original` beside `rust/augmented`
        for inner in map(Folder.subfolders, subfolders.values()):
            if any(map(_ORIGINAL.fullmatch, map(words_of, inner))) and (found := _versions(root, inner)):
                yield found


def _versions(root: Path, folders: dict[str, Folder]) -> tuple[Folder, list[Folder]] | None:
    if len(folders) < 2:
        return None
    names = _distinctive(list(folders))
    derived = {name for name in folders if _DERIVED.fullmatch(names[name])}
    called = [name for name in folders if _ORIGINAL.fullmatch(names[name])]
    # Making a photo grey, small or cut out leaves it fewer colours.
    rest = called or [name for name in folders if name not in derived] or list(folders)
    original = folders[max(rest, key=lambda name: _colours(root / folders[name].photos[0]))]
    others = {name: folder for name, folder in folders.items() if folder is not original}
    if all((called and name in derived) or _repeats(root, original, f) for name, f in others.items()):
        return original, list(others.values())
    return None


def _hold_the_same_folders(folders: list[Folder]) -> bool:
    inside = [
        set(map(class_key, folder.subfolders())) if folder.holds_folders() else set() for folder in folders
    ]
    return all(len(names & inside[0]) > max(1, len(names | inside[0]) / 2) for names in inside)


def _distinctive(names: list[str]) -> dict[str, str]:
    """Each name without the words that all of them begin with, and those that say nothing."""
    words = [words_of(name).split() for name in names]
    shared = next(
        (n for n, same in enumerate(zip(*words, strict=False)) if len(set(same)) > 1), min(map(len, words))
    )
    return {
        name: " ".join(word for word in own[shared:] if word not in CONTAINERS)
        for name, own in zip(names, words, strict=True)
    }


def _repeats(root: Path, original: Folder, other: Folder) -> bool:
    """Names alone do not tell: two crops may each number their photos from 1."""

    def shows_again(path: str) -> bool:
        place = posixpath.dirname(path.removeprefix(original.prefix))
        name = re.compile(rf"(?<!\d){re.escape(stem_of(path))}(?!\d)")
        nearby = (
            p
            for p in other.photos
            if class_key(posixpath.dirname(p.removeprefix(other.prefix))) == class_key(place)
        )
        return any(
            _alike(root / path, root / p) for p in islice((p for p in nearby if name.search(stem_of(p))), 3)
        )

    sample = spread(original.photos, 7)
    return 2 * sum(map(shows_again, sample)) > len(sample)


def _alike(photo: Path, version: Path) -> bool:
    """Whether light and dark agree, wherever the version has not been cut away."""
    one, other = (np.asarray(_small(path).convert("L"), float).ravel() for path in (photo, version))
    kept = (other > 16) & (other < 240)
    if kept.sum() < _SIDE or not (one[kept].std() and other[kept].std()):
        return False
    return bool(np.corrcoef(one[kept], other[kept])[0, 1] > LEAST_CORRELATION)


def _colours(path: Path) -> int:
    return len(_picture(path).getcolors(2**24) or ())


def _small(path: Path) -> Image.Image:
    return _picture(path).resize((_SIDE, _SIDE), Image.Resampling.NEAREST)


def _picture(path: Path) -> Image.Image:
    try:
        return decode(path, DRAFT_FLOOR).image
    except Unreadable:
        return Image.new("RGB", (1, 1))

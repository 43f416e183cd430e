"""What the indexer returns, and the rules for names that folders and label tables share."""

import math
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal, Self

from phytolab.data.target import Targets

Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = ("train", "val", "test")
ONE_LABEL = Targets.one_label(())  # whose classes are not yet known

# Words for a folder that merely holds photos.
CONTAINERS = frozenset(
    {"image", "images", "img", "imgs", "photo", "photos", "pictures", "jpeg", "jpg", "jpegimages", "dcim"}
    | {"data", "dataset", "set", "batch", "part", "obj"}
)

_PART_NAMES: dict[Part, str] = {
    "train": "train|training",
    "val": "val|valid|validate|validation|dev",
    "test": "test|testing|hold ?out|held ?out",
}
_PART_WORD = re.compile(
    rf"[-_. ]?(?<![a-z])({'|'.join(_PART_NAMES.values())})(?![a-z])[-_. ]?", re.IGNORECASE
)


@dataclass(frozen=True)
class Entry:
    """One labelled photo. `path` is relative to the root, with forward slashes."""

    path: str
    label: str
    group: str | None = None
    fold: int | str | None = None
    split: Part | None = None
    site: str | None = None
    truths: tuple[str, ...] = ()  # a text for each target, unless `label` is the only one

    @property
    def cells(self) -> tuple[str, ...]:
        """A text for each target, which is empty where the truth is unknown."""
        return self.truths or (self.label,)

    def with_cells(self, targets: Targets, cells: tuple[str, ...]) -> Self:
        return replace(self, label=targets.caption(cells), truths=() if targets.is_one_label else cells)


@dataclass(frozen=True)
class Review:
    """What was done to a set's labels on the page of `phytolab review`."""

    originals: tuple[Entry, ...]  # of the photos whose truths differ now; empty cells for a new photo
    dropped: int
    targets: Targets  # with any class that only the originals have


@dataclass(frozen=True)
class Sheet:
    """A label table as it was read, for whoever writes it out again. Columns go by position."""

    headers: Sequence[str]
    targets: Sequence[tuple[int, ...]]
    roles: Mapping[str, int]  # the path, and any site, group, fold or split
    rows: Mapping[str, Sequence[str]]  # by photo, with or without a label
    dropped: Collection[str]
    grades: tuple[str, ...]  # their order, if the table brings it


@dataclass(frozen=True)
class Listing:
    """The photos of a set, sorted by path. `notes` tell the user what was left out or assumed."""

    root: Path
    entries: tuple[Entry, ...]
    notes: tuple[str, ...] = ()
    targets: Targets = ONE_LABEL
    review: Review | None = None
    sheets: tuple[Sheet, ...] = ()


def tidy(name: str) -> str:
    """A name with composed accents and without stray or invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").replace("\ufeff", "").split())


def class_key(name: str) -> str:
    """Equal for two spellings of one class: letter case, spacing and underscores do not count."""
    return tidy(unicodedata.normalize("NFKC", name).replace("_", " ").casefold())


@lru_cache(maxsize=2**12)
def part_named(name: str) -> Part | None:
    """The part of a split that a name such as `Valid` or `test_set` stands for."""
    key = class_key(name.replace("-", " "))
    for part, words in _PART_NAMES.items():
        if re.fullmatch(rf"({words}) ?(set|data|dataset|images|split)?", key):
            return part
    return None


def part_among_words(name: str) -> Part | None:
    """The part that a name such as `labels_test` or `train_subset0` speaks of. `train_val` trains."""
    parts = {part_named(word) for word in words_of(name).replace("trainval", "train").split()} - {None}
    return "train" if parts == {"train", "val"} else parts.pop() if len(parts) == 1 else None


def without_part(name: str) -> str:
    return _PART_WORD.sub("", name)


def parts_among(names: Iterable[str]) -> dict[str, Part]:
    """The names that stand for a part: by themselves, or as `beans_train` does beside `beans_test`."""
    families: dict[str, dict[str, Part]] = defaultdict(dict)
    for name in names:
        if part := part_named(name) or part_among_words(name):
            families[class_key(without_part(name))][name] = part
    return {
        name: part
        for family in families.values()
        for name, part in family.items()
        if part_named(name) or {"train"} < set(family.values())
    }


def name_parts(names: Collection[str]) -> dict[str, Part]:
    """The part of each name that has one. Beside a training part alone, any one other name is held out."""
    found: dict[str, Part | None] = dict.fromkeys(names) | parts_among(names)
    unknown = {class_key(name) for name, part in found.items() if part is None}
    if set(found.values()) == {"train", None} and len(unknown) == 1:
        return {name: part or "test" for name, part in found.items()}
    return {name: part for name, part in found.items() if part}


def words_of(name: str) -> str:
    """The words of a name, in lower case and without its numbers: `trainLabels_v2` is `train labels v`."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tidy(name)).casefold()))


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].casefold()


def spread(names: Sequence[str], count: int) -> Sequence[str]:
    """At most `count` of the names, evenly spaced."""
    return names[:: math.ceil(len(names) / count) or 1]


def some(names: Collection[str], shown: int = 5) -> str:
    """The first few names and a count of the rest, for a message."""
    rest = len(names) - shown
    return ", ".join(islice(names, shown)) + (f" and {rest:,} more" if rest > 0 else "")

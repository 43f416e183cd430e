"""Read labels, and a given split, from the folders that photos lie in."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from phytolab.data.index.listing import (
    CONTAINERS,
    Entry,
    Listing,
    Part,
    class_key,
    name_parts,
    part_among_words,
    part_named,
    parts_among,
    some,
    without_part,
    words_of,
)
from phytolab.data.index.source import LabelFrom
from phytolab.data.index.walk import Files, contents
from phytolab.errors import UserError

_HEALTHY = frozenset(
    {"healthy", "health", "normal", "fresh", "saudável", "saudavel", "sadia", "sadio", "sano", "sana"}
    | {"sain", "saine", "gesund", "sehat"}
)


@dataclass(frozen=True)
class Folder:
    """A folder, and every photo at any depth below it. All paths are relative to the root."""

    prefix: str
    photos: list[str]

    def subfolders(self) -> dict[str, "Folder"]:
        photos: dict[str, list[str]] = defaultdict(list)
        for path in self.photos:
            name, slash, _ = path.removeprefix(self.prefix).partition("/")
            if slash:
                photos[name].append(path)
        return {name: Folder(f"{self.prefix}{name}/", paths) for name, paths in photos.items()}

    def holds_folders(self) -> bool:
        """Whether its photos are sorted into subfolders, give or take a stray one."""
        return 2 * sum("/" in path.removeprefix(self.prefix) for path in self.photos) > len(self.photos)


class _Place(NamedTuple):
    """Where a photo lies: its part, its top folder below that, and the next folder that has a meaning."""

    path: str
    part: Part | None
    top: str
    inner: str


_Parts = list[tuple[Part | None, Folder]]


@dataclass(frozen=True)
class Sorting:
    """How the photos are sorted into folders. `parts` are the folders that hold the class folders."""

    files: Files
    parts: _Parts
    places: list[_Place]

    @classmethod
    def of(cls, files: Files) -> Self:
        parts = _parts(files.root, unwrapped(files.root, Folder("", files.photos)))
        chains = [
            (path, part, names)
            for part, folder in parts
            for path in folder.photos
            if (names := path.removeprefix(folder.prefix).split("/")[:-1])
        ]
        named = parts_among({name for _, _, names in chains for name in names})
        places = [_Place(path, part, names[0], _inner(names, named)) for path, part, names in chains]
        if len(parts) == 1:
            places = _with_inner_parts(places, [names for _, _, names in chains], named)
        return cls(files, parts, places)

    @property
    def classes(self) -> list[str]:
        """The top folders, unless they only say that they hold photos, as `train2017` and `images` do."""
        tops = sorted({place.top for place in self.places})
        words = {word for top in tops for word in words_of(top).split()}
        plain = all(map(words_of, tops)) and all(word in CONTAINERS or part_named(word) for word in words)
        return [] if plain else tops

    @property
    def is_split(self) -> bool:
        return len({place.part for place in self.places}) > 1


def read_folders(sorting: Sorting, label_from: LabelFrom, aside: Collection[str]) -> Listing:
    """`aside` are the masks and other versions, which are left out already."""
    notes = list(_assumptions(sorting))
    if label_from == "auto":
        notes += _second_reading(sorting)
    entries = [
        Entry(place.path, label, split=place.part)
        for place in sorting.places
        if (label := _label(place, label_from))
    ]
    if not entries:
        raise UserError(
            f"data.label_from={label_from} finds no such folders under {sorting.files.root}: "
            f"one photo is {sorting.files.photos[0]!r}."
        )
    return Listing(sorting.files.root, tuple(entries), (*_left_out(sorting, entries, aside), *notes))


def _label(place: _Place, label_from: LabelFrom) -> str:
    match label_from:
        case "subfolder":
            return place.inner
        case "both_folders":
            return place.inner and f"{place.top} {place.inner}"
    return place.top


def _inner(names: list[str], parts: Collection[str]) -> str:
    return next((name for name in names[1:] if not (name in parts or class_key(name) in CONTAINERS)), "")


def _with_inner_parts(places: list[_Place], chains: list[list[str]], named: dict[str, Part]) -> list[_Place]:
    """`rust/test` or `rust_test`: a split of most classes. What lies outside its folders is trained on."""
    if all(place.top in named for place in places):
        return [place._replace(part=named[place.top], top=without_part(place.top)) for place in places]
    parts = [next(filter(None, map(named.get, names[1:])), None) for names in chains]
    split = {place.top for place, part in zip(places, parts, strict=True) if part}
    if 2 * len(split) <= len({place.top for place in places}):
        return places
    return [place._replace(part=part or "train") for place, part in zip(places, parts, strict=True)]


def _second_reading(sorting: Sorting) -> Iterator[str]:
    """Folders inside the top ones may be days or plots, but `healthy` among them makes them diseases."""
    inside = defaultdict(set)
    for place in sorting.places:
        inside[place.top].add(place.inner)
    tops, inner = sorted(inside), [sorted(names - {""}) for names in inside.values()]
    if len(tops) < 2:
        return
    healthy = [names for names in inner if any(map(_is_healthy, names))]
    if any(len(names) > 1 for names in healthy) and not any(map(_is_healthy, tops)):
        raise UserError(
            f"The folders {some(tops, 3)} hold folders such as {some(max(healthy, key=len), 3)}, so either "
            "could be the classes. Say which:\ndata.label_from=subfolder for the inner folders, "
            "data.label_from=top_folder for the outer ones, or data.label_from=both_folders for each pair."
        )
    if len(inner[0]) > 1 and all(names == inner[0] for names in inner):
        yield (
            f"Took {some(tops)} as the classes, though each holds the folders {some(inner[0])}. "
            "If those are the classes, add data.label_from=subfolder"
        )


def _is_healthy(name: str) -> bool:
    return not _HEALTHY.isdisjoint(words_of(name).split())


def unwrapped(root: Path, folder: Folder) -> Folder:
    """Step into a lone folder of folders, as unzipping leaves. One beside an empty class is a class."""
    while len(subfolders := folder.subfolders()) == 1:
        (inner,) = subfolders.values()
        beside = _photoless(root, folder)
        if not inner.holds_folders() or any(not contents(root / folder.prefix / name) for name in beside):
            break
        folder = inner
    return folder


def _parts(root: Path, top: Folder) -> _Parts:
    """The folders that hold the class folders, each with its part of the given split."""
    subfolders = top.subfolders()
    named = list(parts_among(subfolders))
    name_classes = len({class_key(without_part(name)) for name in named if not part_named(name)}) > 1
    if (len(named) < len(subfolders) or name_classes) and not any(
        subfolders[n].holds_folders() for n in named
    ):
        return [(None, top)]
    inner = {name: _inside_part(folder) for name, folder in subfolders.items()}
    if all(len(folder.subfolders()) == 1 for folder in inner.values()):
        inner = {name: unwrapped(root, folder) for name, folder in inner.items()}
    classes = {name: set(map(class_key, folder.subfolders())) for name, folder in inner.items()}
    known = {key for name in named for key in classes[name]}
    parts = name_parts([name for name in subfolders if classes[name] & known])
    if known and "train" not in parts.values() and len(named) < len(subfolders):
        raise UserError(
            f"{root / top.prefix} holds the split folder {named[0]!r} beside class folders. "
            "Move the class folders into a folder named train."
        )
    return [(part, inner[name]) for name, part in parts.items()]


def _inside_part(folder: Folder) -> Folder:
    """Step into `train/train` or `train/images`. Any other lone folder there is a class."""
    subfolders = folder.subfolders()
    if len(subfolders) == 1:
        ((name, inner),) = subfolders.items()
        if part_among_words(name) or part_named(name) or class_key(name) in CONTAINERS:
            return _inside_part(inner)
    return folder


def _photoless(root: Path, folder: Folder) -> list[str]:
    names = {entry.name for entry in contents(root / folder.prefix) if entry.is_dir(follow_symlinks=False)}
    return sorted(names - set(folder.subfolders()))


def _left_out(sorting: Sorting, entries: list[Entry], aside: Collection[str]) -> Iterator[str]:
    classes = set(map(class_key, {place.top for place in sorting.places}))
    empty = [
        folder.prefix + name
        for _, folder in sorting.parts
        for name in _photoless(sorting.files.root, folder)
        if class_key(name) not in classes and not any(p.startswith(f"{folder.prefix}{name}/") for p in aside)
    ]
    if empty:
        yield f"No photos in {some(empty)}, so left out as a class. Add photos or remove the folder."
    if outside := sorted(set(sorting.files.photos) - {entry.path for entry in entries}):
        yield f"Left out photos outside the class folders: {some(outside)}."


def _assumptions(sorting: Sorting) -> Iterator[str]:
    for part, folder in sorting.parts:
        if part == "test" and not any(part_named(n) or part_among_words(n) for n in folder.prefix.split("/")):
            yield f"Took {folder.prefix} as the held-out part."
    if len(sorting.parts) == 1:
        if prefix := sorting.parts[0][1].prefix:
            yield f"Took the folders inside {prefix} as the classes."
        if sorting.is_split:
            yield "Took the split from the folders of each class."

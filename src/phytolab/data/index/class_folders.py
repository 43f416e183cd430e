"""Read labels, and a given split, from the folders that photos lie in."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from phytolab.data.index.listing import Entry, Listing, Part, class_key, name_parts, part_named, some
from phytolab.data.index.sheets import TABLE_SUFFIXES
from phytolab.data.index.walk import contents
from phytolab.errors import UserError

_CONTAINERS = {"images", "imgs", "photos"}


@dataclass(frozen=True)
class _Folder:
    """A folder, and every photo at any depth below it. All paths are relative to the root."""

    prefix: str
    photos: list[str]

    def subfolders(self) -> dict[str, "_Folder"]:
        photos: dict[str, list[str]] = defaultdict(list)
        for path in self.photos:
            name, slash, _ = path.removeprefix(self.prefix).partition("/")
            if slash:
                photos[name].append(path)
        return {name: _Folder(f"{self.prefix}{name}/", paths) for name, paths in photos.items()}

    def holds_folders(self) -> bool:
        """Whether its photos are sorted into subfolders, give or take a stray one."""
        return 2 * sum("/" in path.removeprefix(self.prefix) for path in self.photos) > len(self.photos)


_Parts = list[tuple[Part | None, _Folder]]


def read_folders(root: Path, paths: list[str]) -> Listing:
    top = _unwrapped(root, _Folder("", paths))
    parts = _parts(root, top)
    entries = [
        Entry(path, label, split=part)
        for part, folder in parts
        for label, class_folder in folder.subfolders().items()
        for path in class_folder.photos
    ]
    if not entries:
        raise UserError(_no_classes(root, top))
    return Listing(root, tuple(entries), (*_left_out(root, paths, parts, entries), *_assumptions(parts)))


def _unwrapped(root: Path, folder: _Folder) -> _Folder:
    """Step into a lone folder of folders, as unzipping leaves. One beside an empty class is a class."""
    while len(subfolders := folder.subfolders()) == 1:
        (inner,) = subfolders.values()
        beside = _photoless(root, folder)
        if not inner.holds_folders() or any(not contents(root / folder.prefix / name) for name in beside):
            break
        folder = inner
    return folder


def _parts(root: Path, top: _Folder) -> _Parts:
    """The folders that hold the class folders, each with its part of the given split."""
    subfolders = top.subfolders()
    named = [name for name in subfolders if part_named(name)]
    if len(named) < len(subfolders) and not any(subfolders[name].holds_folders() for name in named):
        return [(None, top)]
    inner = {name: _inside_part(folder) for name, folder in subfolders.items()}
    classes = {name: set(map(class_key, folder.subfolders())) for name, folder in inner.items()}
    known = {key for name in named for key in classes[name]}
    parts = name_parts(name for name in subfolders if classes[name] & known)
    if known and "train" not in parts.values() and len(named) < len(subfolders):
        raise UserError(
            f"{root / top.prefix} holds the split folder {named[0]!r} beside class folders. "
            "Move the class folders into a folder named train."
        )
    return [(part, inner[name]) for name, part in parts.items()]


def _inside_part(folder: _Folder) -> _Folder:
    """Step into `train/train` or `train/images`. Any other lone folder there is a class."""
    subfolders = folder.subfolders()
    if len(subfolders) == 1:
        ((name, inner),) = subfolders.items()
        if part_named(name) or class_key(name) in _CONTAINERS:
            return _inside_part(inner)
    return folder


def _photoless(root: Path, folder: _Folder) -> list[str]:
    names = {entry.name for entry in contents(root / folder.prefix) if entry.is_dir(follow_symlinks=False)}
    return sorted(names - set(folder.subfolders()))


def _no_classes(root: Path, top: _Folder) -> str:
    tables = sorted(e.path for e in contents(root / top.prefix) if e.name.lower().endswith(TABLE_SUFFIXES))
    return (
        f"The photos under {root} are not in class folders. Put each class in a folder of its own, "
        f"or name a label table: data.labels={tables[0] if len(tables) == 1 else 'TABLE'}."
    )


def _left_out(root: Path, paths: list[str], parts: _Parts, entries: list[Entry]) -> Iterator[str]:
    classes = set(map(class_key, {entry.label for entry in entries}))
    empty = [
        folder.prefix + name
        for _, folder in parts
        for name in _photoless(root, folder)
        if class_key(name) not in classes
    ]
    if empty:
        yield f"No photos in {some(empty)}, so left out as a class. Add photos or remove the folder."
    if outside := sorted(set(paths) - {entry.path for entry in entries}):
        yield f"Left out photos outside the class folders: {some(outside)}."


def _assumptions(parts: _Parts) -> Iterator[str]:
    for part, folder in parts:
        if part == "test" and not any(map(part_named, folder.prefix.split("/"))):
            yield f"Took {folder.prefix} as the held-out part."
    if len(parts) > 1:
        return
    ((_, folder),) = parts
    if folder.prefix:
        yield f"Took the folders inside {folder.prefix} as the classes."
    classes = folder.subfolders()
    inside, *others = (sorted(class_folder.subfolders()) for class_folder in classes.values())
    if len(inside) > 1 and others and all(names == inside for names in others):
        yield (
            f"Took {some(classes)} as the classes, though each holds the folders {some(inside)}. "
            "If that is wrong, point at one folder, or arrange them as train/CLASS and test/CLASS."
        )

"""The one indexer: class folders, split folders or a label table become a sorted list of labelled photos."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from phytolab.data.index.annotations import find_boxes
from phytolab.data.index.archives import ARCHIVE_SUFFIXES, photo_folder
from phytolab.data.index.class_folders import Folder, Sorting, read_folders
from phytolab.data.index.classes import with_classes
from phytolab.data.index.file_names import file_name_advice, read_file_names
from phytolab.data.index.label_tables import read_tables
from phytolab.data.index.listing import PARTS, Entry, Listing, Part, some
from phytolab.data.index.masks import find_masks
from phytolab.data.index.sheets import TABLE_SUFFIXES
from phytolab.data.index.source import OWN_CAMERA, OWN_DAY, Columns, Source
from phytolab.data.index.table_search import (
    as_key,
    find_tables,
    listed_parts,
    table_passed_over,
    tables_of_parts,
)
from phytolab.data.index.versions import other_versions
from phytolab.data.index.walk import Files, files_under
from phytolab.errors import UserError
from phytolab.output.wording import counted


def index(source: Source) -> Listing:
    """List a set's photos, labelled by its tables, its folders or its file names."""
    if not source.root.exists():
        raise UserError(f"{source.root} does not exist. Name the folder that holds the photos.")
    folder = photo_folder(source.root)
    if source.columns.site in (OWN_DAY, OWN_CAMERA):
        source = replace(source, columns=replace(source.columns, site=None))

    # An archive stands for its folder, in a table's path and in every message.
    def inside(table: Path) -> Path:
        return folder / table.relative_to(source.root) if table.is_relative_to(source.root) else table

    def shown(text: str) -> str:
        return source.in_own_words(text.replace(str(folder), str(source.root)))

    try:
        listing = _index(replace(source, root=folder, labels=tuple(map(inside, source.labels))))
    except UserError as error:
        raise UserError(shown(str(error))) from None
    return replace(listing, notes=tuple(map(shown, listing.notes)))


def _index(source: Source) -> Listing:
    files = _files(source.root)
    asides = dict(_asides(files))
    found = _read(source, files, {path for paths in asides.values() for path in paths})
    taken = {entry.path for entry in found.entries}
    left_out = [
        f"Left out {counted(len(paths), 'file')}, {what}: {some(paths, 3)}."
        for what, aside in asides.items()
        if (paths := sorted(aside - taken))
    ]
    listing = with_classes(found, source)
    entries, assumed = _settled(listing.entries)
    return replace(
        listing,
        entries=tuple(sorted(entries, key=lambda entry: entry.path)),
        notes=(*left_out, *listing.notes, *assumed),
    )


def _files(root: Path) -> Files:
    files = files_under(root)
    if not files.photos:
        archive = next(
            (root / path for path in files.others if path.lower().endswith(ARCHIVE_SUFFIXES)), None
        )
        advice = (
            f"the archive itself, {archive}" if archive else "a folder with one subfolder of photos per class"
        )
        raise UserError(f"There are no photos under {root}. Name {advice}.")
    for path in files.photos:
        _require_text(root, path)
    return files


def _asides(files: Files) -> Iterator[tuple[str, set[str]]]:
    """Pictures that are not photos of their own, by what they are."""
    masks = find_masks(files.root, files.photos)
    yield "as masks", masks
    photos = Folder("", [path for path in files.photos if path not in masks])
    if versions := list(other_versions(files.root, photos)):
        what = f"as other versions of {some([original.prefix for original, _ in versions], 3)}"
        yield what, {path for _, others in versions for other in others for path in other.photos}


def _read(source: Source, files: Files, aside: set[str]) -> Listing:
    """Named tables go first. Then class folders, unless tables give a split that the folders lack."""
    wants_table = bool(source.labels) or source.columns != Columns() or source.label_from == "combinations"
    if wants_table and source.label_from not in ("auto", "combinations"):
        raise UserError(
            f"data.label_from={source.label_from} reads no table. Leave out the one or the other."
        )
    if source.labels:
        return read_tables(source, files.photos, aside)
    kept = replace(files, photos=[path for path in files.photos if path not in aside])
    if source.label_from == "file_name":
        return read_file_names(files.root, kept.photos)
    sorting = Sorting.of(kept)
    if source.label_from != "auto" and not wants_table:
        return _with_listed_split(read_folders(sorting, source.label_from, aside), sorting)

    sorted_by_class = len(sorting.classes) > 1 and not wants_table
    if not (sorted_by_class and sorting.is_split) and (
        tables := (tables_of_parts if sorted_by_class else find_tables)(kept)
    ):
        listing = read_tables(replace(source, labels=tables), files.photos, aside, found=True)
        names = some([table.relative_to(files.root).as_posix() for table in tables])
        return replace(listing, notes=(f"Took the labels from {names}.", *listing.notes))
    if wants_table:
        raise UserError(
            f"These settings need a label table, and {files.root} has none. Add data.labels=TABLE"
        )
    if not sorted_by_class:
        _require_one_class(kept, sorting.classes)
    listing = _with_listed_split(read_folders(sorting, "auto", aside), sorting)
    return replace(listing, notes=(*listing.notes, *_other_readings(sorting)))


def _with_listed_split(listing: Listing, sorting: Sorting) -> Listing:
    parts, lists = ({}, ()) if sorting.is_split else listed_parts(sorting.files)
    entries = tuple(replace(e, split=parts[e.path]) for e in listing.entries if e.path in parts)
    if not entries:
        return listing
    notes = [f"Took the split from {some([table.name for table in lists])}."]
    if unlisted := [entry.path for entry in listing.entries if entry.path not in parts]:
        notes.append(f"Left out photos in none of those lists: {some(unlisted)}.")
    return Listing(listing.root, entries, (*listing.notes, *notes))


def _other_readings(sorting: Sorting) -> Iterator[str]:
    if table := table_passed_over(sorting.files):
        yield f"Took the labels from the folders. To follow the table beside them, add {as_key(table)}"
    if boxes := find_boxes(sorting.files):
        yield f"Took the labels from the folders, and not from {boxes[0]} boxes such as {boxes[1]}."
    if len(sorting.classes) == 1:
        yield from file_name_advice(sorting.files.photos)


def _require_one_class(files: Files, classes: list[str]) -> None:
    """One class is enough for `evaluate`. For any other set without labels, say what it is, or the way on."""
    if boxes := find_boxes(files):
        raise UserError(
            f"{files.root} is an object detection set: {boxes[1]} holds {boxes[0]} boxes or outlines, and "
            "phytolab classifies whole photos.\nCut each box out into a folder of its class, or list one "
            "label for each photo in a table: data.labels=TABLE"
        )
    if classes:
        return
    tables = [files.root / path for path in files.others if path.lower().endswith(TABLE_SUFFIXES)]
    message = (
        f"The photos under {files.root} are not in class folders. Put each class in a folder of its own, "
        f"or name a label table: {as_key(tables[0]) if len(tables) == 1 else 'data.labels=TABLE'}"
    )
    raise UserError("\n".join([message, *file_name_advice(files.photos)]))


def _require_text(root: Path, path: str) -> None:
    try:
        path.encode()
    except UnicodeEncodeError:
        shown = os.fsencode(root / path).decode(errors="backslashreplace")
        raise UserError(
            f"The name {shown} is not UTF-8, so it cannot be written to a table. "
            "Rename it, or unzip again with the archive's encoding (unzip -O)."
        ) from None


def _settled(entries: tuple[Entry, ...]) -> tuple[list[Entry], list[str]]:
    """A split or a fold that holds every photo divides nothing. Of two parts, the second is held out."""
    present = {entry.split for entry in entries}
    parts = [part for part in PARTS if part in present]
    roles: dict[Part | None, Part] = {part: part for part in parts if len(parts) == 3}
    notes = []
    if len(parts) == 2:
        roles = {parts[0]: "train", parts[1]: "test"}
        if parts != ["train", "test"]:
            notes.append(
                f"The split has two parts, so {parts[1]} is held out and validation is cut from {parts[0]}."
            )
    folded = len({entry.fold for entry in entries}) > 1
    return [replace(e, fold=e.fold if folded else None, split=roles.get(e.split)) for e in entries], notes

"""The one indexer: class folders, split folders or a label table become a sorted list of labelled photos."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from phytolab.data.index.class_folders import read_folders
from phytolab.data.index.label_tables import read_table
from phytolab.data.index.listing import PARTS, Entry, Listing, Part, class_key, some, tidy
from phytolab.data.index.source import Columns, Source
from phytolab.data.index.walk import photos_under
from phytolab.errors import UserError

MAX_CLASSES = 2_000


def index(source: Source) -> Listing:
    """List the photos under `root`, labelled by the table `labels` or else by their folders."""
    root, labels, columns = source.root, next(iter(source.labels), None), source.columns
    if not root.is_dir():
        problem = (
            "is a file, not a folder; if it is an archive, unpack it" if root.exists() else "does not exist"
        )
        raise UserError(f"{root} {problem}. Name the folder that holds the photos.")
    if labels is None and columns != Columns():
        raise UserError("Columns are named, but no label table is. Add data.labels=TABLE.")
    paths = photos_under(root)
    if not paths:
        raise UserError(
            f"There are no photos under {root}. Name a folder with one subfolder of photos per class."
        )
    for path in paths:
        _require_text(root, path)
    found = read_folders(root, paths) if labels is None else read_table(root, paths, labels, columns)
    entries, assumed = _settled(found.entries)
    entries, merged = _one_spelling(entries)
    classes = len({entry.label for entry in entries})
    if classes > MAX_CLASSES:
        raise UserError(
            f"The photos have {classes:,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that the folders, or data.columns.label, name classes and not single plants."
        )
    return Listing(
        root, tuple(sorted(entries, key=lambda entry: entry.path)), (*found.notes, *assumed, *merged)
    )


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
    return [
        Entry(e.path, e.label, e.group, e.fold if folded else None, roles.get(e.split)) for e in entries
    ], notes


def _one_spelling(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Give each class its commonest spelling, in the training part where there is one."""
    counts = Counter((PARTS.index(entry.split or "train"), entry.label) for entry in entries)
    spellings: dict[str, list[str]] = defaultdict(list)
    for _, label in sorted(counts, key=lambda use: (use[0], -counts[use], use[1])):
        spellings[class_key(label)].append(label)
    names = {label: tidy(labels[0]) or labels[0] for labels in spellings.values() for label in labels}
    notes = [
        f"Read {some(list(map(repr, distinct)))} as one class, {distinct[0]!r}."
        for labels in spellings.values()
        if len(distinct := list(dict.fromkeys(map(tidy, labels)))) > 1
    ]
    return [e if names[e.label] == e.label else replace(e, label=names[e.label]) for e in entries], notes

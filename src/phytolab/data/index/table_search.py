"""Find the label tables that lie among the photos, and the part of the split that each stands for."""

import re
from collections.abc import Sequence
from pathlib import Path

from phytolab.data.index.annotations import has_boxes
from phytolab.data.index.listing import (
    PARTS,
    Part,
    name_parts,
    part_among_words,
    part_named,
    some,
    stem_of,
    words_of,
)
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.sheets import TABLE_SUFFIXES, read_rows
from phytolab.data.index.walk import Files
from phytolab.errors import UserError
from phytolab.output.commands import shell_word

MOST_TABLES = 50  # more are notes on single photos

# A competition's sample submission has the form of a label table, and made-up labels.
_NOT_LABELS = re.compile(r"submission|prediction")
_LABELS = re.compile(r"label|class")


def parts_of_tables(tables: Sequence[Path]) -> dict[Path, Part | None]:
    """Each table with its part, the training part first. A table alone is no part of anything."""
    parts = {table: part_of(table) for table in tables}
    if len(set(parts.values())) < 2:
        return dict.fromkeys(parts)
    names = {table: part or f"the table {table}" for table, part in parts.items()}
    settled = name_parts(names.values())
    ordered = sorted(parts, key=lambda table: PARTS.index(settled.get(names[table], "test")))
    return {table: settled.get(names[table]) for table in ordered}


def tables_of_parts(files: Files) -> tuple[Path, ...]:
    """One table for each part of a split, if the set has those."""
    return _one_for_each_part(_labelling(files, [table for table in _tables(files) if part_of(table)]))


def listed_parts(files: Files) -> tuple[dict[str, Part], tuple[Path, ...]]:
    """The part of each photo that a list such as `train.txt` names, in a set with one list for each part."""
    tables = [table for table in _tables(files) if part_of(table)]
    if len(tables) < 2:
        return {}, ()
    photos = PhotoNames(files.photos)
    named = {table: _photos_in(table, photos) for table in tables}
    lists = _one_for_each_part([table for table in tables if named[table]])
    parts: dict[str, Part] = {}
    for table, part in parts_of_tables(lists).items():  # a photo in two lists ends in the later part
        parts |= dict.fromkeys(named[table], part or "train")
    return parts, lists


def _photos_in(table: Path, photos: PhotoNames) -> list[str]:
    found = (photos.find(row[0]) for row in read_rows(table, photos.names_photo))
    return [paths[0] for paths in found if len(paths) == 1]


def find_tables(files: Files) -> tuple[Path, ...]:
    """A table for each part, or else the only one that labels these photos."""
    tables = _labelling(files, _tables(files))
    if len(tables) < 2:
        return tuple(tables)
    if parted := _one_for_each_part(tables):
        return parted
    raise UserError(
        f"Several tables name the photos: {some([t.relative_to(files.root).as_posix() for t in tables])}.\n"
        f"Say which to follow: {as_key(tables[0])}"
    )


def table_passed_over(files: Files) -> Path | None:
    """A table that calls itself one of labels, in a set whose labels are taken from its folders."""
    named = [table for table in _tables(files) if _LABELS.search(words_of(table.stem)) and not part_of(table)]
    return next(iter(_labelling(files, named)), None)


def as_key(table: Path) -> str:
    return f"data.labels={shell_word(table)}"


def part_of(table: Path) -> Part | None:
    return part_among_words(table.stem) or part_named(table.parent.name)


def _one_for_each_part(tables: list[Path]) -> tuple[Path, ...]:
    parted = [table for table in tables if part_of(table)]
    return tuple(parted) if 1 < len(parted) == len(set(map(part_of, parted))) else ()


def _tables(files: Files) -> list[Path]:
    """Most text files are no tables, so those count only by a name that speaks of labels or of a part."""
    paths = [path for path in files.others if path.lower().endswith(TABLE_SUFFIXES)]
    texts = [p for p in files.others if p.lower().endswith(".txt") and _is_list(stem_of(p))]
    found = [path for kind in (paths, texts) if len(kind) <= MOST_TABLES for path in kind]
    return [files.root / path for path in found if not _NOT_LABELS.search(stem_of(path))]


def _is_list(stem: str) -> bool:
    return bool(_LABELS.search(stem) or part_among_words(stem))


def _labelling(files: Files, tables: list[Path]) -> list[Path]:
    """Those that name a photo and say something of it, but not where its boxes are."""
    if not tables:
        return []
    photos = PhotoNames(files.photos)

    def labels_photos(table: Path) -> bool:
        try:
            rows = read_rows(table, photos.names_photo)
        except UserError:
            if part_of(table):  # without it, the split would quietly lose a part
                raise
            return False
        naming = (row for row in rows if sum(map(bool, row.cells)) > 1)
        return any(any(map(photos.names_photo, row.cells)) for row in naming) and not has_boxes(rows[0].cells)

    return list(filter(labels_photos, tables))

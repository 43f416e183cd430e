"""Find a model's targets among the columns of a new label table, so that nobody has to name them again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from phytolab.data.index.archives import photo_folder
from phytolab.data.index.listing import class_key
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.sheets import read_rows
from phytolab.data.index.source import Source
from phytolab.data.index.table_search import find_tables
from phytolab.data.index.walk import files_under
from phytolab.data.target import NO_TAG, Tags, Target, Targets
from phytolab.errors import UserError


def expecting(targets: Targets, source: Source) -> Source:
    """With the columns that are headed like the targets, for each role that the user has not given."""
    if targets.is_one_label or source.label_from != "auto":
        return source
    given = source.columns.headers
    taken = {class_key(name) for names in given.values() for name in names}
    headers = [header for header in _headers(source) if class_key(header) not in taken]
    found: dict[str, tuple[str, ...]] = {}
    for target in targets:
        if target.kind not in given and (own := _columns_of(target, headers, source)):
            found[target.kind] = (*found.get(target.kind, ()), *own)
    return replace(source, columns=source.columns.named(given | found), needs_order=False)


def _columns_of(target: Target, headers: Sequence[str], source: Source) -> list[str]:
    if named := [header for header in headers if class_key(header) == class_key(target.name)]:
        return named[:1]
    if not isinstance(target, Tags):
        return []
    tags = {class_key(name) for tag in target.classes for name in (tag, target.shown(tag))}
    tags |= {class_key(old) for old, new in source.classes.items() if class_key(new or "") in tags}
    ticks = [header for header in headers if class_key(header) in tags]
    return [*ticks, *(header for header in headers if class_key(header) == NO_TAG)] if ticks else []


def _headers(source: Source) -> list[str]:
    """Every cell above the first table's photos. What is wrong with a set is for the indexer to say."""
    try:
        files = files_under(folder := photo_folder(source.root))
        tables = source.labels or find_tables(files)
        if not (files.photos and tables):
            return []
        table, photos = tables[0], PhotoNames(files.photos)
        if table.is_relative_to(source.root):  # which may be an archive
            table = folder / table.relative_to(source.root)
        rows = read_rows(table, photos.names_photo)
    except (UserError, OSError):
        return []
    above = takewhile(lambda row: not any(map(photos.names_photo, row.cells)), rows)
    return list(dict.fromkeys(cell for row in above for cell in row.cells if cell))

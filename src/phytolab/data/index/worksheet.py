"""A set's labels as the one table that the page of `review` fills in and saves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice

import pandas as pd

from phytolab.data.index.listing import Listing, Sheet, tidy
from phytolab.data.index.review_header import DROPPED, ReviewHeader, before_review, is_decisions
from phytolab.data.index.source import Columns
from phytolab.data.target import Tags, Target

DECISIONS = " decisions"  # their header until the roles are known; no table's starts with a space


@dataclass(frozen=True)
class Place:
    """Where a target's truth stands: in one column, or with `ticks` in a 0/1 column for each tag."""

    target: Target
    headers: tuple[str, ...]
    ticks: bool = False

    @property
    def twins(self) -> tuple[str, ...]:
        return tuple(map(before_review, self.headers))

    def spread(self, cell: str) -> list[str]:
        if not self.ticks:
            return [cell]
        return [cell and str(int(tag in self.target.names(cell))) for tag in self.headers]


@dataclass(frozen=True)
class Worksheet:
    """`table` is text, by photo: the user's columns, each target's twins, and last the decisions."""

    table: pd.DataFrame
    places: tuple[Place, ...]
    roles: Mapping[str, str]  # the header of the path, and of any site, group, fold or split
    listed: int  # the rows after these are new photos, which are saved only once they are decided on

    @property
    def decisions(self) -> pd.Series:
        return self.table.iloc[:, -1]


def worksheet(listing: Listing, grades: Sequence[str], new: Sequence[str] = (), site: str = "") -> Worksheet:
    """`new` photos join the training part or are dealt to the folds, and make up the `site`."""
    entries = pd.DataFrame([vars(entry) for entry in listing.entries], dtype=object).set_index("path")
    places, roles = _places(listing), _roles(listing, entries)
    frames = [_frame(sheet, places) for sheet in listing.sheets] or [pd.DataFrame(index=entries.index)]
    table = pd.concat(frames)
    table = table[~table.index.duplicated()]
    listed = len(table)
    table = table.reindex([*table.index, *(path for path in new if path not in table.index)])
    own = [roles["path"], *(header for place in places for header in place.headers), *roles.values()]
    table = table.reindex(columns=list(dict.fromkeys([*table, *own]))).astype(object).fillna("")
    table[roles["path"]] = table.index

    decisions = table.pop(DECISIONS) if DECISIONS in table else pd.Series("", table.index)
    _fill_truths(table, listing, places, decisions == DROPPED)
    for role in roles.keys() & {"split", "fold", "site"}:
        _fill_role(table, roles[role], entries, role, new, site)
    named: dict[str, tuple[str, ...]] = {role: (header,) for role, header in roles.items()}
    for place in places:
        named[place.target.kind] = (*named.get(place.target.kind, ()), *place.headers)
    order = tuple(grades) or next((sheet.grades for sheet in listing.sheets), ())
    table[str(ReviewHeader(Columns.named(named), order))] = decisions
    return Worksheet(table, places, roles, listed)


def unlabelled(listing: Listing, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that have no label, and that nobody has dropped."""
    settled = {entry.path for entry in listing.entries}.union(*(sheet.dropped for sheet in listing.sheets))
    return [path for path in paths if path not in settled]


def _places(listing: Listing) -> tuple[Place, ...]:
    """Under the user's own headers, so that the keys that read their table read this one too."""
    places = []
    for number, target in enumerate(listing.targets):
        theirs = [_headers(sheet)[c] for sheet in listing.sheets[:1] for c in sheet.targets[number]]
        if isinstance(target, Tags) and target.name not in map(tidy, theirs):
            places.append(Place(target, target.classes, ticks=True))
        elif len(theirs) == 1 and target.name in ("", tidy(theirs[0])):
            places.append(Place(target, (theirs[0],)))
        else:
            places.append(Place(target, (target.name or "label",)))
    return tuple(places)


def _roles(listing: Listing, entries: pd.DataFrame) -> dict[str, str]:
    """A split that the folders or the tables' names gave needs a column too."""
    roles = {"path": "path"} | ({"split": "split"} if entries["split"].notna().any() else {})
    for sheet in reversed(listing.sheets):
        roles |= {role: _headers(sheet)[column] for role, column in sheet.roles.items()}
    return roles


def _headers(sheet: Sheet) -> list[str]:
    """No two alike."""
    headers: list[str] = []
    for header in sheet.headers:
        names = (f"{header} ({number})" if number > 1 else header for number in count(1))
        headers.append(DECISIONS if is_decisions(header) else next(n for n in names if n not in headers))
    return headers


def _frame(sheet: Sheet, places: Collection[Place]) -> pd.DataFrame:
    """Without the columns whose truths now stand in others, as those of a one-hot label do."""
    headers = _headers(sheet)
    rows = [[*cells, *[""] * (len(headers) - len(cells))] for cells in sheet.rows.values()]
    frame = pd.DataFrame(rows, list(sheet.rows), headers, dtype=object)
    spent = {headers[column] for columns in sheet.targets for column in columns}
    spent -= {header for place in places for header in place.headers}
    return frame.drop(columns=[*spent, *map(before_review, spent)], errors="ignore")


def _fill_truths(table: pd.DataFrame, listing: Listing, places: Sequence[Place], dropped: pd.Series) -> None:
    """As the indexer read them. A row that an earlier review dropped stays as it is."""
    now = {entry.path: entry.cells for entry in listing.entries}
    first = now | {entry.path: entry.cells for entry in (listing.review.originals if listing.review else ())}
    paths = table.index[~dropped]
    for number, place in enumerate(places):
        for header, twin in zip(place.headers, place.twins, strict=True):
            table[twin] = table.get(twin, table[header])
        for headers, cells in (place.headers, now), (place.twins, first):
            rows = [place.spread(cells[path][number] if path in cells else "") for path in paths]
            table.loc[paths, list(headers)] = rows


def _fill_role(
    table: pd.DataFrame, header: str, entries: pd.DataFrame, role: str, new: Sequence[str], site: str
) -> None:
    """Only empty cells are filled. A photo of a set with given folds must have one."""
    column = table[header].where(table[header] != "", entries[role].dropna().astype(str)).fillna("")
    known = column[entries.index]
    if role == "split":
        choices = [*known[entries["split"] == "train"], *known][:1]
    elif role == "fold" and not any(isinstance(fold, str) for fold in entries["fold"]):
        choices = sorted(set(known))
    else:
        choices = [site]
    empty = [path for path in new if not column[path]]
    column[empty] = list(islice(cycle(choices), len(empty)))
    table[header] = column

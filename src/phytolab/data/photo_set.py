"""The photo table: what was indexed, what could be read, and what belongs together."""

from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from phytolab.data.cache import digest
from phytolab.data.decode import MAX_UNREADABLE_SHARE, too_many_unreadable
from phytolab.data.groups import Groups, find_groups
from phytolab.data.layouts import index
from phytolab.data.listing import Columns, Entry, some
from phytolab.data.preprocess import Preprocess
from phytolab.data.survey import Pixels, Survey, read_photos
from phytolab.errors import UserError


@dataclass(frozen=True)
class Source:
    root: Path
    labels: Path | None = None
    columns: Columns = field(default_factory=Columns)


@dataclass(frozen=True)
class PhotoSet:
    """`table` has a row per readable photo: path, label, group, original, row, and a given fold or split.

    Photos with the same `original` are copies of one picture. `row` points into `survey` and `pixels`.
    """

    root: Path
    table: pd.DataFrame
    classes: tuple[str, ...]
    groups: Groups
    unreadable: tuple[Entry, ...]
    skipped: dict[str, str]  # the cause, by path
    notes: tuple[str, ...]
    fingerprint: str
    survey: Survey
    prepared: Pixels | None

    @property
    def pixels(self) -> Pixels:
        if self.prepared is None:
            raise ValueError("these photos were loaded without a Preprocess, so they have no pixels")
        return self.prepared


def survey_photos(source: Source, preprocess: Preprocess | None = None) -> PhotoSet:
    """Whatever the folder holds, fit for training or not."""
    listing = index(source.root, source.labels, source.columns)
    table = pd.DataFrame([vars(entry) for entry in listing.entries]).dropna(axis="columns", how="all")
    survey, pixels = read_photos(listing.root, list(table["path"]), preprocess)
    # Grouping looks at labels, and a held-out label must not sway anything.
    groups = find_groups(survey, ["" if entry.split == "test" else entry.label for entry in listing.entries])
    if "group" not in table:
        table["group"] = groups.related.astype(str)
    table = table.assign(original=groups.copies, row=np.arange(len(table)))

    facts = survey.facts
    readable = facts["problem"] == ""
    contents = zip(listing.entries, facts["digest"], strict=True)
    return PhotoSet(
        root=listing.root,
        table=table[readable].reset_index(drop=True),
        classes=tuple(sorted(set(table["label"][readable]))),
        groups=groups,
        unreadable=tuple(compress(listing.entries, ~readable)),
        skipped=dict(zip(facts["path"][~readable], facts["problem"][~readable], strict=True)),
        notes=listing.notes,
        fingerprint=digest([(*vars(entry).values(), content) for entry, content in contents if content]),
        survey=survey,
        prepared=pixels,
    )


def load_photos(source: Source, preprocess: Preprocess | None = None) -> PhotoSet:
    """The photos to learn from, or a refusal when too many cannot be read."""
    photos = survey_photos(source, preprocess)
    total = len(photos.table) + len(photos.skipped)
    if too_many_unreadable(len(photos.skipped), total):
        raise UserError(
            f"{len(photos.skipped)} of {total} photos cannot be read, more than {MAX_UNREADABLE_SHARE:.0%}: "
            f"{name_skipped(photos.skipped)}.\nReplace or remove them; `phytolab audit` lists them all."
        )
    return photos


def name_skipped(skipped: dict[str, str]) -> str:
    return some([f"{path} ({cause})" for path, cause in skipped.items()], 10)

"""The photo table: what was indexed, what could be read, and what belongs together."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from phytolab.data.cache import digest
from phytolab.data.grouping.groups import find_groups
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import Entry
from phytolab.data.index.source import Source
from phytolab.data.preprocess import Preprocess
from phytolab.data.skipped import require_readable
from phytolab.data.splitting.relatives import with_given_groups
from phytolab.data.splitting.splits import SplitPlan, held_out_as_given
from phytolab.data.survey import PixelCache, Survey, read_photos
from phytolab.data.target import Targets


@dataclass(frozen=True)
class PhotoSet:
    """`table` has a row per readable photo: path, label, group, row, and a given fold or split.

    It also has a column for each field of `Groups`. `row` points into `survey` and `pixels`.
    """

    root: Path
    table: pd.DataFrame
    targets: Targets
    groups_given: bool  # by the label table; otherwise `group` is `related`
    unreadable: tuple[Entry, ...]
    skipped: dict[str, str]  # the cause, by path
    notes: tuple[str, ...]
    fingerprint: str
    survey: Survey
    prepared: PixelCache | None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.targets.each[0].classes

    @property
    def pixels(self) -> PixelCache:
        if self.prepared is None:
            raise ValueError("these photos were loaded without a Preprocess, so they have no pixels")
        return self.prepared


def survey_photos(
    source: Source, preprocess: Preprocess | None = None, plan: SplitPlan | None = None
) -> PhotoSet:
    """Whatever the folder holds, fit for training or not. `plan` says which given part is held out."""
    listing = index(source)
    table = pd.DataFrame([vars(entry) for entry in listing.entries]).dropna(axis="columns", how="all")
    survey, pixels = read_photos(listing.root, list(table["path"]), preprocess)
    # Grouping looks at labels, and a held-out label must not sway anything.
    labels = table["label"].mask(held_out_as_given(table, plan), "")
    table = table.assign(**vars(find_groups(survey, list(labels))), row=np.arange(len(table)))
    if groups_given := "group" in table:
        table = with_given_groups(table, survey.facts["taken"])
    else:
        table["group"] = table["related"].astype(str)

    facts = survey.facts
    readable = facts["problem"] == ""
    contents = zip(listing.entries, facts["digest"], strict=True)
    return PhotoSet(
        root=listing.root,
        table=table[readable].reset_index(drop=True),
        targets=Targets.one_label(sorted(set(table["label"][readable]))),
        groups_given=groups_given,
        unreadable=tuple(compress(listing.entries, ~readable)),
        skipped=dict(zip(facts["path"][~readable], facts["problem"][~readable], strict=True)),
        notes=listing.notes,
        fingerprint=digest([(*vars(entry).values(), content) for entry, content in contents if content]),
        survey=survey,
        prepared=pixels,
    )


def load_photos(
    source: Source, preprocess: Preprocess | None = None, plan: SplitPlan | None = None
) -> PhotoSet:
    """The photos to learn from, or a refusal when too many cannot be read."""
    photos = survey_photos(source, preprocess, plan)
    require_readable(photos.skipped, len(photos.survey.facts))
    return photos

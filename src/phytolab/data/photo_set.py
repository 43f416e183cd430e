"""The photo table: what was indexed, what could be read, and what belongs together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from phytolab.data.cache import digest
from phytolab.data.grouping.groups import find_groups
from phytolab.data.index.layouts import index
from phytolab.data.index.listing import Entry, Listing, Review, some
from phytolab.data.index.source import OWN_CAMERA, OWN_DAY, Source
from phytolab.data.preprocess import Preprocess
from phytolab.data.skipped import require_readable
from phytolab.data.splitting.relatives import with_given_groups
from phytolab.data.splitting.sites import recorded_sites
from phytolab.data.splitting.splits import SplitPlan, held_out_as_given
from phytolab.data.splitting.stratify import strata_of
from phytolab.data.survey import PixelCache, Survey, read_photos
from phytolab.data.target import NO_TAG, Grade, Tags, Target, Targets
from phytolab.errors import UserError


@dataclass(frozen=True)
class PhotoSet:
    """`table` has a row per readable photo: path, label, group, row, and a given site, fold or split.

    Unless one label is all, it has each target's truth column and `strata`, and `label` is a caption.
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
    review: Review | None = None  # if the labels come from `phytolab review`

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
    table = table_of(listing)
    survey, pixels = read_photos(listing.root, list(table["path"]), preprocess)
    if source.columns.site in (OWN_DAY, OWN_CAMERA):
        table["site"] = recorded_sites(survey.facts)[source.columns.site]
    # Grouping looks at labels, and a held-out label must not sway anything.
    labels = _coarse_labels(table, listing.targets).mask(held_out_as_given(table, plan), "")
    table = table.assign(**vars(find_groups(survey, list(labels))), row=np.arange(len(table)))
    if groups_given := "group" in table:
        table = with_given_groups(table, survey.facts["taken"])
    else:
        table["group"] = table["related"].astype(str)

    facts = survey.facts
    readable = facts["problem"] == ""
    targets = Targets(tuple(_as_present(each, table[readable]) for each in listing.targets))
    contents = zip(listing.entries, facts["digest"], strict=True)
    return PhotoSet(
        root=listing.root,
        table=table[readable].reset_index(drop=True),
        targets=targets,
        groups_given=groups_given,
        unreadable=tuple(compress(listing.entries, ~readable)),
        skipped=dict(zip(facts["path"][~readable], facts["problem"][~readable], strict=True)),
        notes=(*listing.notes, *_absent(listing.targets, targets)),
        fingerprint=digest([(*_recorded(entry), content) for entry, content in contents if content]),
        survey=survey,
        prepared=pixels,
        review=listing.review,
    )


def load_photos(
    source: Source, preprocess: Preprocess | None = None, plan: SplitPlan | None = None
) -> PhotoSet:
    """The photos to learn from, or a refusal when too many cannot be read."""
    photos = survey_photos(source, preprocess, plan)
    require_readable(photos.skipped, len(photos.survey.facts))
    if not photos.targets.is_one_label:
        for target in photos.targets:
            if lack := nothing_to_learn(target, photos.table):
                raise UserError(" ".join(lack))
    return photos


def table_of(listing: Listing) -> pd.DataFrame:
    """The photo table as far as it is known without opening a photo."""
    table = pd.DataFrame([vars(entry) for entry in listing.entries]).dropna(axis="columns", how="all")
    truths, targets = table.pop("truths"), listing.targets
    if not targets.is_one_label:
        for place, target in enumerate(targets):
            table[target.truth_column] = [cells[place] for cells in truths]
        table["strata"] = [strata_of(targets, cells) for cells in truths]
    return table


def _coarse_labels(table: pd.DataFrame, targets: Targets) -> pd.Series:
    """One class a photo. A burst may well hold all of a rare combination, which is no reason to cut it."""
    first = targets.each[0]
    return table[first.truth_column].map(lambda cell: next(iter(first.names(cell)), ""))


def _as_present(target: Target, table: pd.DataFrame) -> Target:
    """Without the classes that no readable photo has. A grade stays if it lies between two others."""
    names = {name for cell in set(table[target.truth_column]) for name in target.names(cell)}
    places = [place for place, name in enumerate(target.classes) if name in names]
    if isinstance(target, Grade) and places:
        places = list(range(places[0], places[-1] + 1))
    return replace(target, classes=tuple(target.classes[place] for place in places))


def _absent(listed: Targets, present: Targets) -> Iterator[str]:
    for all_of, own in zip(listed, present, strict=True):
        if isinstance(own, Tags) and (absent := [tag for tag in all_of.classes if tag not in own.classes]):
            yield f"Left out the tags that no photo has: {some(absent)}."


def _recorded(entry: Entry) -> tuple[object, ...]:
    """A set with one label and no site has the fingerprint that it had in earlier releases."""
    more = (entry.site, entry.truths) if entry.site or entry.truths else ()
    return entry.path, entry.label, entry.group, entry.fold, entry.split, *more


def nothing_to_learn(target: Target, table: pd.DataFrame) -> tuple[str, str] | None:
    """If a target or a tag is the same in every photo: a sentence that says so, and what to do."""
    cells, key = set(table[target.truth_column]) - {""}, f"data.columns.{target.kind}"
    if len(cells) < 2:
        return (
            f"The column {target.name!r} is {repr(cells.pop()) if cells else 'empty'} for every photo, so "
            "there is nothing to learn of it.",
            f"Add photos that differ in it, or leave it out of {key}.",
        )
    if isinstance(target, Tags) and (always := set.intersection(*(set(target.names(c)) for c in cells))):
        return (
            f"Every photo has the tag {some(sorted(map(repr, always)))}, so it cannot be learnt.",
            f"Add photos without it, such as {NO_TAG} plants, or leave it out of {key} or with data.classes.",
        )
    return None

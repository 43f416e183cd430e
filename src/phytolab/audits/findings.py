"""What is wrong with a set of photos, each in a sentence, with what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from phytolab.audits.classes import classes_of
from phytolab.audits.leaks import Leaks, under_two_labels
from phytolab.audits.shortcuts import AS_SITE, BORDER, CAMERA, DAY, SIZE, Shortcut, find_shortcuts
from phytolab.audits.stamps import Stamp
from phytolab.data.index.listing import some
from phytolab.data.photo_set import PhotoSet, nothing_to_learn
from phytolab.data.skipped import MAX_UNREADABLE_SHARE, too_many_unreadable
from phytolab.data.splitting.sites import UNKNOWN
from phytolab.data.target import NO_TAG, Amount, Grade, Tags, Target
from phytolab.output.wording import percent

FEW_GROUPS = 10
IMBALANCE = 5
SERIOUS_LEAK = 0.05
WEAK_SHORTCUT, STRONG_SHORTCUT = 0.15, 0.3

_AGAINST_SHORTCUT = {
    DAY: "Photograph every class on several days, and several classes on each. Until then, quote the "
    "score on days that the model has not seen.",
    CAMERA: "Photograph every class with every camera. Until then, quote the score on cameras that the "
    "model has not seen.",
    SIZE: "The classes probably come from different sources, or were cropped differently. Resizing leaves "
    "traces that a model can learn, so collect them the same way, or test on photos from another source.",
    BORDER: "If the border shows background, photograph every class against the same ones, and check the "
    "activation maps in a run's report. If the plant fills the frame, this may be the symptom itself.",
}
_REFOLD = "To learn from them all, add `split.refold=true`."
_DIVISIONS = {
    "split": ("validation and test photos", "in an earlier part of the given split", _REFOLD),
    "fold": ("photos", "in another of the given folds", _REFOLD),
    "group": ("photos", "in another of the given groups", "To learn from them all, correct the groups."),
}


@dataclass(frozen=True)
class Finding:
    """A serious finding can make a score wrong, or stop training. `advice` marks commands with backticks."""

    topic: Literal["unreadable", "classes", "labels", "leaks", "groups", "shortcuts", "stamp"]
    serious: bool
    text: str
    advice: str
    site: str = ""  # the `data.columns.site` with which protocol=sites tests it


def serious_findings(photos: PhotoSet) -> list[str]:
    """For a run. Leaks are not among them: its split drops them, or else its figures are marked."""
    return [
        finding.text for finding in list_findings(photos, None, find_shortcuts(photos)) if finding.serious
    ]


def list_findings(
    photos: PhotoSet, leaks: Leaks | None, shortcuts: list[Shortcut], stamp: Stamp | None = None
) -> list[Finding]:
    """The serious ones first."""
    table = photos.table
    found = [
        *_unreadable(photos),
        *(finding for target in photos.targets for finding in _classes(photos, target)),
        *_labels(photos),
        *(_leaks(leaks) if leaks else []),
        *_groups(table),
        *_shortcuts(shortcuts),
        *([_stamp(stamp)] if stamp else []),
    ]
    return sorted(found, key=lambda finding: not finding.serious)


def _unreadable(photos: PhotoSet) -> Iterator[Finding]:
    count, total = len(photos.skipped), len(photos.survey.facts)
    if count:
        refused = too_many_unreadable(count, total)
        outcome = (
            f"refuses a set with more than {percent(MAX_UNREADABLE_SHARE, 0)}" if refused else "skips them"
        )
        advice = f"Copy them again from the camera, or remove them. Training {outcome}."
        yield Finding("unreadable", refused, f"{count:,} of {total:,} files cannot be read.", advice)


def _classes(photos: PhotoSet, target: Target) -> Iterator[Finding]:
    labels = classes_of(photos, target)
    if photos.targets.is_one_label:
        if labels.nunique() == 1:
            text = f"There is only one class, '{labels.iloc[0]}'."
            yield Finding("classes", True, text, "Add photos of another class, such as healthy plants.")
    elif lack := nothing_to_learn(target, photos.table):
        yield Finding("classes", True, *lack)
    if isinstance(target, Tags):  # photos without a tag are no class that has to be learnt
        labels = labels[(photos.table[target.truth_column][labels.index] != NO_TAG).to_numpy()]
    if len(labels) and not isinstance(target, Amount):
        yield from _sizes(labels, photos.table["group"], each_needed=not isinstance(target, Grade))


def _sizes(labels: pd.Series, group: pd.Series, *, each_needed: bool) -> Iterator[Finding]:
    sizes = labels.value_counts()
    if each_needed and (lone := [f"'{label}'" for label, size in sizes.items() if size == 1]):
        text = (
            f"There is only one photo of {some(lone)}, and no class can be both learnt and scored from one."
        )
        yield Finding("classes", True, text, "Add photos of other plants, or leave the class out.")
    if sizes.max() >= IMBALANCE * sizes.min():
        yield Finding(
            "classes",
            False,
            f"'{sizes.idxmax()}' has {sizes.max():,} photos and '{sizes.idxmin()}' only {sizes.min():,}.",
            "Photograph more plants of the small classes. Where accuracy would hide them, a run leads with "
            "balanced accuracy.",
        )
    groups = group[labels.index].groupby(labels.to_numpy()).nunique().sort_values(kind="stable")
    if few := [f"'{label}' has {count}" for label, count in groups.items() if count < FEW_GROUPS]:
        yield Finding(
            "classes",
            False,
            f"A class needs about {FEW_GROUPS} groups of unrelated photos to be scored, but {some(few)}.",
            "Photograph more plants, not the same ones again. "
            + (
                "A class with fewer groups than folds cannot be split: lower `split.folds`, or leave the "
                "class out with `data.classes`."
                if each_needed
                else "Or merge a rare grade with the next, with `data.classes`."
            ),
        )


def _labels(photos: PhotoSet) -> Iterator[Finding]:
    torn = photos.table[under_two_labels(photos)]
    if len(torn):
        first = torn[torn["copies"] == torn["copies"].iloc[0]].drop_duplicates("label")["path"]
        others = torn["copies"].nunique() - 1
        yield Finding(
            "labels",
            True,
            f"The same photo is under two labels: {first.iloc[0]} and {first.iloc[1]}"
            + (f", and {others:,} more like them." if others else "."),
            "Decide which label is right, and remove the other copy. `images.csv` lists them all.",
        )


def _leaks(leaks: Leaks) -> Iterator[Finding]:
    scored, where, way_out = _DIVISIONS[leaks.column]
    total = leaks.scored.sum()
    advice = (
        "`train` and `fuse` drop the relatives from training, and name them. Other tools will score too high "
        f"unless you remove those that `images.csv` lists. {way_out}"
    )
    if count := leaks.copies.sum():
        yield Finding("leaks", True, f"{count:,} of {total:,} {scored} have a copy {where}.", advice)
    for leaked, family in (leaks.relatives, "burst or shot"), (leaks.groups, "group"):
        if count := leaked.sum():
            text = f"{count:,} of {total:,} {scored} have a photo of the same {family} {where}."
            yield Finding("leaks", bool(count > SERIOUS_LEAK * total), text, advice)


def _groups(table: pd.DataFrame) -> Iterator[Finding]:
    if count := table["cut"].sum():
        yield Finding(
            "groups",
            False,
            f"{count:,} photos were taken with hardly a pause, so their chains of bursts were cut into "
            "groups. The shot across each cut from a scored photo is not trained on.",
            "If you know which plant each photo shows, give that as the `group` column of a label table.",
        )
    if count := table.duplicated("related", keep=False).sum():
        yield Finding(
            "groups",
            False,
            f"{count:,} of {len(table):,} photos have a copy, another crop or a burst in the set. "
            f"Unrelated groups: {table['related'].nunique():,}.",
            "By default none is scored after learning from its relative. Quote the number of groups too. "
            "For other tools, split by the `group` column of `images.csv`.",
        )


def _shortcuts(shortcuts: list[Shortcut]) -> Iterator[Finding]:
    for shortcut in shortcuts:
        cue, labels, advice = shortcut.cue, shortcut.labels, _AGAINST_SHORTCUT[shortcut.cue]
        if shortcut.strength >= WEAK_SHORTCUT:
            the = f"For {shortcut.about}, the" if shortcut.about else "The"
            fit = f"{shortcut.fitted:,} of {len(labels):,} labels, and " if shortcut.fitted else ""
            text = (
                f"{the} {cue} alone predicts {fit}{percent(shortcut.accuracy, 0)} in unseen groups,"
                f" against {percent(shortcut.majority, 0)} for the largest class."
            )
            yield Finding(
                "shortcuts", shortcut.strength >= STRONG_SHORTCUT, text, advice, AS_SITE.get(cue, "")
            )
        if cue in (DAY, CAMERA) and (confined := _confined(shortcut.values, labels)):
            text = f"Every photo of a class has the same {cue}: {some(confined)}."
            advice = f"No split can show that such a class is recognised with another {cue}. Add such photos."
            yield Finding("shortcuts", False, text, advice)


def _confined(values: pd.Series, labels: pd.Series) -> list[str]:
    """The classes that have one value only, which most other photos lack."""
    classes = values.groupby(labels).agg(["nunique", "first", "size"])
    elsewhere = (classes["first"].map(values.value_counts()) - classes["size"]) / (
        len(values) - classes["size"]
    )
    confined = classes[(classes["nunique"] == 1) & (classes["size"] > 1) & (elsewhere < 0.5)]
    return [f"'{label}' ({value})" for label, value in confined["first"].items() if value != UNKNOWN]


def _stamp(stamp: Stamp) -> Finding:
    whose = "the photos" if stamp.label is None else f"the photos of '{stamp.label}'"
    return Finding(
        "stamp",
        stamp.label is not None,
        f"A mark such as a date stamp or a watermark is in the pixels of {whose}, at the {stamp.place}.",
        "A model can read it, and with it the day or the source. Crop it off or paint it out in every photo.",
    )

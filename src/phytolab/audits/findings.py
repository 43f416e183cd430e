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

FAMILIES = {
    "copies": "Copies of",
    "crops": "The shot of",
    "bursts": "The burst of",
    "related": "Relatives of",
    "group": "The group of",
}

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
    """A serious finding can make a score wrong, or stop training. `advice` marks commands with backticks.

    `cases` has its photos by their rows of the photo table, each with the case that it is part of: one
    class, one day, one picture's copies. The most telling case comes first.
    """

    topic: Literal["unreadable", "classes", "labels", "leaks", "groups", "shortcuts", "stamp"]
    serious: bool
    text: str
    advice: str
    cases: pd.Series
    side: str = "label"  # the column in which the photos of a case may differ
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
        *(_leaks(table, leaks) if leaks else []),
        *_groups(table),
        *_shortcuts(shortcuts),
        *([_stamp(table, stamp)] if stamp else []),
    ]
    return sorted(found, key=lambda finding: not finding.serious)


def families(table: pd.DataFrame, kind: str, among: pd.Series) -> pd.Series:
    """As a finding's cases: the families of this kind that have a photo in `among`, the largest first."""
    members = table[table[kind].isin(table.loc[among, kind])]
    paths = members.groupby(kind)["path"]
    names = f"{FAMILIES[kind]} " + paths.transform("first")
    return names.loc[paths.transform("size").sort_values(ascending=False, kind="stable").index]


def _unreadable(photos: PhotoSet) -> Iterator[Finding]:
    count, total = len(photos.skipped), len(photos.survey.facts)
    if count:
        refused = too_many_unreadable(count, total)
        outcome = (
            f"refuses a set with more than {percent(MAX_UNREADABLE_SHARE, 0)}" if refused else "skips them"
        )
        advice = f"Copy them again from the camera, or remove them. Training {outcome}."
        yield Finding(
            "unreadable", refused, f"{count:,} of {total:,} files cannot be read.", advice, pd.Series()
        )


def _classes(photos: PhotoSet, target: Target) -> Iterator[Finding]:
    labels = classes_of(photos, target)
    if photos.targets.is_one_label:
        if labels.nunique() == 1:
            text = f"There is only one class, '{labels.iloc[0]}'."
            yield Finding(
                "classes", True, text, "Add photos of another class, such as healthy plants.", labels
            )
    elif lack := nothing_to_learn(target, photos.table):
        yield Finding("classes", True, *lack, labels)
    if isinstance(target, Tags):  # photos without a tag are no class that has to be learnt
        labels = labels[(photos.table[target.truth_column][labels.index] != NO_TAG).to_numpy()]
    if len(labels) and not isinstance(target, Amount):
        yield from _sizes(labels, photos.table["group"], each_needed=not isinstance(target, Grade))


def _sizes(labels: pd.Series, group: pd.Series, *, each_needed: bool) -> Iterator[Finding]:
    sizes = labels.value_counts()
    if each_needed and (lone := list(sizes.index[sizes == 1])):
        names = some([f"'{label}'" for label in lone])
        text = f"There is only one photo of {names}, and no class can be both learnt and scored from one."
        advice = "Add photos of other plants, or leave the class out."
        yield Finding("classes", True, text, advice, labels[labels.isin(lone)])
    if sizes.max() >= IMBALANCE * sizes.min():
        yield Finding(
            "classes",
            False,
            f"'{sizes.idxmax()}' has {sizes.max():,} photos and '{sizes.idxmin()}' only {sizes.min():,}.",
            "Photograph more plants of the small classes. Where accuracy would hide them, a run leads with "
            "balanced accuracy.",
            labels[labels == sizes.idxmin()],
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
            labels[labels.isin(groups.index[groups < FEW_GROUPS])],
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
            families(photos.table, "copies", under_two_labels(photos)),
        )


def _leaks(table: pd.DataFrame, leaks: Leaks) -> Iterator[Finding]:
    scored, where, way_out = _DIVISIONS[leaks.column]
    total = leaks.scored.sum()
    advice = (
        "`train` and `fuse` drop the relatives from training, and name them. Other tools will score too high "
        f"unless you remove those that `images.csv` lists. {way_out}"
    )
    if count := leaks.copies.sum():
        text = f"{count:,} of {total:,} {scored} have a copy {where}."
        yield Finding("leaks", True, text, advice, families(table, "copies", leaks.copies), leaks.column)
    for leaked, kind, family in (
        (leaks.relatives, "related", "burst or shot"),
        (leaks.groups, "group", "group"),
    ):
        if count := leaked.sum():
            text = f"{count:,} of {total:,} {scored} have a photo of the same {family} {where}."
            is_serious = bool(count > SERIOUS_LEAK * total)
            yield Finding("leaks", is_serious, text, advice, families(table, kind, leaked), leaks.column)


def _groups(table: pd.DataFrame) -> Iterator[Finding]:
    if count := table["cut"].sum():
        yield Finding(
            "groups",
            False,
            f"{count:,} photos were taken with hardly a pause, so their chains of bursts were cut into "
            "groups. The shot across each cut from a scored photo is not trained on.",
            "If you know which plant each photo shows, give that as the `group` column of a label table.",
            families(table, "group", table["cut"]),
        )
    if count := (related := table.duplicated("related", keep=False)).sum():
        yield Finding(
            "groups",
            False,
            f"{count:,} of {len(table):,} photos have a copy, another crop or a burst in the set. "
            f"Unrelated groups: {table['related'].nunique():,}.",
            "By default none is scored after learning from its relative. Quote the number of groups too. "
            "For other tools, split by the `group` column of `images.csv`.",
            families(table, "related", related),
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
            is_serious = shortcut.strength >= STRONG_SHORTCUT
            yield Finding(
                "shortcuts", is_serious, text, advice, _given_away(shortcut), site=AS_SITE.get(cue, "")
            )
        if cue in (DAY, CAMERA) and (confined := _confined(shortcut.values, labels)):
            text = f"Every photo of a class has the same {cue}: {some(list(confined.values()))}."
            advice = f"No split can show that such a class is recognised with another {cue}. Add such photos."
            yield Finding("shortcuts", False, text, advice, labels.map(confined).dropna())


def _given_away(shortcut: Shortcut) -> pd.Series:
    """The photos of each value's commonest class, where that class is commoner there than in the set."""
    values, labels = shortcut.values, shortcut.labels
    best = labels.groupby(values).value_counts().groupby(level=0).head(1)
    totals, shares = values.value_counts(), labels.value_counts(normalize=True)
    excess = {
        (value, label): n - shares[label] * totals[value] for (value, label), n in best.to_dict().items()
    }
    telling = sorted(
        (key for key in excess if excess[key] > 0 and best[key] > 1), key=lambda key: -excess[key]
    )
    cases = []
    for number, (value, label) in enumerate(telling, 1):
        which = f"Border colour {number}" if shortcut.cue == BORDER else value
        name = f"{which}: {best[value, label]:,} of {totals[value]:,} photos are {label}"
        cases.append(pd.Series(name, labels.index[(values == value) & (labels == label)]))
    return pd.concat(cases or [pd.Series()])


def _confined(values: pd.Series, labels: pd.Series) -> dict[str, str]:
    """The classes that have one value only, which most other photos lack, each in words."""
    classes = values.groupby(labels).agg(["nunique", "first", "size"])
    elsewhere = (classes["first"].map(values.value_counts()) - classes["size"]) / (
        len(values) - classes["size"]
    )
    confined = classes[(classes["nunique"] == 1) & (classes["size"] > 1) & (elsewhere < 0.5)]
    return {
        label: f"'{label}' ({value})"
        for label, value in confined["first"].to_dict().items()
        if value != UNKNOWN
    }


def _stamp(table: pd.DataFrame, stamp: Stamp) -> Finding:
    whose = "the photos" if stamp.label is None else f"the photos of '{stamp.label}'"
    return Finding(
        "stamp",
        stamp.label is not None,
        f"A mark such as a date stamp or a watermark is in the pixels of {whose}, at the {stamp.place}.",
        "A model can read it, and with it the day or the source. Crop it off or paint it out in every photo.",
        pd.Series("Where it shows best", table.index[pd.Index(table["path"]).get_indexer(stamp.examples)]),
    )

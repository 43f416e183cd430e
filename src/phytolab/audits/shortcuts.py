"""How well the label can be told without looking at the plant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phytolab.audits.classes import questions
from phytolab.data.index.source import OWN_CAMERA, OWN_DAY
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.sites import recorded_sites

DAY, CAMERA, SIZE, BORDER = "capture day", "camera", "image size", "border colour"
AS_SITE = {DAY: OWN_DAY, CAMERA: OWN_CAMERA}
FOLDS = 5
BORDER_PIXELS = 3
PHOTOS_PER_VALUE = 10


@dataclass(frozen=True)
class Shortcut:
    """A rule that answers with the commonest class among the photos that share one value of a cue."""

    cue: str
    values: pd.Series
    """The cue's value for each photo of `labels`."""
    fitted: int | None
    """Photos that the rule gets right when it is made from all of them. None for a cue cut into boxes at
    will, since more boxes always fit better."""
    accuracy: float
    """The share it gets right when it is made without the photo's own group."""
    majority: float
    chance: float
    """The standard error of `majority`, counting each group once."""
    labels: pd.Series
    """The answers that the rule was tried on, by row of the photo table."""
    about: str
    """The target or tag that those are of, unless one label is all."""

    @property
    def varies(self) -> bool:
        return self.values.nunique() > 1

    @property
    def strength(self) -> float:
        """The share of the majority class's errors that the rule avoids, or 0 if luck could explain them."""
        gain = self.accuracy - self.majority
        return gain / (1 - self.majority) if gain > 2.5 * self.chance else 0.0


def find_shortcuts(photos: PhotoSet) -> list[Shortcut]:
    """One for each cue, about whatever it tells best. None where there is no second class to tell apart."""
    if not (asked := [(about, labels) for about, labels in questions(photos) if labels.nunique() > 1]):
        return []
    rows = photos.table["row"].to_numpy()
    facts = photos.survey.facts.iloc[rows].reset_index(drop=True)
    recorded = recorded_sites(facts)
    cues = {
        **{cue: recorded[site] for cue, site in AS_SITE.items()},
        SIZE: _sizes(facts["width"], facts["height"]),
        BORDER: _shades(border_colours(photos, rows)),
    }
    groups = photos.table["related"]
    return [
        max((_judged(cue, values, *each, groups) for each in asked), key=lambda shortcut: shortcut.strength)
        for cue, values in cues.items()
    ]


def border_colours(photos: PhotoSet, rows: np.ndarray) -> np.ndarray:
    """The mean RGB of the rim of each photo."""
    thumbnails = photos.survey.thumbnails
    rim = np.ones(thumbnails.shape[1:3], np.float32)
    rim[BORDER_PIXELS:-BORDER_PIXELS, BORDER_PIXELS:-BORDER_PIXELS] = 0
    weights = rim.ravel() / rim.sum()
    return np.array([weights @ thumbnails[row].reshape(-1, 3) for row in rows])


def _sizes(widths: pd.Series, heights: pd.Series) -> pd.Series:
    """The exact size where many photos have it, and else the nearest in steps of √2."""
    exact = widths.astype(str) + " × " + heights.astype(str)
    wide, high = ((2 ** (np.round(2 * np.log2(side)) / 2)).round().astype(int) for side in (widths, heights))
    common = exact.map(exact.value_counts()) >= min(PHOTOS_PER_VALUE, len(exact) / PHOTOS_PER_VALUE)
    return exact.where(common, "about " + wide.astype(str) + " × " + high.astype(str))


def _shades(colours: np.ndarray) -> pd.Series:
    """Colours sorted into boxes by lightness, red against green, and yellow against blue."""
    steps = int(np.clip(np.cbrt(len(colours) / PHOTOS_PER_VALUE), 2, 6))
    red, green, blue = colours.round().T
    boxes = np.zeros(len(colours), int)
    for axis in (red + green + blue, red - green, red + green - 2 * blue):
        edges = np.quantile(axis, np.arange(1, steps) / steps)
        boxes = (
            boxes * 2 * steps + np.searchsorted(edges, axis, "left") + np.searchsorted(edges, axis, "right")
        )
    return pd.Series(boxes)


def _judged(cue: str, values: pd.Series, about: str, answers: pd.Series, related: pd.Series) -> Shortcut:
    values, groups = values[answers.index], related[answers.index].to_numpy()
    codes, labels = values.factorize()[0], answers.factorize()[0]

    def right(learnt: np.ndarray, asked: np.ndarray) -> int:
        counts = np.zeros((codes.max() + 1, labels.max() + 1))
        np.add.at(counts, (codes[learnt], labels[learnt]), 1)
        # Less than one photo's worth, so the class sizes only settle ties and unseen values.
        guesses = (counts + counts.sum(axis=0) / (len(labels) + 1)).argmax(axis=1)
        return int((guesses[codes[asked]] == labels[asked]).sum())

    everything = np.ones(len(labels), bool)
    folds = groups % FOLDS
    accuracy = sum(right(folds != fold, folds == fold) for fold in range(FOLDS)) / len(labels)
    majority = np.bincount(labels).max() / len(labels)
    chance = np.sqrt(majority * (1 - majority) / len(np.unique(groups)))
    fitted = right(everything, everything) if cue in (DAY, CAMERA) else None
    return Shortcut(cue, values, fitted, accuracy, majority, chance, answers, about)

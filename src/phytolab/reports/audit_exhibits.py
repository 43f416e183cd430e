"""The pictures and tables of the audit page. However large the set, it shows a bounded sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phytolab.audits.classes import all_classes, classes_of
from phytolab.audits.shortcuts import BORDER, Shortcut, border_colours
from phytolab.audits.stamps import Stamp
from phytolab.data.decode import DRAFT_FLOOR, decode
from phytolab.data.photo_set import PhotoSet
from phytolab.data.preprocess import Preprocess
from phytolab.parallel import in_threads
from phytolab.reports.charts import MOST_TICKS, chart, chart_uri, heat_map, shortened
from phytolab.reports.pages import photo_uri

SIDE = 200
PER_FAMILY = 4
CLASS_EXAMPLES = 240
MOST_VALUES = 12
SWATCHES = 40


@dataclass(frozen=True)
class Family:
    size: int
    shown: list[dict[Any, Any]]
    """Rows of the photo table, each with its `picture`."""


@dataclass(frozen=True)
class Exhibits:
    photos: PhotoSet

    @property
    def table(self) -> pd.DataFrame:
        return self.photos.table

    def classes(self) -> list[dict[str, Any]]:
        """Each target's, the largest first, with their counts and a few photos of different groups."""
        examples = min(4, CLASS_EXAMPLES // max(all_classes(self.photos).nunique(), 1))
        return [
            row
            for each in self.photos.targets
            for row in self._classes(classes_of(self.photos, each), examples)
        ]

    def _classes(self, labels: pd.Series, examples: int) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [
            {
                "label": label,
                "photos": len(members),
                "groups": members["group"].nunique(),
                "parts": members["split"].value_counts().to_dict() if "split" in members else {},
                "pictures": [
                    photo_uri(self.photos.survey.thumbnails[row])
                    for row in _spread(members.drop_duplicates("related"), examples)["row"]
                ],
            }
            for label, members in self.table.loc[labels.index].groupby(labels.to_numpy())
        ]
        return sorted(rows, key=lambda row: -row["photos"])

    def grouped(self, kind: str) -> pd.Series:
        """True for the photos that are not alone in their family of this kind."""
        return self.table.duplicated(kind, keep=False)

    def families(self, kind: str, among: pd.Series, most: int, sides: str = "label") -> list[Family]:
        """The largest families with a photo in `among`, each shown with every side that it has."""
        members = self.table[self.table[kind].isin(self.table.loc[among, kind])]
        families = []
        for number in members[kind].value_counts(sort=False).nlargest(most).index:
            family = members[members[kind] == number]
            chosen = pd.concat([family.drop_duplicates(sides), _spread(family, PER_FAMILY)])
            shown = chosen.drop_duplicates("path").head(PER_FAMILY).sort_index()
            pictures = list(in_threads(self._picture, shown["path"]))
            families.append(Family(len(family), shown.assign(picture=pictures).to_dict("records")))
        return families

    def shortcut(self, shortcut: Shortcut) -> str:
        """A chart of the cue in each of the largest classes."""
        labels = shortcut.labels
        classes = sorted(labels.value_counts().index[:MOST_TICKS])
        names = [shortened(label, 22) for label in classes]
        with chart(size=(4.8, 1.5 + 0.3 * len(classes))) as axes:
            if shortcut.cue == BORDER:
                axes.imshow(
                    [self._swatches(labels.index[labels == label]) for label in classes],
                    aspect="auto",
                    interpolation="none",
                )
                axes.set(xticks=[], yticks=range(len(names)), yticklabels=names)
                axes.grid(False)
                axes.spines[:].set_visible(False)
                return chart_uri(axes)
            values = sorted(shortcut.values.value_counts().index[:MOST_VALUES])
            counts = pd.crosstab(labels, shortcut.values).loc[classes, values].to_numpy()
            shares = counts / labels.value_counts()[classes].to_numpy()[:, None]
            texts = np.where(counts > 0, counts.astype(str), "")
            heat_map(axes, shares, names, [shortened(value, 20) for value in values], texts)
            return chart_uri(axes)

    def stamp(self, stamp: Stamp) -> dict[str, Any]:
        """The average photo, and the marked place of a few photos at a higher resolution."""
        zoom = 4
        box = tuple(slice(zoom * span.start, zoom * span.stop) for span in stamp.box)
        close_ups = {}
        for path in stamp.examples[:3]:
            close_ups[path] = photo_uri(Preprocess(zoom * DRAFT_FLOOR).load(self.photos.root / path)[box])
        return {"average": photo_uri(stamp.average), "close_ups": close_ups}

    def _picture(self, path: str) -> str:
        image = decode(self.photos.root / path, SIDE).image
        image.thumbnail((SIDE, SIDE))
        return photo_uri(np.asarray(image))

    def _swatches(self, members: pd.Index) -> np.ndarray:
        """The border colours of photos from all over a class, from green to red."""
        rows = self.table.loc[members, "row"].to_numpy()
        colours = border_colours(self.photos, rows[np.linspace(0, len(rows) - 1, SWATCHES).astype(int)])
        return colours[np.argsort(colours[:, 0] - colours[:, 1])].astype(np.uint8)


def _spread(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]

"""The pictures and tables of the audit page. However large the set, it shows a bounded sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phytolab.audits.classes import all_classes, classes_of
from phytolab.audits.findings import families
from phytolab.audits.shortcuts import BORDER, Shortcut, border_colours
from phytolab.audits.stamps import Stamp
from phytolab.data.decode import DRAFT_FLOOR, decode
from phytolab.data.photo_set import PhotoSet
from phytolab.data.preprocess import Preprocess
from phytolab.data.splitting.sites import UNKNOWN
from phytolab.data.target import Target
from phytolab.output.wording import points
from phytolab.parallel import in_threads
from phytolab.reports import score_tables
from phytolab.reports.charts import MOST_TICKS, chart, chart_uri, heat_map, shortened
from phytolab.reports.pages import photo_uri
from phytolab.reports.tables import Cell, Rows, Table

SIDE = 200
PER_CASE = 4
PARTS = ("train", "val", "test")
CLASS_EXAMPLES = 240
MOST_VALUES = 12
SWATCHES = 40


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    shown: list[dict[Any, Any]]
    """Rows of the photo table, each with its `picture`."""


@dataclass(frozen=True)
class Exhibits:
    photos: PhotoSet

    @property
    def table(self) -> pd.DataFrame:
        return self.photos.table

    def classes(self) -> Table:
        """Each target's, the largest first, with their counts and a few photos of different groups."""
        examples = min(4, CLASS_EXAMPLES // max(all_classes(self.photos).nunique(), 1))
        parts = [part for part in PARTS if part in set(self.table.get("split", ()))]
        every = [each for target in self.photos.targets for each in self._classes(target)]
        largest = max((len(members) for _, members in every), default=0)
        rows: Rows = [
            [
                Cell(label, pictures=self._thumbnails(_spread(members.drop_duplicates("related"), examples))),
                Cell(f"{len(members):,}", share=len(members) / largest),
                f"{members['group'].nunique():,}",
                *(f"{(members['split'] == part).sum():,}" for part in parts),
            ]
            for label, members in every
        ]
        return Table(
            "classes", "Photos and groups of each class", ["Class", "Photos", "Groups", *parts], rows
        )

    def _classes(self, target: Target) -> list[tuple[str, pd.DataFrame]]:
        labels = classes_of(self.photos, target)
        each = self.table.loc[labels.index].groupby(labels.to_numpy())
        return sorted(((str(label), members) for label, members in each), key=lambda pair: -len(pair[1]))

    def unreadable(self) -> Table:
        return score_tables.files("unreadable", "Cause", self.photos.skipped)

    def families(self, kind: str) -> pd.Series:
        """Those of this kind that have more than one photo, as a finding has its cases."""
        return families(self.table, kind, self.table.duplicated(kind, keep=False))

    def cases(self, cases: pd.Series, most: int, side: str) -> list[Case]:
        """The first few, each shown with every side that it has."""
        found = []
        for name in cases.drop_duplicates()[:most]:
            members = self.table.loc[cases.index[cases == name]]
            chosen = pd.concat([members.drop_duplicates(side), _spread(members, PER_CASE)])
            shown = chosen.drop_duplicates("path").head(PER_CASE).sort_index()
            pictures = list(in_threads(self._picture, shown["path"]))
            found.append(Case(name, len(members), shown.assign(picture=pictures).to_dict("records")))
        return found

    def cues(self, shortcuts: Sequence[Shortcut]) -> Table:
        def row(each: Shortcut) -> list[str | Cell]:
            if not each.varies:
                why = "not recorded" if each.values.iloc[0] == UNKNOWN else "the same in every photo"
                return [Cell(each.cue.capitalize(), why), "", "", ""]
            return [
                Cell(each.cue.capitalize(), each.about and f"for {each.about}"),
                f"{each.fitted:,}" if each.fitted else "",
                Cell(points(each.accuracy), share=each.accuracy),
                points(each.majority),
            ]

        columns = "Cue alone", "Labels it fits", "Right on unseen groups %", "Largest class %"
        return Table("cues", "How well each cue tells the label", columns, list(map(row, shortcuts)))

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
        for path in stamp.examples:
            close_ups[path] = photo_uri(Preprocess(zoom * DRAFT_FLOOR).load(self.photos.root / path)[box])
        return {"average": photo_uri(stamp.average), "close_ups": close_ups}

    def _thumbnails(self, photos: pd.DataFrame) -> list[str]:
        return [photo_uri(self.photos.survey.thumbnails[row]) for row in photos["row"]]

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

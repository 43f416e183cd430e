"""review.html and its pictures. templates/review.js takes it from there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phytolab.audits.suspects import Opinion, Ranking
from phytolab.data.cache import digest
from phytolab.data.decode import decode
from phytolab.data.index.listing import Listing
from phytolab.data.index.worksheet import Worksheet
from phytolab.output.terminal import track
from phytolab.output.wording import counted
from phytolab.parallel import in_threads
from phytolab.reports.pages import write_page

PAGE, PICTURES = "review.html", "review_files"
LEAST_SHOWN, MOST_SHOWN = 500, 5_000  # of a list; between them, a tenth of it
SIDE = 1024
JPEG_QUALITY = 85
LIKELIEST = 10  # classes whose probability is shown
SETTLED = ("kept", "changed")  # decisions of an earlier review


@dataclass(frozen=True)
class ReviewPage:
    name: str
    listing: Listing
    sheet: Worksheet
    doubted: Ranking
    new: Ranking | None
    saved: str  # the name of the table
    command: str
    remarks: Sequence[str]

    @property
    def lead(self) -> str:
        disputed, ranked = int((self.doubted.scores > 0.5).sum()), counted(len(self.doubted.table), "photo")
        doubts = f"The model doubts the labels of {disputed:,} of {ranked}."
        if not self.new:
            return doubts
        return f"{counted(len(self.new.table), 'new photo')} to label, the most instructive first. {doubts}"

    @property
    def notes(self) -> list[str]:
        edited = counted(int((~self._as_ranked).sum()), "photo")
        note = f"The labels have changed since the run. They are kept, and the page leaves out {edited}."
        return [*self.remarks, *[note] * (not self._as_ranked.all())]

    def write(self, folder: Path) -> None:
        """Pictures are files of their own, which the browser reads only as it comes to them."""
        lists = [self._list("new", self.new, np.arange(len(self.new.table)))] if self.new else []
        lists.append(self._list("suspects", self.doubted, self._to_review()))
        targets = list(self._targets())
        shown = [item for each in lists for item in each["items"]]
        shown += [photo for each in targets for photos in each["typical"].values() for photo in photos]
        pictures = _write_pictures(folder, self.listing.root, [each["path"] for each in shown])
        table = self.sheet.table
        data = {
            # Decisions last as long as the labels that they are about, whichever page they were made on.
            "key": digest([(entry.path, entry.cells) for entry in self.listing.entries]),
            "saved": self.saved,
            "targets": targets,
            "lists": lists,
            "pictures": pictures,
            "table": {
                "headers": list(table),
                "rows": table.to_numpy().tolist(),
                "path": list(table).index(self.sheet.roles["path"]),
                "listed": self.sheet.listed,
            },
        }
        write_page(folder / PAGE, "review.html", page=self, data=data)

    @cached_property
    def _as_ranked(self) -> np.ndarray:
        """Whether each ranked photo still has the truths that it had in the run."""
        today = {entry.path: entry.cells for entry in self.listing.entries}
        then = zip(*(each.given for each in self.doubted.opinions), strict=True)
        paths = self.doubted.table["path"]
        return np.array([today.get(path) == cells for path, cells in zip(paths, then, strict=True)])

    def _to_review(self) -> np.ndarray:
        """A label that somebody has settled before is disputed as much as ever, and so goes last."""
        rows = np.flatnonzero(self._as_ranked)
        settled = self.sheet.decisions[self.doubted.table["path"].iloc[rows]].isin(SETTLED)
        return rows[np.argsort(settled.to_numpy(), kind="stable")]

    def _list(self, name: str, ranking: Ranking, rows: np.ndarray) -> dict[str, Any]:
        items = [
            {
                "path": ranking.table["path"].iloc[row],
                "given": [each.given.iloc[row] for each in ranking.opinions],
                "likely": [each.likely[row] for each in ranking.opinions],
                "chances": [_likeliest(each, row) for each in ranking.opinions],
                "cause": int(ranking.causes[row]),
            }
            for row in rows[: min(max(len(rows) // 10, LEAST_SHOWN), MOST_SHOWN)]
        ]
        return {"name": name, "items": items, "total": len(rows)}

    def _targets(self) -> Iterator[dict[str, Any]]:
        headers, paths = list(self.sheet.table), self.doubted.table["path"]
        for opinion, place in zip(self.doubted.opinions, self.sheet.places, strict=True):
            target = opinion.target
            typical = {
                name: [{"path": paths[row], "cell": opinion.given[row]} for row in rows]
                for name, rows in opinion.typical().items()
            }
            yield {
                "name": target.name or target.kind,
                "kind": target.kind,
                "classes": target.classes,
                "shown": dict(target.display_names),
                "columns": [headers.index(header) for header in place.headers],
                "twins": [headers.index(header) for header in place.twins],
                "ticks": place.headers if place.ticks else None,
                "typical": typical,
            }


def _likeliest(opinion: Opinion, row: int) -> list[tuple[str, float]]:
    chances = opinion.probabilities[row]
    places = np.argsort(-chances, kind="stable")[:LIKELIEST]
    return [(opinion.target.classes[place], round(float(chances[place]), 3)) for place in places]


def _write_pictures(folder: Path, root: Path, paths: Sequence[str]) -> Mapping[str, str]:
    """JPEGs, upright and without metadata, whatever the photos are. Returns each one's address."""
    # Named after the photo, so that a page that is still open never shows another photo under this name.
    names = {path: f"{PICTURES}/{digest(path)}.jpg" for path in paths}
    (folder / PICTURES).mkdir()

    def write(path: str) -> None:
        image = decode(root / path, SIDE // 2).image
        image.thumbnail((SIDE, SIDE))
        image.save(folder / names[path], quality=JPEG_QUALITY)

    list(track(in_threads(write, names), "Drawing photos", len(names)))
    return names

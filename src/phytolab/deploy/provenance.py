"""Whether a run's photos and its model are still those that its figures came from."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from phytolab.data.cache import digest
from phytolab.data.decode import Unreadable
from phytolab.data.index.archives import photo_folder
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.splitting.parts import Parts
from phytolab.data.survey import content_digest, stamp
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.errors import UserError
from phytolab.output.terminal import track
from phytolab.parallel import in_threads
from phytolab.runs import Run, targets_of

CHECKED_PHOTOS = 16
ROUNDING = 0.02  # of a probability, or of the largest amount: a GPU's convolutions keep only three digits


def photo_marks(parts: Parts) -> dict[str, str]:
    """For a run's status. They cover only the photos that it uses, so the folder may go on growing."""
    photos, paths = parts.photos, sorted(set(parts.table["path"]))
    contents = photos.survey.facts.set_index("path")["digest"][paths]
    return {"contents": digest(list(contents)), "stamps": _stamps(photos.root, paths)}


def locate_photos(run: Run, moved_to: Path | None = None, option: str = "--photos") -> Path:
    """The folder that holds the run's photos, byte for byte, or an error that says why it does not."""
    root, paths = photo_folder(moved_to or run.root), sorted(set(run.split["path"]))
    if missing := next((path for path in paths if not (root / path).is_file()), None):
        raise UserError(
            f"The run's photo {root / missing} is missing. If the photos have moved, "
            f"name their folder with {option}."
        )
    if not _unchanged(run, root, paths):
        raise UserError(
            f"The photos in {root} have changed since the run {run.folder}. "
            f"Name a copy of the earlier ones with {option}, or train again."
        )
    return root


def require_same_model(run: Run, predictor: Predictor, root: Path) -> None:
    """It must give the stored probabilities and amounts of the photos at both ends of its answers."""
    stored = run.known_answers
    if stored is None:
        raise UserError(f"The run {run.folder} lacks a table. Copy the whole run folder.")
    if "copy" in (split := run.split):  # under protocol=paper, most rows are of altered copies
        stored = stored[split["copy"][split["role"] == "test"].to_numpy() == 0]
    targets = targets_of(run.metrics)
    numbers = [name for each in targets for name in each.probability_columns or [each.column("predicted")]]
    stored = stored.sort_values("confidence" if targets.is_one_label else numbers[0], kind="stable")
    stored = stored.drop(stored.index[CHECKED_PHOTOS // 2 : -CHECKED_PHOTOS // 2])
    expected = stored[numbers].to_numpy(float)
    leeway = ROUNDING * np.where(np.char.startswith(numbers, "p_"), 1, np.abs(expected).max(axis=0))
    differing = len(stored)
    if predictor.targets == targets:
        found = [[each.row[name] for name in numbers] for each in answers(predictor, root, stored["path"])]
        differing = int((~(np.abs(found - expected) <= leeway).all(axis=1)).sum())
    # Any rounding can send a photo down another branch of a fused run's tree. Damage reaches more of them.
    if differing > (len(stored) // 8 if predictor.description.fusion else 0):
        raise UserError(
            f"{run.checkpoint} is damaged, or is another run's: on {differing} of {len(stored)} photos it "
            "does not give the run's probabilities. Copy it again from its run, or train again."
        )


def answers(predictor: Predictor, root: Path, paths: Iterable[str]) -> Iterator[Prediction]:
    """For photos of a run, none of which may be left out."""
    for path, answer in predictor.predict_many(root / path for path in paths):
        if isinstance(answer, Unreadable):
            raise UserError(f"The run's photo {path} cannot be read: {answer}.")
        yield answer


def _unchanged(run: Run, root: Path, paths: list[str]) -> bool:
    status = run.status
    if _stamps(root, paths) == status.get("stamps"):  # which saves reading them all
        return True
    read = in_threads(content_digest, (root / path for path in paths))
    contents = list(track(read, "Checking photos", len(paths)))
    if "contents" in status:
        return bool(digest(contents) == status["contents"])
    listings = _earlier_listings(run, root)
    return status["fingerprint"] in (digest(list(zip(*each, contents, strict=True))) for each in listings)


def _stamps(root: Path, paths: Iterable[str]) -> str:
    return digest([stamp(root / path) for path in paths])


def _earlier_listings(run: Run, root: Path) -> Iterator[tuple[list[Any], ...]]:
    """Before 0.4.0 the only digest also covered each photo's label, and its given group, fold and part.

    The folder may have grown since, and today's index may read it otherwise. So these are the columns that
    split.csv can have been made from, with the index for what it does not record.
    """
    split = run.split.drop_duplicates("path").sort_values("path")
    paths, labels, groups, roles = (list(split[name]) for name in ("path", "label", "group", "role"))
    today = {}
    with suppress(UserError):
        today = {entry.path: entry for entry in index(source_at(run, root)).entries}
    folds, parts = ([getattr(today.get(path), name, None) for path in paths] for name in ("fold", "split"))
    none, two_parts = [None] * len(paths), list(split["role"].replace("val", "train"))
    return product([paths], [labels], [none, groups], [none, folds], [none, parts, roles, two_parts])


def source_at(run: Run, root: Path) -> Source:
    """A label table that is no longer where it was is taken to have moved with the photos."""
    source = Source.of(run.config["data"])

    def moved(table: Path) -> Path:
        stays = table.is_file() or table.anchor != run.root.anchor  # no way leads to another drive
        return table if stays else Path(os.path.normpath(root / os.path.relpath(table, run.root)))

    return replace(source, root=root, labels=tuple(map(moved, source.labels)))

"""Whether the photos in a folder are still those that a run was made from."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from phytolab.data.cache import digest
from phytolab.data.index.archives import photo_folder
from phytolab.data.index.source import Source
from phytolab.data.parts import Parts
from phytolab.data.photo_set import survey_photos
from phytolab.data.survey import content_digest, stamp
from phytolab.errors import UserError
from phytolab.output.terminal import track
from phytolab.parallel import in_threads
from phytolab.runs import Run


def photo_marks(parts: Parts) -> dict[str, str]:
    """For a run's status. They cover only the photos that it uses, so the folder may go on growing."""
    photos, paths = parts.photos, sorted(set(parts.table["path"]))
    contents = photos.survey.facts.set_index("path")["digest"][paths]
    return {"contents": digest(list(contents)), "stamps": _stamps(photos.root, paths)}


def locate_photos(run: Run, moved_to: Path | None = None) -> Path:
    """The folder that holds the run's photos, byte for byte, or an error that says why it does not."""
    root, paths = photo_folder(moved_to or run.root), sorted(set(run.split["path"]))
    if missing := next((path for path in paths if not (root / path).is_file()), None):
        raise UserError(
            f"The run's photo {root / missing} is missing. If the photos have moved, "
            "name their folder with --photos."
        )
    if not _unchanged(run, root, paths):
        raise UserError(
            f"The photos in {root} have changed since the run {run.folder}. "
            "Name a copy of the earlier ones with --photos, or train again."
        )
    return root


def _unchanged(run: Run, root: Path, paths: list[str]) -> bool:
    status = run.status
    if "contents" not in status:  # before 0.4.0 there is only the fingerprint of the whole, labelled set
        return bool(
            survey_photos(_source(run.config["data"], run.root, root)).fingerprint == status["fingerprint"]
        )
    if _stamps(root, paths) == status["stamps"]:  # which saves reading them all
        return True
    contents = in_threads(content_digest, (root / path for path in paths))
    return bool(digest(list(track(contents, "Checking photos", len(paths)))) == status["contents"])


def _stamps(root: Path, paths: Iterable[str]) -> str:
    return digest([stamp(root / path) for path in paths])


def _source(data: Mapping[str, Any], old_root: Path, root: Path) -> Source:
    """A label table that is no longer where it was is taken to have moved with the photos."""
    source = Source.of(data)
    tables = (path if path.is_file() else root / os.path.relpath(path, old_root) for path in source.labels)
    return replace(source, root=root, labels=tuple(tables))

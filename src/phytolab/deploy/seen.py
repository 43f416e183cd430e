"""Which photos a model has seen before, so that no score rests on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phytolab.data.decode import DRAFT_FLOOR, Unreadable, decode, resize
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.grouping.fingerprints import take_fingerprints
from phytolab.data.grouping.recognition import Recogniser
from phytolab.output.terminal import track
from phytolab.parallel import in_threads

if TYPE_CHECKING:  # a bundle is evaluated without pandas
    from phytolab.runs import Run


def find_seen(fingerprints: bytes, root: Path, paths: Sequence[str]) -> list[str]:
    """The paths of the photos that the fingerprints were taken of, and of copies of those."""
    recogniser = Recogniser(fingerprints)

    def is_known(path: str) -> bool:
        try:
            return recogniser.knows(*_thumbnail(root / path))
        except Unreadable:  # it is named when its turn comes to be predicted
            return False

    known = track(in_threads(is_known, paths), "Looking for training photos", len(paths))
    return [path for path, seen in zip(paths, known, strict=True) if seen]


def late_fingerprints(run: "Run", root: Path) -> bytes:
    """For a run from before 0.4.0, which took none. `root` holds its photos as they were."""
    split = run.split
    # Under protocol=paper, the held-out photos chose the epoch.
    paths = split["path"][(split["role"] != "test") | (run.metrics["protocol"] == "paper")].unique()
    thumbnails = in_threads(lambda path: _thumbnail(root / path)[0], paths)
    return take_fingerprints(track(thumbnails, "Reading the training photos", len(paths)))


def _thumbnail(path: Path) -> tuple[np.ndarray, float]:
    """As the survey makes it, and the photo's width over its height."""
    photo = decode(path, DRAFT_FLOOR)
    return resize(photo.image, THUMBNAIL), photo.width / photo.height

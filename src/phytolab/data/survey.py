"""One pass over the photos: their facts, their thumbnails and a model's pixels, all cached."""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.cache import cached, digest, entry_path
from phytolab.data.decode import DRAFT_FLOOR, Size, Unreadable, decode, sides
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.preprocess import Preprocess
from phytolab.errors import UserError
from phytolab.output.checksums import checksum
from phytolab.output.terminal import track
from phytolab.parallel import in_threads


@dataclass(frozen=True)
class Survey:
    """What is known of each file without a model, one row per path."""

    key: str
    facts: pd.DataFrame
    thumbnails: NDArray[np.uint8]


@dataclass(frozen=True)
class PixelCache:
    """The preprocessed photos, memory-mapped, one row per path. Unreadable photos are black."""

    key: str
    file: Path
    size: Size

    def __post_init__(self) -> None:
        _ = self._opened

    @cached_property
    def _opened(self) -> BinaryIO:
        """An open file stays readable when another process drops it from the cache."""
        file = self.file.open("rb")
        weakref.finalize(self, file.close)
        return file

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> NDArray[np.uint8]:
        """A copy of some rows, through a mapping of its own, so that a pass over all leaves none resident."""
        return _map(self._opened, self.size)[np.asarray(rows, dtype=np.intp)]

    def __getstate__(self) -> dict[str, Any]:
        """A loader worker maps the file for itself; pickling the map would copy every pixel."""
        return {"key": self.key, "file": self.file, "size": self.size}


class _Facts(NamedTuple):
    problem: str = ""
    digest: str = ""
    taken: float = np.nan
    camera: str = ""
    width: int = 0
    height: int = 0


def read_photos(
    root: Path, paths: Sequence[str], preprocess: Preprocess | None
) -> tuple[Survey, PixelCache | None]:
    """Decode the photos, unless the cache has them as they are now."""
    state = digest([str(root.resolve()), [(path, stamp(root / path)) for path in paths]])
    survey_key = digest([state, THUMBNAIL])

    def survey(also: tuple[Preprocess, Path] | None = None) -> Path:
        return cached("survey", survey_key, lambda folder: _write_survey(root, paths, folder, also))

    pixels = None
    if preprocess is not None:

        def build(folder: Path) -> None:
            file = folder / "pixels"
            # Up to this size the decode is the survey's own, so groups do not depend on the model.
            same_decode = max(preprocess.shape) <= DRAFT_FLOOR and preprocess.colour_profiles
            if same_decode and not entry_path("survey", survey_key).is_dir():
                survey(also=(preprocess, file))
            if not file.exists():
                _write_pixels(root, _read_facts(survey(), paths), preprocess, file)

        key = digest([state, asdict(preprocess)])
        pixels = PixelCache(key, cached("pixels", key, build) / "pixels", preprocess.size)

    folder = survey()
    return Survey(survey_key, _read_facts(folder, paths), _map(folder / "thumbnails", THUMBNAIL)), pixels


def _read_facts(folder: Path, paths: Sequence[str]) -> pd.DataFrame:
    with np.load(folder / "facts.npz") as columns:
        return pd.DataFrame({"path": paths, **columns})


def content_digest(path: Path) -> str:
    return checksum(path)[:32]


def stamp(path: Path) -> list[int]:
    """The change time catches a replacement that kept the size and the modification time."""
    try:
        stat = path.stat()
    except OSError:
        return []
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _write_survey(
    root: Path, paths: Sequence[str], folder: Path, also: tuple[Preprocess, Path] | None
) -> None:
    outputs = [(Preprocess(THUMBNAIL), folder / "thumbnails"), *([also] if also else [])]

    def read(path: str) -> tuple[_Facts, list[NDArray[np.uint8]]]:
        try:
            photo = decode(root / path, DRAFT_FLOOR)
        except Unreadable as cause:
            return _Facts(problem=str(cause)), [_black(preprocess) for preprocess, _ in outputs]
        taken = np.nan if photo.taken is None else photo.taken
        facts = _Facts("", content_digest(root / path), taken, photo.camera, photo.width, photo.height)
        return facts, [preprocess.apply(photo) for preprocess, _ in outputs]

    rows = []
    # Plain writes: on a full disk they raise, where a writable map would kill the process.
    with ExitStack() as stack:
        sinks = [stack.enter_context(file.open("wb")) for _, file in outputs]
        for facts, pictures in track(in_threads(read, paths), "Reading photos", len(paths)):
            rows.append(facts)
            for sink, picture in zip(sinks, pictures, strict=True):
                sink.write(picture.tobytes())
    columns: dict[str, Any] = dict(zip(_Facts._fields, map(np.array, zip(*rows, strict=True)), strict=True))
    np.savez(folder / "facts.npz", **columns)


def _write_pixels(root: Path, facts: pd.DataFrame, preprocess: Preprocess, file: Path) -> None:
    paths, skipped = facts["path"], set(facts["path"][facts["problem"] != ""])

    def read(path: str) -> NDArray[np.uint8]:
        try:
            return _black(preprocess) if path in skipped else preprocess.load(root / path)
        except Unreadable as cause:  # it is in the table, where a black picture would pass for it
            raise UserError(f"{root / path} was read earlier, but not now: {cause}. Try again.") from cause

    with file.open("wb") as sink:
        for picture in track(in_threads(read, paths), "Preparing photos", len(paths)):
            sink.write(picture.tobytes())


def _black(preprocess: Preprocess) -> NDArray[np.uint8]:
    return np.zeros((*preprocess.shape, 3), np.uint8)


def _map(file: Path | BinaryIO, size: Size) -> NDArray[np.uint8]:
    return np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *sides(size), 3)

"""One pass over the photos that the cache does not know: their facts, thumbnails and a model's pixels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.cache import digest, in_turn
from phytolab.data.decode import DRAFT_FLOOR, Photo, Unreadable, decode
from phytolab.data.grouping.detail import THUMBNAIL
from phytolab.data.preprocess import Preprocess
from phytolab.data.shelf import Places, Row, RowsOnDisk, Shelf, in_packs
from phytolab.errors import UserError
from phytolab.output.checksums import checksum
from phytolab.output.terminal import progress
from phytolab.parallel import in_threads

_UNKNOWN = {"digest": "", "taken": np.nan, "camera": "", "width": 0, "height": 0}


@dataclass(frozen=True)
class Survey:
    """What is known of each file without a model, one row per path."""

    facts: pd.DataFrame
    thumbnails: RowsOnDisk

    @property
    def contents(self) -> list[str]:
        """The digest of each file's bytes, or "" if it is unreadable."""
        return list(self.facts["digest"])


@dataclass(frozen=True)
class PixelCache:
    """The preprocessed photos, one row per path. Unreadable photos are black."""

    preprocess: Preprocess
    rows: RowsOnDisk

    @property
    def key(self) -> str:
        return self.rows.key

    def take(self, rows: Places) -> NDArray[np.uint8]:
        return self.rows[rows]


@dataclass
class _File:
    path: Path
    stamp: list[int]  # from before anything was read of it
    content: str = ""

    @property
    def as_found(self) -> str:
        return digest([str(self.path), self.stamp])

    @property
    def as_named(self) -> str:
        """Its folder changes none of its facts, but its name may tell when it was taken."""
        return digest([self.content, self.path.name]) if self.content else self.as_found

    def decode(self, decoder: Callable[[Path], Photo]) -> Photo:
        """What is cached under a content must have come from that content."""
        photo = decoder(self.path)
        if not self.content or (stamp(self.path) != self.stamp and _content(self.path) != self.content):
            raise UserError(f"{self.path} changed while it was being read. Try again.")
        return photo


def read_photos(
    root: Path, paths: Sequence[str], preprocess: Preprocess | None
) -> tuple[Survey, PixelCache | None]:
    """Decode those of the photos that the cache does not have as they are now."""
    root = root.resolve()
    files, reader = [_File(root / path, stamp(root / path)) for path in paths], _Reader(preprocess)
    survey = reader.survey(files, paths)
    return survey, reader.pixels(files, survey.contents, preprocess) if preprocess else None


def content_digest(path: Path) -> str:
    return checksum(path)[:32]


def stamp(path: Path) -> list[int]:
    """The change time catches a replacement that kept the size and the modification time."""
    try:
        stat = path.stat()
    except OSError:
        return []
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


class _Reader:
    """No failure is cached: it may have been the drive's and not the photo's."""

    def __init__(self, preprocess: Preprocess | None) -> None:
        self._contents, self._surveyed = Shelf("contents", None), Shelf("survey", THUMBNAIL)
        self._prepared = Shelf("pixels", preprocess and asdict(preprocess))
        self._problems: dict[str, str] = {}
        # Up to this size the decode is the survey's own, so groups do not depend on the model.
        same_decode = preprocess and max(preprocess.shape) <= DRAFT_FLOOR and preprocess.colour_profiles
        self._alongside = preprocess if same_decode else None

    def survey(self, files: list[_File], paths: Sequence[str]) -> Survey:
        contents = self._contents.get([file.as_found for file in files]).values("content", "")
        for file, content in zip(files, contents, strict=True):
            file.content = content
        names = [file.as_named for file in files]
        lacking = {names[place] for place in self._surveyed.lacking(names)}
        unknown = [file for file, name in zip(files, names, strict=True) if name in lacking]
        with progress() as bar:
            task = bar.add_task("Reading photos", total=len(unknown))
            # A few at a time, so that a file is still in memory when it is read again to be decoded.
            for number, some in enumerate(packs := in_packs(unknown)):
                with in_turn("reading", [file.as_found for file in some]):
                    self._identify(some)
                    self._decode(some, lambda: bar.advance(task))
                bar.update(task, completed=sum(map(len, packs[: number + 1])))
        found = self._surveyed.get(names := [file.as_named for file in files])
        facts = {"path": paths, "problem": [self._problems.get(name, "") for name in names]}
        facts |= {field: found.values(field, unknown) for field, unknown in _UNKNOWN.items()}
        return Survey(pd.DataFrame(facts), found.rows_of("thumbnail"))

    def pixels(self, files: list[_File], contents: list[str], preprocess: Preprocess) -> PixelCache:
        readable = [file for file, content in zip(files, contents, strict=True) if content]

        def prepare(place: int) -> Row:
            try:
                return {"pixels": preprocess.apply(readable[place].decode(preprocess.decode))}
            except Unreadable as cause:  # it is in the table, where a black picture would pass for it
                path = readable[place].path
                raise UserError(f"{path} was read earlier, but not now: {cause}. Try again.") from cause

        def prepared(places: list[int]) -> Iterator[Row]:
            return in_threads(prepare, places)

        self._prepared.fill([file.content for file in readable], prepared, "Preparing photos")
        return PixelCache(preprocess, self._prepared.get(contents).rows_of("pixels"))

    def _identify(self, files: list[_File]) -> None:
        """Another process may have done so while this one waited."""
        known = self._contents.get([file.as_found for file in files]).values("content", "")
        new = [file for file, content in zip(files, known, strict=True) if not content]
        read = iter(list(in_threads(_content, [file.path for file in new])))
        for file, content in zip(files, known, strict=True):
            file.content = content or next(read)
        rows = {file.as_found: {"content": file.content} for file in new if file.content}
        self._contents.put(list(rows), rows.values())

    def _decode(self, files: list[_File], advance: Callable[[], None]) -> None:
        files = [files[place] for place in self._surveyed.lacking([file.as_named for file in files])]
        unprepared = set(self._prepared.lacking([file.content for file in files]))
        surveyed: dict[str, Row] = {}
        prepared: dict[str, Row] = {}

        def read(place: int) -> tuple[Row | Unreadable, Row | None]:
            try:
                photo = files[place].decode(lambda path: decode(path, DRAFT_FLOOR))
            except Unreadable as cause:
                return cause, None
            pixels = self._alongside.apply(photo) if self._alongside and place in unprepared else None
            return _facts(photo, files[place].content), None if pixels is None else {"pixels": pixels}

        for file, (facts, pixels) in zip(files, in_threads(read, range(len(files))), strict=True):
            if isinstance(facts, Unreadable):
                self._problems[file.as_named] = str(facts)
            else:
                surveyed[file.as_named] = facts
            if pixels:
                prepared[file.content] = pixels
            advance()
        self._prepared.put(list(prepared), prepared.values())
        self._surveyed.put(list(surveyed), surveyed.values())


def _content(path: Path) -> str:
    with suppress(OSError):  # decoding it will tell why
        return content_digest(path)
    return ""


def _facts(photo: Photo, content: str) -> Row:
    return {
        "digest": content,
        "taken": np.nan if photo.taken is None else photo.taken,
        "camera": photo.camera,
        "width": photo.width,
        "height": photo.height,
        "thumbnail": Preprocess(THUMBNAIL).apply(photo),
    }

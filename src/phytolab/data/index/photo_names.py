"""Match the ways a table names photos (ids, bare names, paths from another computer) to the files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from urllib.parse import unquote

from phytolab.data.index.listing import stem_of, tidy

_ADDRESS = re.compile(r"(?P<path>[^?]*/[^?]*)(\?(d=(?P<asked>[^&]*))?.*)?", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"(\d+)([.,]0{1,2})?")
_UPLOAD = re.compile(r"[0-9a-f]{8}((-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]*)[-_]+", re.IGNORECASE)


class PhotoNames:
    """Photos by every ending of their path, with or without the extension, in any letter case."""

    def __init__(self, paths: list[str], aside: Collection[str] = ()) -> None:
        self.example = paths[0]
        self.aside = aside
        self.outside: set[str] = set()  # photos beyond the root, which only their exact path names
        self._paths = set(paths)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._deepest = 1 + max(path.count("/") + path.count("\\") for path in paths)
        shared_folders = len(_steps(posixpath.commonpath([posixpath.dirname(path) for path in paths])))
        for path in paths:
            *folders, name = _steps(path) or [path]
            for last in {name, posixpath.splitext(name)[0]}:
                for start in range(len(folders) + 1):
                    ending = "/".join([*folders[start:], last])
                    self._endings[ending].append(path)
                    if start <= shared_folders:
                        self._whole[ending].append(path)

    def find(self, cell: str) -> list[str]:
        """Every photo that the cell can mean. One that is set `aside` counts only if no other does."""
        found = (
            [cell]
            if cell in self._paths or cell in self.outside
            else self._by_ending(cell) or self._as_number(cell) or self._as_exported(cell)
        )
        return [path for path in found if path not in self.aside] or found if self.aside else found

    def names_photo(self, cell: str) -> bool:
        return bool(self.find(cell))

    def _as_number(self, cell: str) -> list[str]:
        """A spreadsheet saves the id 007 as 7, or as 7.0."""
        number = _WHOLE_NUMBER.fullmatch(cell)
        return self._numbered.get(number[1].lstrip("0"), []) if number else []

    @cached_property
    def _numbered(self) -> dict[str, list[str]]:
        photos = defaultdict(list)
        for path in sorted(self._paths):
            if (stem := stem_of(path)).isdecimal():
                photos[stem.lstrip("0")].append(path)
        return photos

    def _as_exported(self, cell: str) -> list[str]:
        """Labelling tools write a photo's web address, and put a hash before the name of an upload."""
        if address := _ADDRESS.fullmatch(cell):
            cell = unquote(address["asked"] or address["path"])
            if found := self._by_ending(cell):
                return found
        name = re.split(r"[/\\]", cell)[-1]
        if upload := _UPLOAD.match(name):  # the folders before it are the tool's own
            return self._by_ending(name) or self._uploaded.get(_as_uploaded(name[upload.end() :]), [])
        return []

    @cached_property
    def _uploaded(self) -> dict[str, list[str]]:
        photos = defaultdict(list)
        for path in sorted(self._paths):
            photos[_as_uploaded(posixpath.basename(path))].append(path)
        return photos

    def _by_ending(self, cell: str) -> list[str]:
        steps = _steps(cell)
        name = "/".join(steps)
        if found := self._whole.get(name) or self._endings.get(name):
            return found
        # Drop leading folders only down to a photo's whole path: a missing rust/1.jpg is not healthy/1.jpg.
        for start in range(max(1, len(steps) - self._deepest), len(steps)):
            if found := self._whole.get("/".join(steps[start:])):
                return found
        return []


def _as_uploaded(name: str) -> str:
    """A server writes underscores for spaces, and drops brackets and the like."""
    return re.sub(r"[^-\w.]", "", tidy(name).casefold().replace(" ", "_"))


def _steps(path: str) -> list[str]:
    return [name for step in re.split(r"[/\\]", path.casefold()) if (name := tidy(step)) not in ("", ".")]

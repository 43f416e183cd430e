"""Match the ways a table names photos (ids, bare names, paths from another computer) to the files."""

import posixpath
import re
from collections import defaultdict

from phytolab.data.index.listing import tidy


class PhotoNames:
    """Photos by every ending of their path, with or without the extension, in any letter case."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = set(paths)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[str, list[str]] = defaultdict(list)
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
        """Every photo that the cell can mean."""
        if cell in self._paths:
            return [cell]
        steps = _steps(cell)
        name = "/".join(steps)
        if found := self._whole.get(name) or self._endings.get(name):
            return found
        # Drop leading folders only down to a photo's whole path: a missing rust/1.jpg is not healthy/1.jpg.
        for start in range(1, len(steps)):
            if found := self._whole.get("/".join(steps[start:])):
                return found
        return []

    def names_photo(self, cell: str) -> bool:
        return bool(self.find(cell))


def _steps(path: str) -> list[str]:
    return [name for step in re.split(r"[/\\]", path.casefold()) if (name := tidy(step)) not in ("", ".")]

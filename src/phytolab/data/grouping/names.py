"""What file names say about which photos belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

ROBOFLOW = re.compile(r"(?P<source>.+?)(_[a-z]{3,4})?\.rf\.[0-9a-z]+")
# Cameras number their shots with 3 to 5 digits, or 7. Six or eight are a time or a date.
CROP = re.compile(r"(?P<shot>.*(?<!\d)(\d{3,5}|\d{7}))[_-](?P<part>\d+)")
MOST_CROPS = 20


def roboflow_copies(paths: Sequence[str], labels: Sequence[str]) -> list[list[int]]:
    """The rows that Roboflow made from one upload: `x_jpg.rf.HASH.jpg`, and `x.jpg` if it is there."""
    families = defaultdict(list)
    exported = set()
    for row, path in enumerate(_parsed(paths)):
        key = (path.parent.name, _source(path))
        families[key].append(row)
        if ROBOFLOW.fullmatch(path.stem):
            exported.add(key)
    # Two classes may each have uploaded a `1.jpg`. Then only the pixels can tell.
    return [
        rows
        for key, rows in families.items()
        if key in exported and len({labels[row] for row in rows} - {""}) <= 1
    ]


def crops_of_one_shot(paths: Sequence[str]) -> list[list[int]]:
    """The rows named like `IMG_1234_1.jpg` and `IMG_1234_2.jpg`, with `IMG_1234.jpg` if it is there."""
    parsed = _parsed(paths)
    whole = defaultdict(list)
    parts: dict[str, dict[int, int]] = defaultdict(dict)
    for row, path in enumerate(parsed):
        whole[_source(path)].append(row)
        if crop := CROP.fullmatch(_source(path)):
            parts[crop["shot"]][row] = int(crop["part"])
    folder_sizes = Counter(path.parent for path in parsed)

    def is_counter(numbers: dict[int, int]) -> bool:
        """As in `rust_2023_57.jpg`: the numbers run high, or cover all of a folder."""
        folders = Counter(parsed[row].parent for row in numbers)
        fills_a_folder = any(1 < count == folder_sizes[folder] for folder, count in folders.items())
        return fills_a_folder or max(numbers.values()) > MOST_CROPS

    return [[*numbers, *whole[shot]] for shot, numbers in parts.items() if not is_counter(numbers)]


def _parsed(paths: Sequence[str]) -> list[PurePosixPath]:
    return [PurePosixPath(path.casefold()) for path in paths]


def _source(path: PurePosixPath) -> str:
    """The name without its extension, as it was before Roboflow renamed it."""
    export = ROBOFLOW.fullmatch(path.stem)
    return export["source"] if export else path.stem

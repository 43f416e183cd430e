"""What file names say about which photos belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

ROBOFLOW = re.compile(r"(?P<source>.+?)(_[a-z]{3,4})?\.rf\.[0-9a-z]+")
EDITED = re.compile(r"(?P<source>.+?)([-_ ](final_masked|masked|segmented|no_?bg|gr[ae]yscale|noisy))+")
# Cameras number their shots with 3 to 5 digits, or 7. Six or eight are a time or a date.
CROP = re.compile(r"(?P<shot>.*(?<!\d)(\d{3,5}|\d{7}))[_-](?P<part>\d+)")
CALLED_CROP = re.compile(r"(?P<shot>.*\d.*?)[-_ ](crop|patch|tile)[-_ ]?(?P<part>\d+)")
MOST_CROPS = 20
BOX = re.compile(r"(?P<shot>.+?)(?P<box>([-_ ,]([xy](min|max)?|[wh])?\d{1,5}){4})")
_YEAR, _DAY_OR_MONTH = r"(19|20)\d\d", r"(0?[1-9]|[12]\d|3[01])"
DATE = re.compile(rf"(?<!\d)({_YEAR}([-_ ]{_DAY_OR_MONTH}){{2}}|({_DAY_OR_MONTH}[-_ ]){{2}}{_YEAR})(?!\d)")


def named_copies(paths: Sequence[str], labels: Sequence[str]) -> list[list[int]]:
    """The rows that a tool made from `x.jpg`, such as `x_jpg.rf.HASH.jpg` or `x_masked.jpg`, with it."""
    families = defaultdict(list)
    exported = set()
    for row, path in enumerate(_parsed(paths)):
        key = (path.parent.name, _source(path))
        families[key].append(row)
        if _source(path) != path.stem:
            exported.add(key)
    # Two classes may each have uploaded a `1.jpg`. Then only the pixels can tell.
    return [
        rows
        for key, rows in families.items()
        if key in exported and len({labels[row] for row in rows} - {""}) <= 1
    ]


def crops_of_one_shot(paths: Sequence[str]) -> list[list[int]]:
    """The rows named as parts of `IMG_1234.jpg` by a number or a box, with it if it is there."""
    parsed = _parsed(paths)
    whole = defaultdict(list)
    parts: dict[str, dict[int, int]] = defaultdict(dict)
    boxes: dict[str, dict[int, re.Match[str]]] = defaultdict(dict)
    for row, name in enumerate(map(_source, parsed)):
        whole[name].append(row)
        if crop := CROP.fullmatch(name) or CALLED_CROP.fullmatch(name):
            parts[crop["shot"]][row] = int(crop["part"])
        if crop := BOX.fullmatch(name):
            boxes[crop["shot"]][row] = crop
    folder_sizes = Counter(path.parent for path in parsed)

    def fills_a_folder(rows: Iterable[int]) -> bool:
        folders = Counter(parsed[row].parent for row in rows)
        return any(1 < count == folder_sizes[folder] for folder, count in folders.items())

    # As in `rust_2023_57.jpg`, a counter runs high, or covers all of a folder.
    numbered = [
        (shot, list(rows))
        for shot, rows in parts.items()
        if max(rows.values()) <= MOST_CROPS and not fills_a_folder(rows)
    ]
    # A word that all of a folder shares is its class, and no shot.
    boxed = [
        (shot, list(rows))
        for shot, rows in boxes.items()
        if any(map(_in_pixels, rows.values())) and (re.search(r"\d", shot) or not fills_a_folder(rows))
    ]
    return [[*rows, *whole[shot]] for shot, rows in numbered + boxed]


def _in_pixels(crop: re.Match[str]) -> bool:
    """No date runs into the box, two numbers pass any on a clock, and the last two can be a size."""
    box = [int(number) for number in re.findall(r"\d+", crop["box"])]
    dated = any(date.end() > crop.start("box") for date in DATE.finditer(crop.string))
    return not dated and sorted(box)[-2] > 60 and min(box[2:]) >= 16


def _parsed(paths: Sequence[str]) -> list[PurePosixPath]:
    return [PurePosixPath(path.casefold()) for path in paths]


def _source(path: PurePosixPath) -> str:
    """The name without its extension, as it was before a tool renamed it."""
    name = path.stem
    for renamed in (ROBOFLOW, EDITED):
        if match := renamed.fullmatch(name):
            name = match["source"]
    return name

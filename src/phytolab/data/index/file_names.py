"""Read labels from the photos' own names, as in `leaf_rust_12.jpg`. Only ever done when asked for."""

import posixpath
import re
from itertools import groupby
from pathlib import Path

from phytolab.data.index.listing import Entry, Listing, Part, part_among_words, part_named, some
from phytolab.errors import UserError

_EXPORTED = re.compile(r"(_[a-z]{3,4})?\.rf\.[0-9a-z]+$", re.IGNORECASE)  # by Roboflow
_TOKEN = re.compile(r"[^-_.()\[\]\s]+")
_NO_NAME = re.compile(r"\d+|(img|dsc[nf]?|pxl|dji|image|photo|pic)\d*|(?=.*\d)[0-9a-f]{8,}", re.IGNORECASE)


def read_file_names(root: Path, paths: list[str]) -> Listing:
    labels = labels_in_names(paths)
    parts = {path: _part(path) for path in paths if labels[path]}
    if not parts:
        raise UserError(f"No file name under {root} holds a label, as rust_12.jpg does; one is {paths[0]!r}.")
    split = any(parts.values())
    entries = tuple(
        Entry(p, labels[p], split=part or ("train" if split else None)) for p, part in parts.items()
    )
    notes = [f"Took the labels from the file names: {some(sorted({entry.label for entry in entries}), 10)}."]
    if nameless := [path for path in paths if path not in parts]:
        notes.append(f"Left out photos whose names hold no label: {some(nameless)}.")
    return Listing(root, entries, tuple(notes))


def file_name_advice(paths: list[str]) -> list[str]:
    """The key that reads the labels in the names, if these have any."""
    if len(labels := sorted(set(labels_in_names(paths).values()) - {""})) < 2:
        return []
    return [f"If the file names give the classes ({some(labels)}), add data.label_from=file_name"]


def labels_in_names(paths: list[str]) -> dict[str, str]:
    """Each name's first run of words. One that begins every name, as in `leaf_12_rust`, is passed over."""
    runs = {path: _runs_of_words(path) or [""] for path in paths}
    while len({own[0] for own in runs.values()}) == 1 and all(len(own) > 1 for own in runs.values()):
        runs = {path: own[1:] for path, own in runs.items()}
    return {path: own[0] for path, own in runs.items()}


def _runs_of_words(path: str) -> list[str]:
    """What lies between counters, hashes, a camera's prefix and a part's name."""
    stem = _EXPORTED.sub("", posixpath.splitext(posixpath.basename(path))[0]).rstrip("0123456789")
    tokens = list(_TOKEN.finditer(stem))

    def is_word(token: re.Match[str]) -> bool:
        return not (_NO_NAME.fullmatch(token[0]) or part_named(token[0]))

    runs = [list(run) for are_words, run in groupby(tokens, is_word) if are_words]
    numbered = [token[0] for token in tokens[:1] if token[0].isdecimal()]  # a class, as in 3_0012.jpg
    return [stem[run[0].start() : run[-1].end()] for run in runs] or numbered


def _part(path: str) -> Part | None:
    return next(filter(None, map(part_among_words, reversed(posixpath.splitext(path)[0].split("/")))), None)

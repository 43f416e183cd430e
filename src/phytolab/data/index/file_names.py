"""Read labels from the photos' own names, as in `leaf_rust_12.jpg`. Only ever done when asked for."""

import posixpath
import re
from itertools import dropwhile, takewhile
from pathlib import Path

from phytolab.data.index.listing import Entry, Listing, Part, part_among_words, part_named, some
from phytolab.errors import UserError

_EXPORTED = re.compile(r"(_[a-z]{3,4})?\.rf\.[0-9a-z]+$", re.IGNORECASE)  # by Roboflow
_TOKEN = re.compile(r"[^-_.()\[\]\s]+")
_NO_NAME = re.compile(r"\d+|(img|dsc[nf]?|pxl|dji|image|photo|pic)\d*|(?=.*\d)[0-9a-f]{8,}", re.IGNORECASE)


def read_file_names(root: Path, paths: list[str]) -> Listing:
    labels = {path: label_in_name(path) for path in paths}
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


def label_in_name(path: str) -> str:
    """The first run of words in the name, without counters, hashes, a camera's prefix or a part's name."""
    stem = _EXPORTED.sub("", posixpath.splitext(posixpath.basename(path))[0]).rstrip("0123456789")
    tokens = list(_TOKEN.finditer(stem))

    def is_word(token: re.Match[str]) -> bool:
        return not (_NO_NAME.fullmatch(token[0]) or part_named(token[0]))

    if words := list(takewhile(is_word, dropwhile(lambda token: not is_word(token), tokens))):
        return stem[words[0].start() : words[-1].end()]
    return tokens[0][0] if tokens and tokens[0][0].isdecimal() else ""  # a class by number, as in 3_0012.jpg


def _part(path: str) -> Part | None:
    return next(filter(None, map(part_among_words, reversed(posixpath.splitext(path)[0].split("/")))), None)

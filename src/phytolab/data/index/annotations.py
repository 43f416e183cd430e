"""Recognise the files of a set that was labelled for object detection, to say so."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phytolab.data.index.listing import spread
from phytolab.data.index.walk import Files

_SAMPLE_BYTES = 200_000
_CORNERS = re.compile(r"\b(x ?min|x ?max|x ?cent(er|re)|b ?box|bounding ?box|x1\b.*\by1)", re.IGNORECASE)
# By extension: the format's name, and what only its files hold.
_FORMATS = {
    ".txt": ("YOLO", re.compile(r"\A\s*\d+([ \t]+-?\d*\.?\d+(e-?\d+)?){4,}\s")),
    ".xml": ("Pascal VOC or CVAT", re.compile(r"<(bndbox|box|polygon)\b")),
    ".json": (
        "COCO or other JSON",
        re.compile(r'"(bbox|segmentation|shapes|coordinates|rectanglelabels|shape_attributes|exterior)"'),
    ),
    ".csv": ("CSV", re.compile(r"\A.{0,500}\b(x_?min|x_?cent(er|re)|bbox)", re.IGNORECASE)),
}


def has_boxes(headers: Iterable[str]) -> bool:
    return bool(_CORNERS.search(" ".join(headers).replace("_", " ")))


def find_boxes(files: Files) -> tuple[str, str] | None:
    """The format of the set's boxes or outlines, and one of its files."""
    for suffix, (name, sign) in _FORMATS.items():
        paths = [path for path in files.others if path.lower().endswith(suffix)]
        for path in spread(paths, 20):
            if (files.root / path).is_file() and sign.search(_ends(files.root / path)):
                return name, path
    return None


def _ends(file: Path) -> str:
    """COCO lists every photo before the first box."""
    with suppress(OSError), file.open("rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
        stream.seek(max(len(start), file.stat().st_size - _SAMPLE_BYTES))
        return (start + stream.read(_SAMPLE_BYTES) + b"\n").decode(errors="replace")
    return ""
